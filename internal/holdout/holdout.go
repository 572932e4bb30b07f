// Package holdout says which rows of the training data are set aside to validate on.
package holdout

import "github.com/mercer/mercer/dataset"

// A Rule is those of layerwise.Options that decide it.
type Rule struct {
	Validation *dataset.Set
	Holdout    int
	Seed       uint64
}

// TrainingRows returns how many of this many rows are left to train on.
func (r Rule) TrainingRows(rows int) int {
	switch {
	case r.Validation != nil || r.Holdout < 0 || r.Holdout == 0 && rows < 500:
		return rows
	case r.Holdout == 0:
		return rows - min(rows/10, 5000)
	}
	return rows - r.Holdout
}

// Split returns the rows of data that are trained on, and those that are held out.
func (r Rule) Split(data *dataset.Set) (training, validation []int) {
	if held := data.Len() - r.TrainingRows(data.Len()); held > 0 {
		return data.Holdout(held, r.Seed)
	}
	training = make([]int, data.Len())
	for row := range training {
		training[row] = row
	}
	return training, nil
}
