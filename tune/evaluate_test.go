package tune

import (
	"context"
	"os"
	"path/filepath"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/pkg/errors"
	"github.com/mercer/mercer/dataset"
	"github.com/mercer/mercer/internal/dev/testkit"
	"github.com/mercer/mercer/internal/dev/testkit/toy"
	"github.com/mercer/mercer/internal/halt"
	"github.com/mercer/mercer/kmlp"
	"github.com/mercer/mercer/layerwise"
	"github.com/mercer/mercer/model"
	"github.com/mercer/mercer/tabular"
)

var rings = toy.Rings(60, 2, 1)

// quick is a search that takes milliseconds a trial.
func quick(trials int) Config { return Config{Trials: trials, Folds: 2, Pins: Pins{Epochs: 10}} }

func quickTrial(p point) Trial {
	trial := newSpace(Problem{Rows: rings.Len(), Features: 2, Classes: 2}, quick(1)).trial(p)
	if trial.Scales != nil {
		trial.Scales.Epochs = 10
	}
	return trial
}

func evaluated(t *testing.T, data *dataset.Set, options Options, trials ...Trial) []Result {
	t.Helper()
	results, err := Evaluate(t.Context(), data, trials, options)
	testkit.Must(t, err)
	return results
}

func TestResultDependsOnTheTrialAlone(t *testing.T) {
	var trials []Trial
	for _, p := range []point{{}, {scales: true}, {scales: true, bandwidth: -8}, {hidden: []hiddenPoint{{loss: srs2}}}} {
		p.kernel = gaussian
		trials = append(trials, quickTrial(p), quickTrial(p.moved(0, -8)))
	}
	fineTuned := trials[len(trials)-1]
	fineTuned.Method = layerwise.FineTuned
	trials = append(trials, fineTuned, fineTuned)
	together := evaluated(t, rings, Options{}, trials...)
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	for i, trial := range trials {
		if alone := evaluated(t, rings, Options{Memory: 1}, trial)[0]; alone != together[i] || !(alone.Score > 0) {
			t.Errorf("%v: alone %+v, among others %+v", trial, alone, together[i])
		}
	}
}

func TestErrorIsThatOfModelsWhichNeverSawTheirFold(t *testing.T) {
	noise := toy.Rings(60, 2, 1)
	noise.Labels = slices.Repeat([]int{0, 0, 1, 1}, 15)
	trial := quickTrial(point{kernel: laplacian, bandwidth: -24, penalty: -16})
	trial.Exact = true // so that it can learn noise by heart
	var want float64
	for fold := range trial.Folds {
		training, heldOut, err := trial.split(noise, fold)
		testkit.Must(t, err)
		m, err := trial.Fit(t.Context(), training, layerwise.Options{})
		toy.Learns(t, m, err, training, 0.05)
		want += toy.Error(t, m, heldOut) / float64(trial.Folds)
	}
	if testkit.Near(t, "error", []float64{evaluated(t, noise, Options{}, trial)[0].Error}, []float64{want}, 1e-12); want < 0.3 {
		t.Errorf("labels that mean nothing were predicted with error %v", want)
	}
}

func TestAFoldMayHaveNoWeight(t *testing.T) {
	data, trial := toy.Rings(60, 2, 1), quickTrial(point{kernel: gaussian})
	trial.Folds, trial.Scored = 3, 3
	folds, err := data.Folds(trial.Folds, trial.Seed)
	testkit.Must(t, err)
	data.Weights = slices.Repeat([]float64{1}, data.Len())
	for _, row := range folds[0] {
		data.Weights[row] = 0
	}
	if r := evaluated(t, data, Options{}, trial)[0]; !(r.Score > 0) {
		t.Errorf("got %+v", r)
	}
}

func TestSampleKeepsItsRowsAndClasses(t *testing.T) {
	training, heldOut, err := Trial{Rows: 40, Folds: 4}.split(rings, 3)
	testkit.Must(t, err)
	if labels := slices.Sorted(slices.Values(heldOut.Labels)); training.Len() != 30 || !slices.Equal(labels, []int{0, 0, 0, 0, 0, 1, 1, 1, 1, 1}) {
		t.Errorf("trains on %d rows, and holds out %v", training.Len(), labels)
	}
}

