package main

import (
	"github.com/pkg/errors"
	"github.com/mercer/mercer/dataset"
	"github.com/mercer/mercer/internal/metrics"
	"github.com/mercer/mercer/model"
	"github.com/spf13/cobra"
)

// A scorer scores a model on rows that may come a chunk at a time, and watches them for drift.
type scorer struct {
	*model.Tally
	watch *watch
}

func newScorer(m *model.Model, level float64) scorer {
	return scorer{m.NewTally(model.Extras{Interval: level, Novelty: m.HasNovelty()}), newWatch(m)}
}

func (s scorer) add(cmd *cobra.Command, data *dataset.Set) error {
	predictions, err := s.Add(cmd.Context(), data)
	if err != nil {
		return err
	}
	return s.watch.add(data.X, predictions)
}

func evalCommand() *cobra.Command {
	var asJSON bool
	var level float64
	cmd := modelUse(func(cmd *cobra.Command, m *model.Model, path string, format dataset.Options) error {
		asked := cmd.Flags().Changed("interval")
		switch {
		case asked && m.Classes() != nil:
			return errors.New("--interval applies only to regression")
		case !(level > 0 && level < 1):
			return errors.Errorf("--interval is %v, but must lie between 0 and 1, as 0.9 does", level)
		}
		format.Labelled = true
		s := newScorer(m, level)
		err := stream(cmd, m.Schema(), format, func(chunk dataset.Chunk) error {
			if !canScore(chunk.Set) {
				return nil
			}
			return s.add(cmd, chunk.Set)
		})
		r := results{Test: s.Scores()}
		switch {
		case err != nil:
			return err
		case r.Test.Rows == 0:
			return errNoLabels(dataName(path))
		case asked && r.Test.Level == 0:
			return errors.Errorf("the model was validated on too few rows for --interval %v", level)
		}
		s.watch.warnOfDrift(cmd)
		return r.print(cmd.OutOrStdout(), m, asJSON)
	}).command("eval MODEL DATA|-", "Score a model on the rows that have a label, beside a baseline")
	cmd.Flags().BoolVar(&asJSON, "json", false, "print the results as one JSON object")
	cmd.Flags().Float64Var(&level, "interval", metrics.Level, "score a regression's intervals at this `LEVEL`")
	return cmd
}
