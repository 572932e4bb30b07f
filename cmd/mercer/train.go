package main

import (
	"cmp"
	"os"
	"slices"
	"time"

	"github.com/pkg/errors"
	"github.com/mercer/mercer/dataset"
	"github.com/mercer/mercer/internal/host"
	"github.com/mercer/mercer/internal/metrics"
	"github.com/mercer/mercer/layerwise"
	"github.com/mercer/mercer/model"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// A job is the flags of training that do not describe the model: its data, its resources and its results.
type job struct {
	format          dataset.Options
	options         layerwise.Options
	test, testLabel string
	out             string
	json            bool
	goalFlags       goalFlags
	goal            model.Goal
	ranking         ranking // of the search that chose the model, if any
	bar             *progress
}

func (j *job) addFlags(flags *pflag.FlagSet) {
	addFormatFlags(flags, &j.format)
	flags.StringVar(&j.test, "test", "", "`DATA` to score the model on (default: a folder's own test part)")
	flags.StringVar(&j.testLabel, "test-label-file", "", "a `FILE` that holds the test data's labels")
	flags.StringVar(&j.out, "out", "", "save the model to `MODEL`; until then MODEL.checkpoint lets a killed run resume")
	flags.BoolVar(&j.json, "json", false, "print the results as one JSON object")
	flags.Uint64Var(&j.options.Seed, "seed", 0, "fixes every random choice")
	flags.IntVar(&j.options.Holdout, "holdout", 0, "`N` rows to validate on (default: a tenth, at most 5000; none of fewer than 500, or for skn 10,000)")
	j.goalFlags.addFlags(flags)
	flags.BoolVar(&j.options.Exact, "exact", false, "make centres of the rows themselves, and name the rarest categories: the model then gives its training data away")
}

func trainCommand() *cobra.Command {
	var (
		j     job
		s     settings
		folds int
	)
	cmd := &cobra.Command{
		Use:   "train DATA|-",
		Short: "Train a model on a table, or on a folder of pictures",
		Long: "Train a model on a table (CSV, Parquet, xlsx, JSON Lines, LIBSVM or .npy), on a folder with a subfolder\n" +
			"of PNG or JPEG pictures for each class, or on a folder of IDX or CIFAR-10 files.\n" +
			"Defaults follow the data's size and shape.\n" +
			"Ctrl-C keeps the best model so far, as MODEL.stopped if MODEL exists. The same command then resumes.",
		Args: arguments(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			fit, err := s.trainer()
			if err != nil {
				return err
			}
			j.options.Exact = j.options.Exact || s.allRows()
			if cmd.Flags().Changed("folds") {
				fit = fit.crossValidated(folds)
			}
			return j.run(cmd, args[0], fit.decided(&j.goal))
		},
	}
	j.addFlags(cmd.Flags())
	s.addFlags(cmd.Flags())
	cmd.Flags().IntVar(&folds, "folds", 0, "also cross-validate on `N` folds, which keep groups whole and predict later rows from earlier ones")
	return cmd
}

// run reads the data, trains on it, and saves and scores the model. What can fail early does so before the training.
func (j *job) run(cmd *cobra.Command, path string, fit trainer) error {
	if err := j.settle(cmd.Flags(), path); err != nil {
		return err
	}
	defer limitHeap(cmd, j.options.Memory)()
	data, err := read(cmd, nil, path, j.format)
	if err != nil {
		return err
	}
	if found := data.Schema.Group; found != "" && j.format.Group == "" {
		cmd.PrintErrf("note: found %d groups of related rows in %q: --group names another column, or none\n", slices.Max(data.Groups)+1, found)
	}
	if found := data.Schema.Time; found != "" && j.format.Time == "" {
		cmd.PrintErrf("note: found the time in %q: --time names another column, or none\n", found)
	}
	var test *dataset.Set
	if format := j.format; j.test != "" {
		format.LabelFile, format.Encoding = j.testLabel, "" // the schema has it
		if test, err = readLabelled(cmd, data.Schema, j.test, format); err != nil {
			return err
		}
	}
	if j.goal, err = j.goalFlags.goal(data.ClassNames(), data); err != nil {
		return err
	}
	return j.train(cmd, data, test, fit)
}

func (j *job) settle(flags *pflag.FlagSet, path string) error {
	if j.test == "" && dataset.HasTestPart(path) {
		j.test = path
	}
	switch {
	case j.options.Holdout < 0:
		return errors.Errorf("--holdout is %d, but must not be negative", j.options.Holdout)
	case path == "-" && j.test == "-":
		return errors.New("DATA and --test cannot both be standard input")
	case j.testLabel != "" && j.test == "":
		return errors.New("--test-label-file does not apply without --test")
	case flags.Changed("holdout") && j.options.Holdout == 0:
		j.options.Holdout = -1
	}
	j.format.Memory, j.format.KeepRare = cmp.Or(j.format.Memory, host.Budget()), j.options.Exact // a cluster's workers must read alike
	j.options.Memory = j.format.Memory
	return j.settleOutput(path, j.test, j.format.LabelFile, j.testLabel)
}

// train runs fit, and saves and scores its model. The scores are printed even if it cannot be saved.
func (j *job) train(cmd *cobra.Command, data, test *dataset.Set, fit trainer) error {
	if _, err := os.Stat(j.options.Checkpoint); err == nil {
		cmd.PrintErrln("resuming from", j.options.Checkpoint)
	}
	signals := catchSignals()
	defer signals.release()
	j.bar = newProgress(cmd)
	j.options.Progress = j.bar.update

	began := time.Now()
	m, err := signals.supervise(cmd.Context(), data, j.options, fit)
	j.bar.close()
	stopped := signals.caught()
	if err != nil {
		return err
	}
	if j.options.Exact {
		cmd.PrintErrln("warning: this model holds training rows and the names of rare categories, and its weights show the rows' labels: " +
			"share it only with those who may see the data")
	}
	warnOfFewRows(cmd, m)
	r := results{TrainSeconds: time.Since(began).Seconds(), Interrupted: stopped != nil, Ranking: j.ranking}
	r.describe(m)
	saveErr := j.save(cmd, m, r.Interrupted)
	signals.release() // the model is safe, so a signal may end the program
	if test != nil {
		s := newScorer(m, metrics.Level)
		if err := s.add(cmd, test); err != nil {
			return cmp.Or(saveErr, err)
		}
		r.Test = s.Scores()
		s.watch.warnOfDrift(cmd)
	}
	return cmp.Or(saveErr, r.print(cmd.OutOrStdout(), m, j.json), stopped)
}
