// Package metric learns the distance under which a kernel machine compares a table's rows.
package metric

import (
	"context"
	"math/rand/v2"
	"slices"

	"github.com/mercer/mercer/internal/engine/dense"

	"github.com/mercer/mercer/internal/engine/compute"
	"github.com/mercer/mercer/internal/engine/linalg"
	"github.com/mercer/mercer/internal/engine/simd"
	"github.com/mercer/mercer/internal/monitor"
	"github.com/mercer/mercer/tabular/internal/coding"
)

type matrix = simd.Matrix[float32]

var zeros = simd.Zeros[float32]

const (
	// SmallTable is the most rows of a table whose metrics fit much noise, and whose machines cost little.
	SmallTable = 2500
	// LargeTable is the rows beyond which they fit next to none.
	LargeTable = 12000
)

// A Layer is all that a machine learns before its output is solved.
type Layer struct {
	Projection matrix    // takes the codes to the points that the kernel compares, with a row for each coordinate
	Linear     []float32 // the gains of the codes as linear features
	Shape      []float64 // of the kernel; see compute.Mixture
	Noise      float64   // beside the kernel's own scale
	Shared     float64   // the correlation of the noise within a group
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
	// powerIterations are enough for the principal directions, which need not be exact.
	powerIterations = 6
)

// radialGains returns the gain that each code starts from in the radial part of a metric.
func (s Sample) radialGains() []float32 {
	gains, _ := s.Coding.Gains()
	return coding.Normalize(s.Codes, gains, radialVariance)
}

func (s Sample) scalesOfCodes(gains []float32) *lengthScales {
	var columns []int
	for _, c := range s.Coding.Codes {
		columns = append(columns, c.Column)
	}
	return newLengthScales(s.Codes, columns, gains)
}

// ByColumns weighs each code. That ignores the columns that do not matter, and bends the others as trees would.
func ByColumns(ctx context.Context, s Sample) (Layer, error) {
	radial := s.radialGains()
	for j, c := range s.Coding.Codes {
		if c.Whole {
			radial[j] = max(radial[j], float32(shortScaleGain(s, j)))
		}
	}
	phases := []phase{{256, 60, 0.12, 0}, {512, 30, 0.08, 0}, {640, 50, 0.08, 0.12}}
	if s.TableRows <= SmallTable {
		phases = []phase{{256, 50, 0.12, 0}, {512, 25, 0.08, 0.15}}
	} else if s.TableRows > LargeTable {
		phases = []phase{{256, 120, 0.12, 0}, {512, 80, 0.08, 0}, {640, 80, 0.06, 0.15}}
	}
	return s.byCodes(ctx, radial, phases...)
}

// brief is enough for a metric that has few length scales to find.
func brief() phase { return phase{rows: 320, steps: 30, rate: 0.15} }

// ByValues weighs the plain codes alone, which suits a smooth function and fits less noise.
func ByValues(ctx context.Context, s Sample) (Layer, error) {
	radial := s.radialGains()
	for j, c := range s.Coding.Codes {
		if !c.Plain {
			radial[j] = 0
		}
	}
	return s.byCodes(ctx, radial, brief())
}

func (s Sample) byCodes(ctx context.Context, start []float32, phases ...phase) (Layer, error) {
	radial := s.scalesOfCodes(start)
	layer, err := s.learn(ctx, radial, phases...)
	if err != nil {
		return layer, err
	}
	// Distances are kept in the principal directions alone, so that solving and predicting cost less.
	const rows, mostDirections = 3000, 96
	gains := radial.gains()
	scaled := coding.Columns(s.All.Band(0, min(s.All.Rows, rows)), radial.used).ScaledColumns(dense.Pick(gains, radial.used))
	directions, _ := linalg.Principal(scaled, mostDirections, powerIterations/2, s.Rand)
	layer.Projection = zeros(directions.Rows, len(gains))
	for i := range directions.Rows {
		for k, j := range radial.used {
			layer.Projection.Row(i)[j] = directions.Row(i)[k] * gains[j]
		}
	}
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
	points := compute.Product(s.Codes.N(), directions.T())
	radial := newLengthScales(points, make([]int, n), coding.Normalize(points, slices.Repeat([]float32{1}, n), radialVariance))
	layer, err := s.learn(ctx, radial, brief())
	for i, gain := range radial.gains() {
		directions.Band(i, 1).Scale(gain)
	}
	layer.Projection = directions
	return layer, err
}
