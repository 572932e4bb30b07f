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
	recipe.WarnOfExtremeTargets(data, c.Options)
	r := recipe.PenaltySearch{Data: data, Options: c.Options, Factors: []float64{1}, Validates: d.rows < data.Len()}
	if c.Penalty == 0 && c.HiddenPenalty == 0 && c.Depth != AutoDepth {
		r.Factors = []float64{1, 8, 40}
	}
	r.Fit = func(data *dataset.Set, options layerwise.Options, factor float64) (*model.Model, error) {
		c.Options = options
		return fitOnce(ctx, data, c, factor)
	}
	m, err := r.Run(ctx)
	return m, setting.InCall(err, "kmlp")
}

// fitOnce trains with the first layer's default penalty times a factor.
func fitOnce(ctx context.Context, data *dataset.Set, c Config, factor float64) (*model.Model, error) {
	d, err := newDesign(data, c)
	if err == nil {
		d.penaltyFactor = factor
		err = d.checkMemory()
	}
	if err == nil {
		err = d.prepare(ctx)
	}
	if err == nil {
		d.chosen, err = d.network(0).Choose(ctx, data, d.Kernel, d.Options)
	}
	if err != nil {
		return nil, err
	}
	return d.fit(ctx)
}

func (d *design) fit(ctx context.Context) (*model.Model, error) {
	plan, err := d.network(max(0, d.Depth)).Plan()
	if err != nil {
		return nil, err
	}
	if d.Depth == AutoDepth {
		return d.grow(ctx)
	}
	return layerwise.Fit(ctx, d.data, plan, d.Options)
}

// prepare chooses the layers below the first kernel layer.
func (d *design) prepare(ctx context.Context) error {
	d.prepared = recipe.PreparationOf(d.data, d.Raw, d.Unskew)
	if !d.LearnScales {
		return nil
	}
	scale, err := machines.LearnScales(ctx, d.data, d.prepared, machines.Layer{
		Centers: 512, Penalty: 0.1 / float64(d.rows),
		Train: recipe.Schedule(train.Config{}, train.Config{BatchSize: d.batch(), Rate: 0.03}, d.rows, 1000, 1),
	}, "", d.Options)
	d.prepared = append(d.prepared, scale)
	return err
}

// grow adds hidden layers while the validation error falls.
func (d *design) grow(ctx context.Context) (*model.Model, error) {
	const deepest = 8
	if d.Validation == nil && d.Holdout < 0 {
		return nil, setting.Errorf("{AutoDepth} needs validation data, but {Holdout} asks for none")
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
	case d.Method == layerwise.FineTuned && !halt.Asked(d.Stop):
		plan, err := d.network(1).Plan()
		if err != nil {
			return nil, err
		}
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
