package recipe

import (
	"slices"

	"github.com/pkg/errors"
	"github.com/mercer/mercer/dataset"
	"github.com/mercer/mercer/internal/engine/dense"
	"github.com/mercer/mercer/internal/engine/simd"
	"github.com/mercer/mercer/internal/engine/stats"
	"github.com/mercer/mercer/internal/monitor"
	"github.com/mercer/mercer/internal/task"
	"github.com/mercer/mercer/layerwise"
	"github.com/mercer/mercer/nodes"
	"gonum.org/v1/gonum/floats"
	"gorgonia.org/tensor"
)

// PreparationOf is [Preparation] for a table, unless it is to stay raw.
// It first adds the calendar of any dates, and where a feature has outliers it clips them.
func PreparationOf(data *dataset.Set, raw, unskew bool) []nodes.Layer {
	x, err := dense.Contiguous(data.X)
	if err != nil || raw || x.Dims() != 2 {
		return nil
	}
	clip := clipping[float32]
	if x.Dtype() == tensor.Float64 {
		clip = clipping[float64]
	}
	calendars, cycles := Calendars(data)
	return slices.Concat(calendars, clip(x, cycles), Preparation(true, unskew))
}

// clipping returns a layer that keeps each feature within the range of its other values, and takes the sine and cosine
// of some cycles. It returns none if there is no outlier and no cycle.
func clipping[T simd.Float](x *tensor.Dense, cycles []Cycle) []nodes.Layer {
	rows, n := dense.Matrix[T](x), dense.RowSize(x)
	source, low, high := make([]T, n), make([]T, n), make([]T, n)
	values, outliers := make([]float64, rows.Rows), false
	for j := range n {
		for i := range values {
			values[i] = float64(rows.Row(i)[j])
		}
		inliers := slices.DeleteFunc(values, stats.Trim(values).Outlier)
		source[j], low[j], high[j] = T(j), T(slices.Min(inliers)), T(slices.Max(inliers))
		outliers = outliers || len(inliers) < len(values)
	}
	if !outliers && cycles == nil {
		return nil
	}
	for _, c := range cycles {
		source, low, high, n = append(source, T(c.Feature+1), T(c.Feature+2)), append(low, -1, -1), append(high, 1, 1), n+2
	}
	return []nodes.Layer{&nodes.Ramps{Source: dense.Of(source, n), Low: dense.Of(low, n), High: dense.Of(high, n)}}
}

// WarnOfExtremeTargets warns of each target whose furthest value lies so far out that it, or a few like it,
// would decide a fit by least squares.
func WarnOfExtremeTargets(data *dataset.Set, options layerwise.Options) {
	t, err := task.Of(data)
	if err != nil || t.Classes != nil || options.Progress == nil {
		return
	}
	rows := task.Counted(t.Len(), t.Weights)
	for j := range t.Outputs {
		values := make([]float64, len(rows))
		for i, row := range rows {
			values[i] = t.Target(row)[j]
		}
		trimmed, furthest := stats.Trim(values), floats.MaxIdx(values)
		if least := floats.MinIdx(values); trimmed.Low-values[least] > values[furthest]-trimmed.High {
			furthest = least
		}
		if value := values[furthest]; trimmed.Outlier(value) {
			monitor.New(nil, options.Progress).Warn("targets", errors.Errorf("row %d has the target %.6g, while nearly all others lie "+
				"between %.6g and %.6g: it will pull the whole fit, so check it, or predict the logarithm",
				rows[furthest]+1, value, trimmed.Low, trimmed.High))
		}
	}
}
