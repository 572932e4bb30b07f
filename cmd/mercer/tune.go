package main

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"

	"github.com/pkg/errors"
	"github.com/mercer/mercer/dataset"
	"github.com/mercer/mercer/internal/metrics"
	"github.com/mercer/mercer/internal/monitor"
	"github.com/mercer/mercer/internal/output"
	"github.com/mercer/mercer/internal/plan/recipe"
	"github.com/mercer/mercer/kmlp"
	"github.com/mercer/mercer/layerwise"
	"github.com/mercer/mercer/model"
	"github.com/mercer/mercer/tune"
	"github.com/spf13/cobra"
)

// A searcher runs a search to its end, as tune.Run does in this process.
type searcher func(context.Context, *dataset.Set, tune.Config, tune.Options) (*tune.Search, error)

// A tuning is the flags of tune.
type tuning struct {
	job      job
	settings settings
	config   tune.Config
	options  tune.Options
}

func tuneCommand() *cobra.Command {
	var t tuning
	var c cluster
	cmd := &cobra.Command{
		Use:   "tune DATA",
		Short: "Choose a network and its settings by cross-validation, and train the best on all of DATA",
		Long: "Choose between tabular and kernel MLPs by cross-validation, and train the best on all of DATA.\n" +
			"A flag that describes the model pins that setting in every trial. Ctrl-C ends the search, and trains the best so far.",
		Args: arguments(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			return t.run(cmd, args[0], c.searcher(cmd, args[0], &t.job.format))
		},
	}
	flags := cmd.Flags()
	t.job.addFlags(flags)
	t.settings.addFlags(flags)
	c.addFlags(flags, "run the trials on the workers of the Temporal server at `ADDRESS`")
	flags.IntVar(&t.config.Trials, "trials", 0, "`N` settings to try (default 32)")
	flags.StringVar(&t.config.Metric, "metric", "", "the `SCORE` to choose by: error, cost, precision, recall, f1, auc, average_precision or log_loss;\n"+
		"or rmse, mae, r2 or interval_width (default: the cost, if given, or else a smooth measure of the error)")
	flags.IntVar(&t.config.Folds, "folds", 0, "`N` folds, each held out in turn (default: five, of which large data holds out fewer)")
	flags.IntVar(&t.config.Rows, "search-rows", 0, "search on at most `N` rows (default: up to 20000)")
	flags.DurationVar(&t.options.Budget, "budget", 0, "end the search after this `TIME`, such as 90s or 2h")
	flags.Lookup("model").Usage = "kmlp, to leave tabular out of the search"
	flags.Lookup("holdout").Usage = "`N` rows for the winner to validate on (default: none)"
	flags.Lookup("out").Usage = "save the model to `MODEL`; until then MODEL.trials and MODEL.checkpoint let a killed run resume"
	for _, name := range []string{"channels", "dropout", "prune", "weight-decay"} {
		flags.Lookup(name).Hidden = true // they are taken only to be refused with a reason
	}
	return cmd
}

func (t *tuning) run(cmd *cobra.Command, path string, search searcher) error {
	if err := t.settle(); err != nil {
		return err
	}
	err := t.job.run(cmd, path, func(ctx context.Context, data *dataset.Set, options layerwise.Options) (*model.Model, error) {
		return t.fit(ctx, cmd, data, options, search)
	})
	if err == nil {
		removeScratch(cmd, t.options.Checkpoint)
	}
	return err
}

