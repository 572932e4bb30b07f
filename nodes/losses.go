package nodes

import (
	"cmp"

	"github.com/mercer/mercer/internal/engine/compute"
	"github.com/mercer/mercer/internal/graph/op"
	"github.com/mercer/mercer/kernel"
	"gorgonia.org/gorgonia"
)

// Ideal is the matrix G* = Kernel(Targets, Targets) that a hidden layer's Gram matrix should match.
// For classes, Targets is one-hot and Kernel is nil, which means kernel.Linear: pairs of one class get 1, and others 0.
type Ideal struct {
	Targets *gorgonia.Node // (n, p), or (n) for one column; they get no gradient
	Kernel  kernel.Kernel
}

// Matrix returns G* as a node, (n, n).
func (i Ideal) Matrix() (*gorgonia.Node, error) {
	targets, err := asColumn(i.Targets)
	if err != nil {
		return nil, err
	}
	return Gram(i.kernel(), targets, targets)
}

func (i Ideal) kernel() kernel.Kernel { return cmp.Or[kernel.Kernel](i.Kernel, kernel.Linear{}) }

// A HiddenLoss scores hidden (n, d) by how near G = k(hidden, hidden) is to the ideal G*. It returns a scalar.
//
// [Alignment], [SRS1] and [SRS2] store neither matrix, if the kernels are fused.
// Build your own from [Gram], [Ideal.Matrix] and any other nodes.
type HiddenLoss func(k kernel.Kernel, hidden *gorgonia.Node, ideal Ideal) (*gorgonia.Node, error)

// Alignment is the [HiddenLoss] 1 − ⟨G, G*⟩ / (‖G‖ ‖G*‖).
func Alignment(k kernel.Kernel, hidden *gorgonia.Node, ideal Ideal) (*gorgonia.Node, error) {
	return pairLoss(op.Alignment, k, hidden, ideal)
}

// SRS1 is the [HiddenLoss] mean |G − G*|. Package layerwise starts it, or a loss built on it, with some epochs of [Alignment].
func SRS1(k kernel.Kernel, hidden *gorgonia.Node, ideal Ideal) (*gorgonia.Node, error) {
	return pairLoss(op.PairLoss{Name: "SRS1", Discrepancy: compute.Absolute, WarmStart: true}, k, hidden, ideal)
}

// SRS2 is the [HiddenLoss] mean (G − G*)². Package layerwise starts it, or a loss built on it, with some epochs of [Alignment].
func SRS2(k kernel.Kernel, hidden *gorgonia.Node, ideal Ideal) (*gorgonia.Node, error) {
	return pairLoss(op.PairLoss{Name: "SRS2", Discrepancy: compute.Squared, WarmStart: true}, k, hidden, ideal)
}

// PlainSRS1 has the value of [SRS1], but package layerwise trains on it from the first step, as Duan et al. do.
// With many classes the layer may collapse.
func PlainSRS1(k kernel.Kernel, hidden *gorgonia.Node, ideal Ideal) (*gorgonia.Node, error) {
	return pairLoss(op.PairLoss{Name: "PlainSRS1", Discrepancy: compute.Absolute}, k, hidden, ideal)
}

// PlainSRS2 is to [SRS2] what [PlainSRS1] is to [SRS1].
func PlainSRS2(k kernel.Kernel, hidden *gorgonia.Node, ideal Ideal) (*gorgonia.Node, error) {
	return pairLoss(op.PairLoss{Name: "PlainSRS2", Discrepancy: compute.Squared}, k, hidden, ideal)
}

func pairLoss(loss op.PairLoss, k kernel.Kernel, hidden *gorgonia.Node, ideal Ideal) (*gorgonia.Node, error) {
	c := check(loss.Name)
	ideal.Targets, c.Err = asColumn(ideal.Targets)
	c.Kernel(k)
	c.Kernel(ideal.kernel())
	c.Same("hidden has %d rows", c.Operand("hidden", hidden, 2)[0], "the targets have %d", c.Operand("the targets", ideal.Targets, 2)[0])
	return c.Then(func() (*gorgonia.Node, error) {
		if kernel.Fused(k) && kernel.Fused(ideal.kernel()) {
			return loss.OfRows(k, ideal.kernel(), hidden, ideal.Targets)
		}
		gram, gramErr := Gram(k, hidden, hidden)
		matrix, matrixErr := ideal.Matrix()
		if err := cmp.Or(gramErr, matrixErr); err != nil {
			return nil, err
		}
		return loss.OfMatrices(gram, matrix)
	})
}

// CrossEntropy returns the mean over rows of −Σ targets·log softmax(scores). A row of targets is
// one-hot, or any distribution, times the row's weight. Targets get no gradient, and a negative one is an error.
//
// With one column, or a vector, each score is the logit of a sigmoid and each target is 0 or 1, or a probability.
//
//	scores (n, classes), targets (n, classes) → scalar
func CrossEntropy(scores, targets *gorgonia.Node) (*gorgonia.Node, error) {
	return rowLoss(op.CrossEntropy, scores, targets)
}

// BinaryCrossEntropy is the loss for rows that have any number of labels at once. Each score is a label's logit, and each
// target is 0 or 1, or a probability. It returns the mean, over rows and labels, of their cross-entropies. Targets get no gradient.
//
//	scores (n, labels), targets (n, labels) → scalar
func BinaryCrossEntropy(scores, targets *gorgonia.Node) (*gorgonia.Node, error) {
	return rowLoss(op.BinaryCrossEntropy, scores, targets)
}

// Hinge returns the mean over rows of Σ max(0, 1 − y·score), one class against all: y is 1 where the
// target is positive and −1 elsewhere. A row of targets is one-hot times the row's weight. Targets get no gradient.
//
//	scores (n, classes), targets (n, classes) → scalar
func Hinge(scores, targets *gorgonia.Node) (*gorgonia.Node, error) {
	return rowLoss(op.Hinge, scores, targets)
}

// SquaredError returns the mean of (scores − targets)². Either may be a vector, which is one column. Targets get no gradient.
//
//	scores (n, p), targets (n, p) → scalar
func SquaredError(scores, targets *gorgonia.Node) (*gorgonia.Node, error) {
	return rowLoss(op.SquaredError, scores, targets)
}

func rowLoss(loss op.RowLoss, scores, targets *gorgonia.Node) (*gorgonia.Node, error) {
	scores, scoresErr := asColumn(scores)
	targets, targetsErr := asColumn(targets)
	c := check(loss.Name)
	c.Err = cmp.Or(scoresErr, targetsErr)
	got, want := c.Operand("scores", scores, 2), c.Operand("targets", targets, 2)
	c.Same("scores has %d rows", got[0], "targets has %d", want[0])
	c.Same("scores has %d columns", got[1], "targets has %d", want[1])
	return c.Then(func() (*gorgonia.Node, error) { return loss.Apply(scores, targets) })
}
