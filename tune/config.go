package tune

import (
	"cmp"

	"github.com/pkg/errors"
	"github.com/mercer/mercer/dataset"
	"github.com/mercer/mercer/internal/engine/dense"
	"github.com/mercer/mercer/internal/plan/recipe"
	"github.com/mercer/mercer/kmlp"
	"github.com/mercer/mercer/layerwise"
	"github.com/mercer/mercer/model"
	"github.com/mercer/mercer/setting"
)

// A Problem is all that a search needs to know about its data.
type Problem struct {
	Rows     int  `json:"rows"`
	Features int  `json:"features"`
	Classes  int  `json:"classes,omitempty"` // 0 in regression
	Images   bool `json:"images,omitempty"`
}

// Describe checks that data is fit for training, and returns its Problem.
func Describe(data *dataset.Set) (Problem, error) {
	if err := data.Validate(); err != nil {
		return Problem{}, invalid(err)
	}
	return Problem{Rows: data.Len(), Features: dense.RowSize(data.X), Classes: len(data.ClassNames()), Images: data.X.Dims() > 2}, nil
}

// outputLosses returns those that apply, the default first.
func (p Problem) outputLosses() []layerwise.OutputLoss {
	if p.Classes == 0 {
		return []layerwise.OutputLoss{layerwise.SquaredError}
	}
	return []layerwise.OutputLoss{layerwise.CrossEntropy, layerwise.Hinge, layerwise.SRS}
}

// Config says what to search. Its zero value is the default.
type Config struct {
	// Trials is how many to run; 0 is 32. A search ends sooner if Pins leave nothing new to try.
	Trials int    `json:"trials,omitempty"`
	Seed   uint64 `json:"seed,omitempty"`
	// Folds are each held out in turn. 0 is five, of which large data holds out only enough to score on 3000 rows.
	Folds int `json:"folds,omitempty"`
	// Rows is the most that the search uses, while the winner trains on all.
	// 0 is 20,000, or down to 5000 for very many features or classes.
	Rows int `json:"rows,omitempty"`
	// Metric is the key of the score to choose by, as in model.Scores, such as "auc" or "mae". By default it is
	// "cost" if the Goal has costs, and otherwise that of [Result.Score].
	Metric string `json:"metric,omitempty"`
	// Goal gives each trial its thresholds, and the winner too, as in model.Model.Decide.
	Goal model.Goal `json:"goal,omitzero"`
	// Exact makes centres of the rows themselves, as in layerwise.Options. So does pinning Centers to kmlp.AllRows.
	Exact bool `json:"exact,omitempty"`
	Pins  Pins `json:"pins,omitzero"`
}

// Pins are settings that every trial has. One that is zero is searched, or chosen from the data's size.
// The names and units are those of [Layer].
type Pins struct {
	Form kmlp.Form `json:"form,omitempty"` // 0 is kmlp.Fast
	// Depth is the number of hidden layers, or kmlp.NoHidden. Without it, a Width, a HiddenLoss,
	// or a Method other than layerwise.Greedy asks for at least one.
	Depth      int              `json:"depth,omitempty"`
	Width      int              `json:"width,omitempty"`
	HiddenLoss string           `json:"hidden_loss,omitempty"`
	Method     layerwise.Method `json:"method,omitempty"`

	// These are the first layer's. Centers may be kmlp.AllRows, and a polynomial's Degree of 0 is 2.
	Kernel    string  `json:"kernel,omitempty"`
	Bandwidth float64 `json:"bandwidth,omitempty"`
	Degree    int     `json:"degree,omitempty"`
	Centers   int     `json:"centers,omitempty"`

	// These are the output layer's. A negative Penalty is none.
	OutputLoss layerwise.OutputLoss `json:"output_loss,omitempty"`
	Penalty    float64              `json:"penalty,omitempty"`

	// These are every layer's. A Solver other than adam needs a Rate.
	Solver    Solver  `json:"solver,omitempty"`
	Rate      float64 `json:"rate,omitempty"`
	Epochs    int     `json:"epochs,omitempty"`
	BatchSize int     `json:"batch,omitempty"`

	// Raw leaves a table's features as they are; by default they are standardised.
	Raw bool `json:"raw,omitempty"`
	// Unskew says whether to draw in the features' long tails, and LearnScales whether to learn a scale for each. Nil tries both.
	Unskew      *bool `json:"unskew,omitempty"`
	LearnScales *bool `json:"learn_scales,omitempty"`
}

// check refuses what the first trial's own check would not notice, or would know by another name.
func (c Config) check(p Problem) error {
	const deepest = 100
	pins := c.Pins
	switch {
	case p.Rows < 1 || p.Features < 1 || p.Classes < 0:
		return errors.Errorf("the problem %+v has no rows or no features: get it from Describe", p)
	case pins.Depth < kmlp.NoHidden || pins.Depth > deepest:
		return setting.Errorf("{Depth} is %d, but must be from 1 to %d, or {NoHidden}", pins.Depth, deepest)
	case pins.Centers == kmlp.AllRows && pins.Form == kmlp.RFF:
		return setting.Errorf("{Centers} must be positive in a form that has random features")
	case cmp.Or(pins.Solver, adam) != adam && solvers[pins.Solver] != nil && pins.Rate == 0:
		return setting.Errorf("{Solver} %q needs a {Rate}", pins.Solver)
	}
	return cmp.Or(
		recipe.NotNegative(map[setting.Name]int{"Trials": c.Trials, "Folds": c.Folds, "Rows": c.Rows, "Width": pins.Width}),
		setting.Inapplicable("with no hidden layer", map[setting.Name]bool{
			"Width": pins.Depth == kmlp.NoHidden && pins.Width != 0, "HiddenLoss": pins.Depth == kmlp.NoHidden && pins.HiddenLoss != "",
		}),
		setting.Inapplicable("to images", map[setting.Name]bool{
			"Raw": pins.Raw && p.Images, "LearnScales": pins.LearnScales != nil && *pins.LearnScales && p.Images,
		}),
		checkHiddenLoss("HiddenLoss", cmp.Or(Loss(pins.HiddenLoss), alignment)),
		p.checkOutputLoss("OutputLoss", Loss(cmp.Or(pins.OutputLoss, p.outputLosses()[0]))),
		setting.Inapplicable("to backpropagation", map[setting.Name]bool{"HiddenLoss": pins.Method == layerwise.Backprop && pins.HiddenLoss != ""}),
	)
}
