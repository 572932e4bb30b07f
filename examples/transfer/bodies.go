package main

import (
	"context"
	"slices"
	"strconv"
	"strings"

	"github.com/mercer/mercer/dataset"
	"github.com/mercer/mercer/layerwise"
	"gonum.org/v1/gonum/stat"
)

// A task lists its classes, each as the digits that belong to it.
type task string

var (
	oldTasks = []task{"0 1", "4 9", "3 8", "1 2 7", "2 3 5 6", "0 1 2 3 4", "5 6 7 8 9", "0 1 2 3 4 5 6 7 8 9"}
	newTasks = []task{"4 7 9", "3 5 8", "0 2 6", "02468 13579"}
)

// of returns the first so many of some rows that are in the task, with the task's labels.
func (t task) of(data *dataset.Set, rows []int, most int) *dataset.Set {
	classes := strings.Fields(string(t))
	var kept, labels []int
	for _, row := range rows {
		has := func(class string) bool { return strings.Contains(class, strconv.Itoa(data.Labels[row])) }
		if label := slices.IndexFunc(classes, has); label >= 0 && len(kept) < most {
			kept, labels = append(kept, row), append(labels, label)
		}
	}
	return &dataset.Set{X: data.Select(kept).X, Labels: labels, Classes: classes}
}

// bodiesTable sets each body's score on each new task beside its error once an output is trained on it.
// The bodies see the first half of the training images, and the new tasks the second.
func (e experiment) bodiesTable(ctx context.Context) error {
	const oldRows, newRows = 5000, 1000
	half := e.train.Len() / 2
	scores, errs := make([][]float64, len(newTasks)), make([][]float64, len(newTasks))
	e.printf("| the body's digits |")
	for _, t := range newTasks {
		e.printf(" %s: score | error |", t)
	}
	e.printf("\n|---|%s\n", strings.Repeat("--:|--:|", len(newTasks)))
	for _, old := range oldTasks {
		plan := kMLP(e.centers/4, 10)
		plan.Output.Train.Epochs = 3
		m, err := layerwise.Fit(ctx, old.of(e.train, span(0, half), oldRows), plan, allRows)
		if err != nil {
			return err
		}
		e.printf("| %s |", old)
		for i, t := range newTasks {
			data, scored := t.of(e.train, span(half, 2*half), newRows), t.of(e.scored, span(0, e.scored.Len()), e.scored.Len())
			score, wrong, err := try(ctx, layerwise.Body{Model: m}, data, scored)
			if err != nil {
				return err
			}
			scores[i], errs[i] = append(scores[i], score), append(errs[i], wrong)
			e.printf(" %.2f | %.1f%% |", score, 100*wrong)
		}
		e.printf("\n")
	}
	e.printf("| rank correlation |")
	for i := range newTasks {
		e.printf(" | %.2f |", stat.Correlation(ranks(scores[i]), ranks(errs[i]), nil))
	}
	e.printf("\n")
	return nil
}

func try(ctx context.Context, body layerwise.Body, data, scored *dataset.Set) (score, wrong float64, err error) {
	if score, err = body.Score(ctx, data); err != nil {
		return 0, 0, err
	}
	m, err := body.Transfer(ctx, data, layerwise.Stage{}, layerwise.Options{})
	if err != nil {
		return 0, 0, err
	}
	wrong, err = m.Evaluate(ctx, scored)
	return score, wrong, err
}

// ranks gives values that tie the mean of their places.
func ranks(values []float64) []float64 {
	ranks := make([]float64, len(values))
	for i, value := range values {
		for _, other := range values {
			switch {
			case other < value:
				ranks[i]++
			case other == value:
				ranks[i] += 0.5
			}
		}
	}
	return ranks
}
