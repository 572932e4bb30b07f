// Package coding turns a table's columns into the ramps that every machine starts from.
package coding

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/pkg/errors"
	"github.com/mercer/mercer/dataset"
	"github.com/mercer/mercer/internal/engine/dense"
	"github.com/mercer/mercer/internal/engine/simd"
	"github.com/mercer/mercer/internal/graph/forward"
	"github.com/mercer/mercer/internal/plan/recipe"
	"github.com/mercer/mercer/nodes"
	"gorgonia.org/tensor"
)

const (
	// allSteps bounds the ramps of a whole table, and mostSteps those of one number.
	allSteps, mostSteps = 900, 12
	// mostLevels bounds the categories that have a code. The rarer ones count in the terms alone.
	mostLevels = 256
	// mostWords does so for the words or tags of one column.
	mostWords = 64
	// fence is where a number is clipped, in robust standard deviations from its median.
	fence = 3
)

// A Code is one output of the ramps.
type Code struct {
	Feature   int
	Low, High float64
	Column    int     // the codes of a column share a learnt gain
	Gain      float64 // what a metric starts from
	Slope     float64 // the same for its linear part
	Whole     bool    // it is a number over all its range
	Plain     bool    // it is among the few that stand for the column where it is not to be bent
}

// A Coding turns rows into codes.
type Coding struct {
	Codes []Code
	// Layer computes the codes from what the Calendars make of a row.
	Calendars []nodes.Layer
	Layer     *nodes.Ramps
	Mean      []float32 // of each code

	cycles          []recipe.Cycle
	calendar, ramps *forward.Network
}

// Fit fits the codes to a sample of rows, and adds those of any cycles that some calendars give.
func Fit(ctx context.Context, data *dataset.Set, calendars []nodes.Layer, cycles []recipe.Cycle) (*Coding, error) {
	c, sample := &Coding{Codes: codesOf(data), Calendars: calendars, cycles: cycles}, data.X
	if len(c.Codes) == 0 {
		return nil, errors.New("no column varies, so there is nothing to learn from")
	}
	for _, cycle := range cycles {
		c.Codes = append(c.Codes, cycleCodes(cycle, slices.MaxFunc(c.Codes, func(a, b Code) int { return a.Column - b.Column }).Column+1)...)
	}
	for j := range c.Codes {
		c.Codes[j].Slope = c.Codes[j].Gain
	}
	c.Layer = Ramps(sample.Dtype(), c.Codes)
	var err error
	if c.calendar, err = forward.Frozen(calendars, sample.Dtype(), dense.RowShape(sample)); err != nil {
		return nil, err
	}
	if c.ramps, err = forward.Frozen([]nodes.Layer{c.Layer}, sample.Dtype(), c.calendar.Shape()); err != nil {
		return nil, err
	}
	c.Mean = make([]float32, len(c.Codes))
	codes, err := c.OfRows(ctx, sample, dense.Indices(min(dense.Len(sample), 4096)))
	for i := range codes.Rows {
		simd.For[float32]().Combine(c.Mean, 1, c.Mean, 1/float32(codes.Rows), codes.Row(i))
	}
	return c, err
}

// Ramps returns the layer that computes some codes.
func Ramps(dt tensor.Dtype, codes []Code) *nodes.Ramps {
	var source, low, high []float64
	for _, c := range codes {
		source, low, high = append(source, float64(c.Feature)), append(low, c.Low), append(high, c.High)
	}
	n := len(codes)
	return &nodes.Ramps{Source: dense.From(dt, source, n), Low: dense.From(dt, low, n), High: dense.From(dt, high, n)}
}

// Sum returns the layer that adds up what some layers make of its input.
func Sum(layers ...nodes.Layer) nodes.Layer {
	if len(layers) == 1 {
		return layers[0]
	}
	return &nodes.Residual{Body: Sum(layers[:len(layers)/2]...), Shortcut: Sum(layers[len(layers)/2:]...)}
}

func run(ctx context.Context, network *forward.Network, x *tensor.Dense) (*tensor.Dense, error) {
	out := dense.Zeros(x.Dtype(), dense.Len(x), network.Shape()[0])
	return out, network.Run(ctx, out.Raw, x.Raw)
}

// features returns what the calendars make of x.
func (c *Coding) features(ctx context.Context, x *tensor.Dense) (*tensor.Dense, error) {
	if c.Calendars == nil {
		return x, nil
	}
	return run(ctx, c.calendar, x)
}

