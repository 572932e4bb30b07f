package train

import (
	"cmp"
	"context"
	"encoding"
	"iter"
	"math"
	"slices"

	"github.com/pkg/errors"
	"github.com/mercer/mercer/internal/engine/dense"
	"github.com/mercer/mercer/internal/engine/simd"
	"github.com/mercer/mercer/internal/halt"
	"github.com/mercer/mercer/internal/random"
	"github.com/mercer/mercer/setting"
	"gorgonia.org/gorgonia"
	"gorgonia.org/tensor"
)

// ErrDiverged is the cause of an error when the loss or the weights stop being finite.
var ErrDiverged = errors.New("training diverged")

// A Problem is a graph to train and the means to feed it.
type Problem struct {
	Cost    *gorgonia.Node // a scalar; Run takes its gradient
	Weights gorgonia.Nodes

	Rows int
	// Feed binds the inputs to these rows. It always gets a whole batch: the last of an epoch is filled up from the first.
	Feed func(step int, rows []int) error

	// Batches takes the place of Rows, Feed and BatchSize, for data that does not fit in memory. It is ranged over once
	// in each epoch, and shuffling is up to it. StepsPerEpoch is how many it yields. If that is 0,
	// the first epoch counts them, and meanwhile the Schedule is not applied.
	Batches       iter.Seq2[Batch, error]
	StepsPerEpoch int

	Seed uint64

	// Validate, if set, scores the weights after each epoch. Lower is better, and scores within noise count
	// as equal. It may run the graph only on a machine.New that has no weights. Run ends with the weights of the last epoch as good as the best.
	Validate func() (score, noise float64, err error)
	// Trained makes the starting weights a candidate too.
	Trained bool

	Progress func(Progress)
	// Stop, once closed, ends the run as if it had finished. Cancelling the context ends it with an error.
	Stop <-chan struct{}

	// Checkpoint is offered the run's state after each epoch, and at the step where Stop ends it; last says that
	// no other offer follows. Given as Resume, that state continues the run.
	// It includes the solver's only if that is an encoding.BinaryMarshaler, as [Adam] is.
	Checkpoint func(state encoding.BinaryMarshaler, last bool) error
	Resume     []byte
}

// Progress is reported after each step. A warning has a report of its own, whose other fields are zero.
type Progress struct {
	Step, Steps   int // done, and planned, which is 0 while that is not known
	Epoch, Epochs int // from 1
	Loss          float64
	// Warning says that something is likely to be wrong although training goes on or succeeds.
	Warning string
	// Cause, if set, is the warning as a value, which setting.Reword can put in other terms.
	Cause error
}

// An Epoch is one point of a learning curve.
type Epoch struct {
	Loss       float64 // the mean cost of its batches
	Validation float64 // what Validate returned, or 0
}

// Run minimises p's cost, and returns the learning curve. Even after an error, the weights are the best that were seen.
func Run(ctx context.Context, p Problem, c Config) ([]Epoch, error) {
	if err := cmp.Or(c.Check(), p.check()); err != nil {
		return nil, err
	}
	c = c.Or(Config{Epochs: 10, BatchSize: 128, Rate: 1e-3, Schedule: Cosine(0), Solver: func() gorgonia.Solver { return &Adam{} }})
	if p.Batches == nil {
		c.BatchSize = min(c.BatchSize, p.Rows)
		p.StepsPerEpoch = simd.CeilDiv(p.Rows, c.BatchSize)
	}
	if c.Patience == 0 {
		c.Patience = max(5, c.Epochs/2)
	}
	r := &run{Problem: p, Config: c}
	var err error
	if r.solver, r.setRate, err = c.newSolver(); err != nil {
		return nil, err
	}
	if err := checkSolver(r.solver, p.Weights); err != nil {
		return nil, err
	}
	if r.machine, err = newStepper(p); err != nil {
		return nil, err
	}
	defer func() { _ = r.machine.Close() }() // which cannot fail
	if err = r.begin(); err != nil {
		return nil, err
	}
	if err = r.loop(ctx); err == nil {
		r.warn()
	}
	r.restore(r.state.Kept)
	return r.state.Curve, err
}

func (p Problem) check() error {
	switch {
	case p.Cost == nil || len(p.Weights) == 0 || slices.Contains(p.Weights, nil) || p.Batches == nil && (p.Feed == nil || p.Rows < 1):
		return setting.Errorf("train.Run: a problem needs a {Cost}, {Weights}, and either {Batches} or a {Feed} and at least one row")
	case p.StepsPerEpoch < 0:
		return setting.Invalid("StepsPerEpoch", p.StepsPerEpoch, "not be negative")
	case p.Batches == nil:
		return setting.Inapplicable("without Batches", map[setting.Name]bool{"StepsPerEpoch": p.StepsPerEpoch != 0})
	}
	return setting.Inapplicable("with Batches", map[setting.Name]bool{"Feed": p.Feed != nil, "Rows": p.Rows != 0})
}

type run struct {
	Problem
	Config
	machine   *stepper
	solver    gorgonia.Solver
	setRate   func(rate float64)
	state     state
	firstLoss *float64 // of the first batch, before any step
	path      path
}

func (r *run) begin() error {
	if r.Resume != nil {
		return r.resume()
	}
	r.state.Best, r.state.Kept = math.Inf(1), r.snapshot(nil)
	if r.Trained && r.Validate != nil {
		_, err := r.validate()
		return err
	}
	return nil
}

