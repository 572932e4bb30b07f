package tabular

import (
	"context"
	"math/rand/v2"
	"slices"

	"github.com/mercer/mercer/internal/engine/compute"
	"github.com/mercer/mercer/internal/engine/dense"
	"github.com/mercer/mercer/internal/engine/linalg"
	"github.com/mercer/mercer/internal/engine/simd"
	"github.com/mercer/mercer/train"
)

// A firstLayer is all that a machine learns before its output is solved.
type firstLayer struct {
	Projection matrix    // takes the codes to the points that the kernel compares, with a row for each coordinate
	Linear     []float32 // the gains of the codes as linear features
	Shape      []float64 // of the kernel; see compute.Mixture
	Noise      float64
	Curve      []train.Epoch
}

// A lesson is the rows that one first layer learns from.
type lesson struct {
	name           string
	codes, targets matrix
	weights        []float64
}

// lesson takes the sampled rows that are to be seen.
func (f *fitting) lesson(name string, sees func(row int) bool) lesson {
	rows := slices.DeleteFunc(dense.Indices(f.sample.Rows), func(row int) bool { return !sees(row) })
	l := lesson{name: name, codes: zeros(len(rows), f.sample.Cols), targets: zeros(len(rows), f.targets.Cols)}
	for i, row := range rows {
		copy(l.codes.Row(i), f.sample.Row(row))
		copy(l.targets.Row(i), f.targets.Row(row))
		l.weights = append(l.weights, f.training.weights[row])
	}
	return l
}

// codeView returns the view of the codes themselves.
func (f *fitting) codeView(l lesson, variance float64) *view {
	var columns []int
	var gains []float32
	for _, c := range f.coding.codes {
		columns, gains = append(columns, c.column), append(gains, float32(c.gain))
	}
	return newView(l.codes, columns, gains, variance)
}

func (m *metric) layer(projection matrix, curve []train.Epoch) firstLayer {
	return firstLayer{projection, m.linear.gains(), dense.Float64s(m.shape), m.noise(), curve}
}

// These are where a metric's two views start: the sums of their features' variances.
const radialVariance, linearVariance = 0.25, 0.1

// briefSteps are enough for a metric that has few lengths to find.
const briefSteps = 40

// byColumns weighs each code. That ignores the columns that do not matter, and bends the others as trees would.
func (f *fitting) byColumns(ctx context.Context, l lesson, rng *rand.Rand) (firstLayer, error) {
	radial := f.codeView(l, radialVariance)
	for j, c := range f.coding.codes {
		if c.whole {
			radial.start[j] = max(radial.start[j], float32(rippleGain(l, j)))
		}
	}
	steps := 100
	switch rows := f.training.len(); {
	case rows <= smallTable:
		steps = 50
	case rows > 12000:
		steps = 250
	}
	return f.byCodes(ctx, l, radial, steps, rng)
}

// byValues weighs the plain codes alone, which suits a smooth function and fits less noise.
func (f *fitting) byValues(ctx context.Context, l lesson, rng *rand.Rand) (firstLayer, error) {
	radial := f.codeView(l, radialVariance)
	for j, c := range f.coding.codes {
		if !c.plain {
			radial.start[j] = 0
		}
	}
	return f.byCodes(ctx, l, radial, briefSteps, rng)
}

func (f *fitting) byCodes(ctx context.Context, l lesson, radial *view, steps int, rng *rand.Rand) (firstLayer, error) {
	m := newMetric(radial, f.codeView(l, linearVariance))
	curve, err := f.learn(ctx, l, m, steps, rng)
	if err != nil {
		return firstLayer{}, err
	}
	// Distances are kept in the principal directions alone, so that solving and predicting cost less.
	const rows, mostDirections = 6000, 96
	gains := radial.gains()
	directions, _ := linalg.Principal(scaledColumns(f.sample.Band(0, min(f.sample.Rows, rows)), gains), mostDirections, 6, rng)
	return m.layer(scaledColumns(directions, gains), curve), nil
}

// byDirections weighs combinations of the columns, which finds what no single one shows.
func (f *fitting) byDirections(ctx context.Context, l lesson, rng *rand.Rand) (firstLayer, error) {
	directions, err := f.directions(ctx, l, rng)
	if err != nil {
		return firstLayer{}, err
	}
	n := directions.Rows
	radial := newView(compute.Product(l.codes.N(), directions.T()), make([]int, n), slices.Repeat([]float32{1}, n),
		radialVariance)
	m := newMetric(radial, f.codeView(l, linearVariance))
	curve, err := f.learn(ctx, l, m, briefSteps, rng)
	for i, gain := range radial.gains() {
		simd.For[float32]().Affine(directions.Row(i), directions.Row(i), 0, gain, 0)
	}
	return m.layer(directions, curve), err
}
