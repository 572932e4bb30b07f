package summary

import (
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/mercer/mercer/dataset"
	"github.com/mercer/mercer/internal/dev/testkit"
	"github.com/mercer/mercer/internal/engine/dense"
	"github.com/mercer/mercer/model"
	"github.com/mercer/mercer/nodes"
	"gorgonia.org/tensor"
)

// line returns a model of one feature. For classes, the log odds of "fraud" are slope·x + shift.
func line(t *testing.T, classify bool, slope, shift float64, validations ...model.Validation) *model.Model {
	spec := model.Spec{Shape: []int{1}, Dtype: tensor.Float64, Validations: validations}
	spec.Layers = []nodes.Layer{&nodes.Dense{Width: 1, Weights: dense.Of([]float64{slope}, 1, 1), Bias: dense.Of([]float64{shift}, 1)}}
	if classify {
		spec.Classes, spec.Layers[0] = []string{"ok", "fraud"}, &nodes.Dense{Width: 2, Weights: dense.Of([]float64{0, slope}, 1, 2), Bias: dense.Of([]float64{0, shift}, 2)}
	}
	m, err := model.New(spec)
	testkit.Must(t, err)
	return m
}

// draw returns rows for which the like line is right. A target has noise of deviation 1.
func draw(rows int, classify bool, slope, shift float64, seed uint64) *dataset.Set {
	rng, data := rand.New(rand.NewPCG(seed, 0)), &dataset.Set{X: dense.Zeros(tensor.Float64, rows, 1)}
	targets := make([]float64, rows)
	for i := range rows {
		x := rng.NormFloat64()
		data.X.Float64s()[i], targets[i] = x, slope*x+shift+rng.NormFloat64()
		if data.Labels = append(data.Labels, 0); rng.Float64() < 1/(1+math.Exp(-slope*x-shift)) {
			data.Labels[i] = 1
		}
	}
	if !classify {
		data.Labels, data.Targets = nil, dense.Of(targets, rows)
	}
	return data
}

func judged(t *testing.T, m *model.Model, goal model.Goal, data *dataset.Set) Verdict {
	t.Helper()
	var err error
	if !goal.IsZero() {
		m, err = m.Decide(t.Context(), goal, data)
		testkit.Must(t, err)
	}
	s, err := m.Score(t.Context(), data)
	testkit.Must(t, err)
	return JudgeTest(m, s)
}

func TestTheVerdictNamesWhatIsWrong(t *testing.T) {
	none, costs := model.Goal{}, model.Goal{Costs: map[string]float64{"fraud": 50}}
	frauds, prices := draw(20000, true, 1, -5.5, 1), draw(500, false, 1, 0, 1)
	validated := func(rmse float64) model.Validation {
		return model.Validation{Scores: model.Scores{Rows: 500, Values: map[string]float64{"rmse": rmse}}}
	}
	for _, c := range []struct {
		got    Verdict
		grade  Grade
		phrase string
	}{
		{judged(t, line(t, true, 1, -5.5), none, frauds), Useless, "finds none of the"},
		{judged(t, line(t, true, 1, -5.5), none, frauds), Useless, "A threshold would"},
		{judged(t, line(t, true, 1, -5.5), model.Goal{Recall: 0.8}, frauds), Good, "picked at random"},
		{judged(t, line(t, true, 2, -5), costs, draw(20000, true, 2, -5, 1)), Good, "by choice"},
		{judged(t, line(t, true, 3, 0), none, draw(500, true, 3, 0, 1)), Good, "clearly better"},
		{judged(t, line(t, true, 90, 0), none, draw(500, true, 1, 0, 1)), Doubtful, "cannot be trusted"},
		{judged(t, line(t, true, -3, 0), none, draw(500, true, 3, 0, 1)), Useless, "no better than guessing"},
		{judged(t, line(t, true, 3, 0), none, draw(20, true, 3, 0, 1)), Unknown, "Too few rows"},
		{judged(t, line(t, true, 3, 0), none, draw(100, true, 0, -50, 1)), Unknown, "same label"},
		{judged(t, line(t, false, 1, 0), none, prices), Good, "always guessing the mean"},
		{judged(t, line(t, false, 1, 2), none, prices), Useless, "no better than guessing"},
		{judged(t, line(t, false, 0.25, 0), none, draw(20000, false, 0.25, 0, 1)), Doubtful, "only a little"},
		{judged(t, line(t, false, 1, 0, validated(0.5)), none, prices), Doubtful, "seem to differ"},
		{judged(t, line(t, false, 1, 0, validated(1.5)), none, prices), Doubtful, "flatter"},
	} {
		if text := c.got.Headline + strings.Join(c.got.Reasons, " "); c.got.Grade != c.grade || !strings.Contains(text, c.phrase) {
			t.Errorf("%+v, want %s and %q", c.got, c.grade, c.phrase)
		}
	}
}

func TestAModelOfNoiseIsNeverGood(t *testing.T) {
	for seed := range uint64(100) {
		rows, shift := 40+10*int(seed), -float64(seed%3)
		for _, goal := range []model.Goal{{}, {Recall: 0.5}, {Costs: map[string]float64{"fraud": 5}}} {
			if v := judged(t, line(t, true, 0.5, shift), goal, draw(rows, true, 0, shift, seed)); v.Grade == Good {
				t.Errorf("seed %d, %+v: %+v", seed, goal, v)
			}
		}
		if v := judged(t, line(t, false, 0.1, 0), model.Goal{}, draw(rows, false, 0, 0, seed)); v.Grade == Good {
			t.Errorf("seed %d: %+v", seed, v)
		}
	}
}

func TestADearClassThatIsMissedIsNamedHoweverFewItsRows(t *testing.T) {
	s := model.Scores{Classes: []model.Scores{{Class: "cheap", Rows: 4}, {Class: "dear", Rows: 4}, {Class: "common", Rows: 5}}}
	v := Verdict{Grade: Good}
	v.doubtMissedClasses(s, &model.Decision{Goal: model.Goal{Costs: map[string]float64{"dear": 5}}}, "")
	testkit.Equal(t, append(v.Reasons, string(v.Grade)), []string{`It finds no row of "dear", "common".`, "doubtful"})
}
