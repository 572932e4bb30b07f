package dataset

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pkg/errors"
)

// A CIFAR-10 record is a label byte, then the red, green and blue planes.
const (
	cifarSide         = 32
	cifarPixels       = 3 * cifarSide * cifarSide
	cifarRecord       = 1 + cifarPixels
	cifarClasses      = 10
	cifarTrainBatches = 5
)

func (r *reader) loadCIFAR(paths []string) (*table, error) {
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
	t := cifarTable(r.path, batches, rows)
	var err error
	t.codeNames, err = cifarClassNames(filepath.Join(r.path, "batches.meta.txt"))
	return t, err
}

func checkCIFAR(batch []byte) error {
	if len(batch) == 0 || len(batch)%cifarRecord != 0 {
		return errors.Errorf("its %d bytes are not whole CIFAR-10 records of %d bytes: the file is cut short, or is not the binary version", len(batch), cifarRecord)
	}
	for start := 0; start < len(batch); start += cifarRecord {
		if batch[start] >= cifarClasses {
			return errors.Errorf("record %d has label %d, but CIFAR-10's are 0 to 9", start/cifarRecord+1, batch[start])
		}
	}
	return nil
}

func cifarTable(path string, batches [][]byte, rows int) *table {
	pixels, labels := make([]float32, 0, rows*cifarPixels), make([]float64, 0, rows)
	for _, batch := range batches {
		for record := range slices.Chunk(batch, cifarRecord) {
			labels = append(labels, float64(record[0]))
			for _, level := range record[1:] {
				pixels = append(pixels, float32(level)/brightest)
			}
		}
	}
	return &table{
		format: "CIFAR-10",
		rows:   rows,
		images: &images{shape: []int{3, cifarSide, cifarSide}, pixels: pixels},
		labels: []column{{name: "label", source: &source{path: path}, readNumbers: func() []float64 { return slices.Clone(labels) }}},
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
	text, err := decodeText(path, content, Options{})
	if err != nil {
		return nil, err
	}
	var names []string
	for line := range strings.Lines(text) {
		if name := strings.TrimSpace(line); name != "" {
			names = append(names, name)
		}
	}
	if len(names) != cifarClasses {
		return nil, errors.Errorf("%s: it names %s, but CIFAR-10 has %d", path, count(len(names), "class"), cifarClasses)
	}
	return names, errors.WithMessage(checkNames("classes", names, cifarClasses), path)
}
