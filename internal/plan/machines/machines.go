// Package machines is the one builder of a kernel MLP. Package kmlp fills in a [Network] from its defaults, and package tune from a trial.
package machines

import (
	"cmp"
	"context"
	"math"

	"github.com/pkg/errors"
	"github.com/mercer/mercer/dataset"
	"github.com/mercer/mercer/internal/engine/dense"
	"github.com/mercer/mercer/internal/novelty"
	"github.com/mercer/mercer/internal/plan/recipe"
	"github.com/mercer/mercer/kernel"
	"github.com/mercer/mercer/layerwise"
	"github.com/mercer/mercer/nodes"
	"github.com/mercer/mercer/train"
	"gorgonia.org/tensor"
)

// A Form is where a layer's centres come from. The values are those of kmlp.Form.
type Form string

// The forms.
const (
	Fast       Form = "fast"
	Parametric Form = "param"
	RFF        Form = "rff"
)

// A Layer is one layer of kernel machines, with every setting stated.
type Layer struct {
	Kernel    kernel.Kernel
	Centers   int // or random features
	Width     int // 0 in an output layer
	Train     train.Config
	Penalty   float64
	Smoothing float64 // of an output layer's labels
}

// A Network is a kernel MLP.
type Network struct {
	Form     Form
	Prepared []nodes.Layer // below the first kernel layer
	Chosen   *tensor.Dense // that layer's centres, if they are not a plain sample
	Layers   []Layer       // the last is the output layer

	Method layerwise.Method
	// Joint has the Train and Penalty for all the layers at once.
	Joint      Layer
	HiddenLoss nodes.HiddenLoss
	OutputLoss layerwise.OutputLoss
}

// Stage returns the layer that has this many below it, ready to train.
func (n Network) Stage(below int) layerwise.Stage {
	l, spread := n.Layers[below], recipe.OutputSpread
	if below+1 < len(n.Layers) {
		// Rows start close together under the next kernel, where its gradient is strong.
		sigma, _ := kernel.Sigma(n.Layers[below+1].Kernel)
		spread = 0.3 * cmp.Or(sigma, 1) / math.Sqrt(float64(l.Width))
	}
	stage := n.training(l)
	if n.Form == RFF {
		stage.Layers = []nodes.Layer{&nodes.Fourier{Kernel: l.Kernel, Width: l.Width, Features: l.Centers, Spread: spread}}
		return stage
	}
	expansion := &nodes.Expansion{Kernel: l.Kernel, Width: l.Width, Count: l.Centers, Free: n.Form == Parametric, Spread: spread}
	if below == 0 && n.Chosen != nil {
		expansion.Centers = dense.Clone(n.Chosen)
	}
	if below > 0 && n.Form == Fast {
		stage.Ridge = 1e-2 // many of an upper layer's centres nearly coincide
	}
	stage.Layers = []nodes.Layer{expansion}
	return stage
}

func (n Network) training(l Layer) layerwise.Stage {
	if n.Form == Parametric {
		l.Train = l.Train.Or(train.Config{Schedule: train.Cosine(0.1)}) // without a warm-up, rows outrun the centres above them
	}
	return layerwise.Stage{Train: l.Train, Penalty: l.Penalty, Smoothing: l.Smoothing}
}

// Plan returns the whole network, with layers that have yet to be started.
func (n Network) Plan() (layerwise.Plan, error) {
	depth := len(n.Layers) - 1
	plan := layerwise.Plan{Prepare: n.Prepared, Output: n.Stage(depth), HiddenLoss: n.HiddenLoss, OutputLoss: n.OutputLoss}
	for below := range depth {
		plan.Hidden = append(plan.Hidden, n.Stage(below))
	}
	return recipe.Arrange(plan, n.Method, n.training(n.Joint))
}

// Choose returns the first layer's centres, or nil where a plain sample will do. pilot is the kernel that finds the hard rows.
func (n Network) Choose(ctx context.Context, data *dataset.Set, pilot kernel.Kernel, options layerwise.Options) (*tensor.Dense, error) {
	if n.Form != Fast {
		return nil, nil
	}
	return recipe.Choice{Data: data, Prepared: n.Prepared, Kernel: pilot, Count: n.Layers[0].Centers, Options: options}.Centers(ctx)
}

// LearnScales returns a scale for each feature that comes out of the prepared layers. Whitening needs
// fixed centres, so the scales are learnt beforehand, under one small layer on random features.
func LearnScales(ctx context.Context, data *dataset.Set, prepared []nodes.Layer, under Layer, loss layerwise.OutputLoss, options layerwise.Options) (nodes.Layer, error) {
	stage := Network{Form: RFF, Layers: []Layer{under}}.Stage(0)
	stage.Layers = append([]nodes.Layer{&nodes.Scale{}}, stage.Layers...)
	plan := layerwise.Plan{Prepare: prepared, Output: stage, OutputLoss: loss}
	m, err := layerwise.Fit(novelty.Skip(ctx), data, plan, recipe.Aside(options, "learning scales"))
	if err != nil {
		return nil, errors.Wrap(err, "learning the features' scales")
	}
	return m.Spec().Layers[len(prepared)], nil
}