func TestDivergenceAndCollapseAreResults(t *testing.T) {
	diverging, collapsing := quickTrial(point{kernel: gaussian}), quickTrial(point{kernel: gaussian, hidden: []hiddenPoint{{loss: alignment}}})
	diverging.Output.Rate, collapsing.Hidden[0].Rate = 1e30, 1e3
	results := evaluated(t, rings, Options{}, diverging, collapsing)
	if !strings.Contains(results[0].Failure, "diverged") || !strings.Contains(results[1].Failure, "collapsed") {
		t.Errorf("got %+v", results)
	}
	_, ranking, err := Fit(t.Context(), rings, Config{Trials: 2, Pins: Pins{Rate: 1e30}}, Options{})
	if testkit.Fails(t, err, "all 2 trials failed", "diverged"); len(ranking) != 2 || errors.Is(err, ErrInvalid) {
		t.Errorf("got %v and the ranking %v", err, ranking)
	}
}

func TestWhatCannotWorkIsInvalid(t *testing.T) {
	trial, lonely := quickTrial(point{kernel: gaussian}), toy.Rings(60, 2, 1)
	clear(lonely.Labels)
	lonely.Labels[0] = 1
	evaluate := func(data *dataset.Set, trial Trial, options Options) error {
		_, err := Evaluate(t.Context(), data, []Trial{trial}, options)
		return err
	}
	_, seedErr := trial.Fit(t.Context(), rings, layerwise.Options{Seed: 1})
	for want, err := range map[string]error{
		"the set is nil":           evaluate(nil, trial, Options{}),
		"Rows is 0":                evaluate(rings, Trial{}, Options{}),
		"Budget is -1ns":           evaluate(rings, trial, Options{Budget: -1}),
		"Memory is -1, but":        evaluate(rings, trial, Options{Memory: -1}),
		"without the rows of fold": evaluate(lonely, trial, Options{}),
		"Seed does not apply":      seedErr,
	} {
		if testkit.Fails(t, err, want); !errors.Is(err, ErrInvalid) {
			t.Errorf("%v is not ErrInvalid", err)
		}
	}
}

func TestFitLearns(t *testing.T) {
	m, _, err := Fit(t.Context(), rings, Config{Trials: 8, Folds: 2, Goal: model.Goal{Costs: map[string]float64{"0": 2}}}, Options{})
	toy.Learns(t, m, err, toy.Rings(200, 2, 2), 0.02)
	m, _, err = Fit(t.Context(), toy.Strokes(60, 6, 1), quick(3), Options{})
	toy.Learns(t, m, err, toy.Strokes(60, 6, 1), 0.2)
}

func TestFitLearnsScalesWhereFeaturesAreIrrelevant(t *testing.T) {
	m, ranking, err := Fit(t.Context(), toy.Waves(160, 6, 1),
		Config{Trials: 4, Folds: 2, Pins: Pins{Form: kmlp.Fast}}, Options{})
	if toy.Learns(t, m, err, toy.Waves(200, 6, 2), 1.5); ranking[0].Trial.Scales == nil {
		t.Errorf("the winner is %v", ranking[0].Trial)
	}
}

func TestTabularIsTriedAndWinsAsItWouldTrain(t *testing.T) {
	data := toy.Waves(160, 6, 1)
	m, ranking, err := Fit(t.Context(), data, Config{Trials: 2, Folds: 2}, Options{})
	testkit.Must(t, err)
	plain, err := tabular.Fit(t.Context(), data, tabular.Config{})
	if testkit.Must(t, err); !ranking[0].Trial.Tabular {
		t.Errorf("the winner is %v", ranking[0].Trial)
	}
	testkit.Near(t, "the winner's predictions", toy.Values(t, m, data), toy.Values(t, plain, data), 0)
	_, err = Trial{Tabular: true, Unskew: true}.Fit(t.Context(), data, layerwise.Options{})
	testkit.Fails(t, err, "does not apply to a Tabular trial")
}

