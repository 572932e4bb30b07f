package kmlp

import (
	"context"

	"github.com/pkg/errors"
	"github.com/mercer/mercer/dataset"
	"github.com/mercer/mercer/internal/halt"
	"github.com/mercer/mercer/internal/plan/machines"
	"github.com/mercer/mercer/internal/plan/recipe"
	"github.com/mercer/mercer/layerwise"
	"github.com/mercer/mercer/model"
	"github.com/mercer/mercer/setting"
	"github.com/mercer/mercer/train"
)

// Fit trains a kMLP in the data's precision. The model's Stages say what each layer achieved.
func Fit(ctx context.Context, data *dataset.Set, c Config) (*model.Model, error) {
	d, err := newDesign(data, c)
	if err != nil {
		return nil, setting.InCall(err, "kmlp")
	}
	r := recipe.PenaltySearch{Data: data, Options: c.Options, Factors: []float64{1}, Validates: d.rows < data.Len()}
	r.NeedsHoldout = c.Depth == AutoDepth || c.Train.Patience > 0 || c.OutputTrain.Patience > 0
	if c.Penalty == 0 && c.HiddenPenalty == 0 && c.Depth != AutoDepth {
		r.Factors = []float64{1, 8, 40}
	}
	r.Fit = func(ctx context.Context, data *dataset.Set, options layerwise.Options, factor float64) (*model.Model, error) {
		c.Options = options
		d, err := newDesign(data, c)
		if err != nil {
			return nil, err
		}
		d.penaltyFactor = factor
		return d.fit(ctx)
	}
	m, err := r.Run(ctx)
	return m, setting.InCall(err, "kmlp")
}

func (d *design) fit(ctx context.Context) (*model.Model, error) {
	if err := d.prepare(ctx); err != nil {
		return nil, err
	}
	if d.Depth == AutoDepth {
		return d.grow(ctx)
	}
	plan, err := d.network(max(0, d.Depth)).Plan()
	if err != nil {
		return nil, err
	}
	return layerwise.Fit(ctx, d.data, plan, d.Options)
}

// prepare does the preliminary runs, which choose the layers below the first kernel layer, and its centres.
func (d *design) prepare(ctx context.Context) (err error) {
	if err := d.checkMemory(); err != nil {
		return err
	}
	d.prepared = recipe.PreparationOf(d.data, d.Raw, d.Unskew)
	if d.LearnScales {
		scale, err := machines.LearnScales(ctx, d.data, d.prepared, machines.Layer{
			Centers: 512, Penalty: 0.1 / float64(d.rows),
			Train: recipe.Schedule(train.Config{}, train.Config{BatchSize: d.batch(), Rate: 0.03}, d.rows, 1000, 1),
		}, "", d.Options)
		if err != nil {
			return err
		}
		d.prepared = append(d.prepared, scale)
	}
	d.chosen, err = d.network(0).Choose(ctx, d.data, d.Kernel, d.Options)
	return err
}

// grow adds hidden layers while the validation error falls.
func (d *design) grow(ctx context.Context) (*model.Model, error) {
	const deepest = 8
	if d.Validation == nil && d.Holdout < 0 {
		return nil, setting.Errorf("{AutoDepth} needs validation data, but {Holdout} asks for none")
	}
	plan, err := d.network(1).Plan() // for its fine-tuning, which is the same at any depth
	if err != nil {
		return nil, err
	}
	stack, err := layerwise.NewStack(d.data, d.Options)
	if err != nil {
		return nil, err
	}
	defer stack.Close()
	if err := stack.Prepare(ctx, d.prepared...); err != nil {
		return nil, err
	}
	best, err := stack.Output(ctx, d.network(0).Stage(0), d.OutputLoss)
	for depth := 1; err == nil && depth <= deepest && !halt.Asked(d.Stop); depth++ {
		var deeper *model.Model
		if deeper, err = d.deepen(ctx, stack, depth); errors.Is(err, layerwise.ErrCollapsed) {
			err = nil // a layer that learns nothing is a reason to stop, like one that learns too little
		}
		if deeper == nil || finalError(deeper) >= finalError(best) {
			break
		}
		best = deeper
	}
	switch {
	case err != nil:
		return nil, err
	case plan.FineTune != nil && !halt.Asked(d.Stop):
		return stack.FineTune(ctx, best, *plan.FineTune, d.OutputLoss)
	}
	return best, nil
}

func (d *design) deepen(ctx context.Context, stack *layerwise.Stack, depth int) (*model.Model, error) {
	hidden, err := stack.Hidden(ctx, d.network(depth).Stage(depth-1), d.UpperKernel, d.HiddenLoss)
	if err != nil {
		return nil, err
	}
	d.UpperKernel = hidden.Kernel
	return stack.Output(ctx, d.network(depth).Stage(depth), d.OutputLoss)
}

func finalError(m *model.Model) float64 {
	stages := m.Stages()
	return stages[len(stages)-1].Error
}
