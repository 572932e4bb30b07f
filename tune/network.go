package tune

import (
	"cmp"
	"context"
	"math"
	"time"

	"github.com/pkg/errors"
	"github.com/mercer/mercer/dataset"
	"github.com/mercer/mercer/internal/halt"
	"github.com/mercer/mercer/internal/recipe"
	"github.com/mercer/mercer/kernel"
	"github.com/mercer/mercer/kmlp"
	"github.com/mercer/mercer/layerwise"
	"github.com/mercer/mercer/model"
	"github.com/mercer/mercer/nodes"
	"github.com/mercer/mercer/train"
	"gorgonia.org/gorgonia"
)

const (
	gaussian, laplacian, matern32, matern52 = "gaussian", "laplacian", "matern32", "matern52"
	polynomial, linear                      = "polynomial", "linear"
	alignment, srs1, srs2                   = "alignment", "srs1", "srs2"
	adam                                    = "adam"
)

var (
	radialKernels = []string{gaussian, laplacian, matern32, matern52}
	hiddenLosses  = map[string]nodes.HiddenLoss{alignment: nodes.Alignment, srs1: nodes.SRS1, srs2: nodes.SRS2}
	solvers       = map[string]func() gorgonia.Solver{
		adam:       func() gorgonia.Solver { return &train.Adam{} },
		"sgd":      func() gorgonia.Solver { return gorgonia.NewVanillaSolver() },
		"momentum": func() gorgonia.Solver { return gorgonia.NewMomentum() },
		"rmsprop":  func() gorgonia.Solver { return gorgonia.NewRMSPropSolver() },
	}
)

// grace is how long the winner of an interrupted search may train before it too is told to stop.
const grace = 10 * time.Second

// Fit trains the trial's network on all of data, unless options ask for validation rows. Their Seed and ClassWeights
// must be unset, because the trial states those. A Stop that is already closed, as it is after an interrupted search,
// takes effect ten seconds later.
func (t Trial) Fit(ctx context.Context, data *dataset.Set, options layerwise.Options) (*model.Model, error) {
	p, err := Describe(data)
	if err != nil {
		return nil, err
	}
	stated := map[string]bool{"Options.Seed": options.Seed != 0, "Options.ClassWeights": options.ClassWeights != nil}
	if err := cmp.Or(t.checkNetwork(p), recipe.Unset("to a trial, which has its own", stated)); err != nil {
		return nil, invalid(err)
	}
	if halt.Asked(options.Stop) {
		later, cancel := context.WithTimeout(context.Background(), grace)
		defer cancel()
		options.Stop = later.Done()
	}
	options = t.options(data, options)
	scale, err := t.learnScales(ctx, data, options)
	if err != nil {
		return nil, err
	}
	b, err := t.newBase(ctx, data, scale, options)
	if err != nil {
		return nil, err
	}
	defer b.stack.Close()
	return b.finish(ctx, t)
}

func (t Trial) options(data *dataset.Set, options layerwise.Options) layerwise.Options {
	if options.Seed = t.Seed; t.Balanced {
		options.ClassWeights = layerwise.Balanced(data)
	}
	if options.Validation == nil {
		options.Holdout = cmp.Or(options.Holdout, -1)
	}
	return options
}

// learnScales returns nil for a trial that learns none.
func (t Trial) learnScales(ctx context.Context, data *dataset.Set, options layerwise.Options) (*nodes.Scale, error) {
	if t.Scales == nil {
		return nil, nil
	}
	scale := &nodes.Scale{}
	stage := Trial{Form: kmlp.RFF, Output: *t.Scales}.stage(0)
	stage.Layers = append([]nodes.Layer{scale}, stage.Layers...)
	options.Checkpoint, options.CheckpointEvery = "", 0
	plan := layerwise.Plan{Prepare: recipe.Preparation(t.Standardize, t.Unskew), Output: stage, OutputLoss: layerwise.OutputLoss(t.Scales.Loss)}
	_, err := layerwise.Fit(ctx, data, plan, options)
	return scale, errors.Wrap(err, "learning the features' scales")
}

