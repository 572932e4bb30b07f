package tabular

import (
	"context"
	"fmt"
	"time"

	"github.com/pkg/errors"
	"github.com/mercer/mercer/internal/engine/simd"
	"github.com/mercer/mercer/internal/halt"
)

// boost adds machines to the blend of a large table, each fitted to what those before it miss, while that pays.
// Many rows can resolve structure of several kinds and scales, which no one metric suits at once.
// It replaces the training targets with what is still missed.
func (f *fitting) boost(ctx context.Context, teams []*team) ([]*team, error) {
	const leastGain = 0.005 // of the squared error
	latest, missed := teams, f.judged.targets(f.scaling)
	subtract(missed, mix(teams), 1)
	const mostRounds, mostRows = 4, 1000000 // all the rounds together pass over no more rows, unless there is only one
	rounds, poor := min(mostRounds, max(1, mostRows/f.training.len())), 0
	// A metric may miss in one round what it finds in the next.
	for round := 0; round < rounds && poor < 2 && !halt.Asked(f.Stop); round++ {
		began := time.Now()
		for m, share := range sharesOfMachines(latest) {
			predictions, err := f.predict(ctx, m, f.training)
			if err != nil {
				return nil, err
			}
			subtract(f.targets, predictions, share)
		}
		t := &team{name: fmt.Sprint("remainder ", round+1), size: 1, learn: f.byPair, share: 1}
		m := &machine{name: t.name}
		err := f.learnFirstLayer(ctx, m, t, 0)
		if err == nil && !halt.Asked(f.Stop) {
			err = f.solveOnCenters(ctx, m)
		}
		if err != nil || m.judged.Data == nil {
			return teams, errors.Wrap(err, m.name)
		}
		before := inner(missed, missed, f.judged.weights)
		subtract(missed, m.judged, 1)
		after := inner(missed, missed, f.judged.weights)
		poor++
		if after < (1-leastGain)*before {
			poor = 0
		}
		if latest = nil; after >= before {
			subtract(missed, m.judged, -1)
			continue
		}
		t.machines, t.judged, t.duration = []*machine{m}, m.judged, time.Since(began)
		teams, latest = append(teams, t), []*team{t}
		t.total = mix(teams)
	}
	return teams, nil
}

func subtract(from, m matrix, times float32) {
	simd.For[float32]().Combine(from.Data, 1, from.Data, -times, m.Data)
}
