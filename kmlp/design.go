package kmlp

import (
	"cmp"
	"math"

	"github.com/mercer/mercer/dataset"
	"github.com/mercer/mercer/internal/plan/machines"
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
	data *dataset.Set
	rows int // to train on
	// penaltyFactor multiplies the default penalty of the first layer.
	penaltyFactor float64
	// prepared is the layers below the first kernel layer, and chosen that layer's centres, if they are not a plain sample.
	chosen   *tensor.Dense
	prepared []nodes.Layer
}

// mostHiddenClasses is the most that get a hidden layer by default. Beyond it a batch has too few pairs of one class
// to learn from, and the layer loses what the plain machine would tell apart.
const mostHiddenClasses = 100

func newDesign(data *dataset.Set, c Config) (*design, error) {
	if err := data.Validate(); err != nil {
		return nil, err
	}
	classes := len(data.ClassNames())
	c.Form, c.Method = cmp.Or(c.Form, Fast), cmp.Or(c.Method, layerwise.Greedy)
	switch {
	case c.Depth != 0 || classes == 0:
	case classes <= mostHiddenClasses || c.describesHidden():
		c.Depth = 1
	default:
		c.Train, c.OutputTrain = c.OutputTrain.Or(c.Train), train.Config{}
	}
	c.Depth = cmp.Or(c.Depth, NoHidden)
	if err := cmp.Or(c.check(), recipe.CheckPreparation(data, c.Raw, c.Unskew, c.LearnScales)); err != nil {
		return nil, err
	}
	if c.Depth == AutoDepth && c.Validation == nil && c.Holdout == 0 && recipe.TrainingRows(data, c.Options) == data.Len() {
		c.Holdout = max(1, data.Len()/5)
	}
	d := &design{Config: c, data: data, penaltyFactor: 1, rows: recipe.TrainingRows(data, c.Options)}
	d.Width = cmp.Or(c.Width, max(32, min(classes, 128)))
	d.UpperCenters = cmp.Or(c.UpperCenters, max(200, min(10*classes, 4000)))
	if c.Centers == AllRows {
		d.Centers, d.Exact = d.rows, true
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
	return min(centers, max(1, d.rows/recipe.Crowd(d.Options)))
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

func (d *design) batch() int { return max(32, min(256, d.rows/8)) }

func (d *design) schedule(c train.Config, rate float64, steps, least int) train.Config {
	defaults := train.Config{BatchSize: d.batch(), Rate: rate}
	if d.Form == Parametric {
		defaults.Rate = max(rate, 0.05)
	}
	return recipe.Schedule(c, defaults, d.rows, steps, least)
}

// steps grows slowly with the rows, so that small data takes many epochs and large data few.
func (d *design) steps() int { return int(12 * math.Sqrt(float64(d.rows))) }

// layer returns the kernel and the centres of the layer that has this many below it.
func (d *design) layer(below int) machines.Layer {
	if below == 0 {
		return machines.Layer{Kernel: d.firstKernel(), Centers: d.Centers}
	}
	return machines.Layer{Kernel: d.UpperKernel, Centers: d.UpperCenters}
}

// manyRows is where epochs are dear, and validation rows are enough to say when a hidden layer has begun to memorise.
const manyRows = 10000

func (d *design) hidden(below int) machines.Layer {
	penalty := 0.01
	if below == 0 {
		penalty *= d.penaltyFactor
	}
	if below > 0 && d.Form == Fast && d.data.Labels != nil {
		penalty = 1 // training rows arrive in tight clusters, so only the penalty shapes the layer between them
	}
	l := d.layer(below)
	l.Width, l.Train = d.Width, d.schedule(d.Train, 0.05, d.steps(), 2)
	if d.Train.Epochs == 0 && d.rows >= manyRows && (d.rows < d.data.Len() || d.Validation != nil) {
		l.Train.Overfit = cmp.Or(l.Train.Overfit, 1.25)
	}
	l.Penalty = recipe.Penalty(d.HiddenPenalty, penalty/float64(d.rows))
	return l
}

func (d *design) output(below int) machines.Layer {
	l := d.layer(below)
	l.Penalty = recipe.Penalty(d.Penalty, 0.02/float64(d.rows))
	if below > 0 {
		l.Train = d.schedule(recipe.WithSolverOf(d.OutputTrain, d.Train), 0.2, 600, 1)
	} else {
		l.Train = d.schedule(d.Train, 0.2, d.steps(), 2)
		l.Penalty = recipe.Penalty(d.Penalty, 0.02*d.penaltyFactor/float64(d.rows))
		l.Smoothing = recipe.Smoothing(d.data, d.OutputLoss)
	}
	return l
}

// network returns the kMLP that has this many hidden layers.
func (d *design) network(depth int) machines.Network {
	n := machines.Network{
		Form: machines.Form(d.Form), Prepared: d.prepared, Chosen: d.chosen,
		Method: d.Method, Joint: d.output(depth), HiddenLoss: d.HiddenLoss, OutputLoss: d.OutputLoss,
	}
	for below := range depth {
		n.Layers = append(n.Layers, d.hidden(below))
	}
	n.Layers = append(n.Layers, d.output(depth))
	if depth > 0 {
		n.Joint.Train = d.schedule(d.Train, 0.02, d.steps(), 2)
		n.Joint.Penalty = recipe.Penalty(d.Penalty, n.Joint.Penalty*d.penaltyFactor)
	}
	return n
}
