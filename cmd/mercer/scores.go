package main

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/mercer/mercer/dataset"
	"github.com/mercer/mercer/internal/metrics"
	"github.com/mercer/mercer/internal/task"
)

// scores say how a model did on some rows, which may be added a chunk at a time.
type scores struct {
	rows     int
	metrics  []metrics.Metric // the task's main one first
	tallies  []metrics.Tally
	baseline metrics.Baseline
	targets  metrics.EachTarget
}

func (s *scores) add(ctx context.Context, w *watch, data *dataset.Set) error {
	t, err := task.For(data, w.model.Classes(), w.model.Schema().Targets)
	if err != nil {
		return err
	}
	predictions, err := w.predict(ctx, data.X, 0)
	if err != nil {
		return err
	}
	if s.metrics == nil {
		s.metrics = metrics.For(t)
		for _, metric := range s.metrics {
			s.tallies = append(s.tallies, metric.New())
		}
	}
	for i, p := range predictions {
		row := metrics.RowOf(t, i, p.Values)
		for _, tally := range s.tallies {
			tally.Add(row)
		}
		s.baseline.Add(row)
		s.targets.Add(row)
	}
	s.rows += len(predictions)
	return nil
}

// fields returns the scores under their names in JSON, apart from the recall.
func (s *scores) fields() map[string]float64 {
	if s.rows == 0 {
		return map[string]float64{}
	}
	fields := map[string]float64{"test_rows": float64(s.rows), "baseline_" + s.metrics[0].Key: s.baseline.Value()}
	for i, metric := range s.metrics {
		if value := s.tallies[i].Value(); !math.IsNaN(value) {
			fields["test_"+metric.Key] = value
		}
	}
	return fields
}

// text ends with the line that scripts read: the error or RMSE, and the rows.
func (s *scores) text() string {
	if s.rows == 0 {
		return ""
	}
	var others string
	for i, metric := range s.metrics[1:] {
		others += fmt.Sprintf("%s %.4f; ", metric.Name, s.tallies[i+1].Value())
	}
	main := s.tallies[0].Value()
	if s.metrics[0].Regression {
		return fmt.Sprintf("%salways guessing the mean would have RMSE %.5g\ntest RMSE %.5g on %d rows\n",
			others, s.baseline.Value(), main, s.rows)
	}
	return fmt.Sprintf("%s\n%salways guessing the commonest class would be wrong for %.2f%%\ntest error %.2f%% on %d rows\n",
		recallText(s.baseline.Recall()), others, 100*s.baseline.Value(), 100*main, s.rows)
}

// recallText lists the classes by name or, if they are many, the worst first. --json has them all.
func recallText(recall map[string]float64) string {
	const shown = 32
	names, title := slices.Sorted(maps.Keys(recall)), "recall"
	if len(names) > shown {
		slices.SortStableFunc(names, func(a, b string) int { return cmp.Compare(recall[a], recall[b]) })
		names, title = names[:shown], fmt.Sprintf("lowest recall of %d classes", len(names))
	}
	for i, name := range names {
		names[i] = fmt.Sprintf("%s %.1f%%", printable(name), 100*recall[name])
	}
	return title + ": " + strings.Join(names, ", ")
}
