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
	// AllSteps bounds the ramps of a whole table, and mostSteps those of one number.
	AllSteps, mostSteps = 900, 12
	// mostLevels bounds the categories of a whole table. The rarest are left out.
	mostLevels = 1000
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
	Level     bool    // it marks a category
	Plain     bool    // it is among the few that stand for the column where it is not to be bent
}

// A Coding turns rows into codes.
type Coding struct {
	Codes []Code
	// Layer computes the codes from what the Calendars make of a row.
	Calendars []nodes.Layer
	Layer     *nodes.Ramps
	Mean      []float32 // of each code

	network *forward.Network
}

// Fit fits the codes to a sample of rows, and adds those of any cycles that some calendars give.
func Fit(ctx context.Context, data *dataset.Set, calendars []nodes.Layer, cycles []recipe.Cycle) (*Coding, error) {
	c, sample := &Coding{Codes: codesOf(data), Calendars: calendars}, data.X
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
	if c.network, err = forward.Frozen(append(slices.Clone(calendars), c.Layer), sample.Dtype(), dense.RowShape(sample)); err != nil {
		return nil, err
	}
	c.Mean = make([]float32, len(c.Codes))
	codes, err := c.Apply(ctx, dense.Rows(sample, 0, min(dense.Len(sample), 4096)))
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

// Apply returns the codes of x, less their means.
func (c *Coding) Apply(ctx context.Context, x *tensor.Dense) (simd.Matrix[float32], error) {
	out := dense.Zeros(x.Dtype(), dense.Len(x), len(c.Codes))
	err := c.network.Run(ctx, out.Raw, x.Raw)
	codes := dense.Matrix[float32](dense.As(tensor.Float32, out))
	for i := range codes.Rows {
		simd.For[float32]().Combine(codes.Row(i), 1, codes.Row(i), -1, c.Mean)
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
