package main

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/mercer/mercer/dataset"
	"github.com/mercer/mercer/internal/engine/dense"
	"github.com/mercer/mercer/model"
	"gonum.org/v1/gonum/floats"
)

// testScores say how a model did on some rows. The baseline always guesses those rows' commonest class, or their mean.
type testScores struct {
	TestError     *float64           `json:"test_error,omitempty"`
	TestLogLoss   *float64           `json:"test_log_loss,omitempty"`
	TestRMSE      *float64           `json:"test_rmse,omitempty"`
	TestRows      int                `json:"test_rows,omitempty"`
	BaselineError *float64           `json:"baseline_error,omitempty"`
	BaselineRMSE  *float64           `json:"baseline_rmse,omitempty"`
	Recall        map[string]float64 `json:"recall,omitempty"`
}

// A tally holds the weighted sums that the scores come from, so that rows can be added a chunk at a time.
type tally struct {
	rows    int
	weight  float64
	loss    float64 // the log loss, or the squared error
	classes map[string]hits
	targets []spread
}

// hits are the weights of a class's rows.
type hits struct{ right, all float64 }

// A spread is of one target.
type spread struct{ weight, mean, squares float64 }

func (s *spread) add(other spread) {
	if weight, apart := s.weight+other.weight, other.mean-s.mean; weight > 0 {
		s.squares += other.squares + apart*apart*s.weight*other.weight/weight
		s.weight, s.mean = weight, s.mean+apart*other.weight/weight
	}
}

// leastProbability keeps the log loss finite, as for a class that training never saw.
const leastProbability = 1e-15

func tallyOf(predictions []model.Prediction, classes []string, data *dataset.Set) tally {
	t, weights := tally{rows: len(predictions), classes: map[string]hits{}}, data.Weights
	if weights == nil {
		weights = slices.Repeat([]float64{1}, t.rows)
	}
	t.weight = floats.Sum(weights)
	if classes == nil {
		t.targets = make([]spread, len(predictions[0].Values))
		for at, target := range dense.Float64s(data.Targets) {
			i, j := at/len(t.targets), at%len(t.targets)
			miss := predictions[i].Values[j] - target
			t.loss += weights[i] * miss * miss
			t.targets[j].add(spread{weight: weights[i], mean: target})
		}
		return t
	}
	names := data.ClassNames()
	for i, label := range data.Labels {
		probability, h := 0.0, t.classes[names[label]]
		if class := slices.Index(classes, names[label]); class >= 0 {
			probability = predictions[i].Values[class]
		}
		t.loss -= weights[i] * math.Log(max(probability, leastProbability))
		h.all += weights[i]
		if predictions[i].Class == names[label] {
			h.right += weights[i]
		}
		t.classes[names[label]] = h
	}
	return t
}

func (t *tally) add(other tally) {
	if t.rows == 0 {
		*t = other
		return
	}
	t.rows, t.weight, t.loss = t.rows+other.rows, t.weight+other.weight, t.loss+other.loss
	for name, h := range other.classes {
		t.classes[name] = hits{t.classes[name].right + h.right, t.classes[name].all + h.all}
	}
	for j, s := range other.targets {
		t.targets[j].add(s)
	}
}

func (t *tally) scores() testScores {
	if t.targets != nil {
		var squares float64
		for _, s := range t.targets {
			squares += s.squares
		}
		values := t.weight * float64(len(t.targets))
		rmse, baseline := math.Sqrt(t.loss/values), math.Sqrt(squares/values)
		return testScores{TestRows: t.rows, TestRMSE: &rmse, BaselineRMSE: &baseline}
	}
	recall, missed, commonest := map[string]float64{}, 0.0, 0.0
	for _, name := range slices.Sorted(maps.Keys(t.classes)) {
		if h := t.classes[name]; h.all > 0 {
			recall[name], missed, commonest = h.right/h.all, missed+(h.all-h.right), max(commonest, h.all)
		}
	}
	wrong, logLoss, baseline := missed/t.weight, t.loss/t.weight, max(0, 1-commonest/t.weight)
	return testScores{TestRows: t.rows, TestError: &wrong, TestLogLoss: &logLoss, BaselineError: &baseline,
		Recall: recall}
}

// text ends with the line that scripts read: the error or RMSE, and the rows.
func (s testScores) text() string {
	if s.TestRows == 0 {
		return ""
	}
	last := fmt.Sprintf("test %s on %d rows\n", figure(nil, s.TestError, s.TestRMSE), s.TestRows)
	if s.TestRMSE != nil {
		return fmt.Sprintf("always guessing the mean would have RMSE %.5g\n%s", *s.BaselineRMSE, last)
	}
	return fmt.Sprintf("%s\nlog loss %.4f; always guessing the commonest class would be wrong for %.2f%%\n%s",
		s.recallText(), *s.TestLogLoss, 100**s.BaselineError, last)
}

// recallText lists the classes by name or, if they are many, the worst first. --json has them all.
func (s testScores) recallText() string {
	const shown = 32
	names, title := slices.Sorted(maps.Keys(s.Recall)), "recall"
	if len(names) > shown {
		slices.SortStableFunc(names, func(a, b string) int { return cmp.Compare(s.Recall[a], s.Recall[b]) })
		names, title = names[:shown], fmt.Sprintf("lowest recall of %d classes", len(names))
	}
	for i, name := range names {
		names[i] = fmt.Sprintf("%s %.1f%%", name, 100*s.Recall[name])
	}
	return title + ": " + strings.Join(names, ", ")
}
