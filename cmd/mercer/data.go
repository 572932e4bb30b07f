package main

import (
	"cmp"

	"github.com/pkg/errors"
	"github.com/mercer/mercer/dataset"
	_ "github.com/mercer/mercer/dataset/xlsx" // to read workbooks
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
	flags.StringVar(&o.Group, "group", "", "the `COLUMN` that names each row's patient, shop or the like; or none (default: found)")
	flags.StringVar(&o.Time, "time", "", "the `COLUMN` that says when each row happened; or none (default: found)")
	flags.BoolVar(&o.KeepCopies, "keep-copies", false, "count identical rows as separate observations")
	flags.StringVar((*string)(&o.Task), "task", "", "classify or regress (default: by the label's values)")
	flags.StringSliceVar(&o.Categorical, "categorical", nil, "`COLUMNS` whose numbers are categories")
	flags.StringSliceVar(&o.Numeric, "numeric", nil, "`COLUMNS` whose codes, such as 042, are numbers")
	flags.StringSliceVar(&o.Text, "text", nil, "`COLUMNS` of free text, whose words are features")
	flags.StringSliceVar(&o.Missing, "missing", nil, "`MARKS` for a missing value, such as -999")
	flags.StringVar(&o.LabelFile, "label-file", "", "a `FILE` that holds DATA's labels, row for row, or by name for pictures")
	flags.StringVar((*string)(&o.Header), "header", "", "yes or no: whether the first row names the columns")
	flags.StringVar(&o.Separator, "separator", "", "a character, tab or space")
	flags.StringVar((*string)(&o.Decimal), "decimal", "", "the decimal mark: . or ,")
	flags.IntVar(&o.Skip, "skip", 0, "`N` lines to pass over")
	flags.StringVar(&o.Encoding, "encoding", "", "of text that is not Unicode, such as windows-1252 (default: training's)")
	flags.StringVar(&o.Sheet, "sheet", "", "the `NAME` of a workbook's sheet (default: the first)")
	flags.Var((*memoryFlag)(&o.Memory), "memory", "`GiB` of memory to stay within"+memoryDefault)
	flags.Var((*sizeFlag)(&o.Size), "size",
		"fit training's pictures into `PIXELS`, such as 48 or 96x64 (default: 64, or less for small pictures)")
	o.Bytes = true
}

// read reads a file, or "-" for standard input, and says what it found. With no schema it is training data.
func read(cmd *cobra.Command, sc *dataset.Schema, path string, o dataset.Options) (data *dataset.Set, err error) {
	fromPath, fromStream := dataset.Read, dataset.Decode
	if sc != nil {
		fromPath, fromStream = sc.Read, sc.Decode
	}
	var summary dataset.Summary
	if path == "-" {
		data, summary, err = fromStream(dataName(path), cmd.InOrStdin(), o)
	} else {
		data, summary, err = fromPath(path, o)
	}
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
func readLabelled(cmd *cobra.Command, sc *dataset.Schema, path string, o dataset.Options) (*dataset.Set, error) {
	o.Labelled = true
	data, err := read(cmd, sc, path, o)
	if err == nil && !canScore(data) {
		return nil, errNoLabels(dataName(path))
	}
	return data, err
}

// canScore reports whether any row has both a label and a weight above 0.
func canScore(data *dataset.Set) bool {
	return data.Len() > 0 && (data.Labels != nil || data.Targets != nil) && (data.Weights == nil || floats.Sum(data.Weights) > 0)
}

func errNoLabels(path string) error {
	return errors.Errorf("%s does not have a label in any row that counts, so the model cannot be scored on it", path)
}

// stream hands use the rows of the paths that follow the model's, a chunk at a time, while it reads the next.
// They are a file, "-" for standard input, or several pictures. Then it says what it found.
func stream(cmd *cobra.Command, sc *dataset.Schema, o dataset.Options, use func(dataset.Chunk) error) (err error) {
	var using errgroup.Group
	handOver := func(chunk dataset.Chunk) error {
		if err := using.Wait(); err != nil {
			return err
		}
		using.Go(func() error { return use(chunk) })
		return nil
	}
	var summary dataset.Summary
	switch paths := cmd.Flags().Args()[1:]; {
	case len(paths) > 1:
		summary, err = sc.ReadPictures(paths, o, handOver)
	case paths[0] == "-":
		summary, err = sc.DecodeChunks(dataName(paths[0]), cmd.InOrStdin(), o, handOver)
	default:
		summary, err = sc.ReadChunks(paths[0], o, handOver)
	}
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
