package main

import (
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/mercer/mercer/dataset"
	"github.com/mercer/mercer/layerwise"
	"github.com/mercer/mercer/model"
)

// A bench is what one cell works with.
type bench struct {
	*folder
	reduced    bool
	memory     int64
	reductions []string
}

// size returns the full size or, if asked to, a smaller one, which the cell then declares.
func (b *bench) size(what string, full, smaller int) int {
	if !b.reduced || smaller >= full {
		return full
	}
	addOnce(&b.reductions, fmt.Sprintf("%d %s", smaller, what))
	return smaller
}

// regimen trains for about this many steps when reduced.
func (b *bench) regimen(steps int) regimen { return regimen{b.size("steps", 3500, steps)} }

// A task is a data set, split. Settings are chosen on validation or, without it, on folds of the training rows.
type task struct {
	train, validation, test *dataset.Set
	folds                   [][]int
}

// An entrant gives a model's candidates for some training rows.
type entrant func(b *bench, data *dataset.Set) []candidate

// contest is the experiment in which validation picks a candidate and its rate, and that one alone meets the test rows.
func contest(load loader, enter entrant) experiment {
	return func(ctx context.Context, b *bench) (result, error) {
		t, err := load(b)
		if err != nil {
			return result{}, err
		}
		s := search{validate: func(c candidate) (validated, error) {
			if t.validation == nil {
				return b.crossValidate(ctx, t, c)
			}
			return b.validate(ctx, t, c)
		}}
		err = s.choose(enter(b, t.train))
		winner := s.best
		if err == nil && winner.model == nil {
			winner.model, err = winner.fit(ctx, t.train, winner.rate, layerwise.Options{Exact: true, Holdout: -1, Memory: b.memory})
		}
		if failedToTrain(err) {
			return result{Failed: true, Tried: s.tried}, nil
		}
		if err != nil {
			return result{}, err
		}
		wrong, err := winner.model.Evaluate(ctx, t.test)
		return result{
			Error: 100 * wrong, Margin: 100 * binomialMargin(wrong, t.test.Len()),
			Validation: 100 * winner.wrong, Chosen: winner.String(), Tried: s.tried, Curve: winner.curve,
		}, err
	}
}

// binomialMargin is half the 95% interval of a fraction, computed as Duan et al. do.
func binomialMargin(fraction float64, rows int) float64 {
	return 1.96 * math.Sqrt(fraction*(1-fraction)/float64(rows))
}

// A validated candidate has a model unless it was cross-validated.
type validated struct {
	candidate
	wrong float64
	model *model.Model
	curve []moment
}

func (b *bench) validate(ctx context.Context, t task, c candidate) (v validated, err error) {
	began, epochs := processorTime(), map[int]moment{}
	v.candidate = c
	clock := func(p layerwise.Progress) {
		epochs[p.Epoch] = moment{Steps: p.Step, Seconds: (processorTime() - began).Seconds()}
	}
	options := layerwise.Options{Exact: true, Validation: t.validation, Memory: b.memory, Progress: clock}
	v.model, err = c.fit(ctx, t.train, c.rate, options)
	if err != nil {
		return v, err
	}
	stages := v.model.Stages()
	if v.wrong = stages[len(stages)-1].Error; len(stages) > 1 {
		return v, nil // only a network that is trained at once has one curve
	}
	for i, epoch := range stages[0].Curve {
		v.curve = append(v.curve, moment{epochs[i+1].Steps, epochs[i+1].Seconds, 100 * epoch.Validation})
	}
	return v, nil
}

func (b *bench) crossValidate(ctx context.Context, t task, c candidate) (validated, error) {
	v := validated{candidate: c}
	for _, fold := range t.folds {
		rest := slices.DeleteFunc(span(0, t.train.Len()), func(row int) bool {
			_, held := slices.BinarySearch(fold, row)
			return held
		})
		m, err := c.fit(ctx, t.train.Select(rest), c.rate, layerwise.Options{Exact: true, Holdout: -1, Memory: b.memory})
		if err != nil {
			return v, err
		}
		wrong, err := m.Evaluate(ctx, t.train.Select(fold))
		if err != nil {
			return v, err
		}
		v.wrong += wrong / float64(len(t.folds))
	}
	return v, nil
}

func span(from, to int) []int {
	rows := make([]int, 0, to-from)
	for row := from; row < to; row++ {
		rows = append(rows, row)
	}
	return rows
}