func TestEveryFormMethodAndSolverLearns(t *testing.T) {
	for _, pins := range []Pins{
		{Form: kmlp.Parametric, Centers: 20}, {Form: kmlp.RFF, Centers: 64, Depth: 1}, {Method: layerwise.Backprop}, {Method: layerwise.FineTuned},
		{Kernel: polynomial, OutputLoss: layerwise.Hinge}, {Solver: "sgd", Rate: 4}, {Solver: "momentum", Rate: 1}, {Solver: "rmsprop", Rate: 0.05},
	} {
		s, err := NewSearch(Problem{Rows: rings.Len(), Features: 2, Classes: 2}, Config{Pins: pins})
		testkit.Must(t, err)
		t.Log(pins)
		m, err := winnerOf(t, s).Fit(t.Context(), rings, layerwise.Options{})
		toy.Learns(t, m, err, rings, 0.05)
	}
}

// onceDone returns a Progress that calls do when this many trials are done.
func onceDone(trials int, do func()) func(done, total int) {
	return func(done, _ int) {
		if done == trials {
			do()
		}
	}
}

func TestStopKeepsTheBestSoFarAndTheCheckpointResumes(t *testing.T) {
	whole, err := Run(t.Context(), rings, quick(20), Options{Memory: 1})
	testkit.Must(t, err)
	stop, checkpoint := make(chan struct{}), filepath.Join(t.TempDir(), "trials")
	m, ranking, err := Fit(t.Context(), rings, quick(20), Options{Stop: stop, Checkpoint: checkpoint, Progress: onceDone(3, func() { close(stop) })})
	if toy.Learns(t, m, err, rings, 0.05); len(ranking) < 3 || len(ranking) == 20 {
		t.Errorf("%d trials finished", len(ranking))
	}
	resumed, err := Run(t.Context(), rings, quick(20), Options{Checkpoint: checkpoint})
	if testkit.Must(t, err); !reflect.DeepEqual(resumed.Ranking(), whole.Ranking()) {
		t.Error("the resumed search has another ranking")
	}
	// Already stopped, it can return only what the checkpoint holds, which is nothing about other data.
	best, options := whole.Ranking()[0], Options{Stop: stop, Checkpoint: checkpoint}
	if got := evaluated(t, rings, options, best.Trial)[0]; got != best.Result || !evaluated(t, toy.Rings(60, 2, 2), options, best.Trial)[0].Unfinished {
		t.Errorf("the checkpoint holds %+v, or serves other data", got)
	}
	testkit.Must(t, os.WriteFile(checkpoint, []byte("precious"), 0o600))
	_, err = Run(t.Context(), rings, quick(1), options)
	testkit.Fails(t, err, "cannot be read as a checkpoint")
}

func TestQuickTrialsShareAWriteOfTheCheckpoint(t *testing.T) {
	var trials []Trial
	for penalty := range 20 {
		trials = append(trials, quickTrial(point{kernel: gaussian, penalty: -penalty}))
	}
	path, sizes, began := filepath.Join(t.TempDir(), "trials"), map[int64]bool{}, time.Now()
	results := evaluated(t, rings, Options{Checkpoint: path, Progress: func(int, int) {
		if info, err := os.Stat(path); err == nil {
			sizes[info.Size()] = true
		}
	}}, trials...)
	testkit.AtMost(t, "the writes", float64(len(sizes)), time.Since(began).Seconds())
	if saved := evaluated(t, rings, Options{Checkpoint: path, Stop: halt.Now()}, trials...); !slices.Equal(saved, results) {
		t.Errorf("the checkpoint holds %+v", saved)
	}
}

func TestSpentBudgetStillGivesAModel(t *testing.T) {
	m, ranking, err := Fit(t.Context(), rings, Config{Trials: 1000}, Options{Budget: time.Nanosecond})
	if toy.Learns(t, m, err, rings, 0.05); len(ranking) == 1000 {
		t.Error("every trial ran")
	}
}

func TestCancellingReturnsNothing(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	if s, err := Run(ctx, rings, quick(20), Options{Progress: onceDone(1, cancel)}); s != nil || !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}
