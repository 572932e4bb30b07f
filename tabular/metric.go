package tabular

import (
	"cmp"
	"context"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/mercer/mercer/internal/engine/dense"
	"github.com/mercer/mercer/internal/engine/ridge"
	"github.com/mercer/mercer/internal/engine/simd"
	"github.com/mercer/mercer/internal/graph/op"
	"github.com/mercer/mercer/internal/graph/replay"
	"github.com/mercer/mercer/nodes"
	"github.com/mercer/mercer/train"
	"gorgonia.org/gorgonia"
	"gorgonia.org/tensor"
)

const (
	batchRows = 512
	// leastNoise keeps the kernel matrix within what float32 can factor.
	leastNoise = 1e-3
	// ownPace is how fast a feature's own length is learnt, beside its column's.
	ownPace = 0.5
	// These are the precisions of the normal priors on the logarithms of those lengths.
	columnPrior, ownPrior = 0.5, 4
)

// A view is features of the sampled rows, each divided by a length that is learnt.
// The logarithm of that length is the sum of one for the feature's column and one of its own.
type view struct {
	features matrix
	columns  []int
	start    []float32 // the gains before any learning

	overall, ofColumn, own *tensor.Dense
	batch                  *tensor.Dense
}

// newView scales the starting gains so that the features' variances add up to variance.
func newView(features matrix, columns []int, gains []float32, variance float64) *view {
	start, sample := slices.Clone(gains), scaledColumns(features.Band(0, min(features.Rows, 2048)), gains)
	r := simd.For[float32]()
	total := float64(r.Dot(sample.Data, sample.Data)) / float64(sample.Rows)
	r.Affine(start, start, 0, float32(math.Sqrt(variance/cmp.Or(total, 1))), 0)
	return &view{
		features: features, columns: columns, start: start, overall: dense.Zeros(tensor.Float32, 1),
		ofColumn: dense.Zeros(tensor.Float32, slices.Max(columns)+1), own: dense.Zeros(tensor.Float32, len(columns)),
	}
}

// gains returns what each feature is now multiplied by.
func (v *view) gains() []float32 {
	overall, ofColumn, gains := dense.Float64s(v.overall)[0], dense.Float64s(v.ofColumn), slices.Clone(v.start)
	for j, own := range dense.Float64s(v.own) {
		gains[j] *= float32(math.Exp(-overall - ofColumn[v.columns[j]] - ownPace*own))
	}
	return gains
}

// apply adds the view of a batch to a graph. It also returns minus twice the logarithm of the lengths' prior.
func (v *view) apply(g *gorgonia.ExprGraph, s *nodes.Scope, rows int) (scaled, prior *gorgonia.Node) {
	must, n := gorgonia.Must, len(v.columns)
	v.batch = dense.Zeros(tensor.Float32, rows, n)
	overall, ofColumn, own := s.Learn("overall", v.overall), s.Learn("columns", v.ofColumn), s.Learn("own", v.own)
	logs := must(op.WeightedSum([]float64{1, 1, ownPace},
		must(op.Select(overall, make([]int, n))), must(op.Select(ofColumn, v.columns)), own))
	scaled = must(op.Affine{Scale: must(op.InverseLengths(logs, n))}.Apply(replay.Variable(g, "batch", v.batch)))
	return scaled, must(op.WeightedSum([]float64{columnPrior, ownPrior * ownPace * ownPace},
		must(op.Norms(ofColumn, ofColumn, false)), must(op.Norms(own, own, false))))
}

func (v *view) feed(rows []int) {
	batch := dense.Matrix[float32](v.batch)
	for i, row := range rows {
		simd.For[float32]().Multiply(batch.Row(i), v.features.Row(row), v.start)
	}
}

// A metric is the kernel a·exp(−r) + exp(−s·r²) of distances in one view, plus inner products in another, plus noise.
type metric struct {
	radial, linear *view
	shape          *tensor.Dense // (log a, log s)
	precision      *tensor.Dense // minus the logarithm of the noise
}

func newMetric(radial, linear *view) *metric {
	return &metric{radial, linear, dense.Of([]float32{-1, 0}, 2), dense.Of([]float32{1.5}, 1)}
}

func (m *metric) noise() float64 { return leastNoise + math.Exp(-dense.Float64s(m.precision)[0]) }

// learn fits a metric by the marginal likelihood of batches of the sampled rows. It returns their mean loss, or
// nothing if it was stopped before the first.
func (f *fitting) learn(ctx context.Context, l lesson, m *metric, steps int, rng *rand.Rand) ([]train.Epoch, error) {
	size, g := min(batchRows, l.codes.Rows), gorgonia.NewGraph()
	targets, variances := dense.Zeros(tensor.Float32, size, l.targets.Cols), make([]float32, size)
	problem := train.Problem{Rows: steps, Trained: true, Stop: f.Stop,
		Progress: func(p train.Progress) { f.report(l.name, p) }}
	err := replay.Build(func() error { // it turns the panics of Must into errors
		must, s := gorgonia.Must, nodes.Training(g, 0)
		points, radialPrior := m.radial.apply(g, s, size)
		linear, linearPrior := m.linear.apply(g, s, size)
		gram := must(op.Sum(must(op.Mixture(points, s.Learn("shape", m.shape))), must(op.InnerProducts(linear))))
		relative := replay.Variable(g, "variances", dense.Of(variances, size))
		learnt := must(op.Multiply(must(op.InverseLengths(s.Learn("precision", m.precision), size)), relative))
		noise := must(op.WeightedSum([]float64{1, leastNoise}, learnt, relative))
		loss := must(nodes.MarginalLikelihood(gram, noise, replay.Variable(g, "targets", targets)))
		share := 1 / float64(l.codes.Rows)
		problem.Cost = must(op.WeightedSum([]float64{1, share, share}, loss, radialPrior, linearPrior))
		problem.Weights = s.Learnables()
		return nil
	})
	if err != nil {
		return nil, err
	}
	problem.Feed = func(int, []int) error {
		rows := drawBatch(m.radial.features, m.radial.gains(), size, rng)
		m.radial.feed(rows)
		m.linear.feed(rows)
		for i, row := range rows {
			copy(dense.Matrix[float32](targets).Row(i), l.targets.Row(row))
			variances[i] = float32(ridge.Variance(l.weights[row]))
		}
		return nil
	}
	return train.Run(ctx, problem, train.Config{Epochs: 1, BatchSize: 1, Rate: 0.12})
}
