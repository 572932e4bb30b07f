// Package recipe holds what kmlp, skn and skcn share in turning settings into a plan.
package recipe

import (
	"cmp"
	"maps"
	"slices"

	"github.com/mercer/mercer/dataset"
	"github.com/mercer/mercer/internal/holdout"
	"github.com/mercer/mercer/layerwise"
	"github.com/mercer/mercer/nodes"
	"github.com/mercer/mercer/setting"
	"github.com/mercer/mercer/train"
)

// OutputSpread starts an output layer at almost zero.
const OutputSpread = 1e-3

// HiddenLosses returns the hidden losses under the names that the command and a search know them by.
func HiddenLosses() map[string]nodes.HiddenLoss {
	return map[string]nodes.HiddenLoss{
		"alignment": nodes.Alignment, "srs1": nodes.SRS1, "srs2": nodes.SRS2,
		"plain-srs1": nodes.PlainSRS1, "plain-srs2": nodes.PlainSRS2,
	}
}

// Holdout returns the rule by which layerwise will set rows aside under these options.
func Holdout(o layerwise.Options) holdout.Rule {
	return holdout.Rule{Validation: o.Validation, Holdout: o.Holdout, Seed: o.Seed}
}

// TrainingRows returns how many of data's rows that rule leaves to train on. It is at least 1, so that it can divide.
func TrainingRows(data *dataset.Set, o layerwise.Options) int {
	return max(1, Holdout(o).TrainingRows(data.Len()))
}

// Smoothing returns the default label smoothing, under which rows that are already classified keep shaping the function.
func Smoothing(data *dataset.Set, loss layerwise.OutputLoss) float64 {
	if data.Labels == nil || cmp.Or(loss, layerwise.CrossEntropy) != layerwise.CrossEntropy {
		return 0
	}
	return 0.1
}

// Schedule fills c's zero fields, with as many epochs as make about this many steps, but at least least.
func Schedule(c, defaults train.Config, rows, steps, least int) train.Config {
	const mostEpochs = 200
	batch := max(1, cmp.Or(c.BatchSize, defaults.BatchSize))
	perEpoch := max(1, (rows+batch-1)/batch)
	defaults.Epochs = min(mostEpochs, max(least, (steps+perEpoch/2)/perEpoch))
	return c.Or(defaults)
}

// WithSolverOf gives an output layer the solver that the user chose for the layers below, unless it has a solver or rate.
// A rate alone is not passed on, because a whitened output layer needs a far higher one.
func WithSolverOf(output, below train.Config) train.Config {
	if below.Solver == nil || output.Solver != nil || output.Rate != 0 {
		return output
	}
	output.Solver, output.Rate = below.Solver, below.Rate
	if output.Schedule == nil {
		output.Schedule = below.Schedule
	}
	return output
}

// Penalty reads a setting whose zero is a default, and whose negative values are none.
func Penalty(setting, fallback float64) float64 { return max(0, cmp.Or(setting, fallback)) }

// Preparation returns the layers that standardise the input, if that is wanted, and then perhaps draw in its tails.
func Preparation(standardize, unskew bool) []nodes.Layer {
	switch {
	case !standardize:
		return nil
	case unskew:
		return []nodes.Layer{&nodes.Standardize{}, &nodes.Unskew{}, &nodes.Standardize{}}
	}
	return []nodes.Layer{&nodes.Standardize{}}
}

// CheckPreparation refuses ways to prepare features that do not suit the data, or each other.
func CheckPreparation(data *dataset.Set, raw, unskew, learnScales bool) error {
	if data.X.Dims() > 2 {
		return setting.Inapplicable("to images", map[setting.Name]bool{"Raw": raw, "Unskew": unskew, "LearnScales": learnScales})
	}
	if unskew && raw {
		return setting.Errorf("{Unskew} does not apply to {Raw} features")
	}
	return nil
}

// Arrange trains a greedy plan's layers by the given method. joint holds the settings for training all of them at once.
func Arrange(plan layerwise.Plan, method layerwise.Method, joint layerwise.Stage) (layerwise.Plan, error) {
	switch method {
	case layerwise.FineTuned:
		// joint was meant to train from scratch, so it is shortened and slowed.
		joint.Train.Epochs, joint.Train.Rate = (joint.Train.Epochs+2)/3, joint.Train.Rate/20
		plan.FineTune = &joint
	case layerwise.Backprop:
		for _, stage := range append(plan.Hidden, plan.Output) {
			joint.Layers = append(joint.Layers, stage.Layers...)
		}
		plan.Hidden, plan.Output = nil, joint
	}
	return plan, OneOf("Method", method, layerwise.Greedy, layerwise.Backprop, layerwise.FineTuned)
}

// OneOf refuses a setting that has none of the known values.
func OneOf[T ~string](field setting.Name, value T, known ...T) error {
	if slices.Contains(known, value) {
		return nil
	}
	return setting.Errorf("%s is %q, but must be one of %q", field, value, known)
}

// NotNegative returns an error that names a negative setting.
func NotNegative[T ~int | ~int64](settings map[setting.Name]T) error {
	for _, name := range slices.Sorted(maps.Keys(settings)) {
		if settings[name] < 0 {
			return setting.Invalid(name, settings[name], "be positive")
		}
	}
	return nil
}
