package model

import (
	"slices"

	"github.com/mercer/mercer/dataset"
	"github.com/mercer/mercer/internal/engine/dense"
)

// countedRows returns the rows of data that do not have the weight 0.
func countedRows(data *dataset.Set) []int {
	weightless := func(row int) bool { return data.Weights != nil && data.Weights[row] == 0 }
	return slices.DeleteFunc(dense.Indices(data.Len()), weightless)
}
