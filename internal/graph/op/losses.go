package op

import (
	"math"
	"slices"

	"github.com/pkg/errors"
	"github.com/mercer/mercer/internal/engine/compute"
	"github.com/mercer/mercer/internal/engine/dense"
	"github.com/mercer/mercer/internal/engine/elementwise"
	"github.com/mercer/mercer/internal/engine/simd"
	"github.com/mercer/mercer/kernel"
	"gorgonia.org/gorgonia"
	"gorgonia.org/tensor"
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
}

// OfRows compares k(hidden, hidden) with idealKernel(targets, targets).
func (l PairLoss) OfRows(k, idealKernel kernel.Kernel, hidden, targets *gorgonia.Node) (*gorgonia.Node, error) {
	s := pairLossSettings{keyed(k), keyed(idealKernel), l.Discrepancy}
	return define(l.Name, s, newPairLoss[float32], newPairLoss[float64]).
		with(traits{targets: 1, warmStart: l.WarmStart}).apply(nil, hidden, targets)
}

func newPairLoss[T simd.Float](shapes []tensor.Shape, s pairLossSettings) function[T] {
	n, driver := shapes[0][0], newDriver[T](s.kernel)
	head := &compute.PairLoss[T]{Discrepancy: s.discrepancy, Ideal: newDriver[T](s.idealKernel)}
	centre := func(simd.Matrix[T]) []T { return nil }
	if s.discrepancy == compute.Agreement {
		centre = newCentring[T](n, s.idealKernel)
	}
	return function[T]{
		func(p pass, in [][]T, out []T) {
			pairWithItself(&driver, rowsOf(in[0], n))
			pairWithItself(&head.Ideal, rowsOf(in[1], n))
			head.Offsets = centre(rowsOf(in[1], n))
			driver.Forward(head, p.backwardFollows)
			out[0] = head.Value()
		},
		func(_ [][]T, upstream []T, grads [][]T) {
			head.Upstream = 2 * upstream[0] // by symmetry, a point's gradient as a centre equals its gradient as a row
			driver.Backward(head, compute.Grads[T]{Rows: grads[0]})
		},
	}
}

func newDriver[T simd.Float](k keyedKernel) compute.Pairs[T] {
	return compute.Pairs[T]{Map: compute.KernelMap[T](k.Kernel), Centers: &compute.Centers[T]{}}
}

// pairWithItself makes some points both the rows and the centres of a driver.
func pairWithItself[T simd.Float](driver *compute.Pairs[T], points simd.Matrix[T]) {
	driver.Source = &compute.Rows[T]{Matrix: points}
	driver.Centers.Set(driver.Map, points.N(), nil)
}

// OfMatrices compares two matrices that are stored.
func (l PairLoss) OfMatrices(gram, ideal *gorgonia.Node) (*gorgonia.Node, error) {
	return define(l.Name, l.Discrepancy, newMatrixLoss[float32], newMatrixLoss[float64]).
		with(traits{targets: 1, warmStart: l.WarmStart}).apply(nil, gram, ideal)
}

func newMatrixLoss[T simd.Float](_ []tensor.Shape, d compute.Discrepancy) function[T] {
	loss := &compute.MatrixLoss[T]{Discrepancy: d}
	return function[T]{
		func(_ pass, in [][]T, out []T) { out[0] = loss.Forward(in[0], in[1]) },
		func(in [][]T, upstream []T, grads [][]T) { loss.Backward(grads[0], in[0], in[1], upstream[0]) },
	}
}

// A RowLoss is the mean, over rows, of a loss of scores against targets.
type RowLoss struct {
	Name   string
	single elementwise.RowLoss[float32]
	double elementwise.RowLoss[float64]
	// limits returns the range of a target, in rows of so many. It is nil if there is none.
	limits func(columns int) (low, high float64)
}

// The losses of an output layer.
var (
	CrossEntropy = RowLoss{"CrossEntropy", elementwise.CrossEntropy[float32], elementwise.CrossEntropy[float64], func(columns int) (low, high float64) {
		if columns == 1 {
			return 0, 1
		}
		return 0, math.Inf(1) // a row may have a weight
	}}
	BinaryCrossEntropy = RowLoss{
		"BinaryCrossEntropy", elementwise.BinaryCrossEntropy[float32], elementwise.BinaryCrossEntropy[float64],
		func(int) (low, high float64) { return 0, 1 },
	}
	Hinge        = RowLoss{"Hinge", elementwise.Hinge[float32], elementwise.Hinge[float64], nil}
	SquaredError = RowLoss{"SquaredError", elementwise.SquaredError[float32], elementwise.SquaredError[float64], nil}
)

// Apply adds the loss to the graph.
func (l RowLoss) Apply(scores, targets *gorgonia.Node) (*gorgonia.Node, error) {
	return define(l.Name, none{}, meanOf(l, l.single), meanOf(l, l.double)).with(traits{targets: 1}).apply(nil, scores, targets)
}

func meanOf[T simd.Float](l RowLoss, loss elementwise.RowLoss[T]) constructor[T, none] {
	return func(shapes []tensor.Shape, _ none) function[T] {
		return function[T]{
			func(_ pass, in [][]T, out []T) {
				checkTargets(l, in[1], shapes[0][1])
				out[0] = loss.Mean(in[0], in[1], nil, shapes[0][1], 0)
			},
			func(in [][]T, upstream []T, grads [][]T) {
				loss.Mean(in[0], in[1], grads[0], shapes[0][1], upstream[0])
			},
		}
	}
}

// checkTargets refuses those under which the loss has no minimum.
func checkTargets[T simd.Float](l RowLoss, targets []T, columns int) {
	const rounding = 1e-6
	if l.limits == nil {
		return
	}
	low, high := l.limits(columns)
	if at := slices.IndexFunc(targets, func(t T) bool { return float64(t) < low-rounding || float64(t) > high+rounding }); at >= 0 {
		panic(failure{errors.Errorf("row %d has the target %v, but targets are probabilities: use 0 and 1, or for −1 and 1 use Hinge", at/columns, targets[at])})
	}
}

// Norms sums aⱼ·bⱼ, or with root its square root, over the output units j: the columns of a matrix, or the filters of a bank.
func Norms(a, b *gorgonia.Node, root bool) (*gorgonia.Node, error) {
	d := define("Norms", root, newNorms[float32], newNorms[float64])
	if a == b {
		return d.apply(nil, a)
	}
	return d.apply(nil, a, b)
}

func newNorms[T simd.Float](shapes []tensor.Shape, root bool) function[T] {
	shape := shapes[0]
	norms := &elementwise.Norms[T]{Cols: dense.Size(shape[min(1, len(shape)):]), Run: 1, Root: root}
	if len(shape) == 4 {
		norms.Cols, norms.Run = shape[0], norms.Cols
	}
	return function[T]{
		func(_ pass, in [][]T, out []T) { out[0] = norms.Forward(in[0], in[len(in)-1]) },
		func(in [][]T, upstream []T, grads [][]T) {
			for i, grad := range grads {
				if grad != nil {
					norms.Backward(grad, in[len(in)-1-i], upstream[0]*2/T(len(in))) // a lone input is both factors
				}
			}
		},
	}
}
