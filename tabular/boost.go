package tabular

import (
	"context"
	"fmt"
	"time"

	"github.com/mercer/mercer/internal/holdout"
	"github.com/mercer/mercer/tabular/internal/metric"
)

// boost adds machines to the blend of a large table, each fitted to what those before it miss, while that pays.
// Many rows can resolve structure of several kinds and scales, which no one metric suits at once.
// It replaces the training targets with what is still missed.
func (f *fitting) boost(ctx context.Context, ensembles []*ensemble) ([]*ensemble, error) {
	const leastGain = 0.005 // of the squared error
	latest, missed := ensembles, f.scored.targets(f.scaling)
	add(missed, -1, mix(ensembles))
	const mostRounds, mostRows = 4, 1000000 // all the rounds together pass over no more rows, unless there is only one
	rounds, poor := min(mostRounds, max(1, mostRows/f.training.Len())), 0
	patience := 2 // a metric may miss in one round what it finds in the next
	if f.Regime != holdout.NewRows {
		patience = 1 // fine structure seldom carries over to other groups or dates
	}
	for round := 0; round < rounds && poor < patience && !f.Stopped(); round++ {
		began := time.Now()
		if err := f.subtract(ctx, latest); err != nil {
			return nil, err
		}
		e := &ensemble{name: "remainder", size: 1, method: metric.ByInteraction, trend: ensembles[0].trend, share: 1}
		m := &machine{name: f.machineName(e, round)}
		e.name += fmt.Sprint(" ", round+1)
		err := f.learnMetric(ctx, m, e, 0)
		if err == nil && !f.Stopped() {
			err = f.solveOnCenters(ctx, m)
		}
		if err != nil || m.predicted.Data == nil {
			return ensembles, f.doWithout(m, err)
		}
		before := inner(missed, missed, f.scored.Weights)
		add(missed, -1, m.predicted)
		after := inner(missed, missed, f.scored.Weights)
		poor++
		if after < (1-leastGain)*before {
			poor = 0
		}
		if latest = nil; after >= before {
			add(missed, 1, m.predicted)
			continue
		}
		e.machines, e.predicted, e.duration = []*machine{m}, m.predicted, time.Since(began)
		ensembles, latest = append(ensembles, e), []*ensemble{e}
		e.total = mix(ensembles)
	}
	return ensembles, nil
}

// subtract takes what some ensembles predict from the training targets.
func (f *fitting) subtract(ctx context.Context, ensembles []*ensemble) error {
	for m, share := range sharesOfMachines(ensembles) {
		predictions, err := f.predict(ctx, m, f.training)
		if err != nil {
			return err
		}
		add(f.targets, -share, predictions)
	}
	return nil
}
