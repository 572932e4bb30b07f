package decision

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/mercer/mercer/internal/dev/testkit"
	"github.com/mercer/mercer/internal/task"
)

// payments returns rows of which the first class is rare, and its probabilities with their odds overstated by a factor.
func payments(rows int, factor float64, rng *rand.Rand) (t task.Task, probabilities []float64) {
	t = task.Task{Outputs: 2, Classes: []string{"fraud", "ok"}}
	for range rows {
		odds, label := math.Exp(1.5*rng.NormFloat64()-3), 1
		if rng.Float64() < odds/(1+odds) {
			label = 0
		}
		t.Labels, t.Weights = append(t.Labels, label), append(t.Weights, 1)
		probabilities = append(probabilities, factor*odds/(1+factor*odds), 1/(1+factor*odds))
	}
	return t, probabilities
}

func fit(t *testing.T, g Goal, rows task.Task, probabilities []float64) *Decision {
	t.Helper()
	d, err := Fit(g, rows, probabilities)
	testkit.Must(t, err)
	return d
}

func TestCostsFollowBayesUnlessTheRowsShowThatToBeWrong(t *testing.T) {
	goal := Goal{Costs: map[string]float64{"fraud": 9}}
	testkit.Near(t, "with no rows", fit(t, goal, task.Task{Outputs: 2, Classes: []string{"fraud", "ok"}}, nil).Thresholds, []float64{0.1, 0.9}, 1e-12)
	honest := task.Task{Outputs: 2, Classes: []string{"fraud", "ok"}, Labels: slices.Repeat([]int{1}, 500), Weights: slices.Repeat([]float64{1}, 500)}
	testkit.Near(t, "with rows of one class", fit(t, goal, honest, slices.Repeat([]float64{0.5}, 1000)).Thresholds, []float64{0.1, 0.9}, 1e-12)
	for factor, tolerance := range map[float64]float64{1: 1e-12, 10: 0.45, 0.1: 0.45} {
		rows, probabilities := payments(10000, factor, rand.New(rand.NewPCG(1, 0)))
		d := fit(t, goal, rows, probabilities)
		testkit.Near(t, "the log odds, over the best", []float64{math.Log(d.Thresholds[0] / d.Thresholds[1] / (factor / 9))}, []float64{0}, tolerance)
	}
}

func TestARecallIsReachedOnNewRowsOnAverage(t *testing.T) {
	const samples = 300
	rng, reached := rand.New(rand.NewPCG(2, 0)), 0.0
	fresh, freshProbabilities := payments(20000, 1, rng)
	for range samples {
		rows, probabilities := payments(400, 1, rng) // some 40 are fraud
		d := fit(t, Goal{Recall: 0.8}, rows, probabilities)
		for i, label := range fresh.Labels {
			if label == 0 && d.Answer(freshProbabilities[2*i:][:2]) == 0 {
				reached++
			}
		}
	}
	testkit.Near(t, "the mean recall", []float64{reached / samples / fresh.ClassTotals()[0]}, []float64{0.82}, 0.02)
}

func TestARecallKeepsTiesTogetherAndTakesWhatIsFree(t *testing.T) {
	for want, c := range map[float64]struct {
		labels []int
		p      []float64
	}{
		0.5: {[]int{1, 1, 1, 0, 0, 0, 0}, []float64{0.9, 0.8, 0.7, 0.3, 0.2, 0.1, 0.1}},
		0.4: {[]int{1, 1, 0, 0, 1, 0, 0}, []float64{0.9, 0.64, 0.64, 0.2, 0.1, 0.1, 0.1}},
	} {
		rows, probabilities := task.Task{Outputs: 2, Classes: []string{"a", "b"}, Labels: c.labels, Weights: []float64{1, 1, 1, 1, 1, 1, 1}}, []float64{}
		for _, p := range c.p {
			probabilities = append(probabilities, 1-p, p)
		}
		testkit.Near(t, "the threshold", fit(t, Goal{Recall: 0.5}, rows, probabilities).Thresholds[1:], []float64{want}, 1e-9)
	}
}

func TestOneOfSeveralClassesCanHaveARecallOrACost(t *testing.T) {
	rows := task.Task{Outputs: 3, Classes: []string{"a", "b", "c"}, Labels: []int{0, 1, 2}, Weights: []float64{1, 1, 1}}
	probabilities := []float64{0.8, 0.15, 0.05, 0.1, 0.85, 0.05, 0.5, 0.3, 0.2}
	for _, goal := range []Goal{{Recall: 1, Class: "C"}, {Costs: map[string]float64{"c": 3}}} {
		d := fit(t, goal, rows, probabilities)
		testkit.Equal(t, []int{d.Answer(probabilities[:3]), d.Answer(probabilities[3:6]), d.Answer(probabilities[6:])}, rows.Labels)
	}
}

func TestAGoalThatCannotWorkSaysWhy(t *testing.T) {
	rows := task.Task{Outputs: 3, Classes: []string{"a", "b", "c"}}
	for phrase, goal := range map[string]Goal{
		"give one of them":       {Recall: 0.9, Costs: map[string]float64{"a": 2}},
		"Recall is 90":           {Recall: 90, Class: "a"},
		"Recall is 0":            {Class: "a"},
		"needs the name":         {Recall: 0.9},
		`"d", which is no class`: {Costs: map[string]float64{"a": 2, "d": 2}},
		"must be positive":       {Costs: map[string]float64{"a": math.NaN()}},
		`rows of the class "b"`:  {Recall: 0.9, Class: "b"},
	} {
		_, err := Fit(goal, rows, nil)
		testkit.Fails(t, err, phrase)
	}
}
