package main

import (
	"strings"

	"github.com/mercer/mercer/setting"
	"github.com/spf13/cobra"
)

// settingFlags has the flag of each setting that a message can name. It may be followed by its value.
var settingFlags = map[setting.Name]string{
	// reading
	"Label": "label", "Ignore": "ignore", "Weight": "weight", "Task": "task", "Group": "group", "Time": "time",
	"Categorical": "categorical", "Numeric": "numeric", "Text": "text", "Missing": "missing", "LabelFile": "label-file",
	"Keep": "keep", "KeepRare": "exact", "Exact": "exact", "Size": "size", "Memory": "memory",
	"Header": "header", "Separator": "separator", "Decimal": "decimal", "Skip": "skip", "Sheet": "sheet", "Encoding": "encoding",
	// models
	"Form": "form", "Method": "method", "Depth": "depth", "Width": "width", "Channels": "channels",
	"AutoDepth": "depth auto", "NoHidden": "depth 0", "AllRows": "centers all",
	"Centers": "centers", "Count": "centers", "Features": "centers",
	"Kernel": "kernel", "Bandwidth": "bandwidth", "Sigma": "bandwidth", "Degree": "degree", "Dropout.Rate": "dropout",
	"Raw": "raw", "Unskew": "unskew", "LearnScales": "learn-scales", "Scales": "learn-scales", "Shift": "augment shift",
	// training
	"HiddenLoss": "hidden-loss", "OutputLoss": "output-loss", "Penalty": "penalty", "Holdout": "holdout",
	"Epochs": "epochs", "BatchSize": "batch", "Rate": "rate", "WeightDecay": "weight-decay",
	"OutputTrain": "epochs, --batch or --rate", "Costs": "cost", "Recall": "recall",
	// searching
	"Metric": "metric", "Trials": "trials", "Folds": "folds", "Rows": "search-rows", "Budget": "budget", "Slots": "slots",
}

// flagOf returns how a command spells a setting: as its flag, or in plain words if it has no such flag.
func flagOf(cmd *cobra.Command) func(setting.Name) string {
	return func(name setting.Name) string {
		flag, listed := settingFlags[name]
		switch {
		case !listed:
			return string(name)
		case cmd.Flags().Lookup(strings.TrimSuffix(strings.Fields(flag)[0], ",")) == nil:
			return strings.ReplaceAll(flag, "-", " ")
		}
		return "--" + flag
	}
}