// A base is all that lies below a trial's output layer. Trials that differ only in that layer's Training share one.
type base struct {
	stack *layerwise.Stack
	// pending layers are trained together with the output.
	pending []nodes.Layer
	// kernel is the output layer's, once it is resolved: on a small table that costs as much as training.
	kernel kernel.Kernel
}

// baseKey is the same for trials that can share a base.
func (t Trial) baseKey() string {
	if t.Method == layerwise.Greedy { // the other methods change the layers below the output
		t.Output.Training = Training{}
	}
	return t.key()
}

func (t Trial) newBase(ctx context.Context, data *dataset.Set, scale *nodes.Scale, options layerwise.Options) (*base, error) {
	stack, err := layerwise.NewStack(data, options)
	if err != nil {
		return nil, err
	}
	b, prepared := &base{stack: stack}, recipe.Preparation(t.Standardize, t.Unskew)
	if scale != nil {
		prepared = append(prepared, scale)
	}
	err = stack.Prepare(ctx, prepared...)
	for i, l := range t.Hidden {
		switch {
		case t.Method == layerwise.Backprop:
			b.pending = append(b.pending, t.stage(i).Layers...)
		case err == nil && (i == 0 || !halt.Asked(options.Stop)):
			_, err = stack.Hidden(ctx, t.stage(i), t.kernel(i+1), hiddenLosses[l.Loss])
		}
	}
	if err != nil {
		stack.Close()
		return nil, err
	}
	return b, nil
}

// finish trains a trial's output layer.
func (b *base) finish(ctx context.Context, t Trial) (*model.Model, error) {
	stage, loss := t.stage(len(t.Hidden)), layerwise.OutputLoss(t.Output.Loss)
	if expansion, ok := stage.Layers[0].(*nodes.Expansion); ok {
		expansion.Kernel = cmp.Or(b.kernel, expansion.Kernel)
		defer func() { b.kernel = expansion.Kernel }()
	}
	if b.pending != nil {
		stage.Layers, stage.Ridge = append(b.pending, stage.Layers...), 0
	}
	m, err := b.stack.Output(ctx, stage, loss)
	if err != nil || t.Method != layerwise.FineTuned {
		return m, err
	}
	return b.stack.FineTune(ctx, m, *recipe.FineTuning(layerwise.Stage{Train: stage.Train, Penalty: stage.Penalty}), loss)
}

// stage returns the layer that has this many below it, ready to train.
func (t Trial) stage(below int) layerwise.Stage {
	layers := t.layers()
	l, spread := layers[below], recipe.OutputSpread
	if l.Width > 0 {
		// Rows start close together under the next kernel, where its gradient is strong.
		spread = 0.3 * layers[below+1].Bandwidth / math.Sqrt(float64(l.Width))
	}
	stage := layerwise.Stage{
		Layers:  []nodes.Layer{&nodes.Expansion{Kernel: t.kernel(below), Width: l.Width, Count: l.Centers, Free: t.Form == kmlp.Parametric, Spread: spread}},
		Train:   train.Config{Epochs: l.Epochs, BatchSize: l.BatchSize, Solver: solvers[l.Solver], Rate: l.Rate, Schedule: train.Cosine(0)},
		Penalty: l.Penalty,
	}
	switch {
	case t.Form == kmlp.RFF:
		stage.Layers[0] = &nodes.Fourier{Kernel: t.kernel(below), Width: l.Width, Features: l.Centers, Spread: spread}
	case t.Form == kmlp.Fast && below > 0:
		stage.Ridge = 1e-2 // many of an upper layer's centres nearly coincide
	case t.Form == kmlp.Fast:
		stage.Ridge = 1e-4
	}
	return stage
}

func (t Trial) kernel(below int) kernel.Kernel {
	l := t.layers()[below]
	k := map[string]kernel.Kernel{
		gaussian: kernel.Gaussian{Sigma: l.Bandwidth}, matern32: kernel.Matern32{Sigma: l.Bandwidth},
		laplacian: kernel.Laplacian{Sigma: l.Bandwidth}, matern52: kernel.Matern52{Sigma: l.Bandwidth},
		polynomial: kernel.Polynomial{Scale: 1, Offset: 1, Degree: l.Degree}, linear: kernel.Linear{},
	}[l.Kernel]
	if below > 0 {
		return k
	}
	return kernel.Relative{Kernel: k}
}
