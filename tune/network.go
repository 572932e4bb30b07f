package tune

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"github.com/mercer/mercer/dataset"
	"github.com/mercer/mercer/internal/decision"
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
	"gorgonia.org/tensor"
)

// The kernels that the search knows of, by their names in package kernel.
const gaussian, laplacian, matern32, polynomial = "gaussian", "laplacian", "matern32", "polynomial"

const (
	alignment, srs1, srs2 Loss   = "alignment", "srs1", "srs2"
	adam                  Solver = "adam"
)

var (
	hiddenLosses = recipe.HiddenLosses()
	solvers      = map[Solver]func() gorgonia.Solver{
		adam:       func() gorgonia.Solver { return &train.Adam{} },
		"sgd":      func() gorgonia.Solver { return gorgonia.NewVanillaSolver() },
		"momentum": func() gorgonia.Solver { return gorgonia.NewMomentum() },
		"rmsprop":  func() gorgonia.Solver { return gorgonia.NewRMSPropSolver() },
	}
)

// grace is how long the winner of an interrupted search may train before it too is told to stop.
const grace = 10 * time.Second

// Fit trains the trial's network on all of data, unless options ask for validation rows. Their Seed must be unset,
// because the trial states that. A Stop that is already closed, as it is after an interrupted search,
// takes effect ten seconds later.
func (t Trial) Fit(ctx context.Context, data *dataset.Set, options layerwise.Options) (*model.Model, error) {
	p, err := Describe(data)
	if err != nil {
		return nil, err
	}
	_, goalErr := decision.Resolve(t.Goal, data.ClassNames())
	stated := setting.Inapplicable("to a trial, which has its own", map[setting.Name]bool{"Seed": options.Seed != 0})
	if err := cmp.Or(t.checkNetwork(p), goalErr, stated); err != nil {
		return nil, invalid(err)
	}
	m, err := t.fit(ctx, data, options)
	if err != nil || t.Goal.IsZero() {
		return m, err
	}
	return m.Decide(ctx, t.Goal, nil)
}

func (t Trial) fit(ctx context.Context, data *dataset.Set, options layerwise.Options) (*model.Model, error) {
	fit := func(ctx context.Context, data *dataset.Set, options layerwise.Options, _ float64) (*model.Model, error) {
		b := base{data: data, options: t.options(options), scale: &sharedScale{}}
		defer b.close()
		return b.fit(ctx, t)
	}
	stopped := halt.Asked(options.Stop)
	if stopped {
		options.Stop = halt.After(grace)
	}
	if t.Tabular {
		return fit(ctx, data, options, 1)
	}
	// Folds give it a score, and a temperature or intervals. A settled Holdout skips them, as there is no time after a stop.
	// A recall cannot do without validation rows.
	needsRows := t.Goal.Recall > 0
	if options.Seed = t.Seed; stopped && needsRows && options.Validation == nil {
		options.Holdout = cmp.Or(options.Holdout, max(1, data.Len()/5))
	} else if stopped {
		options = t.options(options)
	}
	return recipe.PenaltySearch{Data: data, Options: options, Factors: []float64{1}, Fit: fit, Images: needsRows}.Run(ctx)
}

func (t Trial) options(options layerwise.Options) layerwise.Options {
	if options.Seed, options.Exact = t.Seed, options.Exact || t.Exact; options.Validation == nil && !t.Tabular {
		options.Holdout = cmp.Or(options.Holdout, -1)
	}
	return options
}

// A sharedScale is learnt by the first base that needs it.
type sharedScale struct {
	once  sync.Once
	layer nodes.Layer
	err   error
}

// A base is all that lies below a kernel MLP's output layer, on some rows. The first trial to be fitted trains it,
// and those that differ only in that layer's Training share it. It must be closed.
type base struct {
	data    *dataset.Set
	options layerwise.Options
	scale   *sharedScale

	stack  *layerwise.Stack
	chosen *tensor.Dense // the first layer's centres, if they are not a plain sample
	// kernel is the output layer's, once it is resolved: on a small table that costs as much as training.
	kernel kernel.Kernel
	err    error // from training the base
}

// baseKey is the same for trials that can share a base.
func (t Trial) baseKey() string {
	if t.Method == layerwise.Greedy { // the other methods change the layers below the output
		t.Output.Training = Training{}
	}
	return t.key()
}

func (b *base) train(ctx context.Context, t Trial) (err error) {
	n := t.network()
	if s := b.scale; t.Scales != nil {
		s.once.Do(func() {
			s.layer, s.err = machines.LearnScales(ctx, b.data, n.Prepared, t.Scales.planned(true), layerwise.OutputLoss(t.Scales.Loss), b.options)
		})
		if s.err != nil {
			return s.err
		}
		n.Prepared = append(n.Prepared, s.layer)
	}
	if n.Chosen, err = n.Choose(ctx, b.data, n.Layers[0].Kernel, b.options); err != nil {
		return err
	}
	plan, err := n.Plan()
	if err != nil {
		return err
	}
	if b.stack, err = layerwise.NewStack(b.data, b.options); err != nil {
		return err
	}
	b.chosen, err = n.Chosen, b.stack.Prepare(ctx, plan.Prepare...)
	for i, stage := range plan.Hidden {
		if err == nil && (i == 0 || !halt.Asked(b.options.Stop)) {
			_, err = b.stack.Hidden(ctx, stage, n.Layers[i+1].Kernel, hiddenLosses[string(t.Hidden[i].Loss)])
		}
	}
	return err
}

func (b *base) close() {
	if b.stack != nil {
		b.stack.Close()
	}
}

// fit trains what is a trial's own.
func (b *base) fit(ctx context.Context, t Trial) (*model.Model, error) {
	if t.Tabular {
		return tabular.Fit(ctx, b.data, tabular.Config{Options: b.options})
	}
	if b.stack == nil && b.err == nil {
		b.err = b.train(ctx, t)
	}
	if b.err != nil {
		return nil, b.err
	}
	n := t.network()
	n.Chosen = b.chosen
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
