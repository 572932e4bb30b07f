// Package summary puts a model's scores in words and tables, for the command and the report alike.
package summary

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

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

// Judge returns the verdict on some scores of a model.
func Judge(m *model.Model, s model.Scores) (v Verdict) {
	switch {
	case s.Rows < fewestRows:
		v = Verdict{Grade: Unknown, Headline: "Too few rows to judge the model"}
		v.say("That takes at least %d rows, and there are %d.", fewestRows, s.Rows)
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

// JudgeTest is [Judge] for rows that the user brought, which are also held to what validation promised.
func JudgeTest(m *model.Model, s model.Scores) Verdict {
	const far = 1.25
	v, main, validations := Judge(m, s), metrics.Main(s), m.Validations()
	all := func(holds func(model.Validation) bool) bool {
		return len(validations) > 0 && !slices.ContainsFunc(validations, func(v model.Validation) bool { return !holds(v) })
	}
	exceeds := func(a, b model.Scores) bool {
		return bounds(a, main)[0] > bounds(b, main)[1] && a.Values[main.Key] > far*b.Values[main.Key]
	}
	switch {
	case v.Grade == Unknown:
	case all(func(own model.Validation) bool { return exceeds(s, own.Scores) }):
		v.Doubt(fmt.Sprintf("Its %s was %s in validation, so these rows seem to differ from those that it was trained on.",
			main.Name, main.Format(validations[0].Values[main.Key])))
	case all(func(own model.Validation) bool { return exceeds(own.Scores, s) }):
		v.Doubt(fmt.Sprintf("Its %s was %s in validation. If it was trained on these rows, they flatter it.",
			main.Name, main.Format(validations[0].Values[main.Key])))
	case v.Grade == Good && all(func(own model.Validation) bool { return Judge(m, own.Scores).Grade == Useless }):
		v.Doubt("In validation it was of no use. If it was trained on these rows, they flatter it.")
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

// judgeClasses judges the answers by what they were chosen for: the error, a cost or a recall.
func judgeClasses(s model.Scores, d *model.Decision) Verdict {
	focus := classOf(s, s.Class)
	if d != nil && d.Recall > 0 {
		focus = classOf(s, d.Class)
	}
	if focus.Class != "" && focus.Rows < fewestOfClass {
		v := Verdict{Grade: Unknown, Headline: fmt.Sprintf("Too few rows of %q to judge the model", focus.Class)}
		v.say("That takes at least %d, and there are %d.", fewestOfClass, focus.Rows)
		return v
	}
	v, sure := judgeAnswers(s, focus, d)
	recall, ranks := focus.Values[metrics.Recall.Key], bounds(s, metrics.AUC)[0] > 0.5
	switch {
	case focus.Class != "" && recall == 0:
		v.Grade, v.Headline = Useless, fmt.Sprintf("The model finds none of the %d rows of %q", focus.Rows, focus.Class)
	case !sure && !ranks:
		v.Grade, v.Headline = Useless, noBetter
	case !sure:
		v.Headline = "The model's answers are not clearly better than the baseline's"
	}
	if focus.Class != "" && recall > 0 {
		v.say("It finds %.1f%% of the %d rows of %q, and %.1f%% of the rows that it takes for that are right.",
			100*recall, focus.Rows, focus.Class, 100*focus.Values[metrics.Precision.Key])
	}
	switch {
	case !ranks:
		v.Doubt(fmt.Sprintf("Its probabilities do not clearly rank the rows, with an AUC of %.3f where chance has 0.5.", s.Values[metrics.AUC.Key]))
	case d == nil && (!sure || focus.Class != "" && recall < 0.5):
		v.Doubt(fmt.Sprintf("Its probabilities do rank the rows, with an AUC of %.3f where chance has 0.5. "+
			"A threshold would make more of that: give the cost of each mistake, or a recall to reach.", s.Values[metrics.AUC.Key]))
	case d != nil && d.Recall > bounds(focus, metrics.Recall)[1]:
		v.Doubt(fmt.Sprintf("That falls short of the %.6g%% that its threshold was chosen for.", 100*d.Recall))
	}
	if errors := metrics.Error.Key; d != nil && sure && s.Values[errors] > s.Baselines[errors] {
		v.say("Its error is above the baseline's by choice: the threshold accepts more mistakes, to make fewer of those that matter.")
	}
	v.doubtMissedClasses(s, focus.Class)
	if loss := metrics.LogLoss; v.Grade != Useless && s.Values[loss.Key] > s.Baselines[loss.Key] {
		v.Doubt("Its probabilities cannot be trusted: their log loss is above that of the classes' plain shares.")
	}
	return v
}

// judgeAnswers also reports whether they are beyond doubt better than the baseline's.
func judgeAnswers(s, focus model.Scores, d *model.Decision) (v Verdict, sure bool) {
	if d != nil && d.Recall > 0 { // the loss is then the false alarms for each row that is found
		precision, share := focus.Values[metrics.Precision.Key], focus.Baselines[metrics.Precision.Key]
		sure = bounds(focus, metrics.Precision)[0] > share
		v = graded(1-(1/precision-1)/(1/share-1), sure)
		v.say("Of rows picked at random, %.1f%% would be %q.", 100*share, focus.Class)
		return v, sure
	}
	loss, constant := metrics.Error, "always guessing the commonest class"
	if _, priced := s.Values[metrics.Cost.Key]; priced {
		loss, constant = metrics.Cost, "always giving the cheapest answer"
	}
	value, baseline := s.Values[loss.Key], s.Baselines[loss.Key]
	sure = baseline-value > margin(s, d)
	v = graded(1-value/baseline, sure)
	v.say("Its %s is %s, where %s has %s.", loss.Name, loss.Format(value), constant, loss.Format(baseline))
	return v, sure
}

// margin returns how far chance could have raised the saving in error or cost over a constant answer. Both go with the
// classes' shares, whose noise therefore cancels. What is left is that of each class's recall.
func margin(s model.Scores, d *model.Decision) (total float64) {
	for _, c := range s.Classes {
		share := c.Baselines[metrics.Precision.Key]
		total = math.Hypot(total, d.CostOf(c.Class)*share*(c.Values[metrics.Recall.Key]-bounds(c, metrics.Recall)[0]))
	}
	return total
}

func (v *Verdict) doubtMissedClasses(s model.Scores, except string) {
	const named = 5
	var missed []string
	for _, c := range s.Classes {
		if c.Class != except && c.Rows >= fewestOfClass && c.Values[metrics.Recall.Key] == 0 {
			missed = append(missed, strconv.Quote(c.Class))
		}
	}
	if more := len(missed) - named; more > 0 {
		missed = append(missed[:named], fmt.Sprint("or ", more, " more classes"))
	}
	if missed != nil {
		v.Doubt("It finds no row of " + strings.Join(missed, ", ") + ".")
	}
}

// classOf returns a class's own scores, which are empty if no row has it.
func classOf(s model.Scores, name string) model.Scores {
	if at := slices.IndexFunc(s.Classes, func(c model.Scores) bool { return c.Class == name }); at >= 0 {
		return s.Classes[at]
	}
	return model.Scores{Class: name}
}
