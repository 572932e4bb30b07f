package main

import (
	"cmp"
	"math"

	"github.com/pkg/errors"
	"github.com/mercer/mercer/dataset"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"golang.org/x/sync/errgroup"
	"gonum.org/v1/gonum/floats"
)

// addFormatFlags adds the flags that say how to read any data.
func addFormatFlags(flags *pflag.FlagSet, o *dataset.Options) {
	flags.StringSliceVar(&o.Label, "label", nil,
		"the `COLUMN` to predict, by name or number from 1; several for regression (default: the last)")
	flags.StringSliceVar(&o.Ignore, "ignore", nil, "`COLUMNS` that are not features")
	flags.StringVar(&o.Weight, "weight", "", "the `COLUMN` that says how much each row counts in training and scoring")
	flags.StringVar((*string)(&o.Task), "task", "", "classify or regress (default: by the label's values)")
	flags.StringSliceVar(&o.Categorical, "categorical", nil, "`COLUMNS` whose numbers are categories")
	flags.StringSliceVar(&o.Numeric, "numeric", nil, "`COLUMNS` whose codes, such as 042, are numbers")
	flags.StringSliceVar(&o.Missing, "missing", nil, "`MARKS` for a missing value, such as -999")
	flags.StringVar(&o.LabelFile, "label-file", "", "a `FILE` that holds DATA's labels")
	flags.StringVar((*string)(&o.Header), "header", "", "yes or no: whether the first row names the columns")
	flags.StringVar(&o.Separator, "separator", "", "a character, tab or space")
	flags.StringVar((*string)(&o.Decimal), "decimal", "", "the decimal mark: . or ,")
	flags.IntVar(&o.Skip, "skip", 0, "`N` lines to pass over")
	flags.StringVar(&o.Encoding, "encoding", "", "of text that is not Unicode, such as windows-1252")
	flags.Var((*sizeFlag)(&o.Size), "size",
		"resize training's pictures to `PIXELS`, such as 48 or 96x64 (default: 64, or less for small pictures)")
	o.Bytes = true
	o.Memory = math.MaxInt64 // a command with no --memory could not raise it; read sets it for the others
}

type reader func(path string, o dataset.Options) (*dataset.Set, dataset.Summary, error)

// read reads a file, and says what it found.
func (r reader) read(cmd *cobra.Command, path string, o dataset.Options) (*dataset.Set, error) {
	if gibibytes, err := cmd.Flags().GetFloat64("memory"); err == nil { // the commands that train have it
		o.Memory = int64(gibibytes * (1 << 30))
	}
	data, summary, err := r(path, o)
	if err != nil {
		return nil, err
	}
	printSummary(cmd, summary)
	return data, nil
}

func printSummary(cmd *cobra.Command, summary dataset.Summary) {
	cmd.PrintErrln(summary)
	for _, warning := range summary.RewordWarnings(flagOf(cmd)) {
		cmd.PrintErrln("warning:", warning)
	}
}

// readLabelled is read for data that a model is to be scored on.
func (r reader) readLabelled(cmd *cobra.Command, path string, o dataset.Options) (*dataset.Set, error) {
	o.Labelled = true
	data, err := r.read(cmd, path, o)
	if err == nil && (data.Labels == nil && data.Targets == nil || totalWeight(data) == 0) {
		return nil, errNoLabels(path)
	}
	return data, err
}

func totalWeight(data *dataset.Set) float64 {
	if data.Weights == nil {
		return float64(data.Len())
	}
	return floats.Sum(data.Weights)
}

func errNoLabels(path string) error {
	return errors.Errorf("%s does not have a label in any row that counts, so the model cannot be scored on it", path)
}

// stream hands use the rows of a file, or of standard input for "-", a chunk at a time. Then it says what it found.
func stream(
	cmd *cobra.Command, sc *dataset.Schema, path string, o dataset.Options, use func(dataset.Chunk) error,
) error {
	return overlap(cmd, use, func(handOver func(dataset.Chunk) error) (dataset.Summary, error) {
		if path == "-" {
			return sc.DecodeChunks(dataName(path), cmd.InOrStdin(), o, handOver)
		}
		return sc.ReadChunks(path, o, handOver)
	})
}

// overlap uses one chunk while the next is read, and prints the summary at the end.
func overlap(
	cmd *cobra.Command, use func(dataset.Chunk) error, read func(func(dataset.Chunk) error) (dataset.Summary, error),
) error {
	var using errgroup.Group
	handOver := func(chunk dataset.Chunk) error {
		if err := using.Wait(); err != nil {
			return err
		}
		using.Go(func() error { return use(chunk) })
		return nil
	}
	summary, err := read(handOver)
	if err = cmp.Or(using.Wait(), err); err == nil {
		printSummary(cmd, summary)
	}
	return err
}

func dataName(path string) string {
	if path == "-" {
		return "standard input"
	}
	return path
}
