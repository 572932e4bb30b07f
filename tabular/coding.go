package tabular

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/pkg/errors"
	"github.com/mercer/mercer/dataset"
	"github.com/mercer/mercer/internal/engine/dense"
	"github.com/mercer/mercer/internal/engine/simd"
	"github.com/mercer/mercer/internal/engine/stats"
	"github.com/mercer/mercer/internal/graph/forward"
	"github.com/mercer/mercer/nodes"
	"gonum.org/v1/gonum/stat"
	"gorgonia.org/tensor"
)

const (
	// A number gets at most mostSteps ramps, and fewer if the table would otherwise have more than allSteps.
	mostSteps, allSteps = 12, 900
	// mostLevels bounds the categories of a whole table. The rarest are left out.
	mostLevels = 1000
	// fence is where a number is clipped, in robust standard deviations from its median.
	fence = 3
)

// A code is one output of the ramps.
type code struct {
	feature   int
	low, high float64
	column    int     // the codes of a column share a learnt gain
	gain      float64 // what the metric starts from
	whole     bool    // it is a number over all its range
	level     bool    // it marks a category
	plain     bool    // it is among the few that stand for the column where it is not to be bent
}

// A coding turns rows into the codes that every machine starts from.
type coding struct {
	codes   []code
	layer   *nodes.Ramps
	network *forward.Network
	mean    []float32
}

// A field is a column of the table, as features of X.
type field struct {
	first, features int
	category        bool
	fill            float64 // stands for a missing value; NaN if nothing does
}

func fieldsOf(data *dataset.Set) (fields []field) {
	features, first := dense.RowSize(data.X), 0
	for _, column := range cmp.Or(data.Schema, &dataset.Schema{}).Columns {
		f := field{first: first, features: 1, fill: math.NaN()}
		switch column.Kind {
		case "category":
			f.features, f.category = len(column.Categories), true
		case "number", "time":
			if column.Fill != nil {
				f.fill = float64(float32((*column.Fill - column.Offset) / cmp.Or(column.Unit, 1)))
			}
		default:
			continue
		}
		fields, first = append(fields, f), first+f.features
	}
	if first == features {
		return fields
	}
	fields = nil // data built in memory is plain numbers
	for feature := range features {
		fields = append(fields, field{first: feature, features: 1, fill: math.NaN()})
	}
	return fields
}

// newCoding fits the codes to a sample of rows.
func newCoding(ctx context.Context, sample *tensor.Dense, fields []field) (*coding, error) {
	c := &coding{codes: codesOf(sample, fields)}
	if len(c.codes) == 0 {
		return nil, errors.New("no column varies, so there is nothing to learn from")
	}
	c.layer = rampsOf(sample.Dtype(), c.codes)
	var err error
	if c.network, err = forward.Frozen([]nodes.Layer{c.layer}, sample.Dtype(), dense.RowShape(sample)); err != nil {
		return nil, err
	}
	c.mean = make([]float32, len(c.codes))
	codes, err := c.apply(ctx, dense.Rows(sample, 0, min(dense.Len(sample), 4096)))
	for i := range codes.Rows {
		simd.For[float32]().Combine(c.mean, 1, c.mean, 1/float32(codes.Rows), codes.Row(i))
	}
	return c, err
}

func rampsOf(dt tensor.Dtype, codes []code) *nodes.Ramps {
	var source, low, high []float64
	for _, c := range codes {
		source, low, high = append(source, float64(c.feature)), append(low, c.low), append(high, c.high)
	}
	n := len(codes)
	return &nodes.Ramps{Source: dense.From(dt, source, n), Low: dense.From(dt, low, n), High: dense.From(dt, high, n)}
}

// apply returns the codes of x, less their means.
func (c *coding) apply(ctx context.Context, x *tensor.Dense) (matrix, error) {
	out := dense.Zeros(x.Dtype(), dense.Len(x), len(c.codes))
	err := c.network.Run(ctx, out.Raw, x.Raw)
	codes := dense.Matrix[float32](dense.As(tensor.Float32, out))
	for i := range codes.Rows {
		simd.For[float32]().Combine(codes.Row(i), 1, codes.Row(i), -1, c.mean)
	}
	return codes, err
}

