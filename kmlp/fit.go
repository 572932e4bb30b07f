package kmlp

import (
	"context"

	"github.com/pkg/errors"
	"github.com/mercer/mercer/dataset"
	"github.com/mercer/mercer/internal/halt"
	"github.com/mercer/mercer/internal/recipe"
	"github.com/mercer/mercer/layerwise"
	"github.com/mercer/mercer/model"
	"github.com/mercer/mercer/nodes"
	"github.com/mercer/mercer/train"
)

// Fit trains a kMLP in the data's precision. The model's Stages say what each layer achieved.
func Fit(ctx context.Context, data *dataset.Set, c Config) (*model.Model, error) {
	d, err := newDesign(data, c)
	if err == nil {
		err = d.prepare(ctx)
	}
	if err == nil && d.Form == Fast {
		d.chosen, err = recipe.Choice{Data: data, Prepared: d.prepared, Kernel: d.Kernel, Count: d.Centers, Options: d.Options}.Centers(ctx)
	}
	if err != nil {
		return nil, errors.Wrap(err, "kmlp")
	}
	m, err := d.fit(ctx)
	return m, errors.Wrap(err, "kmlp")
}

func (d *design) fit(ctx context.Context) (*model.Model, error) {
	plan, err := d.plan()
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
	if d.prepared = recipe.Preparation(d.data.X.Dims() == 2 && !d.Raw, d.Unskew); !d.LearnScales {
		return nil
	}
	// Whitening needs fixed centres, so the scales are learnt beforehand, under a small machine on random features.
	scale := &nodes.Scale{}
	_, err := layerwise.Fit(ctx, d.data, layerwise.Plan{Prepare: d.prepared, Output: layerwise.Stage{
		Layers:  []nodes.Layer{scale, &nodes.Fourier{Features: 512, Spread: recipe.OutputSpread}},
		Train:   recipe.Schedule(train.Config{}, train.Config{BatchSize: d.batch(), Rate: 0.03}, d.rows, 1000, 1),
		Penalty: 0.1 / float64(d.rows),
	}}, recipe.Aside(d.Options, "learning scales"))
	d.prepared = append(d.prepared, scale)
	return errors.Wrap(err, "learning the features' scales")
}

// grow adds hidden layers while the validation error falls.
func (d *design) grow(ctx context.Context) (*model.Model, error) {
	const deepest = 8
	if d.Validation == nil && d.Holdout < 0 {
		return nil, errors.New("AutoDepth needs validation data, but Holdout is negative")
	}
	stack, err := layerwise.NewStack(d.data, d.Options)
	if err != nil {
		return nil, err
	}
	defer stack.Close()
	if err := stack.Prepare(ctx, d.prepared...); err != nil {
		return nil, err
	}
	best, err := stack.Output(ctx, d.output(0), d.OutputLoss)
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
		return stack.FineTune(ctx, best, *recipe.FineTuning(d.joint()), d.OutputLoss)
	}
	return best, nil
}

func (d *design) deepen(ctx context.Context, stack *layerwise.Stack, depth int) (*model.Model, error) {
	hidden, err := stack.Hidden(ctx, d.hidden(depth-1), d.UpperKernel, d.HiddenLoss)
	if err != nil {
		return nil, err
	}
	d.UpperKernel = hidden.Kernel
	return stack.Output(ctx, d.output(depth), d.OutputLoss)
}

func finalError(m *model.Model) float64 {
	stages := m.Stages()
	return stages[len(stages)-1].Error
}
