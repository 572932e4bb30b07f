package recipe

import (
	"fmt"
	"slices"

	"github.com/mercer/mercer/dataset"
	"github.com/mercer/mercer/internal/engine/dense"
	"github.com/mercer/mercer/internal/engine/simd"
	"github.com/mercer/mercer/internal/engine/stats"
	"github.com/mercer/mercer/layerwise"
	"github.com/mercer/mercer/nodes"
	"github.com/mercer/mercer/train"
	"gonum.org/v1/gonum/floats"
	"gorgonia.org/tensor"
)

// PreparationOf is [Preparation] for a table, unless it is to stay raw.
// Where a feature has wild values, it first clips them.
func PreparationOf(data *dataset.Set, raw, unskew bool) []nodes.Layer {
	x, err := dense.Contiguous(data.X)
	if err != nil || raw || x.Dims() != 2 {
		return nil
	}
	clip := clipping[float32]
	if x.Dtype() == tensor.Float64 {
		clip = clipping[float64]
	}
	return append(clip(x), Preparation(true, unskew)...)
}

// clipping returns a layer that keeps each feature within the range of its tame values, or none if no value is wild.
func clipping[T simd.Float](x *tensor.Dense) []nodes.Layer {
	rows, n := dense.Matrix[T](x), dense.RowSize(x)
	source, low, high := make([]T, n), make([]T, n), make([]T, n)
	values, wild := make([]float64, rows.Rows), false
	for j := range n {
		for i := range values {
			values[i] = float64(rows.Row(i)[j])
		}
		tame := slices.DeleteFunc(values, stats.Trim(values).Outlier)
		source[j], low[j], high[j] = T(j), T(slices.Min(tame)), T(slices.Max(tame))
		wild = wild || len(tame) < len(values)
	}
	if !wild {
		return nil
	}
	return []nodes.Layer{&nodes.Ramps{Source: dense.Of(source, n), Low: dense.Of(low, n), High: dense.Of(high, n)}}
}

// WarnOfExtremeTargets warns of each target whose furthest value lies so far out that it, or a few like it,
// would decide a fit by least squares.
func WarnOfExtremeTargets(data *dataset.Set, options layerwise.Options) {
	targets, err := dense.Contiguous(data.Targets)
	if err != nil || options.Progress == nil {
		return
	}
	all, outputs := dense.Float64s(targets), dense.RowSize(targets)
	for output := range outputs {
		var rows []int
		var values []float64
		for row := range data.Len() {
			if data.Weights == nil || data.Weights[row] > 0 {
				rows, values = append(rows, row), append(values, all[row*outputs+output])
			}
		}
		usual := stats.Trim(values)
		furthest := floats.MaxIdx(values)
		if least := floats.MinIdx(values); usual.Low-values[least] > values[furthest]-usual.High {
			furthest = least
		}
		if value := values[furthest]; usual.Outlier(value) {
			warning := fmt.Sprintf("row %d has the target %.6g, while nearly all others lie between %.6g and %.6g: "+
				"it will pull the whole fit, so check it, or predict the logarithm", rows[furthest]+1, value,
				usual.Low, usual.High)
			options.Progress(layerwise.Progress{Stage: "targets", Progress: train.Progress{Warning: warning}})
		}
	}
}