func (c *Coding) ofFeatures(ctx context.Context, features *tensor.Dense) (simd.Matrix[float32], error) {
	out, err := run(ctx, c.ramps, features)
	codes := dense.Matrix[float32](dense.As(tensor.Float32, out))
	for i := range codes.Rows {
		simd.For[float32]().Combine(codes.Row(i), 1, codes.Row(i), -1, c.Mean)
	}
	return codes, err
}

// OfRows returns the codes of some rows of x, less their means.
func (c *Coding) OfRows(ctx context.Context, x *tensor.Dense, rows []int) (simd.Matrix[float32], error) {
	all := simd.Zeros[float32](len(rows), len(c.Codes))
	for first := 0; first < len(rows); first += 256 { // a row may have thousands of categories
		features, err := c.features(ctx, dense.Select(x, rows[first:min(len(rows), first+256)]))
		if err != nil {
			return all, err
		}
		codes, err := c.ofFeatures(ctx, features)
		if copy(all.Data[first*all.Cols:], codes.Data); err != nil {
			return all, err
		}
	}
	return all, nil
}

// OfMeans returns the codes of the mean of each set of rows. The mean of their codes would show each row's value,
// by the ramp that it ends on. Only a mark for a gap, which no mean would meet, is averaged itself.
func (c *Coding) OfMeans(ctx context.Context, x *tensor.Dense, sets [][]int) (simd.Matrix[float32], error) {
	means, gaps := dense.Zeros(x.Dtype(), len(sets), c.calendar.Shape()[0]), simd.Zeros[float32](len(sets), len(c.Codes))
	for i, set := range sets {
		features, err := c.features(ctx, dense.Select(x, set))
		if err != nil {
			return gaps, err
		}
		copy(dense.Rows(means, i, i+1).Raw, dense.Means(features, [][]int{dense.Indices(len(set))}).Raw)
		for j, code := range c.Codes {
			for row := 0; code.Low == code.High && row < len(set); row++ {
				if dense.At(features, row, code.Feature) == code.Low {
					gaps.Row(i)[j] += 1 / float32(len(set))
				}
			}
		}
	}
	codes, err := c.ofFeatures(ctx, means)
	for j, code := range c.Codes {
		for i := 0; code.Low == code.High && i < len(sets); i++ {
			codes.Row(i)[j] = gaps.Row(i)[j] - c.Mean[j]
		}
	}
	return codes, err
}

// View returns the coding for a machine that has only some of the codes in its metric, and some in its linear part.
func (c *Coding) View(uses func(Code) (radial, linear bool)) *Coding {
	view := *c
	view.Codes = slices.Clone(c.Codes)
	for j, code := range c.Codes {
		radial, linear := uses(code)
		if !radial {
			view.Codes[j] = Code{Feature: code.Feature, Column: code.Column, Slope: code.Slope}
		}
		if !linear {
			view.Codes[j].Slope = 0
		}
	}
	return &view
}

// Gains returns each code's Gain and Slope.
func (c *Coding) Gains() (radial, linear []float32) {
	for _, code := range c.Codes {
		radial, linear = append(radial, float32(code.Gain)), append(linear, float32(code.Slope))
	}
	return radial, linear
}

// Normalize scales some gains, in place, so that the variances of centred features times them add up to variance.
func Normalize(features simd.Matrix[float32], gains []float32, variance float64) []float32 {
	r, sample := simd.For[float32](), features.Band(0, min(features.Rows, 2048)).ScaledColumns(gains)
	total := float64(r.Dot(sample.Data, sample.Data)) / float64(sample.Rows)
	r.Affine(gains, gains, 0, float32(math.Sqrt(variance/cmp.Or(total, 1))), 0)
	return gains
}

// Used returns the places of the gains that are not 0, or the first if they all are.
func Used(gains []float32) []int {
	used := slices.DeleteFunc(dense.Indices(len(gains)), func(j int) bool { return gains[j] == 0 })
	if len(used) == 0 {
		return []int{0}
	}
	return used
}

// Columns returns some of a matrix's columns, which ascend. If those are all, it does not copy them.
func Columns(m simd.Matrix[float32], columns []int) simd.Matrix[float32] {
	if len(columns) == m.Cols {
		return m
	}
	some := simd.Zeros[float32](m.Rows, len(columns))
	for i := range m.Rows {
		in, out := m.Row(i), some.Row(i)
		for k, j := range columns {
			out[k] = in[j]
		}
	}
	return some
}
