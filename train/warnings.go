package train

import (
	"math"
	"slices"

	"github.com/pkg/errors"
	"github.com/mercer/mercer/internal/engine/dense"
	"github.com/mercer/mercer/internal/engine/simd"
	"github.com/mercer/mercer/internal/halt"
	"github.com/mercer/mercer/setting"
	"gonum.org/v1/gonum/floats"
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
	// One more run, on the last batch, shows which weights still get a gradient.
	defer r.machine.clearGrads()
	dead := -1
	if r.machine.RunAll() == nil {
		dead = slices.IndexFunc(r.machine.weights, func(w *gorgonia.Node) bool { return !hasGradient(w) })
	}
	switch {
	case rose:
		return errors.New("the learning rate is probably too high")
	case !r.machine.hadGradient:
		return errors.New("every gradient was zero, as when all weights start at zero or a kernel's centres lie far from its input")
	case dead >= 0:
		return errors.Errorf("no gradient reaches the weight %q, as when weights start at zero, a kernel's centres lie far "+
			"from its input, or too high a learning rate has saturated the units", r.machine.weights[dead].Name())
	case !r.path.creeps(r.machine):
		return errors.New("the weights move, but to no effect: the features may say little about the labels, or the learning rate may be too high")
	case r.Rate == 0:
		return setting.Errorf("the solver, a %T, probably needs a higher rate than its own: set {Rate}", r.solver)
	}
	return errors.New("the weights are still creeping one way: the learning rate may be too low or the epochs too few")
}

// A path holds a sample of the weights at the start, and at the last two steps that were powers of two.
type path struct{ start, earlier, later []float64 }

func (p *path) note(step int, m *stepper) {
	if step&(step-1) != 0 {
		return
	}
	if p.earlier, p.later = p.later, m.sample(); p.start == nil {
		p.start, p.earlier = p.later, p.later
	}
}

// creeps reports whether the weights have kept their direction and not gone far, as when steps are too short.
func (p *path) creeps(m *stepper) bool {
	const usualWeight, far = 0.1, 0.05
	now, first := m.sample(), floats.SubTo(make([]float64, len(p.start)), p.earlier, p.start)
	near := floats.Distance(now, p.start, 2) < far*max(floats.Norm(p.start, 2), usualWeight*math.Sqrt(float64(len(now))))
	floats.Sub(now, p.earlier)
	return near && floats.Dot(first, now) >= 0.5*floats.Norm(first, 2)*floats.Norm(now, 2)
}

// sample returns some elements of each weight.
func (m *stepper) sample() (values []float64) {
	const most = 256
	for _, t := range m.tensors[:len(m.weights)] {
		size := dense.Size(t.Shape())
		for i := 0; i < size; i += simd.CeilDiv(size, most) {
			values = append(values, dense.At(t, 0, i))
		}
	}
	return values
}

// checkSolver refuses a solver that is known to fail on these weights.
func checkSolver(solver gorgonia.Solver, weights gorgonia.Nodes) error {
	_, doubleOnly := solver.(*gorgonia.BarzilaiBorweinSolver)
	if doubleOnly && slices.ContainsFunc(weights, func(w *gorgonia.Node) bool { return w.Dtype() != tensor.Float64 }) {
		return errors.New("the Barzilai-Borwein solver works only in float64: choose another, or convert the data")
	}
	return nil
}
