package tune

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/mercer/mercer/dataset"
	"github.com/mercer/mercer/internal/halt"
	"github.com/mercer/mercer/internal/plan/machines"
	"github.com/mercer/mercer/internal/plan/recipe"
	"github.com/mercer/mercer/kernel"
	"github.com/mercer/mercer/layerwise"
	"github.com/mercer/mercer/model"
	"github.com/mercer/mercer/nodes"
	"github.com/mercer/mercer/setting"
	"github.com/mercer/mercer/tabular"
	"github.com/mercer/mercer/train"
	"gorgonia.org/gorgonia"
)

const (
	gaussian, laplacian, matern32 = "gaussian", "laplacian", "matern32"
	polynomial                    = "polynomial"
	alignment, srs1, srs2         = "alignment", "srs1", "srs2"
	adam                          = "adam"
)

var (
	hiddenLosses = recipe.HiddenLosses()
	solvers      = map[string]func() gorgonia.Solver{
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
	stated := map[setting.Name]bool{"Seed": options.Seed != 0, "ClassWeights": options.ClassWeights != nil}
	if err := cmp.Or(t.checkNetwork(p), setting.Inapplicable("to a trial, which has its own", stated)); err != nil {
		return nil, invalid(err)
	}
	if halt.Asked(options.Stop) {
		later, cancel := context.WithTimeout(context.Background(), grace)
		defer cancel()
		options.Stop = later.Done()
	}
	if options = t.options(data, options); !t.Tabular {
		recipe.WarnOfExtremeTargets(data, options)
	}
	scale, err := t.learnScales(ctx, data, options)
	if err != nil {
		return nil, err
	}
	b, err := t.newBase(ctx, data, scale, options)
	if err != nil {
		return nil, err
	}
	defer b.close()
	return b.finish(ctx, t)
}

func (t Trial) options(data *dataset.Set, options layerwise.Options) layerwise.Options {
	if options.Seed = t.Seed; t.Balanced {
		options.ClassWeights = layerwise.Balanced(data)
	}
	if options.Validation == nil && !t.Tabular {
		options.Holdout = cmp.Or(options.Holdout, -1)
	}
	return options
}

// learnScales returns nil for a trial that learns none.
func (t Trial) learnScales(ctx context.Context, data *dataset.Set, options layerwise.Options) (nodes.Layer, error) {
	if t.Scales == nil {
		return nil, nil
	}
	prepared := recipe.Preparation(t.Standardize, t.Unskew)
	return machines.LearnScales(ctx, data, prepared, t.Scales.planned(true), layerwise.OutputLoss(t.Scales.Loss), options)
}

// A base is what trials can share on the same rows.
type base interface {
	// finish trains what is the trial's own.
	finish(ctx context.Context, t Trial) (*model.Model, error)
	close()
}

// A tableBase shares nothing but the data.
type tableBase struct {
	data    *dataset.Set
	options layerwise.Options
}

func (b tableBase) finish(ctx context.Context, _ Trial) (*model.Model, error) {
	return tabular.Fit(ctx, b.data, tabular.Config{Options: b.options})
}

func (tableBase) close() {}

// A stackBase is all that lies below a kernel MLP's output layer.
// Trials that differ only in that layer's Training share one.
type stackBase struct {
	stack   *layerwise.Stack
	network machines.Network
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

func (t Trial) newBase(
	ctx context.Context, data *dataset.Set, scale nodes.Layer, options layerwise.Options,
) (_ base, err error) {
	if t.Tabular {
		return tableBase{data, options}, nil
	}
	b := &stackBase{network: t.network()}
	n := &b.network
	if scale != nil {
		n.Prepared = append(n.Prepared, scale)
	}
	if n.Chosen, err = n.Choose(ctx, data, n.Layers[0].Kernel, options); err != nil {
		return nil, err
	}
	plan, err := n.Plan()
	if err != nil {
		return nil, err
	}
	if b.stack, err = layerwise.NewStack(data, options); err != nil {
		return nil, err
	}
	err = b.stack.Prepare(ctx, plan.Prepare...)
	for i, stage := range plan.Hidden {
		if err == nil && (i == 0 || !halt.Asked(options.Stop)) {
			_, err = b.stack.Hidden(ctx, stage, n.Layers[i+1].Kernel, hiddenLosses[t.Hidden[i].Loss])
		}
	}
	if err != nil {
		b.stack.Close()
		return nil, err
	}
	return b, nil
}

func (b *stackBase) close() { b.stack.Close() }

// finish trains a trial's output layer.
func (b *stackBase) finish(ctx context.Context, t Trial) (*model.Model, error) {
	n := t.network()
	n.Chosen = b.network.Chosen
	output := &n.Layers[len(t.Hidden)]
	output.Kernel = cmp.Or(b.kernel, output.Kernel)
	plan, err := n.Plan()
	if err != nil {
		return nil, err
	}
	m, err := b.stack.Output(ctx, plan.Output, plan.OutputLoss)
	b.kernel = *nodes.Describe(plan.Output.Layers[len(plan.Output.Layers)-1]).Kernels["kernel"]
	if err != nil || plan.FineTune == nil {
		return m, err
	}
	return b.stack.FineTune(ctx, m, *plan.FineTune, plan.OutputLoss)
}

// network returns the trial in the terms of the builder that package kmlp uses too.
func (t Trial) network() machines.Network {
	n := machines.Network{
		Form: machines.Form(t.Form), Prepared: recipe.Preparation(t.Standardize, t.Unskew),
		Method: t.Method, Joint: t.Output.planned(false), OutputLoss: layerwise.OutputLoss(t.Output.Loss),
	}
	for below, l := range t.layers() {
		n.Layers = append(n.Layers, l.planned(below == 0))
	}
	return n
}

func (l Layer) planned(first bool) machines.Layer {
	k := kernel.Named(l.Kernel, l.Bandwidth, l.Degree)
	if first {
		k = kernel.Relative{Kernel: k}
	}
	return machines.Layer{
		Kernel: k, Centers: l.Centers, Width: l.Width, Penalty: l.Penalty,
		Train: train.Config{Epochs: l.Epochs, BatchSize: l.BatchSize, Solver: solvers[l.Solver], Rate: l.Rate},
	}
}

// radialKernels returns the names of the built-in kernels that have a bandwidth.
func radialKernels() []string {
	return slices.DeleteFunc(kernel.Names(), func(name string) bool {
		_, ok := kernel.Sigma(kernel.Named(name, 1, 1))
		return !ok
	})
}
