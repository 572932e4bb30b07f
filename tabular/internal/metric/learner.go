// Package metric learns the distance under which a kernel machine compares a table's rows.
package metric

import (
	"context"
	"math/rand/v2"
	"slices"

	"github.com/mercer/mercer/internal/engine/compute"
	"github.com/mercer/mercer/internal/engine/linalg"
	"github.com/mercer/mercer/internal/engine/simd"
	"github.com/mercer/mercer/internal/monitor"
	"github.com/mercer/mercer/tabular/internal/coding"
	"github.com/mercer/mercer/train"
)

type matrix = simd.Matrix[float32]

var zeros = simd.Zeros[float32]

// SmallTable is the most rows of a table whose metrics fit much noise, and whose machines cost little.
const SmallTable = 2500

// A Layer is all that a machine learns before its output is solved.
type Layer struct {
	Projection matrix    // takes the codes to the points that the kernel compares, with a row for each coordinate
	Linear     []float32 // the gains of the codes as linear features
	Shape      []float64 // of the kernel; see compute.Mixture
	Noise      float64
	Shared     float64 // the correlation of the noise within a group
	Curve      []train.Epoch
}

// A Sample is the rows that one metric is learnt from.
type Sample struct {
	Name string
	monitor.Monitor
	Rand     *rand.Rand
	Cholesky *linalg.Cholesky[float32] // a workspace

	Coding         *coding.Coding
	Codes, Targets matrix
	Weights        []float64
	// Groups, if set, numbers each row's. The metric must gain nothing by telling those apart.
	// So the rows of one share some of their noise or, if Apart is set, are never in one batch.
	Groups []int
	Apart  bool
	// All holds the codes of a sample that lacks no fold, and TableRows counts the whole table.
	All       matrix
	TableRows int
}

// A Method is a way to learn a metric.
type Method func(context.Context, Sample) (Layer, error)

const (
	// A metric's two parts start with these sums of their features' variances.
	radialVariance, linearVariance = 0.25, 0.1
	// briefSteps are enough for a metric that has few length scales to find.
	briefSteps = 40
	// powerIterations are enough for the principal directions, which need not be exact.
	powerIterations = 6
)

// radialScales returns a length scale for each code in the radial part of a metric.
func (s Sample) radialScales() *lengthScales {
	gains, _ := s.Coding.Gains()
	return s.scalesOfCodes(gains, radialVariance)
}

func (s Sample) scalesOfCodes(gains []float32, variance float64) *lengthScales {
	var columns []int
	for _, c := range s.Coding.Codes {
		columns = append(columns, c.Column)
	}
	return newLengthScales(s.Codes, columns, gains, variance)
}

// ByColumns weighs each code. That ignores the columns that do not matter, and bends the others as trees would.
func ByColumns(ctx context.Context, s Sample) (Layer, error) {
	radial := s.radialScales()
	for j, c := range s.Coding.Codes {
		if c.Whole {
			radial.start[j] = max(radial.start[j], float32(shortScaleGain(s, j)))
		}
	}
	steps := 100
	switch {
	case s.TableRows <= SmallTable:
		steps = 50
	case s.TableRows > 12000:
		steps = 250
	}
	return s.byCodes(ctx, radial, steps)
}

// ByValues weighs the plain codes alone, which suits a smooth function and fits less noise.
func ByValues(ctx context.Context, s Sample) (Layer, error) {
	radial := s.radialScales()
	for j, c := range s.Coding.Codes {
		if !c.Plain {
			radial.start[j] = 0
		}
	}
	return s.byCodes(ctx, radial, briefSteps)
}

func (s Sample) byCodes(ctx context.Context, radial *lengthScales, steps int) (Layer, error) {
	layer, err := s.learn(ctx, radial, steps)
	if err != nil {
		return layer, err
	}
	// Distances are kept in the principal directions alone, so that solving and predicting cost less.
	const rows, mostDirections = 6000, 96
	gains := radial.gains()
	directions, _ := linalg.Principal(s.All.Band(0, min(s.All.Rows, rows)).ScaledColumns(gains), mostDirections, powerIterations, s.Rand)
	layer.Projection = directions.ScaledColumns(gains)
	return layer, nil
}

// ByDirections weighs combinations of the columns, which finds what no single one shows.
func ByDirections(ctx context.Context, s Sample) (Layer, error) {
	if !slices.ContainsFunc(s.Coding.Codes, func(c coding.Code) bool { return c.Plain }) {
		return ByValues(ctx, s)
	}
	directions, err := s.directions(ctx)
	if err != nil {
		return Layer{}, err
	}
	n := directions.Rows
	radial := newLengthScales(compute.Product(s.Codes.N(), directions.T()), make([]int, n), slices.Repeat([]float32{1}, n), radialVariance)
	layer, err := s.learn(ctx, radial, briefSteps)
	for i, gain := range radial.gains() {
		directions.Band(i, 1).Scale(gain)
	}
	layer.Projection = directions
	return layer, err
}