// settle turns the flags into the search's settings.
func (t *tuning) settle() error {
	s := &t.settings
	if cmp.Or(s.model, kmlpModel) != kmlpModel {
		return errors.Errorf("--model is %q, but tune searches only kmlp, and tabular beside it by default", s.model)
	}
	c, err := s.kmlp()
	positiveErr := checkPositive(s.flags, "trials", "folds", "search-rows", "budget", "degree")
	if err := cmp.Or(positiveErr, s.settle(), err, refuse(s.flags, "to tune", "prune", "weight-decay")); err != nil {
		return err
	}
	pins := tune.Pins{
		Form: c.Form, Width: c.Width, HiddenLoss: s.lossName, Method: c.Method, Kernel: s.kernelName, Bandwidth: s.bandwidth, Centers: c.Centers,
		OutputLoss: c.OutputLoss, Penalty: c.Penalty, Rate: c.Train.Rate, Epochs: c.Train.Epochs, BatchSize: c.Train.BatchSize, Raw: c.Raw,
	}
	if s.model == kmlpModel {
		pins.Form = cmp.Or(pins.Form, kmlp.Fast) // any pin leaves tabular out
	}
	if c.Depth != kmlp.AutoDepth { // which is what the search does anyway
		pins.Depth = c.Depth
	}
	if s.kernelName == polynomial {
		pins.Degree = s.degree
	}
	if s.flags.Changed("unskew") {
		pins.Unskew = &c.Unskew
	}
	if s.flags.Changed("learn-scales") {
		pins.LearnScales = &c.LearnScales
	}
	t.config.Pins, t.config.Seed = pins, t.job.options.Seed
	t.job.options.Exact = t.job.options.Exact || s.allRows()
	t.config.Exact = t.job.options.Exact
	t.options.Checkpoint = output.Beside(t.job.out, output.Trials)
	return nil
}

func (t *tuning) fit(ctx context.Context, cmd *cobra.Command, data *dataset.Set, options layerwise.Options, search searcher) (*model.Model, error) {
	if recipe.Holdout(options).TrainingRows(data.Len()) < 2 {
		return nil, errors.Errorf("--holdout %d leaves too few of %d rows to train on", options.Holdout, data.Len())
	}
	if _, err := os.Stat(t.options.Checkpoint); err == nil {
		cmd.PrintErrln("resuming from", t.options.Checkpoint)
	}
	t.options.Stop, t.options.Memory, t.config.Goal = options.Stop, options.Memory, t.job.goal
	watcher := monitor.New(options.Stop, options.Progress)
	t.options.Progress = func(done, total int) { watcher.Step(trialsStage, done, total) }
	t.options.Warn = func(message string) { watcher.Warn(trialsStage, errors.New(message)) }
	s, err := search(ctx, data, t.config, t.options)
	t.job.bar.clear()
	if err != nil {
		return nil, err
	}
	winner, err := s.Winner()
	if err != nil {
		return nil, err
	}
	if t.job.ranking = s.Ranking(); len(t.job.ranking) == 0 {
		cmd.PrintErrln("warning: no trial finished in time, so the settings are a first guess")
	} else if !t.job.json {
		if err := t.job.ranking.print(cmd.OutOrStdout(), data.Labels != nil); err != nil {
			return nil, err
		}
	}
	if watcher.Stopped() || t.options.Budget > 0 {
		options.Checkpoint = "" // another run may find another winner
	}
	options.Seed = 0 // the trial states it
	return winner.Fit(ctx, data, options)
}

type ranking []tune.Entry

// print shows the best trials. --json has them all.
func (r ranking) print(w io.Writer, classes bool) error {
	const shown = 50
	measure := map[bool]metrics.Metric{true: metrics.Error, false: metrics.RMSE}[classes]
	chosen := r[0].Trial.Metric != ""
	if chosen {
		measure = metrics.ByKey(r[0].Trial.Metric)
	}
	width := max(10, len(measure.Name))
	text := fmt.Sprintf("%4s %10s %*s  %s\n", "rank", "merit", width, measure.Name, "network")
	for i, e := range r[:min(len(r), shown)] {
		merit, value, network := fmt.Sprintf("%.5g", e.Merit), measure.Format(e.Result.Error), e.Trial.String()
		switch {
		case e.Result.Failure != "":
			merit, value, network = "-", "failed", network+": "+e.Result.Failure
		case chosen:
			value = measure.Format(e.Result.Value)
		}
		text += fmt.Sprintf("%4d %10s %*s  %s\n", i+1, merit, width, value, network)
	}
	if len(r) > shown {
		text += fmt.Sprintf("and %d more, which --json lists\n", len(r)-shown)
	}
	_, err := fmt.Fprintln(w, text)
	return errors.WithStack(err)
}
