package tune

import (
	"encoding/json"
	"math"
	"reflect"
	"slices"
	"testing"

	"github.com/pkg/errors"
	"github.com/mercer/mercer/internal/dev/testkit"
	"github.com/mercer/mercer/kmlp"
	"github.com/mercer/mercer/layerwise"
	"github.com/mercer/mercer/model"
)

var table = Problem{Rows: 1000, Features: 10, Classes: 3}

// bowl scores a trial by its distance from a bandwidth of 0.35, and from having this many hidden layers.
func bowl(depth int) func(Trial) float64 {
	return func(t Trial) float64 {
		return 0.1 + math.Pow(math.Log2(t.layers()[0].Bandwidth/0.35), 2) + math.Abs(float64(len(t.Hidden)-depth))
	}
}

// pretend drives a search without training, and returns it with its trials in the order proposed.
func pretend(t *testing.T, p Problem, c Config, score func(Trial) float64) (s *Search, proposed []Trial) {
	t.Helper()
	s, err := NewSearch(p, c)
	testkit.Must(t, err)
	for round := s.Next(); len(round) > 0; round = s.Next() {
		if len(round) > largestRound {
			t.Fatalf("a round has %d trials", len(round))
		}
		var results []Result
		for _, trial := range round {
			testkit.Must(t, trial.check(p))
			results = append(results, Result{Score: score(trial)})
		}
		testkit.Must(t, s.Record(results))
		proposed = append(proposed, round...)
	}
	return s, proposed
}

func winnerOf(t *testing.T, s *Search) Trial {
	t.Helper()
	winner, err := s.Winner()
	testkit.Must(t, err)
	return winner
}

func TestSearchFindsTheBestAndGoesOneLayerPastIt(t *testing.T) {
	for depth := range 3 {
		s, proposed := pretend(t, table, Config{}, bowl(depth))
		if w := winnerOf(t, s); len(w.Hidden) != depth || w.layers()[0].Bandwidth != 0.354 {
			t.Errorf("depth %d: the winner is %v", depth, w)
		}
		deepest := slices.MaxFunc(proposed, func(a, b Trial) int { return len(a.Hidden) - len(b.Hidden) })
		if len(deepest.Hidden) > depth+1 || depth < 2 && len(deepest.Hidden) != depth+1 {
			t.Errorf("depth %d: the deepest trial is %v", depth, deepest)
		}
	}
}

func TestSearchRunsAsManyDistinctTrialsAsAsked(t *testing.T) {
	for _, trials := range []int{1, 2, 7, 32, 100, 10000} {
		_, proposed := pretend(t, table, Config{Trials: trials}, bowl(1))
		distinct := map[string]bool{}
		for _, trial := range proposed {
			distinct[trial.key()] = true
		}
		if len(proposed) != trials || len(distinct) != trials {
			t.Errorf("asked for %d trials, and got %d, of which %d differ", trials, len(proposed), len(distinct))
		}
	}
}

func TestSearchFollowsItsSeedAndSurvivesJSON(t *testing.T) {
	names := func(seed uint64) (names []string) {
		_, proposed := pretend(t, table, Config{Trials: 100, Seed: seed}, bowl(1))
		text, err := json.Marshal(proposed)
		testkit.Must(t, err)
		var decoded []Trial
		if testkit.Must(t, json.Unmarshal(text, &decoded)); !reflect.DeepEqual(decoded, proposed) {
			t.Error("the trials change in JSON")
		}
		for _, trial := range proposed {
			names = append(names, trial.String())
		}
		return names
	}
	if first := names(1); !slices.Equal(first, names(1)) || slices.Equal(first, names(2)) {
		t.Error("the trials do not follow the seed")
	}
}

func TestPlainerTrialWinsANearTieOnlyOnFewRows(t *testing.T) {
	for rows, wantScales := range map[int]bool{100: false, 10000: true} {
		s, _ := pretend(t, Problem{Rows: rows, Features: 5, Classes: 2}, Config{Pins: Pins{Form: kmlp.Fast}},
			func(t Trial) float64 {
				return map[bool]float64{true: 0.095, false: 0.1}[t.Scales != nil]
			})
		if w := winnerOf(t, s); (w.Scales != nil) != wantScales || w.Hidden != nil {
			t.Errorf("%d rows: the winner is %v", rows, w)
		}
	}
}

func TestPinsHoldInEveryTrialAndTheWinner(t *testing.T) {
	pins := Pins{
		Width: 5, HiddenLoss: "srs1", Kernel: "laplacian", Bandwidth: 0.123456, Centers: 17, OutputLoss: layerwise.Hinge, Penalty: -1,
		Solver: "momentum", Rate: 0.012345, Epochs: 3, BatchSize: 9, Raw: true, LearnScales: new(false),
	}
	s, proposed := pretend(t, table, Config{Trials: 60, Pins: pins}, bowl(0))
	for _, trial := range append(proposed, winnerOf(t, s)) {
		want := Layer{Kernel: "laplacian", Bandwidth: 0.123456, Centers: 17, Width: 5, Training: Training{"srs1", trial.Hidden[0].Penalty, "momentum", 0.012345, 3, 9}}
		if trial.Hidden[0] != want || trial.Output.Training != (Training{"hinge", 0, "momentum", 0.012345, 3, 9}) || trial.Standardize || trial.Scales != nil {
			t.Fatalf("got %s", trial.key())
		}
	}
}

