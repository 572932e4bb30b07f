package main

import (
	"cmp"
	"context"
	"io/fs"
	"math"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"
	"time"

	"github.com/pkg/errors"
	"github.com/mercer/mercer/dataset"
	"github.com/mercer/mercer/internal/halt"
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
	gibibytes       float64
	balanced, json  bool
	ranking         ranking // of the search that chose the model, if any
}

func (j *job) addFlags(flags *pflag.FlagSet) {
	addFormatFlags(flags, &j.format)
	flags.StringVar(&j.test, "test", "", "`DATA` to score the model on (default: a folder's own test part)")
	flags.StringVar(&j.testLabel, "test-label-file", "", "a `FILE` that holds the test data's labels")
	flags.StringVar(&j.out, "out", "", "save the model to `MODEL`; until then MODEL.checkpoint lets a killed run resume")
	flags.BoolVar(&j.json, "json", false, "print the results as one JSON object")
	flags.Uint64Var(&j.options.Seed, "seed", 0, "fixes every random choice")
	flags.IntVar(&j.options.Holdout, "holdout", 0, "`N` rows to validate on (default: a tenth, at most 5000; none of fewer than 500, or for skn 10,000)")
	flags.BoolVar(&j.balanced, "balanced", false, "weigh the classes so that each counts alike")
	flags.Float64Var(&j.gibibytes, "memory", 3.5, "`GiB` of memory to stay within")
}

func trainCommand() *cobra.Command {
	var (
		j job
		s settings
	)
	cmd := &cobra.Command{
		Use:   "train DATA",
		Short: "Train a model on a table, or on a folder of IDX or CIFAR-10 files",
		Long:  "Train a model on a table, or on a folder of IDX or CIFAR-10 files.\nDefaults follow the data's size and shape. Ctrl-C winds up, and keeps the best model so far.",
		Args:  arguments(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			fit, err := s.trainer()
			if err != nil {
				return err
			}
			return j.run(cmd, args[0], fit)
		},
	}
	j.addFlags(cmd.Flags())
	s.addFlags(cmd.Flags())
	return cmd
}

// run reads the data, trains on it, and saves and scores the model. What can fail early does so before the training.
func (j *job) run(cmd *cobra.Command, path string, fit trainer) error {
	if err := j.settle(cmd.Flags(), path); err != nil {
		return err
	}
	data, err := reader(dataset.Read).read(cmd, path, j.format)
	if err != nil {
		return err
	}
	var test *dataset.Set
	if j.format.LabelFile = j.testLabel; j.test != "" {
		if test, err = reader(data.Schema.Read).readLabelled(cmd, j.test, j.format); err != nil {
			return err
		}
	}
	if j.balanced {
		if data.Labels == nil {
			return errors.New("--balanced does not apply to regression")
		}
		j.options.ClassWeights = layerwise.Balanced(data)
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
	case j.testLabel != "" && j.test == "":
		return errors.New("--test-label-file does not apply without --test")
	case flags.Changed("holdout") && j.options.Holdout == 0:
		j.options.Holdout = -1
	}
	var err error
	if j.options.Memory, err = memoryBytes(j.gibibytes); err != nil || j.out == "" {
		return err
	}
	j.options.Checkpoint = j.out + ".checkpoint"
	return checkOutput(j.out, path, j.test, j.format.LabelFile, j.testLabel)
}

func memoryBytes(gibibytes float64) (int64, error) {
	if !(gibibytes > 0 && gibibytes < 1<<20) {
		return 0, errors.Errorf("--memory is %v, but must be a positive number of GiB", gibibytes)
	}
	return int64(math.Ceil(gibibytes * (1 << 30))), nil
}

// checkOutput makes sure that a file can be written, and is none of the inputs.
func checkOutput(out string, inputs ...string) error {
	if existing, err := os.Stat(out); err == nil {
		if existing.IsDir() {
			return errors.Errorf("--out %s is a folder", out)
		}
		for _, input := range inputs {
			if info, err := os.Stat(input); err == nil && os.SameFile(existing, info) {
				return errors.Errorf("--out %s would overwrite an input", out)
			}
		}
	}
	probe, err := os.CreateTemp(filepath.Dir(out), ".mercer")
	if err != nil {
		return errors.Wrapf(errors.Unwrap(err), "--out %s cannot be written", out)
	}
	return errors.WithStack(cmp.Or(probe.Close(), os.Remove(probe.Name())))
}

func (j *job) train(cmd *cobra.Command, data, test *dataset.Set, fit trainer) error {
	// The first signal winds training up. That restores the default, so a second one ends the program.
	interrupted, restore := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer restore()
	context.AfterFunc(interrupted, restore)
	if _, err := os.Stat(j.options.Checkpoint); err == nil {
		cmd.PrintErrln("resuming from", j.options.Checkpoint)
	}
	bar := newProgress(cmd.ErrOrStderr())
	j.options.Stop, j.options.Progress = interrupted.Done(), bar.update

	began := time.Now()
	m, err := fit(cmd.Context(), data, j.options)
	bar.clear()
	if err != nil {
		return err
	}
	r := results{TrainSeconds: time.Since(began).Seconds(), Interrupted: halt.Asked(j.options.Stop), Ranking: j.ranking}
	r.describe(m)
	if r.Interrupted && len(m.Stages()[0].Curve) == 0 {
		return errors.New("interrupted before the first layer took a step, so there is no model to keep")
	}
	if r.Interrupted {
		cmd.PrintErrln("interrupted: this is the best model so far")
	}
	if err := j.save(cmd, m, r.Interrupted); err != nil {
		return err
	}
	if err := r.score(cmd.Context(), m, test); err != nil {
		return err
	}
	return r.print(cmd.OutOrStdout(), j.json)
}

func (j *job) save(cmd *cobra.Command, m *model.Model, interrupted bool) error {
	if j.out == "" {
		return nil
	}
	if err := m.Save(j.out); err != nil {
		return err
	}
	cmd.PrintErrln("saved", j.out)
	if interrupted {
		return nil // the checkpoint lets the same command finish the run
	}
	if err := os.Remove(j.options.Checkpoint); !errors.Is(err, fs.ErrNotExist) {
		return errors.WithStack(err)
	}
	return nil
}
