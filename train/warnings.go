package train

import (
	"fmt"
	"math"
	"slices"

	"github.com/pkg/errors"
	"github.com/mercer/mercer/internal/halt"
	"gorgonia.org/gorgonia"
	"gorgonia.org/tensor"
)

// A watch passes on a run's progress, and adds its warnings.
type watch struct {
	report func(Progress)
	last   Progress
	first  float64 // the cost of the first batch, before any step, or NaN if the run was resumed
}

func (w *watch) progress(p Progress) {
	if p.Step == 1 {
		w.first = p.Loss
	}
	w.last = p
	w.report(p)
}

// warn repeats the last progress, so that a callback that knows nothing of warnings is not misled.
func (w *watch) warn(warning string) {
	p := w.last
	p.Warning = warning
	w.report(p)
}

// watch makes the run warn once it has ended, through the function that it returns.
func (r *run) watch() (end func()) {
	if r.Progress == nil {
		return func() {}
	}
	w := &watch{report: r.Progress, first: math.NaN()}
	r.Progress = w.progress
	return func() {
		if w.last.Step == 0 {
			return
		}
		if _, ignores := r.solver.(*gorgonia.AdaGradSolver); ignores {
			w.warn("Gorgonia's AdaGrad ignores all its options, and has used a rate of 0.001: to give it another, set Rate")
		}
		curve := r.state.Curve
		if len(curve) == 0 || r.Trained || halt.Asked(r.Stop) {
			return
		}
		// The first epoch may hold most of the fall. But one batch is noisy, so it counts only if it lay far above.
		start, end := max(w.first-0.2*math.Abs(w.first), curve[0].Loss), curve[len(curve)-1].Loss
		if len(curve) == 1 {
			start = w.first
		}
		if end > start-0.02*math.Abs(start) {
			w.warn(fmt.Sprintf("it has learnt next to nothing (the loss went from %.4g to %.4g): %s", start, end, r.likelyCause(end > 1.5*start)))
		}
	}
}

func (r *run) likelyCause(rose bool) string {
	switch {
	case rose:
		return "the learning rate is probably too high"
	case !r.machine.pulled:
		return "every gradient was zero, as when a kernel's centres lie far from its input"
	case r.Rate == 0:
		return fmt.Sprintf("the solver, a %T, probably needs a higher rate than its own: set Rate", r.solver)
	}
	return "the learning rate may be too low or the epochs too few, or the features say little about the labels"
}

// checkSolver refuses a solver that is known to fail on these weights.
func checkSolver(solver gorgonia.Solver, weights gorgonia.Nodes) error {
	_, doubleOnly := solver.(*gorgonia.BarzilaiBorweinSolver)
	if doubleOnly && slices.ContainsFunc(weights, func(w *gorgonia.Node) bool { return w.Dtype() != tensor.Float64 }) {
		return errors.New("the Barzilai-Borwein solver works only in float64: choose another, or convert the data")
	}
	return nil
}
