package kmlp

import (
	"cmp"
	"math"

	"github.com/mercer/mercer/dataset"
	"github.com/mercer/mercer/internal/dense"
	"github.com/mercer/mercer/internal/recipe"
	"github.com/mercer/mercer/kernel"
	"github.com/mercer/mercer/layerwise"
	"github.com/mercer/mercer/nodes"
	"github.com/mercer/mercer/train"
	"gorgonia.org/tensor"
)

// A design is a Config with its defaults filled in for some data.
type design struct {
	Config
	data *dataset.Set
	rows int // to train on
	// prepared is the layers below the first kernel layer, and chosen that layer's centres, if they are not a plain sample.
	chosen   *tensor.Dense
	prepared []nodes.Layer
}

func newDesign(data *dataset.Set, c Config) (*design, error) {
	if err := data.Validate(); err != nil {
		return nil, err
	}
	classes := len(data.ClassNames())
	c.Form, c.Method = cmp.Or(c.Form, Fast), cmp.Or(c.Method, layerwise.Greedy)
	if classes > 0 {
		c.Depth = cmp.Or(c.Depth, 1)
	}
	c.Depth = cmp.Or(c.Depth, NoHidden)
	if err := cmp.Or(c.check(), recipe.CheckPreparation(data, c.Raw, c.Unskew, c.LearnScales)); err != nil {
		return nil, err
	}
	if c.Depth == AutoDepth && c.Validation == nil && c.Holdout == 0 && recipe.Holdout(c.Options).TrainingRows(data.Len()) == data.Len() {
		c.Holdout = max(1, data.Len()/5)
	}
	d := &design{Config: c, data: data, rows: max(1, recipe.Holdout(c.Options).TrainingRows(data.Len()))}
	d.Width = cmp.Or(c.Width, max(32, min(classes, 128)))
	d.UpperCenters = cmp.Or(c.UpperCenters, max(200, min(10*classes, 4000)))
	if c.Centers == AllRows {
		d.Centers = d.rows
	}
	d.Centers = cmp.Or(d.Centers, d.defaultCenters())
	if c.UpperKernel == nil {
		d.UpperKernel = kernel.Gaussian{Sigma: 1}
	}
	return d, nil
}

func (d *design) defaultCenters() int {
	centers := recipe.Capacity(d.data)
	if d.Form == Parametric {
		centers /= 5 // each costs a product at every step, and does more
	}
	if d.Form == RFF {
		return centers
	}
	return min(centers, d.rows)
}

// firstKernel narrows as the centres grow more, and so closer together.
func (d *design) firstKernel() kernel.Kernel {
	if d.Kernel != nil {
		return d.Kernel
	}
	centers := d.Centers
	switch d.Form {
	case RFF:
		centers /= 10 // a random feature does the work of a fraction of a centre
	case Parametric:
		centers *= 10 // and a centre that moves, that of several
	}
	sigma := min(0.8, max(0.4, 0.5*math.Pow(2000/float64(max(1, centers)), 1.0/10)))
	return kernel.Relative{Kernel: kernel.Gaussian{Sigma: sigma}}
}

// layer returns the layer that has this many below it. An output layer has a width of 0.
func (d *design) layer(below, width int) nodes.Layer {
	k, centers := d.firstKernel(), d.Centers
	if below > 0 {
		k, centers = d.UpperKernel, d.UpperCenters
	}
	spread := recipe.OutputSpread
	if width > 0 {
		// Rows start close together under the next kernel, where its gradient is strong.
		sigma, _ := kernel.Sigma(d.UpperKernel)
		spread = 0.3 * cmp.Or(sigma, 1) / math.Sqrt(float64(width))
	}
	if d.Form == RFF {
		return &nodes.Fourier{Kernel: k, Width: width, Features: centers, Spread: spread}
	}
	layer := &nodes.Expansion{Kernel: k, Width: width, Count: centers, Free: d.Form == Parametric, Spread: spread}
	if below == 0 && d.chosen != nil {
		layer.Centers = dense.Clone(d.chosen)
	}
	return layer
}

func (d *design) batch() int { return max(32, min(256, d.rows/8)) }

func (d *design) schedule(c train.Config, rate float64, steps, least int) train.Config {
	defaults := train.Config{BatchSize: d.batch(), Rate: rate}
	if d.Form == Parametric {
		defaults.Rate, defaults.Schedule = max(rate, 0.05), train.Cosine(0.1) // without a warm-up, rows outrun the centres above them
	}
	return recipe.Schedule(c, defaults, d.rows, steps, least)
}

// steps grows slowly with the rows, so that small data takes many epochs and large data few.
func (d *design) steps() int { return int(12 * math.Sqrt(float64(d.rows))) }

func (d *design) hidden(below int) layerwise.Stage {
	penalty := 0.01
	if below > 0 && d.Form == Fast && d.data.Labels != nil {
		penalty = 1 // training rows arrive in tight clusters, so only the penalty shapes the layer between them
	}
	stage := layerwise.Stage{
		Layers:  []nodes.Layer{d.layer(below, d.Width)},
		Train:   d.schedule(d.Train, 0.05, d.steps(), 2),
		Penalty: recipe.Penalty(d.HiddenPenalty, penalty/float64(d.rows)),
	}
	return d.ridged(stage, below)
}

func (d *design) output(below int) layerwise.Stage {
	stage := d.joint()
	stage.Layers = []nodes.Layer{d.layer(below, 0)}
	if below > 0 {
		stage.Train = d.schedule(recipe.WithSolverOf(d.OutputTrain, d.Train), 0.2, 600, 1)
	} else {
		stage.Train = d.schedule(d.Train, 0.2, d.steps(), 2)
	}
	return d.ridged(stage, below)
}

// joint is the settings for training all layers at once.
func (d *design) joint() layerwise.Stage {
	return layerwise.Stage{Train: d.schedule(d.Train, 0.02, d.steps(), 2), Penalty: recipe.Penalty(d.Penalty, 0.02/float64(d.rows))}
}

// ridged whitens an upper layer gently, because many of its centres nearly coincide.
func (d *design) ridged(stage layerwise.Stage, below int) layerwise.Stage {
	if below > 0 && d.Form == Fast {
		stage.Ridge = 1e-2
	}
	return stage
}

func (d *design) plan() (layerwise.Plan, error) {
	depth := max(0, d.Depth)
	plan := layerwise.Plan{Prepare: d.prepared, Output: d.output(depth), HiddenLoss: d.HiddenLoss, OutputLoss: d.OutputLoss}
	for below := range depth {
		plan.Hidden = append(plan.Hidden, d.hidden(below))
	}
	joint := d.joint()
	if depth == 0 {
		joint.Train = plan.Output.Train
	}
	return recipe.Arrange(plan, d.Method, joint)
}
