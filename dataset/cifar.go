package dataset

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pkg/errors"

	"github.com/mercer/mercer/dataset/internal/phrase"
	"github.com/mercer/mercer/dataset/internal/table"
)

// A CIFAR-10 record is a label byte, then the red, green and blue planes.
const (
	cifarSide         = 32
	cifarPixels       = 3 * cifarSide * cifarSide
	cifarRecord       = 1 + cifarPixels
	cifarClasses      = 10
	cifarTrainBatches = 5
)

func (r *reader) loadCIFAR(paths []string) (*frame, error) {
	var batches [][]byte
	rows := 0
	for _, path := range paths {
		batch, err := readFile(path)
		if err != nil {
			return nil, err
		}
		if err := checkCIFAR(batch); err != nil {
			return nil, errors.WithMessage(err, path)
		}
		batches, rows = append(batches, batch), rows+len(batch)/cifarRecord
		if err := checkSize(r.path, rows, cifarPixels); err != nil {
			return nil, err
		}
	}
	t := cifarFrame(r.path, batches, rows)
	var err error
	t.codeNames, err = cifarClassNames(filepath.Join(r.path, "batches.meta.txt"))
	return t, err
}

func checkCIFAR(batch []byte) error {
	if len(batch) == 0 || len(batch)%cifarRecord != 0 {
		return errors.Errorf("its %d bytes are not whole CIFAR-10 records of %d bytes: the file is cut short, "+
			"or is not the binary version", len(batch), cifarRecord)
	}
	for start := 0; start < len(batch); start += cifarRecord {
		if batch[start] >= cifarClasses {
			return errors.Errorf("record %d has label %d, but CIFAR-10's are 0 to 9",
				start/cifarRecord+1, batch[start])
		}
	}
	return nil
}

func cifarFrame(path string, batches [][]byte, rows int) *frame {
	levels, labels := make([]byte, 0, rows*cifarPixels), make([]float64, 0, rows)
	for _, batch := range batches {
		for record := range slices.Chunk(batch, cifarRecord) {
			labels = append(labels, float64(record[0]))
			levels = append(levels, record[1:]...)
		}
	}
	readLabels := func() []float64 { return slices.Clone(labels) }
	return &frame{
		format: "CIFAR-10",
		rows:   rows,
		images: &images{shape: []int{3, cifarSide, cifarSide}, levels: levels, wholeBytes: 1},
		labels: []column{{name: "label", source: &source{path: path}, readNumbers: readLabels}},
		coded:  true,
	}
}

// cifarClassNames returns nil if the folder does not name its classes.
func cifarClassNames(path string) ([]string, error) {
	content, err := readFile(path)
	if errors.Is(err, os.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	text, err := decodeText(bytes.NewReader(content), "")
	if err != nil {
		return nil, err
	}
	lines := table.NewLines(path, text, 0)
	names := lines.Sample()
	if lines.Err() != nil {
		return nil, lines.Err()
	}
	for i, name := range names {
		names[i] = strings.TrimSpace(name)
	}
	if len(names) != cifarClasses {
		return nil, errors.Errorf("%s: it names %s, but CIFAR-10 has %d",
			path, phrase.Count(len(names), "class"), cifarClasses)
	}
	return names, errors.WithMessage(checkNames("classes", names, cifarClasses), path)
}
