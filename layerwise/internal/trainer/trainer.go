// Package trainer runs the epoch loop on one part of a network, for one objective.
package trainer

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/pkg/errors"
	"github.com/mercer/mercer/internal/halt"
	"github.com/mercer/mercer/internal/monitor"
	"github.com/mercer/mercer/layerwise/internal/rows"
	"github.com/mercer/mercer/model"
	"github.com/mercer/mercer/nodes"
	"github.com/mercer/mercer/setting"
	"github.com/mercer/mercer/train"
	"gorgonia.org/gorgonia"
	"gorgonia.org/tensor"
)

// A Part is what one stage trains, be it layers or a piece of a user's graph.
type Part struct {
	Name   string
	Inputs []*rows.Source
	// CenterRows follow every batch into the inputs, to become centres, and are dropped before the output.
	CenterRows []int
	// FixedBatch is the batch size of a user's graph, or 0.
	FixedBatch int
	// Trained makes its starting weights a candidate for the best.
	Trained bool

	// Build adds the part to a training graph, and declares its weights to the scope.
	Build func(s *nodes.Scope, inputs gorgonia.Nodes, batch int) (*gorgonia.Node, error)
	// Output returns the part's outputs under its present weights, in inference mode.
	Output func(ctx context.Context) (*rows.Source, error)
}

// An Objective is what a part is trained for.
type Objective interface {
	Traits() Traits
	// Loss adds the loss of a batch to the graph.
	Loss(output, targets *gorgonia.Node) (*gorgonia.Node, error)
	Targets(rows []int) *tensor.Dense
	// Validate scores the part's outputs, as train.Problem's does, and fills in the stage's figures.
	Validate(ctx context.Context, outputs *rows.Source, result *model.Stage) (score, noise float64, err error)
}

// Traits are what the trainer must know of an objective.
type Traits struct {
	Pairwise    bool // its loss compares the rows of a batch
	PlainNorms  bool // its penalty is on the weights' norms, and not on their squares
	Fingerprint []float64
	// Baseline is set if the part predicts the labels. It returns the loss of a constant guess.
	Baseline func() float64
}

// DefaultBatch is train.Run's.
const DefaultBatch = 128

// A Trainer trains parts on one fit's data.
type Trainer struct {
	*rows.Data
	monitor.Monitor
	Checkpoint *Checkpoint
}

// Train runs the epoch loop on a part, and returns what it achieved.
func (t Trainer) Train(ctx context.Context, p *Part, o Objective, c train.Config, penalty float64) (result model.Stage, err error) {
	c.BatchSize = min(cmp.Or(p.FixedBatch, c.BatchSize, DefaultBatch), len(t.Training))
	batch, traits := cmp.Or(p.FixedBatch, c.BatchSize), o.Traits()
	if err := t.check(c, batch, traits, penalty); err != nil {
		return result, err
	}
	problem, err := t.problem(ctx, p, o, batch, penalty)
	if err != nil {
		return result, err
	}
	var warned bool
	problem.Progress = func(progress train.Progress) {
		warned = warned || progress.Warning != ""
		t.Report(p.Name, progress)
	}
	result = model.Stage{Name: p.Name, Validated: len(t.Validation) > 0}
	validate := func() (score, noise float64, err error) {
		outputs, err := p.Output(ctx)
		if err != nil {
			return 0, 0, err
		}
		return o.Validate(ctx, outputs, &result)
	}
	if result.Validated {
		problem.Validate = validate
	}
	switch {
	case !t.Stopped() && t.Checkpoint.Kept():
		problem.Resume, problem.Checkpoint, err = t.Checkpoint.Next(fingerprint(problem, c, penalty, o))
	case t.Stopped() && traits.Baseline != nil && !p.Trained:
		finishEarly(&problem, &c)
	}
	if err != nil {
		return result, err
	}
	curve, err := train.Run(ctx, problem, c)
	if err != nil {
		return result, err
	}
	for _, epoch := range curve {
		result.Curve = append(result.Curve, model.Epoch(epoch))
	}
	score, _, err := validate()
	result.Kept = keptEpoch(result, score)
	if err == nil && !t.Stopped() && !warned && traits.Baseline != nil {
		t.checkBaseline(result, traits.Baseline(), c)
	}
	return result, err
}

func (t Trainer) check(c train.Config, batch int, traits Traits, penalty float64) error {
	switch {
	case !(penalty >= 0) || math.IsInf(penalty, 0):
		return setting.Invalid("Penalty", penalty, "be finite and not negative")
	case c.Patience > 0 && len(t.Validation) == 0:
		return setting.Errorf("{Patience} does not apply without validation rows: set {Holdout}")
	case c.Overfit > 0 && len(t.Validation) == 0:
		return setting.Errorf("{Overfit} does not apply without validation rows: set {Holdout}")
	case traits.Pairwise && batch < 2:
		return setting.Errorf("the loss compares the rows of a batch, so {BatchSize} must be at least 2")
	}
	return c.Check()
}

// finishEarly shortens the training of an output layer that begins after Stop, so that the layers below still make a model.
// It has a few hundred steps, and a few seconds where steps are slow.
func finishEarly(p *train.Problem, c *train.Config) {
	const steps, patience = 300, 3 * time.Second
	p.Stop, p.Rows = halt.After(patience), min(p.Rows, steps*c.BatchSize)
	c.Epochs = min(cmp.Or(c.Epochs, steps), steps*c.BatchSize/p.Rows)
}

// keptEpoch finds the epoch whose weights have this score. Of several that tie, train.Run keeps the last.
func keptEpoch(stage model.Stage, score float64) int {
	for i, epoch := range slices.Backward(stage.Curve) {
		if !stage.Validated || epoch.Validation == score {
			return i + 1
		}
	}
	return -1
}

// stillFalling reports whether the loss fell in every epoch, as it does when steps are too short.
func stillFalling(curve []model.Epoch) bool {
	return slices.IsSortedFunc(curve, func(a, b model.Epoch) int { return cmp.Compare(b.Loss, a.Loss) })
}

// checkBaseline warns of an output layer that does hardly better than one that ignores its input.
// Package train does the same for any loss that hardly falls, which covers the hidden stages.
func (t Trainer) checkBaseline(result model.Stage, baseline float64, c train.Config) {
	const leastGain = 0.1
	if result.Loss <= (1-leastGain)*baseline || baseline == 0 {
		return
	}
	cause := "the features may say little about the labels, or it needs more epochs or another learning rate"
	if c.Solver != nil && c.Rate == 0 && stillFalling(result.Curve) {
		cause = fmt.Sprintf("the solver, a %T, probably needs a higher rate than its own: set Rate", c.Solver())
	}
	t.Warn(result.Name, errors.Errorf("it has learnt next to nothing (its loss is %.3g, and a constant guess has %.3g): %s", result.Loss, baseline, cause))
}
