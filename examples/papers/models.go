package main

import (
	"context"
	"fmt"
	"math"

	"github.com/mercer/mercer/dataset"
	"github.com/mercer/mercer/internal/plan/machines"
	"github.com/mercer/mercer/internal/plan/recipe"
	"github.com/mercer/mercer/kernel"
	"github.com/mercer/mercer/kmlp"
	"github.com/mercer/mercer/layerwise"
	"github.com/mercer/mercer/model"
	"github.com/mercer/mercer/nodes"
	"github.com/mercer/mercer/skcn"
	"github.com/mercer/mercer/skn"
	"github.com/mercer/mercer/train"
)

// smoothing is what skn gives a kernel network's labels, and kmlp a single layer's. The networks built here get the same.
const smoothing = 0.1

// A regimen is how all the dense networks of one table are trained.
type regimen struct{ steps int }

func (r regimen) train(data *dataset.Set, rate float64) train.Config {
	const mostEpochs = 40
	c := train.Config{BatchSize: 256, Rate: rate, Schedule: train.Cosine(0.05)}
	if isTable(data) {
		c.BatchSize = 128
	}
	c.BatchSize = max(32, min(c.BatchSize, data.Len()/16))
	c = recipe.Schedule(train.Config{}, c, data.Len(), r.steps, 1)
	c.Epochs = min(c.Epochs, mostEpochs)
	return c
}

// stackedPenalty is skn's default, stated here so that the plain networks share it.
func stackedPenalty(data *dataset.Set) float64 { return 20 / math.Pow(float64(data.Len()), 1.5) }

// isTable says whether to unskew the features. skn always does for a polynomial kernel, so here every network does.
func isTable(data *dataset.Set) bool { return data.X.Dims() == 2 }

// stacked is an SKN with batch normalisation after each hidden layer.
func (r regimen) stacked(name string, c skn.Config) candidate {
	fit := func(ctx context.Context, data *dataset.Set, rate float64, o layerwise.Options) (*model.Model, error) {
		c.BatchNorm, c.Unskew = true, isTable(data)
		c.Train, c.Penalty, c.Options = r.train(data, rate), stackedPenalty(data), o
		return skn.Fit(ctx, data, c)
	}
	return candidate{name, 0.01, fit}
}

// A perceptron is a network with no kernel. It is built here because skn does not smooth an MLP's labels.
type perceptron struct {
	depth, width    int
	tanh, batchNorm bool
	dropout         float64
}

func (p perceptron) layers() (layers []nodes.Layer) {
	for range p.depth {
		layers = append(layers, &nodes.Dense{Width: p.width})
		if p.batchNorm {
			layers = append(layers, &nodes.BatchNorm{})
		}
		if p.tanh {
			layers = append(layers, &nodes.Tanh{})
		} else {
			layers = append(layers, &nodes.ReLU{})
		}
		if p.dropout > 0 {
			layers = append(layers, &nodes.Dropout{Rate: p.dropout})
		}
	}
	return append(layers, &nodes.Dense{Spread: recipe.OutputSpread})
}

func (r regimen) plain(p perceptron) candidate {
	fit := func(ctx context.Context, data *dataset.Set, rate float64, o layerwise.Options) (*model.Model, error) {
		return layerwise.Fit(ctx, data, layerwise.Plan{
			Prepare: recipe.PreparationOf(data, false, isTable(data)),
			Output: layerwise.Stage{
				Layers: p.layers(), Train: r.train(data, rate), Penalty: stackedPenalty(data), Smoothing: smoothing,
			},
		}, o)
	}
	return candidate{fmt.Sprint("dropout ", p.dropout), 0.01, fit}
}

// rectified has two candidates, without dropout and with it, as a kernel network has two kernels.
func (r regimen) rectified(depth, width int) []candidate {
	p := perceptron{depth: depth, width: width, batchNorm: true}
	whole := r.plain(p)
	p.dropout = 0.2
	return []candidate{whole, r.plain(p)}
}

// single is one layer of kernel machines.
func (r regimen) single(name string, k kernel.Kernel, centers int) candidate {
	fit := func(ctx context.Context, data *dataset.Set, rate float64, o layerwise.Options) (*model.Model, error) {
		return kmlp.Fit(ctx, data, kmlp.Config{
			Depth: kmlp.NoHidden, Kernel: k, Centers: min(centers, data.Len()), Unskew: isTable(data),
			Train: r.train(data, rate), Options: o,
		})
	}
	return candidate{name, 0.3, fit}
}

// A kMLP has the layers and penalties that kmlp would give it. It is built here because kmlp does not smooth its labels.
type kMLP struct {
	form                         machines.Form
	method                       layerwise.Method
	depth, centers, upperCenters int
	hiddenLoss                   nodes.HiddenLoss
	outputLoss                   layerwise.OutputLoss
}

func (m kMLP) network(first kernel.Kernel, c train.Config, rows int) machines.Network {
	const width, outputRate = 32, 0.2
	n := machines.Network{Form: m.form, Method: m.method, HiddenLoss: m.hiddenLoss, OutputLoss: m.outputLoss}
	perRow := 1 / float64(rows)
	n.Layers = []machines.Layer{{Kernel: first, Centers: m.centers, Width: width, Train: c, Penalty: 0.01 * perRow}}
	upper := machines.Layer{Kernel: kernel.Gaussian{Sigma: 1}, Centers: m.upperCenters, Width: width, Train: c, Penalty: perRow}
	for range m.depth - 1 {
		n.Layers = append(n.Layers, upper)
	}
	upper.Width, upper.Penalty = 0, 0.02*perRow
	if m.outputLoss == "" {
		upper.Smoothing = smoothing
	}
	n.Joint = upper
	upper.Train.Rate = outputRate // the search is for the hidden layers' rate
	n.Layers = append(n.Layers, upper)
	return n
}

func (r regimen) kMLP(name string, k kernel.Kernel, m kMLP) candidate {
	fit := func(ctx context.Context, data *dataset.Set, rate float64, o layerwise.Options) (_ *model.Model, err error) {
		n := m.network(k, r.train(data, rate), data.Len())
		if n.Chosen, err = n.Choose(ctx, data, k, o); err != nil {
			return nil, err
		}
		plan, err := n.Plan()
		if err != nil {
			return nil, err
		}
		return layerwise.Fit(ctx, data, plan, o)
	}
	return candidate{name, 0.05, fit}
}

// convolutional searches for a rate from this one.
func convolutional(c skcn.Config, rate float64) candidate {
	fit := func(ctx context.Context, data *dataset.Set, rate float64, o layerwise.Options) (*model.Model, error) {
		if c.Options = o; rate != 0 {
			c.Train.Rate = rate
		}
		return skcn.Fit(ctx, data, c)
	}
	return candidate{rate: rate, fit: fit}
}

// gaussians makes a candidate for each σ, which is a multiple of the median distance between rows.
func gaussians(sigmas []float64, with func(name string, k kernel.Kernel) candidate) (candidates []candidate) {
	for _, sigma := range sigmas {
		k := kernel.Gaussian{Sigma: sigma}
		candidates = append(candidates, with(fmt.Sprint("σ ", sigma), kernel.Relative{Kernel: k}))
	}
	return candidates
}

// polynomials makes a candidate for each degree.
func polynomials(degrees []int, with func(name string, k kernel.Kernel) candidate) (candidates []candidate) {
	for _, degree := range degrees {
		k := kernel.Polynomial{Scale: 1, Offset: 1, Degree: degree}
		candidates = append(candidates, with(fmt.Sprint("degree ", degree), kernel.Relative{Kernel: k}))
	}
	return candidates
}
