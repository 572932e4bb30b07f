package tabular

import (
	"context"
	"fmt"
	"time"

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
	// A metric may miss in one round what it finds in the next.
	for round := 0; round < rounds && poor < 2 && !f.Stopped(); round++ {
		began := time.Now()
		for m, share := range sharesOfMachines(latest) {
			predictions, err := f.predict(ctx, m, f.training)
			if err != nil {
				return nil, err
			}
			add(f.targets, -share, predictions)
		}
		e := &ensemble{name: fmt.Sprint("remainder ", round+1), size: 1, method: metric.ByInteraction, share: 1}
		m := &machine{name: e.name}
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
