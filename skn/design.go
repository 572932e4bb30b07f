package skn

import (
	"cmp"
	"context"
	"math"

	"github.com/mercer/mercer/dataset"
	"github.com/mercer/mercer/internal/engine/dense"
	"github.com/mercer/mercer/internal/plan/recipe"
	"github.com/mercer/mercer/kernel"
	"github.com/mercer/mercer/layerwise"
	"github.com/mercer/mercer/nodes"
	"github.com/mercer/mercer/train"
	"gorgonia.org/tensor"
)

// A design is a Config with its defaults filled in for some data.
type design struct {
	Config
	data   *dataset.Set
	rows   int           // to train on
	chosen *tensor.Dense // the first layer's centres, if they are not a plain sample
}

func newDesign(data *dataset.Set, c Config) design {
	d := design{Config: c, data: data, rows: recipe.TrainingRows(data, c.Options)}
	depth, centers := 1, 512
	if c.Form == MLP {
		depth = 2
	}
	if d.cached() {
		centers = recipe.Capacity(data)
	}
	d.Depth, d.Centers, d.UpperCenters = cmp.Or(c.Depth, depth), cmp.Or(c.Centers, centers), cmp.Or(c.UpperCenters, 256)
	d.Width = cmp.Or(c.Width, map[Form]int{
		NonParametric: 32, RFF: 64, Parametric: max(16, min(recipe.Capacity(data)/8, d.rows/8)), MLP: max(128, min(512, dense.RowSize(data.X))),
	}[c.Form])
	return d
}

// cached reports whether the first layer's features are fixed, so that they are computed only once.
func (d design) cached() bool { return !d.LearnScales && d.Plain == 0 }

func (d design) polynomial() bool {
	k := d.Kernel
	if relative, ok := k.(kernel.Relative); ok {
		k = relative.Kernel
	}
	_, ok := k.(kernel.Polynomial)
	return ok
}

// bandwidth is σ over the median distance. Distances crowd around their median as features grow many, which calls for a wider kernel.
func (d design) bandwidth() float64 {
	switch {
	case d.Form == Parametric:
		return 0.5
	case d.Form == RFF:
		return 0.7
	case dense.RowSize(d.data.X) > 100:
		return 0.4
	}
	return 0.3
}

// units returns the hidden layer that has this many below it.
func (d design) units(below int) nodes.Layer {
	k := d.Kernel
	if k == nil {
		k = kernel.Relative{Kernel: kernel.Gaussian{Sigma: d.bandwidth()}}
	}
	centers, chosen := d.Centers, d.chosen
	if below > 0 {
		centers, chosen = d.UpperCenters, nil
	}
	switch d.Form {
	case NonParametric:
		return &nodes.Expansion{Kernel: k, Width: d.Width, Count: centers, Spread: 0.1, Centers: chosen}
	case Parametric:
		return &nodes.Units{Kernel: k, Width: d.Width}
	case RFF:
		return &nodes.Fourier{Kernel: k, Width: d.Width, Features: centers, Spread: 0.1}
	default:
		return &nodes.Dense{Width: d.Width}
	}
}

func (d design) hidden(below int) []nodes.Layer {
	layers := []nodes.Layer{d.units(below)}
	if d.Plain > 0 {
		layers[0] = nodes.Parallel{layers[0], nodes.Sequence{&nodes.Dense{Width: d.Plain}, &nodes.ReLU{}}}
	}
	if below == 0 && d.LearnScales {
		layers = []nodes.Layer{&nodes.Scale{}, layers[0]}
	}
	if d.BatchNorm || d.Form == Parametric || d.Form != MLP && below < d.Depth-1 {
		layers = append(layers, &nodes.BatchNorm{})
	}
	if width := d.Width + d.Plain; d.polynomial() && below < d.Depth-1 {
		// This bounds each row's length, or the next layer would raise an outlier's powers to further powers.
		layers = append(layers, &nodes.LRN{Radius: width, Bias: 1, Alpha: 1 / float64(width), Beta: 0.5})
	}
	if d.Form == MLP {
		layers = append(layers, &nodes.ReLU{})
	}
	if d.Dropout != 0 {
		layers = append(layers, &nodes.Dropout{Rate: d.Dropout})
	}
	return layers
}

// plan has the default penalty times a factor.
func (d design) plan(ctx context.Context, factor float64) (layerwise.Plan, error) {
	rate := map[Form]float64{NonParametric: 0.01, Parametric: 0.02, RFF: 0.01, MLP: 0.002}[d.Form]
	defaults := train.Config{BatchSize: max(32, min(256, d.rows/16)), Rate: rate, Schedule: train.Cosine(0.05)}
	joint := layerwise.Stage{
		Train:   recipe.Schedule(d.Train, defaults, d.rows, int(15*math.Sqrt(float64(d.rows))), 2),
		Penalty: recipe.Penalty(d.Penalty, factor*20/math.Pow(float64(d.rows), 1.5)),
	}
	if d.Form != MLP {
		joint.Smoothing = recipe.Smoothing(d.data, d.OutputLoss)
	}
	plan := layerwise.Plan{Prepare: recipe.PreparationOf(d.data, d.Raw, d.Unskew || d.polynomial()), Output: joint,
		HiddenLoss: d.HiddenLoss, OutputLoss: d.OutputLoss}
	plan.Output.Layers = []nodes.Layer{&nodes.Dense{Spread: recipe.OutputSpread}}
	if d.polynomial() && d.Depth > 1 && d.data.X.Dims() == 2 {
		limit, err := d.lengthLimit(ctx, plan.Prepare)
		if err != nil {
			return plan, err
		}
		plan.Prepare = append(plan.Prepare, limit)
	}
	if d.Form == NonParametric && d.cached() {
		var err error
		choice := recipe.Choice{Data: d.data, Prepared: plan.Prepare, Kernel: d.Kernel, Count: d.Centers, Options: d.Options}
		if d.chosen, err = choice.Centers(ctx); err != nil {
			return plan, err
		}
	}
	for below := range d.Depth {
		stage := layerwise.Stage{Layers: d.hidden(below), Train: joint.Train, Penalty: joint.Penalty}
		if d.Form == Parametric && d.Plain == 0 {
			stage.Penalty = 0 // kernel units have centres, and no weights
		}
		plan.Hidden = append(plan.Hidden, stage)
	}
	return recipe.Arrange(plan, cmp.Or(d.Method, layerwise.Backprop), joint)
}
