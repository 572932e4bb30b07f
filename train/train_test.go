package train_test

import (
	"context"
	"encoding"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/pkg/errors"
	"github.com/mercer/mercer/internal/dev/testkit"
	"github.com/mercer/mercer/internal/engine/dense"
	"github.com/mercer/mercer/internal/graph/replay"
	"github.com/mercer/mercer/kernel"
	"github.com/mercer/mercer/nodes"
	"github.com/mercer/mercer/setting"
	"github.com/mercer/mercer/train"
	"gorgonia.org/gorgonia"
)

// line is the problem of finding w = 3 in y = w·x, in batches of two of five rows.
func line() (train.Problem, []float64) {
	g, w, x, y := gorgonia.NewGraph(), []float64{0}, make([]float64, 2), make([]float64, 2)
	weight := replay.Variable(g, "w", dense.Of(w, 1, 1))
	out := gorgonia.Must(nodes.Gram(kernel.Linear{}, replay.Variable(g, "x", dense.Of(x, 2, 1)), weight))
	return train.Problem{
		Cost:    gorgonia.Must(nodes.SquaredError(out, replay.Variable(g, "y", dense.Of(y, 2, 1)))),
		Weights: gorgonia.Nodes{weight},
		Rows:    5,
		Feed: func(_ int, rows []int) error {
			for i, row := range rows {
				x[i], y[i] = float64(row+1), 3*float64(row+1)
			}
			return nil
		},
	}, w
}

func ExampleRun() {
	problem, w := line()
	curve, err := train.Run(context.Background(), problem, train.Config{Epochs: 60, BatchSize: 2, Rate: 0.2})
	fmt.Printf("w = %.2f after %d epochs, error %v\n", w[0], len(curve), err)
	// Output: w = 3.00 after 60 epochs, error <nil>
}

func TestAdamMatchesGorgonias(t *testing.T) {
	var results []float64
	for _, solver := range []gorgonia.Solver{&train.Adam{Rate: 0.1}, gorgonia.NewAdamSolver(gorgonia.WithLearnRate(0.1))} {
		p, w := line()
		_, err := train.Run(t.Context(), p, train.Config{Epochs: 4, BatchSize: 2, Solver: func() gorgonia.Solver { return solver }})
		testkit.Must(t, err)
		results = append(results, w[0])
	}
	testkit.Near(t, "the weight", results[:1], results[1:], 1e-7)
}

// AdaGrad's first step is as long as its rate.
func TestAdaGradTakesTheRate(t *testing.T) {
	p, w := line()
	p.Rows = 2
	_, err := train.Run(t.Context(), p, train.Config{Epochs: 1, Rate: 0.25, Solver: func() gorgonia.Solver { return gorgonia.NewAdaGradSolver() }})
	testkit.Must(t, err)
	testkit.Near(t, "the weight", w, []float64{0.25}, 1e-9)
}

func TestEveryRowIsSeenInEveryEpoch(t *testing.T) {
	p, _ := line()
	var seen []int
	p.Feed = func(_ int, rows []int) error { seen = append(seen, rows...); return nil }
	_, err := train.Run(t.Context(), p, train.Config{Epochs: 2, BatchSize: 2})
	testkit.Must(t, err)
	if len(seen) != 12 || !slices.Equal(slices.Sorted(slices.Values(seen[6:11])), []int{0, 1, 2, 3, 4}) || slices.Equal(seen[:6], seen[6:]) {
		t.Errorf("fed %v", seen)
	}
}

func TestEarlyStoppingKeepsTheLastEpochAsGoodAsTheBest(t *testing.T) {
	p, w := line()
	scores := []float64{5, 1, 1.05, 2, 3, 0}
	var weights []float64
	p.Validate = func() (score, noise float64, err error) {
		weights = append(weights, w[0])
		return scores[len(weights)-1], 0.1, nil
	}
	curve, err := train.Run(t.Context(), p, train.Config{Epochs: 6, BatchSize: 2, Patience: 2})
	testkit.Must(t, err)
	if len(curve) != 5 || w[0] != weights[2] {
		t.Errorf("stopped after %d epochs with %v of %v", len(curve), w[0], weights)
	}
}

func TestResumingGivesTheSameBits(t *testing.T) {
	c := train.Config{Epochs: 6, BatchSize: 2, Rate: 0.1}
	whole, want := line()
	var states [][]byte
	whole.Checkpoint = func(state encoding.BinaryMarshaler, _ bool) error {
		data, err := state.MarshalBinary()
		states = append(states, data)
		return err
	}
	wantCurve, err := train.Run(t.Context(), whole, c)
	testkit.Must(t, err)
	for _, epoch := range []int{1, 5} {
		rest, got := line()
		rest.Resume = states[epoch]
		curve, err := train.Run(t.Context(), rest, c)
		if err != nil || got[0] != want[0] || !slices.Equal(curve, wantCurve) {
			t.Errorf("from epoch %d: %v, %v; want %v", epoch+1, got, err, want)
		}
	}
}

