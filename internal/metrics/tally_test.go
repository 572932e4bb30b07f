package metrics

import (
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"testing"

	"github.com/mercer/mercer/internal/decision"
	"github.com/mercer/mercer/internal/dev/testkit"
	"github.com/mercer/mercer/internal/task"
)

func near(t *testing.T, what string, got, want map[string]float64) {
	t.Helper()
	for key, value := range want {
		if own, defined := got[key]; !defined || math.Abs(own-value) > 1e-9*max(1, value) {
			t.Errorf("%s: %s is %v, want %v", what, key, own, value)
		}
	}
}

// testdata/reference.py wrote the cases, which have weights and ties.
func TestEveryScoreAgreesWithScikitLearn(t *testing.T) {
	var cases map[string]struct {
		Batch
		Thresholds        []float64
		Scores, Baselines map[string]float64
		Parts             []map[string]float64
	}
	text, err := os.ReadFile("testdata/reference.json")
	testkit.Must(t, err)
	testkit.Must(t, json.Unmarshal(text, &cases))
	testkit.Equal(t, len(cases), 7)
	for name, c := range cases {
		if c.Thresholds != nil {
			c.Decision = &decision.Decision{Thresholds: c.Thresholds}
		}
		s := Score(c.Batch)
		parts := slices.Concat(s.Classes, s.Targets)
		testkit.Equal(t, []int{len(s.Values), len(parts)}, []int{len(c.Scores), len(c.Parts)})
		near(t, name, s.Values, c.Scores)
		near(t, name+", baseline", s.Baselines, c.Baselines)
		for i, part := range parts {
			near(t, fmt.Sprint(name, ", part ", i), part.Values, c.Parts[i])
		}
	}
}

// draw returns rows of two classes whose probabilities are right. The second is the rarer.
func draw(rows int, rng *rand.Rand) Batch {
	b := Batch{Task: task.Task{Outputs: 2, Classes: []string{"a", "b"}}}
	for range rows {
		p := math.Pow(rng.Float64(), 4)
		b.Labels, b.Weights = append(b.Labels, int(Indicator(rng.Float64() < p))), append(b.Weights, float64(1+rng.IntN(3)))
		b.Append([]float64{1 - p, p}, nil, nil)
	}
	return b
}

func TestAClassThatTheModelLacksIsKnownByNameInEveryBatch(t *testing.T) {
	tally, d := NewTally(), &decision.Decision{Goal: decision.Goal{Costs: map[string]float64{"b": 4}}, Thresholds: []float64{0.5, 0.5}}
	for _, classes := range [][]string{{"a", "b", "x"}, {"a", "b", "y"}} {
		rows := task.Task{Outputs: 2, Classes: classes, Labels: []int{0, 1, 2}, Weights: []float64{5e300, 2e300, 1e300}}
		tally.Add(Batch{Task: rows, Predicted: slices.Repeat([]float64{0.8, 0.2}, 3), Decision: d})
	}
	s := tally.Scores()
	near(t, "the scores", s.Values, map[string]float64{
		"error": 3.0 / 8, "cost": 9.0 / 8, "auc": 0.5, "log_loss": -(5*math.Log(0.8) + 2*math.Log(0.2) + math.Log(1e-15)) / 8,
	})
	near(t, "the baselines", s.Baselines, map[string]float64{"error": 3.0 / 8, "cost": 6.0 / 8})
	testkit.Equal(t, []string{s.Class, s.Classes[2].Class, s.Classes[3].Class}, []string{"b", "x", "y"})
}

func TestWhatTheRowsDoNotDefineIsLeftOut(t *testing.T) {
	for want, b := range map[int]Batch{
		2: {Task: task.Task{Outputs: 2, Classes: []string{"a", "b"}, Labels: []int{0}, Weights: []float64{1}}, Predicted: []float64{1, 0}},
		1: {Task: task.Task{Outputs: 1, Targets: []float64{0, 1e200}, Weights: []float64{1, 1}}, Predicted: []float64{0, 0}},
		0: {Task: task.Task{Outputs: 1, Targets: []float64{1}, Weights: []float64{0}}, Predicted: []float64{1}},
	} {
		s := Score(b)
		_, err := json.Marshal(s)
		testkit.Must(t, err)
		testkit.Equal(t, []int{len(s.Values), s.Rows}, []int{want, len(task.Counted(b.Len(), b.Weights))})
	}
}

func TestALongFileIsScoredInBoundedMemory(t *testing.T) {
	b, bounded := draw(50000, rand.New(rand.NewPCG(1, 0))), NewTally()
	bounded.start(b)
	ranks := &bounded.classes.classes[1].ranks
	ranks.most = 1000
	bounded.Add(b)
	testkit.AtMost(t, "the bins", float64(cap(ranks.bins)), 1300)
	got, want := bounded.Scores().Values, Score(b).Values
	testkit.Near(t, "the areas", []float64{got["auc"], got["average_precision"]}, []float64{want["auc"], want["average_precision"]}, 2e-3)
}

// covers checks that about 95% of many samples' confidence intervals hold the scores of one very large sample.
func covers(t *testing.T, rows int, sample func(rows int) Batch, keys ...string) {
	t.Helper()
	const samples = 400
	truth, held := Score(sample(200000)).Values, make([]float64, len(keys))
	for range samples {
		s := Score(sample(rows))
		for i, key := range keys {
			held[i] += Indicator(s.Confidence[key][0] <= truth[key] && truth[key] <= s.Confidence[key][1]) / samples
		}
	}
	testkit.Near(t, fmt.Sprint("the coverage of ", keys), held, slices.Repeat([]float64{0.95}, len(keys)), 0.035)
}

func TestConfidenceIntervalsHold(t *testing.T) {
	rng := rand.New(rand.NewPCG(2, 0))
	covers(t, 300, func(rows int) Batch { return draw(rows, rng) }, "error", "auc", "recall", "precision")
	for _, byTime := range []bool{false, true} { // twenty rows share most of their error
		covers(t, 1600, func(rows int) Batch {
			b, shared := Batch{Task: task.Task{Outputs: 1}}, 0.0
			for i := range rows {
				if i%20 == 0 {
					shared = rng.NormFloat64()
				}
				b.Targets, b.Weights, b.Predicted = append(b.Targets, shared+rng.NormFloat64()/3), append(b.Weights, 1), append(b.Predicted, 0)
				if byTime {
					b.Times = append(b.Times, float64(i))
				} else {
					b.Groups = append(b.Groups, i/20)
				}
			}
			return b
		}, "rmse")
	}
}