func TestSearchEndsWhenPinsLeaveNothingNew(t *testing.T) {
	pins := Pins{Depth: kmlp.NoHidden, Kernel: "linear", OutputLoss: layerwise.CrossEntropy, Penalty: 0.5, Unskew: new(false)}
	if _, proposed := pretend(t, table, Config{Pins: pins}, func(Trial) float64 { return 1 }); len(proposed) != 2 {
		t.Errorf("got %v, but only the scales are free", proposed)
	}
}

func TestLargeDataIsSampledAndTheWinnerResized(t *testing.T) {
	s, _ := pretend(t, Problem{Rows: 160000, Features: 8}, Config{Trials: 1, Pins: Pins{Form: kmlp.Fast}}, bowl(0))
	tried, w := s.Ranking()[0].Trial, winnerOf(t, s)
	if tried.Rows != 20000 || tried.Folds != 5 || tried.Scored != 1 || tried.Output.Penalty != 0.1/16000 || w.Output.Penalty != 6.25e-7 || w.Output.Centers <= tried.Output.Centers {
		t.Errorf("tried %s, and chose %s", tried.key(), w.key())
	}
}

func TestFailedTrialsRankLastAndUnfinishedOnesEndTheSearch(t *testing.T) {
	s, err := NewSearch(table, Config{Trials: 8})
	testkit.Must(t, err)
	round := s.Next()
	testkit.Fails(t, s.Record(nil), "0 results for a round of 3")
	testkit.Must(t, s.Record([]Result{{Failure: "diverged"}, {Unfinished: true}, {Score: 9}}))
	ranking := s.Ranking()
	if len(s.Next()) != 0 || len(ranking) != 2 || ranking[0].Trial.key() != round[2].key() || ranking[1].Result.Failure != "diverged" {
		t.Errorf("the ranking is %+v, and next come %v", ranking, s.Next())
	}
}

func TestBadSettingsAreInvalid(t *testing.T) {
	regression, images := Problem{Rows: 50, Features: 2}, Problem{Rows: 50, Features: 9, Classes: 2, Images: true}
	for want, c := range map[string]struct {
		problem Problem
		config  Config
	}{
		"no rows":                              {Problem{}, Config{}},
		"too few to train on":                  {Problem{Rows: 2, Features: 1}, Config{}},
		"Trials is -1":                         {table, Config{Trials: -1}},
		"Folds is 1":                           {table, Config{Folds: 1}},
		"Folds is 51":                          {regression, Config{Folds: 51}},
		"Goal does not apply":                  {regression, Config{Goal: model.Goal{Recall: 0.9}}},
		`Metric is "auc"`:                      {regression, Config{Metric: "auc"}},
		"cannot tell trials apart":             {regression, Config{Metric: "interval_coverage"}},
		`OutputLoss is "hinge"`:                {regression, Config{Pins: Pins{OutputLoss: layerwise.Hinge}}},
		"LearnScales does not apply to images": {images, Config{Pins: Pins{LearnScales: new(true)}}},
		"Depth is -2":                          {table, Config{Pins: Pins{Depth: -2}}},
		"Width does not apply":                 {table, Config{Pins: Pins{Depth: kmlp.NoHidden, Width: 3}}},
		"does not apply to backprop":           {table, Config{Pins: Pins{Method: layerwise.Backprop, HiddenLoss: "srs2"}}},
		`HiddenLoss is "srs3"`:                 {table, Config{Pins: Pins{HiddenLoss: "srs3"}}},
		`Kernel is "linear"`:                   {table, Config{Pins: Pins{Form: kmlp.RFF, Kernel: "linear"}}},
		"Bandwidth does not apply":             {table, Config{Pins: Pins{Kernel: "linear", Bandwidth: 1}}},
		"Degree does not apply":                {table, Config{Pins: Pins{Degree: 3}}},
		"Bandwidth is NaN":                     {table, Config{Pins: Pins{Bandwidth: math.NaN()}}},
		"Penalty is +Inf":                      {table, Config{Pins: Pins{Penalty: math.Inf(1)}}},
		`Solver "sgd" needs a Rate`:            {table, Config{Pins: Pins{Solver: "sgd"}}},
		`Solver is "newton"`:                   {table, Config{Pins: Pins{Solver: "newton"}}},
		`Form is "np"`:                         {table, Config{Pins: Pins{Form: "np"}}},
		"in a form that has random featur":     {table, Config{Pins: Pins{Form: kmlp.RFF, Centers: kmlp.AllRows}}},
	} {
		_, err := NewSearch(c.problem, c.config)
		if testkit.Fails(t, err, want); !errors.Is(err, ErrInvalid) {
			t.Errorf("%v is not ErrInvalid", err)
		}
	}
}
