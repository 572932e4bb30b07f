package main

import (
	"github.com/pkg/errors"
	"github.com/mercer/mercer/dataset"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// addFormatFlags adds the flags that say how to read any table.
func addFormatFlags(flags *pflag.FlagSet, o *dataset.Options) {
	flags.StringSliceVar(&o.Label, "label", nil, "the `COLUMN` to predict, by name or number from 1; several for regression (default: the last)")
	flags.StringSliceVar(&o.Ignore, "ignore", nil, "`COLUMNS` that are not features")
	flags.StringVar((*string)(&o.Task), "task", "", "classify or regress (default: by the label's values)")
	flags.StringSliceVar(&o.Categorical, "categorical", nil, "`COLUMNS` whose numbers are categories")
	flags.StringSliceVar(&o.Missing, "missing", nil, "`MARKS` for a missing value, such as -999")
	flags.StringVar(&o.LabelFile, "label-file", "", "a `FILE` that holds DATA's labels")
	flags.StringVar(&o.Header, "header", "", "yes or no: whether the first row names the columns")
	flags.StringVar(&o.Separator, "separator", "", "a character, tab or space")
	flags.StringVar(&o.Decimal, "decimal", "", "the decimal mark: . or ,")
	flags.IntVar(&o.Skip, "skip", 0, "`N` lines to pass over")
	flags.StringVar(&o.Encoding, "encoding", "", "of text that is not Unicode, such as windows-1252")
}

type reader func(path string, o dataset.Options) (*dataset.Set, dataset.Summary, error)

// read reads a file, and says what it found.
func (r reader) read(cmd *cobra.Command, path string, o dataset.Options) (*dataset.Set, error) {
	data, summary, err := r(path, o)
	if err != nil {
		return nil, err
	}
	cmd.PrintErrln(summary)
	for _, warning := range summary.Warnings {
		cmd.PrintErrln("warning:", warning)
	}
	return data, nil
}

// readLabelled is read for data that a model is to be scored on.
func (r reader) readLabelled(cmd *cobra.Command, path string, o dataset.Options) (*dataset.Set, error) {
	data, err := r.read(cmd, path, o)
	if err == nil && data.Labels == nil && data.Targets == nil {
		return nil, errors.Errorf("%s does not have a label in every row, so the model cannot be scored on it", path)
	}
	return data, err
}