func codesOf(sample *tensor.Dense, fields []field) (codes []code) {
	all, features := dense.Float64s(sample), dense.RowSize(sample)
	valuesOf := func(feature int) []float64 {
		values := make([]float64, dense.Len(sample))
		for i := range values {
			values[i] = all[i*features+feature]
		}
		return values
	}
	var levels []code
	shares := map[int]float64{}
	numbers := len(slices.DeleteFunc(slices.Clone(fields), func(f field) bool { return f.category }))
	for column, f := range fields {
		for feature := f.first; feature < f.first+f.features; feature++ {
			values := valuesOf(feature)
			if !f.category {
				for _, c := range numberCodes(values, f.fill, min(mostSteps, allSteps/numbers)) {
					c.feature, c.column = feature, column
					codes = append(codes, c)
				}
			} else if share := stat.Mean(values, nil); share*float64(len(values)) > 1.5 && share < 1 {
				shares[feature] = share
				levels = append(levels, code{feature: feature, high: 1, column: column, gain: 1, level: true,
					plain: true})
			}
		}
	}
	slices.SortStableFunc(levels, func(a, b code) int { return cmp.Compare(shares[b.feature], shares[a.feature]) })
	return append(codes, levels[:min(len(levels), mostLevels)]...)
}

// numberCodes returns the codes of one number: whether it is missing, its value, and ramps between its quantiles.
func numberCodes(values []float64, fill float64, steps int) (codes []code) {
	all := len(values)
	if values = slices.DeleteFunc(values, func(v float64) bool { return v == fill }); len(values) == 0 {
		return nil
	}
	if len(values) < all {
		codes = append(codes, code{low: fill, high: fill, gain: 1, plain: true})
	}
	slices.Sort(values)
	least, most := values[0], values[len(values)-1]
	switch distinct := len(slices.Compact(slices.Clone(values))); distinct {
	case 1:
		return codes
	case 2:
		return append(codes, code{low: least, high: most, gain: 1.4, plain: true})
	}
	// The whole range, and half as much again each way, lets a trend go on for a while.
	whole := standardized(values, max(-math.MaxFloat32/2, least-(most-least)/2),
		min(math.MaxFloat32/2, most+(most-least)/2))
	whole.whole = true
	if low, high := fences(values); low > least || high < most {
		whole.gain, whole.plain = whole.gain*0.3, false // the clipped number takes its place
		codes = append(codes, standardized(values, max(low, least), min(high, most)))
	}
	codes = append(codes, whole)
	if steps < 2 {
		return codes
	}
	knots := stats.Knots(values, steps)
	if steps >= mostSteps { // the tails get ramps of their own
		knots = append(knots, stats.Quantile(values, 0.02), stats.Quantile(values, 0.98))
		slices.Sort(knots)
		knots = slices.Compact(knots)
	}
	for i, high := range knots[1:] {
		codes = append(codes, code{low: knots[i], high: high, gain: 2 / math.Sqrt(float64(len(knots)-1))})
	}
	return codes
}

// fences returns where sorted values are clipped. If most of them are one value, wider quantiles give the spread.
func fences(sorted []float64) (low, high float64) {
	const quartilesApart = 1.35 // standard deviations
	var spread float64
	for tail := 0.25; spread == 0; tail /= 2 {
		spread = (stats.Quantile(sorted, 1-tail) - stats.Quantile(sorted, tail)) / quartilesApart
	}
	median := stats.Quantile(sorted, 0.5)
	return median - fence*spread, median + fence*spread
}

// standardized returns the ramp between two values, with the gain that gives it a set variance.
func standardized(values []float64, low, high float64) code {
	ramp := make([]float64, len(values))
	for i, value := range values {
		ramp[i] = min(max((value-low)/(high-low), 0), 1)
	}
	return code{low: low, high: high, gain: 0.7 / cmp.Or(stat.PopStdDev(ramp, nil), 1), plain: true}
}