// plan returns how many epochs there will be, and how many of them keep to the schedule's own pace.
func (r *run) plan() (epochs, paced int) {
	paced = 1 + slices.IndexFunc(r.state.Curve, func(e Epoch) bool { return r.Overfit > 0 && e.Loss > 0 && e.Validation > r.Overfit*e.Loss })
	if paced == 0 {
		return r.Epochs, r.Epochs
	}
	return min(r.Epochs, paced+simd.CeilDiv(paced, 3)), paced
}

func (r *run) finished() bool {
	epochs, _ := r.plan()
	return len(r.state.Curve) >= epochs || r.Patience > 0 && r.state.Worse >= r.Patience
}

func (r *run) loop(ctx context.Context) error {
	for !r.finished() {
		whole, err := r.epoch(ctx)
		if err != nil {
			return err
		}
		if !whole {
			return r.stop()
		}
		if err := r.endEpoch(true); err != nil {
			return err
		}
		if err := r.offerState(r.finished()); err != nil {
			return err
		}
	}
	return nil
}

// stop offers the state before the unfinished epoch is validated, so that a resumed run is as if it had never stopped.
func (r *run) stop() error {
	if err := r.offerState(true); err != nil || r.state.Steps == 0 {
		return err
	}
	return r.endEpoch(false)
}

func (r *run) offerState(last bool) error {
	if r.Checkpoint == nil {
		return nil
	}
	return r.Checkpoint(r, last)
}

// epoch takes the steps that are left of the epoch under way, and reports whether it was not stopped.
func (r *run) epoch(ctx context.Context) (whole bool, err error) {
	for feed := range r.feeds(len(r.state.Curve), r.state.Steps) {
		if err := ctx.Err(); err != nil || halt.Asked(r.Stop) {
			return false, errors.WithStack(err)
		}
		if err := r.step(feed); err != nil {
			return false, err
		}
	}
	if r.state.Steps == 0 {
		return false, setting.Errorf("{Batches} yields nothing in epoch %d: it must start afresh each time", len(r.state.Curve)+1)
	}
	r.StepsPerEpoch = cmp.Or(r.StepsPerEpoch, r.state.Steps)
	return true, nil
}

func (r *run) step(feed feed) error {
	s, epoch := &r.state, len(r.state.Curve)
	epochs, paced := r.plan()
	step, planned, rate := epoch*r.StepsPerEpoch+s.Steps, r.Epochs*r.StepsPerEpoch, r.Rate
	if err := feed(step); err != nil {
		return err
	}
	if planned > 0 && rate > 0 {
		place := step
		if hurried := step - paced*r.StepsPerEpoch; hurried > 0 && epochs > paced {
			place += hurried * (r.Epochs - epochs) / (epochs - paced)
		}
		rate *= r.Schedule(min(place, planned-1), planned)
	}
	r.setRate(rate)
	if r.WeightDecay > 0 {
		r.machine.shrink(1 - r.WeightDecay*rate)
	}
	r.path.note(step, r.machine)
	r.machine.Seed(random.Mix(r.Seed, uint64(step)))
	cost, err := r.machine.step(r.solver)
	if errors.Is(err, ErrDiverged) {
		return setting.Errorf("the loss is %v in epoch %d (lower {Rate}, or the kernel's degree or scale): %v", cost, epoch+1, err)
	}
	if err != nil {
		return err
	}
	if r.firstLoss == nil {
		r.firstLoss = new(cost)
	}
	s.Steps++
	s.Loss += (cost - s.Loss) / float64(s.Steps)
	if r.Progress != nil {
		r.Progress(Progress{Step: step + 1, Steps: epochs * r.StepsPerEpoch, Epoch: epoch + 1, Epochs: epochs, Loss: s.Loss})
	}
	return nil
}

// endEpoch checks and validates the weights, and adds the epoch to the curve.
func (r *run) endEpoch(whole bool) error {
	s := &r.state
	if slices.ContainsFunc(r.machine.tensors, func(t *tensor.Dense) bool { return dense.FirstNonFinite(t) >= 0 }) {
		return setting.Errorf("the weights are not finite after epoch %d (lower {Rate}): %v", len(s.Curve)+1, ErrDiverged)
	}
	if len(s.Curve) == 0 && whole && r.machine.hadGradient && r.unmoved() {
		return errors.Errorf("the solver, a %T, moved no weight in a whole epoch: "+
			"choose another (Gorgonia's AdamW never updates its weights)", r.solver)
	}
	score, err := r.validate()
	if err != nil {
		return err
	}
	s.Curve, s.Steps, s.Loss = append(s.Curve, Epoch{Loss: s.Loss, Validation: score}), 0, 0
	return nil
}

// validate scores the weights, and keeps them if they are as good as the best.
func (r *run) validate() (score float64, err error) {
	var noise float64
	if r.Validate != nil {
		if score, noise, err = r.Validate(); err != nil {
			return 0, err
		}
	}
	if !(score <= r.state.Best+noise) {
		r.state.Worse++
		return score, nil
	}
	r.state.Best, r.state.Worse, r.state.Kept = min(score, r.state.Best), 0, r.snapshot(r.state.Kept)
	return score, nil
}
