package op

import (
	"github.com/mercer/mercer/internal/engine/compute"
	"github.com/mercer/mercer/internal/engine/dense"
	"github.com/mercer/mercer/internal/engine/elementwise"
	"github.com/mercer/mercer/internal/engine/simd"
	"github.com/mercer/mercer/kernel"
	"gorgonia.org/gorgonia"
)

// A PairLoss compares a Gram matrix with the ideal one.
type PairLoss struct {
	Name        string
	Discrepancy compute.Discrepancy
	// WarmStart asks a trainer to begin with [Alignment], since this loss collapses from a cold start.
	WarmStart bool
}

// Alignment is 1 less the alignment of the two matrices.
var Alignment = PairLoss{Name: "Alignment", Discrepancy: compute.Misalignment}

// NeedsWarmStart reports whether a node is a [PairLoss] that asks for one.
func NeedsWarmStart(n *gorgonia.Node) bool {
	o, ours := n.Op().(*Op)
	return ours && o.warmStart
}

type pairLossSettings struct {
	kernel, idealKernel keyedKernel
	discrepancy         compute.Discrepancy
	rows                int
}

// OfRows compares k(hidden, hidden) with idealKernel(targets, targets).
func (l PairLoss) OfRows(k, idealKernel kernel.Kernel, hidden, targets *gorgonia.Node) (*gorgonia.Node, error) {
	s := pairLossSettings{keyed(k), keyed(idealKernel), l.Discrepancy, hidden.Shape()[0]}
	return define(l.Name, s, newPairLoss[float32], newPairLoss[float64]).
		with(traits{targets: 1, warmStart: l.WarmStart}).apply(nil, hidden, targets)
}

type pairLoss[T simd.Float] struct {
	rows   int
	driver compute.Pairs[T]
	head   compute.PairLoss[T]
}

func newPairLoss[T simd.Float](s pairLossSettings) function[T] {
	head := compute.PairLoss[T]{Discrepancy: s.discrepancy, Ideal: newDriver[T](s.idealKernel)}
	return &pairLoss[T]{s.rows, newDriver[T](s.kernel), head}
}

func newDriver[T simd.Float](k keyedKernel) compute.Pairs[T] {
	return compute.Pairs[T]{Map: compute.KernelMap[T](k.Kernel), Centers: &compute.Centers[T]{}}
}

// pairWithItself makes some points both the rows and the centres of a driver.
func pairWithItself[T simd.Float](driver *compute.Pairs[T], points simd.Matrix[T]) {
	driver.Source = &compute.Rows[T]{Matrix: points}
	driver.Centers.Set(driver.Map, points.N(), nil)
}

func (l *pairLoss[T]) forward(p pass, in [][]T, out []T) {
	pairWithItself(&l.driver, rowsOf(in[0], l.rows))
	pairWithItself(&l.head.Ideal, rowsOf(in[1], l.rows))
	l.driver.Forward(&l.head, p.backwardFollows)
	out[0] = l.head.Value()
}

func (l *pairLoss[T]) backward(_ [][]T, upstream []T, grads [][]T) {
	l.head.Upstream = 2 * upstream[0] // by symmetry, a point's gradient as a centre equals its gradient as a row
	l.driver.Backward(&l.head, compute.Grads[T]{Rows: grads[0]})
}

// OfMatrices compares two matrices that are stored.
func (l PairLoss) OfMatrices(gram, ideal *gorgonia.Node) (*gorgonia.Node, error) {
	return define(l.Name, l.Discrepancy, newMatrixLoss[float32], newMatrixLoss[float64]).
		with(traits{targets: 1, warmStart: l.WarmStart}).apply(nil, gram, ideal)
}

type matrixLoss[T simd.Float] struct{ compute.MatrixLoss[T] }

func newMatrixLoss[T simd.Float](d compute.Discrepancy) function[T] {
	return &matrixLoss[T]{compute.MatrixLoss[T]{Discrepancy: d}}
}

func (l *matrixLoss[T]) forward(_ pass, in [][]T, out []T) { out[0] = l.Forward(in[0], in[1]) }

func (l *matrixLoss[T]) backward(in [][]T, upstream []T, grads [][]T) {
	l.Backward(grads[0], in[0], in[1], upstream[0])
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
	return define(string(kind), s, newRowLoss[float32], newRowLoss[float64]).
		with(traits{targets: 1}).apply(nil, scores, targets)
}

type rowLoss[T simd.Float] struct {
	loss elementwise.RowLoss[T]
	cols int
}

func newRowLoss[T simd.Float](s rowLossSettings) function[T] {
	losses := map[RowLoss]elementwise.RowLoss[T]{CrossEntropy: elementwise.CrossEntropy[T], Hinge: elementwise.Hinge[T], SquaredError: elementwise.SquaredError[T]}
	return rowLoss[T]{losses[s.kind], s.cols}
}

func (l rowLoss[T]) forward(_ pass, in [][]T, out []T) {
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
	d := define("Norms", s, newNorms[float32], newNorms[float64])
	if a == b {
		return d.apply(nil, a)
	}
	return d.apply(nil, a, b)
}

type norms[T simd.Float] struct{ elementwise.Norms[T] }

func newNorms[T simd.Float](s normsSettings) function[T] {
	return &norms[T]{elementwise.Norms[T]{Cols: s.cols, Run: s.run, Root: s.root}}
}

func (n *norms[T]) forward(_ pass, in [][]T, out []T) { out[0] = n.Forward(in[0], in[len(in)-1]) }

func (n *norms[T]) backward(in [][]T, upstream []T, grads [][]T) {
	for i, grad := range grads {
		if grad != nil {
			n.Backward(grad, in[len(in)-1-i], upstream[0]*2/T(len(in))) // a lone input is both factors
		}
	}
}