func TestCancellingAndStopping(t *testing.T) {
	for _, gently := range []bool{false, true} {
		p, w := line()
		ctx, cancel := context.WithCancel(t.Context())
		p.Progress = func(progress train.Progress) {
			if progress.Step == 4 {
				cancel()
			}
		}
		if gently {
			p.Stop, ctx = ctx.Done(), t.Context()
		}
		curve, err := train.Run(ctx, p, train.Config{BatchSize: 2})
		if errors.Is(err, context.Canceled) == gently || len(curve) > 2 || w[0] <= 0 {
			t.Errorf("gently %v: %d epochs, weight %v, error %v", gently, len(curve), w[0], err)
		}
	}
}

func TestFailuresSayWhatToChange(t *testing.T) {
	vanilla := func() gorgonia.Solver { return gorgonia.NewVanillaSolver() }
	for phrase, c := range map[string]train.Config{
		"lower Rate":          {Solver: vanilla, Rate: 1e100},
		"moved no weight":     {Solver: func() gorgonia.Solver { return gorgonia.NewAdamW() }},
		"cannot be set":       {Solver: func() gorgonia.Solver { return struct{ gorgonia.Solver }{vanilla()} }, Rate: 0.1},
		"needs a Rate":        {Solver: vanilla, Schedule: train.Constant},
		"Solver returned nil": {Solver: func() gorgonia.Solver { return nil }},
		"Epochs is -1":        {Epochs: -1},
		"Rate is NaN":         {Rate: math.NaN()},
	} {
		p, _ := line()
		c.BatchSize = 2
		_, err := train.Run(t.Context(), p, c)
		testkit.Fails(t, err, phrase)
	}
}

func TestSchedules(t *testing.T) {
	cosine, stairs := train.Cosine(0.2), train.Staircase(0.9, 1000)
	testkit.Near(t, "the factors", []float64{cosine(0, 10), cosine(2, 10), cosine(6, 10), stairs(999, 0), stairs(2000, 0)}, []float64{0.5, 1, 0.5, 1, 0.81}, 1e-12)
}

// The weight settles where a step's pull, 0.01·2·11·(3 − w) in the mean, matches its shrinking, 0.01·11·w.
func TestWeightDecayServesAnySolver(t *testing.T) {
	vanilla := func() gorgonia.Solver { return gorgonia.NewVanillaSolver() }
	problem, w := line()
	_, err := train.Run(t.Context(), problem, train.Config{Epochs: 200, BatchSize: 2, Solver: vanilla, Rate: 0.01, WeightDecay: 11})
	testkit.Must(t, err)
	testkit.Near(t, "the weight", w, []float64{2}, 0.05)
	testkit.Fails(t, train.Config{Solver: vanilla, WeightDecay: 1}.Check(), "needs a Rate")
}

func TestAWarningNamesTheSettingToChange(t *testing.T) {
	p, _ := line()
	p.Rows = 2
	var warnings []string
	p.Progress = func(now train.Progress) {
		if now.Cause != nil {
			warnings = append(warnings, setting.Reword(now.Cause, func(name setting.Name) string { return "<" + string(name) + ">" }))
		}
	}
	_, err := train.Run(t.Context(), p, train.Config{Epochs: 2, Solver: func() gorgonia.Solver { return gorgonia.NewAdaGradSolver() }})
	testkit.Must(t, err)
	if len(warnings) != 2 || !strings.HasSuffix(warnings[0], "set <Rate>") || !strings.HasSuffix(warnings[1], "set <Rate>") {
		t.Errorf("warned %q", warnings)
	}
}

func TestOverfittingRunsThroughTheRestOfTheSchedule(t *testing.T) {
	run := func(overfit float64) (places []int, last train.Progress) {
		p, _ := line()
		p.Progress = func(now train.Progress) {
			if now.Warning == "" {
				last = now
			}
		}
		p.Validate = func() (float64, float64, error) { return last.Loss * (1 + float64(last.Epoch)/10), math.Inf(1), nil }
		_, err := train.Run(t.Context(), p, train.Config{Epochs: 10, BatchSize: 2, Rate: 0.01, Overfit: overfit, Schedule: func(step, _ int) float64 {
			places = append(places, step)
			return 1
		}})
		testkit.Must(t, err)
		return places, last
	}
	places, last := run(1.35)
	if want := append(dense.Indices(12), 12, 15, 18, 21, 24, 27); !slices.Equal(places, want) || last.Epochs != 6 || last.Step != last.Steps {
		t.Errorf("the schedule was asked at %v, and the run ended at %+v", places, last)
	}
	if places, _ = run(0); !slices.Equal(places, dense.Indices(30)) {
		t.Errorf("by default, the schedule was asked at %v", places)
	}
}
