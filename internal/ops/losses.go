package ops

import (
	"github.com/mercer/mercer/internal/compute"
	"github.com/mercer/mercer/internal/dense"
	"github.com/mercer/mercer/internal/simd"
	"github.com/mercer/mercer/kernel"
	"gorgonia.org/gorgonia"
)

type pairLossSettings struct {
	kernel, idealKernel keyedKernel
	discrepancy         compute.Discrepancy
	rows                int
}

// PairLoss compares k(hidden, hidden) with idealKernel(targets, targets).
func PairLoss(name string, d compute.Discrepancy, k, idealKernel kernel.Kernel, hidden, targets *gorgonia.Node) (*gorgonia.Node, error) {
	s := pairLossSettings{keyed(k), keyed(idealKernel), d, hidden.Shape()[0]}
	return definition[pairLossSettings]{name: name, settings: s, single: newPairLoss[float32], double: newPairLoss[float64], targets: 1}.apply(nil, hidden, targets)
}

type pairLoss[T compute.Float] struct {
	rows   int
	driver compute.Pairs[T]
	head   compute.PairLoss[T]
}

func newPairLoss[T compute.Float](s pairLossSettings) function[T] {
	under := func(k keyedKernel) compute.Pairs[T] {
		return compute.Pairs[T]{Map: compute.KernelMap[T](k.Kernel), Centers: &compute.Centers[T]{}}
	}
	return &pairLoss[T]{s.rows, under(s.kernel), compute.PairLoss[T]{Discrepancy: s.discrepancy, Ideal: under(s.idealKernel)}}
}

func (l *pairLoss[T]) forward(op *Op, in [][]T, out []T) {
	for i, p := range []*compute.Pairs[T]{&l.driver, &l.head.Ideal} {
		points := simd.Dense(in[i], l.rows, len(in[i])/l.rows)
		p.Source = &compute.Rows[T]{Matrix: points}
		p.Centers.Set(p.Map, points.N(), nil)
	}
	l.driver.Forward(&l.head, op.differentiated)
	out[0] = l.head.Value()
}

func (l *pairLoss[T]) backward(_ [][]T, upstream []T, grads [][]T) {
	l.head.Upstream = 2 * upstream[0] // by symmetry, a point's gradient as a centre equals its gradient as a row
	l.driver.Backward(&l.head, compute.Grads[T]{Rows: grads[0]})
}

// A RowLoss is the mean, over rows, of a loss of scores against targets.
type RowLoss string

// The losses of an output layer.
const (
	CrossEntropy RowLoss = "CrossEntropy"
	Hinge        RowLoss = "Hinge"
	SquaredError RowLoss = "SquaredError"
)

type rowLossSettings struct {
	kind RowLoss
	cols int
}

// Apply adds the loss to the graph.
func (kind RowLoss) Apply(scores, targets *gorgonia.Node) (*gorgonia.Node, error) {
	s := rowLossSettings{kind, scores.Shape()[1]}
	return definition[rowLossSettings]{name: string(kind), settings: s, single: newRowLoss[float32], double: newRowLoss[float64], targets: 1}.apply(nil, scores, targets)
}

type rowLoss[T compute.Float] struct {
	loss compute.RowLoss[T]
	cols int
}

func newRowLoss[T compute.Float](s rowLossSettings) function[T] {
	losses := map[RowLoss]compute.RowLoss[T]{CrossEntropy: compute.CrossEntropy[T], Hinge: compute.Hinge[T], SquaredError: compute.SquaredError[T]}
	return rowLoss[T]{losses[s.kind], s.cols}
}

func (l rowLoss[T]) forward(_ *Op, in [][]T, out []T) {
	out[0] = l.loss.Mean(in[0], in[1], nil, l.cols, 0)
}

func (l rowLoss[T]) backward(in [][]T, upstream []T, grads [][]T) {
	l.loss.Mean(in[0], in[1], grads[0], l.cols, upstream[0])
}

type normsSettings struct {
	cols, run int
	root      bool
}

// Norms sums aⱼ·bⱼ, or with root its square root, over the output units j: the columns of a matrix, or the filters of a bank.
func Norms(a, b *gorgonia.Node, root bool) (*gorgonia.Node, error) {
	shape := a.Shape()
	s := normsSettings{dense.Size(shape[min(1, len(shape)):]), 1, root}
	if len(shape) == 4 {
		s.cols, s.run = shape[0], s.cols
	}
	d := definition[normsSettings]{name: "Norms", settings: s, single: newNorms[float32], double: newNorms[float64]}
	if a == b {
		return d.apply(nil, a)
	}
	return d.apply(nil, a, b)
}

type norms[T compute.Float] struct{ compute.Norms[T] }

func newNorms[T compute.Float](s normsSettings) function[T] {
	return &norms[T]{compute.Norms[T]{Cols: s.cols, Run: s.run, Root: s.root}}
}

func (n *norms[T]) forward(_ *Op, in [][]T, out []T) { out[0] = n.Forward(in[0], in[len(in)-1]) }

func (n *norms[T]) backward(in [][]T, upstream []T, grads [][]T) {
	for i, grad := range grads {
		if grad != nil {
			n.Backward(grad, in[len(in)-1-i], upstream[0]*2/T(len(in))) // a lone input is both factors
		}
	}
}

// WeightedSum returns Σ weights[i]·terms[i], for scalar terms.
func WeightedSum(weights []float64, terms ...*gorgonia.Node) (*gorgonia.Node, error) {
	return definition[[]float64]{name: "WeightedSum", settings: weights, single: newWeightedSum[float32], double: newWeightedSum[float64]}.apply(nil, terms...)
}

type weightedSum[T compute.Float] []float64

func newWeightedSum[T compute.Float](weights []float64) function[T] { return weightedSum[T](weights) }

func (w weightedSum[T]) forward(_ *Op, in [][]T, out []T) {
	out[0] = 0
	for i, term := range in {
		out[0] += T(w[i]) * term[0]
	}
}

func (w weightedSum[T]) backward(_ [][]T, upstream []T, grads [][]T) {
	for i, grad := range grads {
		if grad != nil {
			grad[0] = T(w[i]) * upstream[0]
		}
	}
}
