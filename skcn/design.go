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

var windows = [...]int{5, 5, 3, 3}

// A design is a Config and the size of its data.
type design struct {
	Config
	rows, colours, side int
	smoothing           float64 // of the labels, for a network of pairs
}

func (d design) leNet() bool { return d.Form == KLeNet || d.Form == LeNet }

// arrange puts any augmentation before a greedy plan's first stage, and applies the method.
func (d design) arrange(plan layerwise.Plan, joint layerwise.Stage) (layerwise.Plan, error) {
	first, method := &plan.Output, layerwise.Backprop
	if len(plan.Hidden) > 0 {
		first = &plan.Hidden[0]
	}
	if d.Augment != nil {
		first.Layers = append([]nodes.Layer{d.Augment}, first.Layers...)
	}
	if d.Form == KLeNet {
		method = layerwise.Greedy
	}
	plan.Prepare, plan.HiddenLoss, plan.OutputLoss = d.preparation(), d.HiddenLoss, d.OutputLoss
	return recipe.Arrange(plan, cmp.Or(d.Method, method), joint)
}

func (d design) dropout() []nodes.Layer {
	if d.Dropout < 0 {
		return nil
	}
	return []nodes.Layer{&nodes.Dropout{Rate: cmp.Or(d.Dropout, 0.25)}}
}

func (d design) channels() []int {
	if d.Channels != nil {
		return d.Channels
	}
	blocks := min(1+min(d.colours, 2), bits.Len(uint(d.side))-1)
	if d.Form == RFF {
		return []int{16, 32, 32}[:blocks] // each channel costs a product with every feature
	}
	return []int{32, 64, 64}[:blocks]
}

// coloured reports whether the images are taken for photographs. Grey strokes, such as digits, gain nothing by decorrelation.
func (d design) coloured() bool { return d.colours > 1 && d.colours <= 16 }

func (d design) decorrelated() bool { return d.coloured() && !d.Raw && !d.leNet() }

func (d design) preparation() []nodes.Layer {
	if d.decorrelated() {
		return []nodes.Layer{&nodes.Standardize{}, &nodes.Decorrelate{}, &nodes.Standardize{}}
	}
	return []nodes.Layer{&nodes.Standardize{}}
}

// kernel returns block i's, or nil for its layer's default. Decorrelated patches differ in many
// directions at once, and few filters or features can cover those only with a kernel that is nearer to linear.
func (d design) kernel(i int) kernel.Kernel {
	switch {
	case d.Kernel != nil || !d.decorrelated():
		return d.Kernel
	case d.Form != RFF:
		return kernel.Polynomial{Scale: 1, Offset: 3, Degree: 2}
	case i == 0:
		return kernel.Relative{Kernel: kernel.Gaussian{Sigma: 2.5}}
	}
	return kernel.Relative{Kernel: kernel.Gaussian{Sigma: 1.5}}
}

func (d design) block(i, channels int) []nodes.Layer {
	window := nodes.Same(windows[i])
	var layers []nodes.Layer
	switch d.Form {
	case RFF:
		layers = append(layers, &nodes.FourierConv{Kernel: d.kernel(i), Channels: channels, Features: cmp.Or(d.Centers, 256), Window: window})
	case CNN:
		layers = append(layers, &nodes.Conv{Kernel: kernel.Linear{}, Channels: channels, Window: window})
	default:
		layers = append(layers, &nodes.Conv{Kernel: d.kernel(i), Channels: channels, Window: window})
	}
	pool, lrn := &nodes.MaxPool{Size: 2}, &nodes.LRN{Radius: 4, Bias: 1, Alpha: 0.001 / 9, Beta: 0.75}
	switch {
	case !d.LRN:
		layers = append(layers, pool, &nodes.BatchNorm{})
	case i == 0:
		layers = append(layers, pool, lrn)
	default:
		layers = append(layers, lrn, pool)
	}
	if d.Form == CNN {
		layers = append(layers, &nodes.ReLU{})
	}
	return layers
}

// leNetBody pools before it rectifies, which gives the same values for a quarter of the work.
func (d design) leNetBody() []nodes.Layer {
	return slices.Concat([]nodes.Layer{
		&nodes.Conv{Kernel: kernel.Linear{}, Channels: 6, Window: nodes.Same(5)}, &nodes.MaxPool{Size: 2}, &nodes.ReLU{},
		&nodes.Conv{Kernel: kernel.Linear{}, Channels: 16, Window: nodes.Window{Size: [2]int{5, 5}}}, &nodes.MaxPool{Size: 2}, &nodes.ReLU{},
	}, d.dropout(), []nodes.Layer{
		&nodes.Dense{Width: 120}, &nodes.ReLU{}, &nodes.Dense{Width: 84, Spread: 0.1}, &nodes.ReLU{},
	})
}

func (d design) plan() (layerwise.Plan, error) {
	if d.paired() {
		return d.pairs()
	}
	defaults, steps := train.Config{BatchSize: 64, Rate: 0.003, Schedule: train.Cosine(0.05)}, 22*math.Sqrt(float64(d.rows))
	if d.leNet() {
		defaults.BatchSize, steps = 128, steps*1.7
	}
	if d.Form == KLeNet && d.Method != layerwise.Backprop {
		defaults.Rate = 0.002 // at a higher one, alignment stalls on colour photographs
	}
	joint := layerwise.Stage{Train: recipe.Schedule(d.Train, defaults, d.rows, int(steps), 2), Penalty: d.Penalty}
	var plan layerwise.Plan
	stage := func(layers []nodes.Layer) layerwise.Stage {
		return layerwise.Stage{Layers: layers, Train: joint.Train, Penalty: d.Penalty}
	}
	classifier := &nodes.Dense{Spread: recipe.OutputSpread}
	switch d.Form {
	case KLeNet:
		plan.Hidden, plan.Output = []layerwise.Stage{stage(d.leNetBody())}, d.kernelMachines()
	case LeNet:
		plan.Hidden, plan.Output = []layerwise.Stage{stage(d.leNetBody())}, stage([]nodes.Layer{classifier})
	default:
		for i, channels := range d.channels() {
			plan.Hidden = append(plan.Hidden, stage(d.block(i, channels)))
		}
		plan.Output = stage(append(d.dropout(), classifier))
	}
	return d.arrange(plan, joint)
}

// kernelMachines is a kLeNet-5's output layer.
func (d design) kernelMachines() layerwise.Stage {
	k := d.Kernel
	if k == nil {
		k = kernel.Gaussian{Sigma: 1}
	}
	return layerwise.Stage{
		Layers:  []nodes.Layer{&nodes.Expansion{Kernel: k, Count: cmp.Or(d.Centers, 200), Spread: recipe.OutputSpread}},
		Train:   recipe.Schedule(recipe.WithSolverOf(train.Config{}, d.Train), train.Config{BatchSize: 256, Rate: 0.2}, d.rows, 600, 1),
		Penalty: d.Penalty, Ridge: 1e-2,
	}
}
