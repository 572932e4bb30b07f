package kmlp

import (
	"cmp"
	"reflect"

	"github.com/mercer/mercer/internal/plan/recipe"
	"github.com/mercer/mercer/kernel"
	"github.com/mercer/mercer/layerwise"
	"github.com/mercer/mercer/nodes"
	"github.com/mercer/mercer/setting"
	"github.com/mercer/mercer/train"
)

// A Form is where a layer's centres come from.
type Form string

// The forms. The zero value is Fast.
const (
	Fast       Form = "fast"  // a sample of the training rows, as the layers below see them; see Config.Centers
	Parametric Form = "param" // learnt, starting from such a sample
	RFF        Form = "rff"   // none: random Fourier features stand in for them
)

// Special values of [Config.Depth] and [Config.Centers].
const (
	NoHidden  = -1 // the plain kernel machine
	AutoDepth = -2 // start from no hidden layer, and add layers while the validation error falls
	AllRows   = -1 // every training row is a centre, as in the paper; it implies Exact
)

// Config describes a kMLP. Its zero value is the default.
type Config struct {
	Form Form
	// Depth is the number of hidden layers, NoHidden or AutoDepth. 0 is one for up to 100 classes,
	// and none for regression or for more classes, unless another setting describes a hidden layer.
	Depth int
	// Width is the number of units in a hidden layer. 0 is 32, or one for each class if there are more, up to 128.
	Width int

	// Kernel is the first layer's. Nil is a Gaussian whose σ follows the median distance between rows.
	Kernel kernel.Kernel
	// Centers is the first layer's number of centres or random features, or AllRows.
	// 0 is as many as suit the number of rows and features, and at most 8000.
	// Where 1000 or more serve four times as many rows of classes, they are local means of rows that are hard to classify.
	Centers int
	// UpperKernel and UpperCenters are those of the other layers. Nil is a Gaussian with σ = 1.
	// 0 is 200, or 10 for each class if that is more: a trained layer leaves its classes in tight clusters.
	UpperKernel  kernel.Kernel
	UpperCenters int

	// Method is layerwise.Greedy by default.
	Method     layerwise.Method
	HiddenLoss nodes.HiddenLoss // nil is nodes.Alignment
	OutputLoss layerwise.OutputLoss
	// Train is for each hidden layer, or for the whole network if it is trained at once or has no hidden layer.
	// OutputTrain is for an output layer on top of frozen ones; unless it has a Solver or Rate, it shares a Solver given
	// in Train, with its Rate and Schedule.
	Train, OutputTrain train.Config
	// Penalty multiplies the norms, in the kernel's space, of the output layer's units, and HiddenPenalty those of
	// the hidden layers'. 0 is a default that falls with the number of rows, and that cross-validation raises for a
	// noisy table of up to 3000, unless Holdout or Validation is set. A negative value is none.
	// Past 1024 centres, and for learnt ones, the norms are approximate; see docs/layerwise.md.
	Penalty, HiddenPenalty float64

	// Raw leaves a table's features as they are; by default they are standardised. Images never are, so it does not apply to them.
	Raw bool
	// Unskew draws in the long tails of a table's features, which helps with amounts, counts and the like; see nodes.Unskew.
	Unskew bool
	// LearnScales first learns a scale for each feature, which helps when some are irrelevant.
	LearnScales bool

	layerwise.Options
}

// describesHidden reports whether a setting needs a hidden layer.
func (c Config) describesHidden() bool {
	return c.Width != 0 || c.UpperKernel != nil || c.UpperCenters != 0 || c.HiddenLoss != nil ||
		c.HiddenPenalty != 0 ||
		c.Method != layerwise.Greedy
}

func (c Config) check() error {
	const deepest = 100
	switch {
	case c.Depth < AutoDepth || c.Depth > deepest:
		return setting.Errorf("{Depth} is %d, but must be from 1 to %d, {NoHidden} or {AutoDepth}", c.Depth, deepest)
	case c.Centers < AllRows || c.Centers == AllRows && c.Form == RFF:
		return setting.Errorf("{Centers} is %d, but must be positive, or {AllRows} in a form that has centres", c.Centers)
	case c.Depth == AutoDepth && c.Method == layerwise.Backprop:
		return setting.Errorf("{AutoDepth} adds greedy layers, so it does not apply to backpropagation")
	}
	err := cmp.Or(recipe.OneOf("Form", c.Form, Fast, Parametric, RFF), c.Train.Check(), c.OutputTrain.Check(),
		recipe.NotNegative(map[setting.Name]int{"Width": c.Width, "UpperCenters": c.UpperCenters}))
	greedyOnly := map[setting.Name]bool{"HiddenLoss": c.HiddenLoss != nil, "HiddenPenalty": c.HiddenPenalty != 0, "OutputTrain": !reflect.ValueOf(c.OutputTrain).IsZero()}
	switch {
	case c.Depth == NoHidden:
		greedyOnly["Width"], greedyOnly["UpperKernel"], greedyOnly["UpperCenters"] = c.Width != 0, c.UpperKernel != nil, c.UpperCenters != 0
		return cmp.Or(err, setting.Inapplicable("with no hidden layer", greedyOnly))
	case c.Method == layerwise.Backprop:
		return cmp.Or(err, setting.Inapplicable("to backpropagation", greedyOnly))
	}
	return err
}
