package nodes

import (
	"github.com/mercer/mercer/internal/compute"
	"github.com/mercer/mercer/internal/ops"
	"github.com/mercer/mercer/kernel"
	"gorgonia.org/gorgonia"
)

// Ideal is the matrix G* = Kernel(Targets, Targets) that a hidden layer's Gram matrix should match.
// For classes, Targets is one-hot and Kernel is nil, which means kernel.Linear: pairs of one class get 1, and others 0.
type Ideal struct {
	Targets *gorgonia.Node // (n, p); they get no gradient
	Kernel  kernel.Kernel
}

// Matrix returns G* as a node, (n, n).
func (i Ideal) Matrix() (*gorgonia.Node, error) { return Gram(i.kernel(), i.Targets, i.Targets) }

func (i Ideal) kernel() kernel.Kernel {
	if i.Kernel == nil {
		return kernel.Linear{}
	}
	return i.Kernel
}

// A HiddenLoss scores hidden (n, d) by how near G = k(hidden, hidden) is to the ideal G*. It returns a scalar.
//
// [Alignment], [SRS1] and [SRS2] store neither matrix. Build your own from [Gram], [Ideal.Matrix] and any other nodes.
type HiddenLoss func(k kernel.Kernel, hidden *gorgonia.Node, ideal Ideal) (*gorgonia.Node, error)

// Alignment is the [HiddenLoss] 1 − ⟨G, G*⟩ / (‖G‖ ‖G*‖).
func Alignment(k kernel.Kernel, hidden *gorgonia.Node, ideal Ideal) (*gorgonia.Node, error) {
	return pairLoss("Alignment", compute.Misalignment, k, hidden, ideal)
}

// SRS1 is the [HiddenLoss] mean |G − G*|.
func SRS1(k kernel.Kernel, hidden *gorgonia.Node, ideal Ideal) (*gorgonia.Node, error) {
	return pairLoss("SRS1", compute.Absolute, k, hidden, ideal)
}

// SRS2 is the [HiddenLoss] mean (G − G*)².
func SRS2(k kernel.Kernel, hidden *gorgonia.Node, ideal Ideal) (*gorgonia.Node, error) {
	return pairLoss("SRS2", compute.Squared, k, hidden, ideal)
}

func pairLoss(name string, d compute.Discrepancy, k kernel.Kernel, hidden *gorgonia.Node, ideal Ideal) (*gorgonia.Node, error) {
	c := check(name)
	c.kernel(k)
	c.kernel(ideal.kernel())
	c.same("hidden has %d rows", c.node("hidden", hidden, 2)[0], "the targets have %d", c.node("the targets", ideal.Targets, 2)[0])
	return c.then(func() (*gorgonia.Node, error) { return ops.PairLoss(name, d, k, ideal.kernel(), hidden, ideal.Targets) })
}

// CrossEntropy returns the mean over rows of −Σ targets·log softmax(scores). A row of targets is
// one-hot, or any distribution, times the row's weight. Targets get no gradient.
//
//	scores (n, classes), targets (n, classes) → scalar
func CrossEntropy(scores, targets *gorgonia.Node) (*gorgonia.Node, error) {
	return rowLoss(ops.CrossEntropy, scores, targets)
}

// Hinge returns the mean over rows of Σ max(0, 1 − y·score), one class against all: y is 1 where the
// target is positive and −1 elsewhere. A row of targets is one-hot times the row's weight. Targets get no gradient.
//
//	scores (n, classes), targets (n, classes) → scalar
func Hinge(scores, targets *gorgonia.Node) (*gorgonia.Node, error) {
	return rowLoss(ops.Hinge, scores, targets)
}

// SquaredError returns the mean of (scores − targets)². Targets get no gradient.
//
//	scores (n, p), targets (n, p) → scalar
func SquaredError(scores, targets *gorgonia.Node) (*gorgonia.Node, error) {
	return rowLoss(ops.SquaredError, scores, targets)
}

func rowLoss(loss ops.RowLoss, scores, targets *gorgonia.Node) (*gorgonia.Node, error) {
	c := check(string(loss))
	got, want := c.node("scores", scores, 2), c.node("targets", targets, 2)
	c.same("scores has %d rows", got[0], "targets has %d", want[0])
	c.same("scores has %d columns", got[1], "targets has %d", want[1])
	return c.then(func() (*gorgonia.Node, error) { return loss.Apply(scores, targets) })
}
