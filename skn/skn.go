package skn

import (
	"cmp"
	"context"

	"github.com/mercer/mercer/dataset"
	"github.com/mercer/mercer/internal/plan/recipe"
	"github.com/mercer/mercer/kernel"
	"github.com/mercer/mercer/layerwise"
	"github.com/mercer/mercer/model"
	"github.com/mercer/mercer/nodes"
	"github.com/mercer/mercer/setting"
	"github.com/mercer/mercer/train"
)

// A Form is a kind of hidden layer.
type Form string

// The forms. The zero value is NonParametric.
const (
	NonParametric Form = "np"    // expansions on training rows, as the layers below see them; the gradient flows through those too
	Parametric    Form = "param" // kernel units with learnt centres: from k-means++ if radial, and otherwise random
	RFF           Form = "rff"   // expansions on random Fourier features
	MLP           Form = "mlp"   // no kernel: dense layers with ReLU
)

// Config describes a stacked kernel network. Its zero value is the default.
type Config struct {
	Form  Form
	Depth int // hidden layers; 0 is 1, or 2 for an MLP
	Width int // units in each; 0 suits the form and the data
	// Plain adds this many dense ReLU units beside each layer's kernel units.
	Plain int

	// Kernel serves every layer. Give a kernel.Relative, so that each layer takes its bandwidth or scale from
	// its own input: with a fixed one, deep networks diverge or only memorise. Nil is a relative Gaussian.
	Kernel kernel.Kernel
	// Centers is the first layer's number of centres or random features; 0 suits the data. UpperCenters is that of
	// the other layers, which pay for theirs at every step; 0 is 256. The parametric form has Width centres.
	Centers, UpperCenters int

	// BatchNorm normalises every hidden layer. Kernel units, and any kernel layer below another, need it and always have it.
	BatchNorm bool
	Dropout   float64 // the rate, after each hidden layer

	// Method is layerwise.Backprop by default. The others need a bounded kernel above each hidden layer.
	Method     layerwise.Method
	HiddenLoss nodes.HiddenLoss // nil is nodes.Alignment
	OutputLoss layerwise.OutputLoss
	Train      train.Config
	// Penalty multiplies the weights' norms, as OutputLoss says. 0 is a default that falls with the number of rows,
	// and that cross-validation raises for a noisy table of up to 3000, unless Holdout or Validation is set.
	// A negative value is none.
	Penalty float64

	// Raw leaves a table's features as they are; by default they are standardised. Images never are, so it does not apply to them.
	// Stacked polynomial layers still draw in a row that is far longer than most.
	Raw bool
	// Unskew draws in the long tails of a table's features; see nodes.Unskew. Unless Raw is set, a polynomial kernel always has it:
	// the powers of a few outliers would swamp batch normalisation's running estimates.
	Unskew bool
	// LearnScales learns a scale for each feature, which helps when some are irrelevant.
	LearnScales bool

	// Options are as usual, except that a kernel network holds out none of fewer than 10,000 rows unless it is
	// asked to: its penalty keeps it from overfitting, so the rows are worth more in training.
	layerwise.Options
}

// Fit trains a stacked kernel network in the data's precision.
func Fit(ctx context.Context, data *dataset.Set, c Config) (*model.Model, error) {
	c.Form = cmp.Or(c.Form, NonParametric)
	if err := c.check(data); err != nil {
		return nil, setting.InCall(err, "skn")
	}
	r := recipe.PenaltySearch{Data: data, Options: c.Options, Factors: []float64{1}}
	if c.Penalty == 0 {
		r.Factors = []float64{1, 4, 12}
	}
	r.NeedsHoldout = c.Train.Patience > 0 || c.Form == MLP
	holdsNone := c.Holdout == 0 && c.Validation == nil && !r.NeedsHoldout && data.Len() < 10000
	r.Validates = !holdsNone && recipe.TrainingRows(data, c.Options) < data.Len()
	r.Fit = func(ctx context.Context, data *dataset.Set, options layerwise.Options, factor float64) (*model.Model, error) {
		if c.Options = options; holdsNone {
			c.Holdout = -1
		}
		plan, err := newDesign(data, c).plan(ctx, factor)
		if err != nil {
			return nil, err
		}
		return layerwise.Fit(ctx, data, plan, c.Options)
	}
	m, err := r.Run(ctx)
	return m, setting.InCall(err, "skn")
}

func (c Config) check(data *dataset.Set) error {
	const deepest = 100
	if err := data.Validate(); err != nil {
		return err
	}
	inapplicable := map[Form]map[setting.Name]bool{
		Parametric: {"Centers": c.Centers != 0, "UpperCenters": c.UpperCenters != 0},
		MLP:        {"Kernel": c.Kernel != nil, "Centers": c.Centers != 0, "UpperCenters": c.UpperCenters != 0, "Plain": c.Plain != 0},
	}[c.Form]
	switch {
	case c.Depth > deepest:
		return setting.Errorf("{Depth} is %d, and the limit is %d", c.Depth, deepest)
	case c.UpperCenters != 0 && c.Depth < 2:
		return setting.Errorf("{UpperCenters} does not apply to one hidden layer")
	}
	return cmp.Or(
		recipe.OneOf("Form", c.Form, NonParametric, Parametric, RFF, MLP),
		recipe.CheckPreparation(data, c.Raw, c.Unskew, c.LearnScales),
		recipe.NotNegative(map[setting.Name]int{"Depth": c.Depth, "Width": c.Width, "Plain": c.Plain, "Centers": c.Centers, "UpperCenters": c.UpperCenters}),
		setting.Inapplicable("to the form "+string(c.Form), inapplicable), c.Train.Check())
}
