package metric

import (
	"context"
	"math"
	"slices"

	"github.com/mercer/mercer/internal/engine/dense"
	"github.com/mercer/mercer/internal/engine/parallel"
	"github.com/mercer/mercer/internal/engine/ridge"
	"github.com/mercer/mercer/internal/engine/simd"
	"github.com/mercer/mercer/internal/graph/op"
	"github.com/mercer/mercer/internal/graph/replay"
	"github.com/mercer/mercer/nodes"
	"github.com/mercer/mercer/tabular/internal/coding"
	"github.com/mercer/mercer/train"
	"gorgonia.org/gorgonia"
	"gorgonia.org/tensor"
)

const (
	// leastNoise keeps the kernel matrix within what float32 can factor.
	leastNoise = 1e-3
	// assumedShare is how much of their noise a group's rows share, where no batch has shown that.
	assumedShare = 0.9
	// ownPace is how fast a feature's own length is learnt, beside its column's.
	ownPace = 0.5
	// These are the precisions of the normal priors on the logarithms of those lengths.
	columnPrior, ownPrior = 0.5, 4
)

// lengthScales divide each feature of the sampled rows by a length that is learnt: automatic relevance determination.
// The logarithm of that length is the sum of one for the feature's column and one of its own.
type lengthScales struct {
	all      int   // how many features there are
	used     []int // those that start with a gain; the fields below are of these alone
	features matrix
	columns  []int
	start    []float32 // the gains before any learning

	overall, ofColumn, own *tensor.Dense
	batch                  *tensor.Dense
}

// newLengthScales starts from some gains, and leaves out the features that have none.
func newLengthScales(features matrix, columns []int, gains []float32) *lengthScales {
	used := coding.Used(gains)
	return &lengthScales{
		all: len(gains), used: used, features: coding.Columns(features, used), columns: dense.Pick(columns, used), start: dense.Pick(gains, used),
		overall: dense.Zeros(tensor.Float32, 1), ofColumn: dense.Zeros(tensor.Float32, slices.Max(columns)+1), own: dense.Zeros(tensor.Float32, len(used)),
	}
}

// gains returns what each of all the features is now multiplied by.
func (v *lengthScales) gains() []float32 {
	overall, ofColumn, gains := dense.Float64s(v.overall)[0], dense.Float64s(v.ofColumn), make([]float32, v.all)
	for j, own := range dense.Float64s(v.own) {
		gains[v.used[j]] = v.start[j] * float32(math.Exp(-overall-ofColumn[v.columns[j]]-ownPace*own))
	}
	return gains
}

// apply adds a scaled batch to a graph. It also returns minus twice the logarithm of the lengths' prior.
func (v *lengthScales) apply(g *gorgonia.ExprGraph, s *nodes.Scope, rows int) (scaled, prior *gorgonia.Node) {
	must, n := gorgonia.Must, len(v.columns)
	v.batch = dense.Zeros(tensor.Float32, rows, n)
	overall, ofColumn, own := s.Learn("overall", v.overall), s.Learn("columns", v.ofColumn), s.Learn("own", v.own)
	logs := must(op.WeightedSum([]float64{1, 1, ownPace},
		must(op.Select(overall, make([]int, n))), must(op.Select(ofColumn, v.columns)), own))
	scaled = must(op.Affine{Scale: must(op.InverseLengths(logs, n))}.Apply(replay.Variable(g, "batch", v.batch)))
	return scaled, must(op.WeightedSum([]float64{columnPrior, ownPrior * ownPace * ownPace},
		must(op.Norms(ofColumn, ofColumn, false)), must(op.Norms(own, own, false))))
}

func (v *lengthScales) feed(rows []int) {
	batch := dense.Matrix[float32](v.batch)
	parallel.Each(len(rows), batch.Cols*parallel.ElementCost, func(i int) { simd.Multiply(batch.Row(i), v.features.Row(rows[i]), v.start) })
}

// A process is a Gaussian process on a batch of rows. Its kernel is a·exp(−r) + exp(−s·r²) of their distances under some
// length scales, plus their inner products under others, plus noise.
type process struct {
	radial, linear *lengthScales
	shape          *tensor.Dense // (log a, log s)
	precision      *tensor.Dense // minus the logarithm of the noise

	groupLength *tensor.Dense // minus the logarithm of the deviation of a group's random effect

	targets, variances *tensor.Dense // of the batch
	members            *tensor.Dense // for each row, a mark at the first of its group; nil without random effects
}

func (s Sample) newProcess(radial *lengthScales) *process {
	_, slopes := s.Coding.Gains()
	return &process{
		radial: radial, linear: s.scalesOfCodes(coding.Normalize(s.Codes, slopes, linearVariance)),
		shape: dense.Of([]float32{-1, 0}, 2), precision: dense.Of([]float32{1.5}, 1), groupLength: dense.Of([]float32{0.75}, 1),
	}
}

