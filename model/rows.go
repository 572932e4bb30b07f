package model

import (
	"slices"

	"github.com/mercer/mercer/dataset"
	"github.com/mercer/mercer/internal/engine/dense"
	"github.com/mercer/mercer/internal/random"
	"gonum.org/v1/gonum/mat"
	"gorgonia.org/tensor"
)

// countedRows returns the rows of data that do not have the weight 0.
func countedRows(data *dataset.Set) []int {
	weightless := func(row int) bool { return data.Weights != nil && data.Weights[row] == 0 }
	return slices.DeleteFunc(dense.Indices(data.Len()), weightless)
}

// sampleOf returns at most so many of the rows, chosen at random, in ascending order.
func sampleOf(rows []int, most int) []int {
	random.Shuffle(rows, random.Fixed())
	return slices.Sorted(slices.Values(rows[:min(len(rows), most)]))
}

// matrixOf returns a copy of t, with each row flattened.
func matrixOf(t *tensor.Dense) *mat.Dense {
	return mat.NewDense(dense.Len(t), dense.RowSize(t), dense.Float64s(t))
}

// tensorOf returns a tensor over a matrix that is no slice of another.
func tensorOf(m *mat.Dense) *tensor.Dense {
	raw := m.RawMatrix()
	return dense.Of(raw.Data, raw.Rows, raw.Cols)
}

func selectRows(m *mat.Dense, rows []int) *mat.Dense {
	return matrixOf(dense.Select(tensorOf(m), rows))
}
