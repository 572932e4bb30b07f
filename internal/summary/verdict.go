// Package summary puts a model's scores in words and tables, for the command and the report alike.
package summary

import (
	"fmt"
	"slices"

	"github.com/mercer/mercer/internal/engine/dense"
	"github.com/mercer/mercer/internal/metrics"
	"github.com/mercer/mercer/model"
)

// A Grade says whether a model is of use.
type Grade string

// The grades.
const (
	Good     Grade = "good"
	Doubtful Grade = "doubtful"
	Useless  Grade = "useless"
	Unknown  Grade = "unknown"
)

// A Verdict says in plain words how a model stands against its baseline.
type Verdict struct {
	Grade    Grade    `json:"grade"`
	Headline string   `json:"headline"`
	Reasons  []string `json:"reasons"`
}

const (
	// fewestRows is where a confidence interval begins to mean something, and fewestOfClass where a class's recall does.
	fewestRows, fewestOfClass = 30, 5
	// slightGain is the share of the baseline's loss that a good model removes at least.
	slightGain = 0.1
)

func (v *Verdict) say(format string, args ...any) {
	v.Reasons = append(v.Reasons, fmt.Sprintf(format, args...))
}

// Doubt adds a reason against the model, which is then no longer plainly good.
func (v *Verdict) Doubt(reason string) {
	if v.Reasons = append(v.Reasons, reason); v.Grade == Good {
		v.Grade, v.Headline = Doubtful, "The model beats the baseline, but needs care"
	}
}

// judge returns the verdict on some scores of a model.
func judge(m *model.Model, s model.Scores) (v Verdict) {
	switch {
	case s.Rows < fewestRows:
		v = Verdict{Grade: Unknown, Headline: "Too few rows to judge the model"}
		v.say("That takes at least %d, and it was scored on %d.", fewestRows, s.Rows)
	case s.Baselines[metrics.Main(s).Key] == 0:
		v = Verdict{Grade: Unknown, Headline: "These rows cannot judge the model"}
		v.say("They all have the same label, so a constant would be right for all.")
	case m.Classes() == nil:
		v = judgeTargets(s, m.Schema().LabelNames())
	default:
		v = judgeClasses(s, m.Decision())
	}
	return v
}

// bounds returns a score's confidence interval or, if it has none, its value twice.
func bounds(s model.Scores, m metrics.Metric) [2]float64 {
	if ends, known := s.Confidence[m.Key]; known {
		return ends
	}
	return [2]float64{s.Values[m.Key], s.Values[m.Key]}
}

// graded returns the verdict on a model that removes a share of the baseline's loss, perhaps beyond doubt.
func graded(gain float64, sure bool) Verdict {
	switch {
	case !sure:
		return Verdict{Grade: Doubtful, Headline: "The model is not clearly better than the baseline"}
	case gain < slightGain:
		return Verdict{Grade: Doubtful, Headline: "The model is only a little better than the baseline"}
	}
	return Verdict{Grade: Good, Headline: "The model is clearly better than the baseline"}
}

const noBetter = "The model is no better than guessing"

// judgeTargets goes by the best of several targets, and then doubts the others, since their units may differ.
func judgeTargets(s model.Scores, names []string) (v Verdict) {
	const nothing, shortfall = 0.02, 0.05
	targets, best := s.Targets, 0
	if targets == nil {
		targets = []model.Scores{s}
	}
	for j, t := range targets {
		if t.Values[metrics.R2.Key] > targets[best].Values[metrics.R2.Key] {
			best = j
		}
	}
	for _, j := range slices.Insert(slices.Delete(dense.Indices(len(targets)), best, best+1), 0, best) {
		t, rmse := targets[j], metrics.RMSE
		own := graded(t.Values[metrics.R2.Key], bounds(t, rmse)[1] < t.Baselines[rmse.Key])
		if t.Values[metrics.R2.Key] < nothing {
			own = Verdict{Grade: Useless, Headline: noBetter}
		}
		evidence := fmt.Sprintf("For %q its RMSE is %s, where always guessing the mean has %s.",
			names[j], rmse.Format(t.Values[rmse.Key]), rmse.Format(t.Baselines[rmse.Key]))
		if j == best {
			v, v.Reasons = own, []string{evidence}
		} else if own.Grade != Good {
			v.Doubt(evidence)
		}
		if covered := t.Values[metrics.Coverage.Key]; covered < t.Level-shortfall && bounds(t, metrics.Coverage)[1] < t.Level {
			v.Doubt(fmt.Sprintf("Its %.6g%% intervals hold only %.1f%% of the values of %q.", 100*t.Level, 100*covered, names[j]))
		}
	}
	return v
}
