package skcn

import (
	"cmp"
	"math"
	"math/bits"
	"slices"

	"github.com/mercer/mercer/internal/plan/recipe"
	"github.com/mercer/mercer/kernel"
	"github.com/mercer/mercer/layerwise"
	"github.com/mercer/mercer/nodes"
	"github.com/mercer/mercer/train"
)

// paired reports whether the network is made of pairs of 3×3 convolutions, and not of the paper's blocks.
func (d design) paired() bool {
	return d.Form == Homogeneous || (d.Form == CNN || d.Form == RFF && d.Centers == 0) && !d.namesPapersBlocks()
}

// unit is a convolution, any pooling, and a normalisation. Only the CNN's has an activation.
func (d design) unit(channels int, pooled bool) []nodes.Layer {
	var convolution nodes.Layer
	switch window := nodes.Same(3); d.Form {
	case CNN:
		convolution = &nodes.Conv{Kernel: kernel.Linear{}, Channels: channels, Window: window}
	case RFF:
		wide := kernel.Relative{Kernel: kernel.Gaussian{Sigma: 2}}
		convolution = &nodes.FourierConv{Kernel: wide, Channels: channels, Features: channels, Free: true, Window: window}
	default:
		convolution = &nodes.HomogeneousConv{Channels: channels, Window: window}
	}
	layers := []nodes.Layer{convolution}
	if pooled {
		layers = append(layers, &nodes.MaxPool{Size: 2})
	}
	layers = append(layers, &nodes.BatchNorm{Learnt: true})
	if d.Form == CNN {
		layers = append(layers, &nodes.ReLU{})
	}
	return layers
}

// pairChannels returns those of the pair that has this many below it.
func (d design) pairChannels(below int) int {
	const fewImages = 2000
	width := 32
	if d.rows < fewImages {
		width = 16
	}
	return cmp.Or(d.Width, width) << min(below, 3)
}

// pair returns the one that has this many below it.
func (d design) pair(below int) []nodes.Layer {
	return slices.Concat(d.unit(d.pairChannels(below), true), d.unit(d.pairChannels(below), false))
}

// summary averages what this many pairs leave of an image down to about 2×2 pixels.
func (d design) summary(pairs int) []nodes.Layer {
	if left := d.side >> pairs; left >= 4 {
		return []nodes.Layer{&nodes.AveragePool{Size: left / 2}}
	}
	return nil
}

func newClassifier() nodes.Layer { return &nodes.Dense{Spread: 0.3} }

// head scores the last of this many pairs in greedy training: it is half of a further pair, and a classifier.
func (d design) head(pairs int) []nodes.Layer {
	head := slices.Concat(d.unit(d.pairChannels(pairs), true), d.summary(pairs+1))
	if d.HiddenLoss != nil {
		return head
	}
	return append(head, newClassifier())
}

// pairsSchedule gives few images smaller batches and more epochs. At 45,000 it is 9 epochs of 128, or for RFF 7.
func (d design) pairsSchedule() train.Config {
	defaults := train.Config{BatchSize: min(128, max(16, d.rows/256*8)), Schedule: triangle, Patience: -1}
	defaults.Rate = map[Form]float64{Homogeneous: 0.004, CNN: 0.02, RFF: 0.0015}[d.Form]
	defaults.WeightDecay = map[Form]float64{Homogeneous: 0.2, CNN: 0.05, RFF: 0.05}[d.Form]
	steps := 44 * math.Pow(float64(d.rows), 0.4)
	if d.Form == RFF {
		steps = 12 * math.Sqrt(float64(d.rows)) // each costs twice as much
	}
	return recipe.Schedule(d.Train, defaults, d.rows, int(steps), 2)
}

// pairs plans a paired network. Each pair halves the image, until about 4 pixels a side are left.
// In greedy training the last pair learns with the classifier, which serves as its head.
func (d design) pairs() (layerwise.Plan, error) {
	const mostPairs = 5
	joint := layerwise.Stage{Train: d.pairsSchedule(), Penalty: d.Penalty, Smoothing: d.smoothing}
	plan := layerwise.Plan{Output: joint}
	count := min(max(1, bits.Len(uint(d.side/3))-1), mostPairs)
	for i := range count - 1 {
		hidden := joint
		hidden.Layers, hidden.Head = d.pair(i), d.head(i+1)
		if d.HiddenLoss != nil {
			hidden.Smoothing = 0
		}
		plan.Hidden = append(plan.Hidden, hidden)
	}
	top := d.summary(count)
	if d.Dropout != 0 {
		top = append(top, d.dropout()...)
	}
	plan.Output.Layers = slices.Concat(d.pair(count-1), top, []nodes.Layer{newClassifier()})
	return d.arrange(plan, joint)
}

// triangle raises the rate in a line over the first fifth of the steps, and lowers it in a line to zero.
func triangle(step, steps int) float64 {
	const peak = 0.2
	done := (float64(step) + 0.5) / float64(steps)
	return min(done/peak, (1-done)/(1-peak))
}
