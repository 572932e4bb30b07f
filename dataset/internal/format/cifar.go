package format

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pkg/errors"
	"github.com/mercer/mercer/dataset/internal/format/text"
	"github.com/mercer/mercer/dataset/internal/frame"
	"github.com/mercer/mercer/dataset/internal/lists"
	"github.com/mercer/mercer/dataset/internal/phrase"
)

// A CIFAR-10 record is a label byte, then the red, green and blue planes.
const (
	cifarSide         = 32
	cifarPixels       = 3 * cifarSide * cifarSide
	cifarRecord       = 1 + cifarPixels
	cifarClasses      = 10
	cifarTrainBatches = 5
)

func cifarFrame(in *Input, paths []string) (*frame.Frame, error) {
	var batches [][]byte
	rows := 0
	for _, path := range paths {
		batch, err := ReadFile(path)
		if err != nil {
			return nil, err
		}
		if err := checkCIFAR(batch); err != nil {
			return nil, errors.WithMessage(err, path)
		}
		batches, rows = append(batches, batch), rows+len(batch)/cifarRecord
		if err := in.CheckSize(rows, cifarPixels, frame.FloatBytes); err != nil {
			return nil, err
		}
	}
	pixels, labels := make([]byte, 0, rows*cifarPixels), make([]float64, 0, rows)
	for _, batch := range batches {
		for record := range slices.Chunk(batch, cifarRecord) {
			labels, pixels = append(labels, float64(record[0])), append(pixels, record[1:]...)
		}
	}
	names, err := cifarClassNames(filepath.Join(in.Path, "batches.meta.txt"))
	numbers := func() []float64 { return slices.Clone(labels) }
	return &frame.Frame{
		Format: "CIFAR-10", Rows: rows, ClassNames: names,
		Images: &frame.Images{Shape: []int{3, cifarSide, cifarSide}, Bytes: pixels, IntBytes: 1},
		Labels: []frame.Column{{Name: "label", Source: &frame.Source{Path: in.Path}, Numbers: numbers}},
	}, err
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

// cifarClassNames returns nil if the folder does not name its classes.
func cifarClassNames(path string) ([]string, error) {
	content, err := ReadFile(path)
	if errors.Is(err, os.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	lines := text.NewLines(path, bytes.NewReader(content), "", 0)
	names := lists.Map(lines.Sample(), strings.TrimSpace)
	if lines.Err() != nil {
		return nil, lines.Err()
	}
	if len(names) != cifarClasses {
		return nil, errors.Errorf("%s: it names %s, but CIFAR-10 has %d",
			path, phrase.Count(len(names), "class"), cifarClasses)
	}
	return names, errors.WithMessage(frame.CheckNames("classes", names, cifarClasses), path)
}
