package skn

import (
	"cmp"
	"math"

	"github.com/mercer/mercer/internal/recipe"
	"github.com/mercer/mercer/kernel"
	"github.com/mercer/mercer/layerwise"
	"github.com/mercer/mercer/nodes"
	"github.com/mercer/mercer/train"
)

// A design is a Config and the size of its data.
type design struct {
	Config
	rows, features int
}

// capacity grows with the features, because rows of few features are covered by few centres.
func (d design) capacity() int { return int(min(10000, max(2000, 500*math.Sqrt(float64(d.features))))) }

// units returns the hidden layer that has this many below it.
func (d design) units(below int) nodes.Layer {
	k := d.Kernel
	if k == nil {
		k = kernel.Relative{Kernel: kernel.Gaussian{Sigma: env("SIGMA", map[bool]float64{true: 1, false: 0.5}[d.Form == RFF])}}
	}
	// Only a first layer's features are fixed, and cached; any other layer pays for its centres at every step.
	centers := cmp.Or(d.Centers, map[bool]int{true: d.capacity(), false: 512}[below == 0 && !d.LearnScales && d.Plain == 0])
	switch d.Form {
	case NonParametric:
		return &nodes.Expansion{Kernel: k, Width: cmp.Or(d.Width, int(env("WIDTH", 64))), Count: centers, Spread: env("SPREAD", 0.1)}
	case Parametric:
		return &nodes.Units{Kernel: k, Width: cmp.Or(d.Width, max(16, min(d.capacity()/8, d.rows/8)))}
	case RFF:
		return &nodes.Fourier{Kernel: k, Width: cmp.Or(d.Width, 64), Features: centers, Spread: env("SPREAD", 0.1)}
	default:
		return &nodes.Dense{Width: cmp.Or(d.Width, max(128, min(512, d.features)))}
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
	if d.Form != MLP && env("BN", 1) > 0 || d.BatchNorm {
		layers = append(layers, &nodes.BatchNorm{})
	}
	if d.Form == MLP {
		layers = append(layers, &nodes.ReLU{})
	}
	if d.Dropout != 0 {
		layers = append(layers, &nodes.Dropout{Rate: d.Dropout})
	}
	return layers
}

func (d design) plan(table bool) (layerwise.Plan, error) {
	rate := env("RATE", map[Form]float64{NonParametric: 0.01, Parametric: 0.02, RFF: 0.01, MLP: 0.002}[d.Form])
	defaults := train.Config{BatchSize: max(32, min(256, d.rows/16)), Rate: rate, Schedule: train.Cosine(0.05)}
	joint := layerwise.Stage{
		Train:   recipe.Schedule(d.Train, defaults, d.rows, int(env("STEPS", 15)*math.Sqrt(float64(d.rows))), 2),
		Penalty: recipe.Penalty(d.Penalty, env("PEN", 0.1)/float64(d.rows)),
	}
	plan := layerwise.Plan{Prepare: recipe.Standardized(table && !d.Raw), Output: joint, HiddenLoss: d.HiddenLoss, OutputLoss: d.OutputLoss}
	plan.Output.Layers = []nodes.Layer{&nodes.Dense{Spread: recipe.OutputSpread}}
	for below := range cmp.Or(d.Depth, map[bool]int{true: 2, false: 1}[d.Form == MLP]) {
		plan.Hidden = append(plan.Hidden, layerwise.Stage{Layers: d.hidden(below), Train: joint.Train})
	}
	return recipe.Arrange(plan, cmp.Or(d.Method, layerwise.Backprop), joint)
}
