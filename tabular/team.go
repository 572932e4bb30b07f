package tabular

import (
	"context"
	"fmt"
	"hash/crc32"
	"math/rand/v2"
	"time"

	"github.com/pkg/errors"
	"github.com/mercer/mercer/internal/engine/simd"
	"github.com/mercer/mercer/internal/halt"
)

// A team is machines whose first layers are learnt in the same way, and whose predictions are averaged.
//
// Leaving a row out of the solve does not take it out of the first layer, which can fit noise too. So each of several
// machines learns its first layer without some of the rows, and speaks for the team when those rows are judged.
type team struct {
	name  string
	size  int
	learn func(ctx context.Context, l lesson, rng *rand.Rand) (firstLayer, error)

	machines []*machine
	judged   matrix
	share    float32 // in the blend
	total    matrix  // for a team that adds to those before it, their blend with it
	duration time.Duration
}

// smallTable is the most rows of a table whose first layers fit much noise, and whose machines cost little.
const smallTable = 2500

func (f *fitting) teams() []*team {
	if f.training.len() <= smallTable {
		return []*team{
			{name: "columns", size: 3, learn: f.byColumns},
			{name: "directions", size: 3, learn: f.byDirections},
			{name: "values", size: 3, learn: f.byValues},
		}
	}
	return []*team{{name: "columns", size: 1, learn: f.byColumns},
		{name: "directions", size: 2, learn: f.byDirections}}
}

// sees reports whether a machine's first layer may learn from a training row.
func (t *team) sees(machine, row int) bool { return t.size == 1 || row%t.size != machine }

// train adds machines to a team, each solved exactly for this many of the first rows.
// Once stopped it adds none, unless there would be no machine at all.
func (f *fitting) train(ctx context.Context, t *team, rows int, needed bool) error {
	began := time.Now()
	defer func() { t.duration += time.Since(began) }()
	for i := range t.size {
		spare := !needed || i > 0
		if spare && halt.Asked(f.Stop) {
			break
		}
		m := &machine{name: fmt.Sprint(t.name, " ", i+1)}
		if err := f.learnFirstLayer(ctx, m, t, i); err != nil {
			return errors.Wrap(err, m.name)
		}
		if halt.Asked(f.Stop) {
			if spare {
				break
			}
			rows = min(rows, pilotRows)
		}
		if err := f.solveExactly(ctx, m, rows); err != nil {
			return errors.Wrap(err, m.name)
		}
		t.machines = append(t.machines, m)
	}
	return nil
}

func (f *fitting) learnFirstLayer(ctx context.Context, m *machine, t *team, i int) (err error) {
	var known bool
	if m.firstLayer, known = f.saved.Layers[m.name]; known {
		return nil
	}
	l := f.lesson(m.name, func(row int) bool { return t.sees(i, row) })
	stream := uint64(crc32.ChecksumIEEE([]byte(m.name)))
	if m.firstLayer, err = t.learn(ctx, l, rand.New(rand.NewPCG(f.Seed, stream))); err != nil || halt.Asked(f.Stop) {
		return err
	}
	f.saved.Layers[m.name] = m.firstLayer
	f.save()
	return nil
}

// judge sets the team's predictions for the judged rows. They are the mean of its machines', but for a training row
// that one machine has not seen.
func (t *team) judge(training bool) {
	t.judged = zeros(t.machines[0].judged.Rows, t.machines[0].judged.Cols)
	for _, m := range t.machines {
		simd.For[float32]().Combine(t.judged.Data, 1, t.judged.Data, 1/float32(len(t.machines)), m.judged.Data)
	}
	for i, m := range t.machines {
		for row := range t.judged.Rows {
			if training && !t.sees(i, row) {
				copy(t.judged.Row(row), m.judged.Row(row))
			}
		}
	}
}
