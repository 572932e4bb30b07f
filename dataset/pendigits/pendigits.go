package pendigits

import (
	"bytes"
	_ "embed"

	"github.com/pkg/errors"
	"github.com/mercer/mercer/dataset"
)

// Credit names the data's creators and licence. Show it wherever the data is used.
const Credit = "Pen-Based Recognition of Handwritten Digits, by Ethem Alpaydin and Fevzi Alimoglu (UCI Machine Learning Repository, CC BY 4.0)"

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
	set, _, err := dataset.Decode("pendigits", bytes.NewReader(file), dataset.Options{Task: dataset.Classify})
	if err == nil {
		set.Schema = dataset.NumericSchema(set.Schema.RowShape, set.Classes, 0)
	}
	return set, err
}
