package pendigits

import (
	"bytes"
	"compress/gzip"
	_ "embed"
	"encoding/csv"
	"strconv"

	"github.com/pkg/errors"
	"gorgonia.org/tensor"

	"github.com/mercer/mercer/dataset"
)

// Credit names the data's creators and licence. Show it wherever the data is used.
const Credit = "Pen-Based Recognition of Handwritten Digits, by Ethem Alpaydin and Fevzi Alimoglu (UCI Machine Learning Repository, CC BY 4.0)"

const features = 16

var (
	//go:embed train.csv.gz
	trainFile []byte
	//go:embed test.csv.gz
	testFile []byte
)

// Load returns fresh copies of the official split: 7494 training and 3498 test rows
// of 16 float32 features from 0 to 100, in the classes "0" to "9".
// Their schema reads files by position, with the label last or absent.
func Load() (train, test *dataset.Set, err error) {
	if train, err = decode(trainFile); err != nil {
		return nil, nil, errors.Wrap(err, "pendigits: training set")
	}
	if test, err = decode(testFile); err != nil {
		return nil, nil, errors.Wrap(err, "pendigits: test set")
	}
	return train, test, nil
}

func decode(file []byte) (*dataset.Set, error) {
	unpacked, err := gzip.NewReader(bytes.NewReader(file))
	if err != nil {
		return nil, err
	}
	records, err := csv.NewReader(unpacked).ReadAll()
	if err != nil {
		return nil, err
	}
	rows := records[1:] // below the header
	set := &dataset.Set{}
	x := make([]float32, 0, len(rows)*features)
	for _, row := range rows {
		for column, cell := range row {
			value, err := strconv.Atoi(cell)
			if err != nil {
				return nil, err
			}
			if column < features {
				x = append(x, float32(value))
			} else {
				set.Labels = append(set.Labels, value)
			}
		}
	}
	set.X = tensor.New(tensor.WithShape(len(rows), features), tensor.WithBacking(x))
	set.Classes = set.ClassNames()
	set.Schema = dataset.NumericSchema([]int{features}, set.Classes, 0)
	return set, nil
}
