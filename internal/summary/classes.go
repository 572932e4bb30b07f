package summary

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/mercer/mercer/internal/metrics"
	"github.com/mercer/mercer/model"
)

// judgeClasses judges the answers by what they were chosen for: the error, a cost or a recall.
func judgeClasses(s model.Scores, d *model.Decision) Verdict {
	focus := classOf(s, s.Class)
	if d != nil && d.Recall > 0 {
		focus = classOf(s, d.Class)
	}
	if focus.Class != "" && focus.Rows < fewestOfClass {
		v := Verdict{Grade: Unknown, Headline: fmt.Sprintf("Too few rows of %q to judge the model", focus.Class)}
		v.say("That takes at least %d, and it was scored on %d.", fewestOfClass, focus.Rows)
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
	v.doubtMissedClasses(s, d, focus.Class)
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

// doubtMissedClasses passes over one of a few rows, unless it is dear.
func (v *Verdict) doubtMissedClasses(s model.Scores, d *model.Decision, except string) {
	const named = 5
	var missed []string
	for _, c := range s.Classes {
		if c.Class != except && (c.Rows >= fewestOfClass || c.Rows > 0 && d.CostOf(c.Class) > 1) && c.Values[metrics.Recall.Key] == 0 {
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