// resize makes room for a batch of at most this many of a sample's rows.
func (p *process) resize(s Sample, size int) {
	if size = min(size, s.Codes.Rows); s.Apart {
		size = min(size, len(firstOfEach(dense.Indices(s.Codes.Rows), s.Groups)))
	}
	p.targets, p.variances = dense.Zeros(tensor.Float32, size, s.Targets.Cols), dense.Zeros(tensor.Float32, size)
	if s.Groups != nil && !s.Apart {
		p.members = dense.Zeros(tensor.Float32, size, size)
	}
}

// cost returns the batch's marginal likelihood plus its share, among this many rows, of the priors.
func (p *process) cost(rows int) (cost *gorgonia.Node, weights gorgonia.Nodes, err error) {
	err = replay.Build(func() error { // it turns the panics of Must into errors
		must, g, size := gorgonia.Must, gorgonia.NewGraph(), dense.Len(p.targets)
		s := nodes.Training(g, 0)
		points, radialPrior := p.radial.apply(g, s, size)
		linear, linearPrior := p.linear.apply(g, s, size)
		gram := must(op.Sum(must(op.Mixture(points, s.Learn("shape", p.shape))), must(op.InnerProducts(linear))))
		if p.members != nil {
			deviation := must(op.InverseLengths(s.Learn("group", p.groupLength), size))
			effects := must(op.Affine{Scale: deviation}.Apply(replay.Variable(g, "members", p.members)))
			gram = must(op.Sum(gram, must(op.InnerProducts(effects))))
		}
		relative := replay.Variable(g, "variances", p.variances)
		learnt := must(op.Multiply(must(op.InverseLengths(s.Learn("precision", p.precision), size)), relative))
		noise := must(op.WeightedSum([]float64{1, leastNoise}, learnt, relative))
		loss := must(nodes.MarginalLikelihood(gram, noise, replay.Variable(g, "targets", p.targets)))
		share := 1 / float64(rows)
		cost, weights = must(op.WeightedSum([]float64{1, share, share}, loss, radialPrior, linearPrior)), s.Learnables()
		return nil
	})
	return cost, weights, err
}

func (p *process) feed(s Sample, rows []int) {
	p.radial.feed(rows)
	p.linear.feed(rows)
	for i, row := range rows {
		copy(dense.Matrix[float32](p.targets).Row(i), s.Targets.Row(row))
		dense.Floats[float32](p.variances)[i] = float32(ridge.Variance(s.Weights[row]))
	}
	if p.members != nil {
		groups, members := dense.Pick(s.Groups, rows), dense.Matrix[float32](p.members)
		members.Clear()
		for i, group := range groups {
			members.Row(i)[slices.Index(groups, group)] = 1
		}
	}
}

// A phase is some steps on batches of one size. A step's cost grows as the cube of that.
type phase struct {
	rows, steps int
	rate        float64
	// below, if set, is the most of the targets' variance that may be unexplained for the phase to pay: only little noise shows fine structure.
	below float64
}

// run returns the share of the targets' variance that the batches left unexplained.
func (p *process) run(ctx context.Context, s Sample, in phase) (unexplained float64, err error) {
	p.resize(s, in.rows)
	cost, weights, err := p.cost(s.Codes.Rows)
	if err != nil {
		return 0, err
	}
	curve, err := train.Run(ctx, train.Problem{
		Cost: cost, Weights: weights, Rows: in.steps, Trained: true, Stop: s.Stop,
		Progress: func(progress train.Progress) { s.Report(s.Name, progress) },
		Feed: func(int, []int) error {
			if s.Apart {
				p.feed(s, firstOfEach(s.Rand.Perm(s.Codes.Rows), s.Groups)[:dense.Len(p.targets)])
			} else {
				p.feed(s, drawBatch(p.radial.features, dense.Pick(p.radial.gains(), p.radial.used), dense.Len(p.targets), s.Rand))
			}
			return nil
		},
	}, train.Config{Epochs: 1, BatchSize: 1, Rate: in.rate})
	if len(curve) == 0 {
		return 1, err
	}
	targets := s.Targets.Band(0, dense.Len(p.targets)).Data
	return math.Exp(curve[0].Loss) / float64(simd.For[float32]().Dot(targets, targets)), err
}

// learn fits length scales by the marginal likelihood of batches. It returns a layer that lacks only its projection.
func (s Sample) learn(ctx context.Context, radial *lengthScales, phases ...phase) (Layer, error) {
	p := s.newProcess(radial)
	unexplained := 1.0
	for _, in := range phases {
		if unexplained > in.below && in.below > 0 {
			continue
		}
		var err error
		if unexplained, err = p.run(ctx, s, in); err != nil {
			return Layer{}, err
		}
	}
	layer := Layer{Linear: p.linear.gains(), Shape: dense.Float64s(p.shape)}
	layer.Noise = leastNoise + math.Exp(-dense.Float64s(p.precision)[0])
	if s.Apart {
		layer.Shared = assumedShare
	} else if p.members != nil {
		effect := math.Exp(-2 * dense.Float64s(p.groupLength)[0])
		layer.Noise, layer.Shared = layer.Noise+effect, effect/(layer.Noise+effect)
	}
	return layer, nil
}
