package train

import (
	"math"
	"slices"

	"github.com/pkg/errors"
	"github.com/mercer/mercer/internal/halt"
	"github.com/mercer/mercer/setting"
	"gorgonia.org/gorgonia"
	"gorgonia.org/tensor"
)

// warn tells the caller of a run that has ended what is likely to be wrong with it.
func (r *run) warn() {
	if r.Progress == nil || r.firstLoss == nil {
		return
	}
	report := func(cause error) { r.Progress(Progress{Warning: cause.Error(), Cause: cause}) }
	if _, ignores := r.solver.(*gorgonia.AdaGradSolver); ignores {
		report(setting.Errorf("Gorgonia's AdaGrad ignores all its options, and has used a rate of 0.001: to give it another, set {Rate}"))
	}
	curve, first := r.state.Curve, *r.firstLoss
	if len(curve) == 0 || r.Trained || r.Resume != nil || halt.Asked(r.Stop) {
		return
	}
	// The first epoch may hold most of the fall. But one batch is noisy, so it counts only if it lay far above.
	start, end := max(first-0.2*math.Abs(first), curve[0].Loss), curve[len(curve)-1].Loss
	if len(curve) == 1 {
		start = first
	}
	if end > start-0.02*math.Abs(start) {
		report(errors.Wrapf(r.likelyCause(end > 1.5*start), "it has learnt next to nothing (the loss went from %.4g to %.4g)", start, end))
	}
}

func (r *run) likelyCause(rose bool) error {
	switch {
	case rose:
		return errors.New("the learning rate is probably too high")
	case !r.machine.hadGradient:
		return errors.New("every gradient was zero, as when a kernel's centres lie far from its input")
	case r.Rate == 0:
		return setting.Errorf("the solver, a %T, probably needs a higher rate than its own: set {Rate}", r.solver)
	}
	return errors.New("the learning rate may be too low or the epochs too few, or the features say little about the labels")
}

// checkSolver refuses a solver that is known to fail on these weights.
func checkSolver(solver gorgonia.Solver, weights gorgonia.Nodes) error {
	_, doubleOnly := solver.(*gorgonia.BarzilaiBorweinSolver)
	if doubleOnly && slices.ContainsFunc(weights, func(w *gorgonia.Node) bool { return w.Dtype() != tensor.Float64 }) {
		return errors.New("the Barzilai-Borwein solver works only in float64: choose another, or convert the data")
	}
	return nil
}
