package metrics

import (
	"cmp"
	"math"
	"slices"

	"github.com/mercer/mercer/internal/decision"
)

// A classTally is the part of a [Tally] that only a classifier has.
type classTally struct {
	classes       []*class // the model's, and then those that it lacks
	named         map[string]*class
	known         int
	logLoss, cost mean
	costs         *decision.Decision // the first batch's, so that all are priced alike
}

// A class is scored against the rest.
type class struct {
	name string
	rows int
	// These are 1 for a right answer: over the class's rows, and over those that were taken for it.
	recall, precision mean
	// ranks sums the class's own rows, by the probability that they and the others were given of it.
	ranks histogram
}

func newClassTally(names []string, d *decision.Decision) *classTally {
	t := &classTally{named: map[string]*class{}, known: len(names), costs: d}
	for _, name := range names {
		t.class(name).ranks = newHistogram(len(names))
	}
	return t
}

func (t *classTally) class(name string) *class {
	if t.named[name] == nil {
		t.named[name] = &class{name: name}
		t.classes = append(t.classes, t.named[name])
	}
	return t.named[name]
}

// add counts one of a batch's rows, and returns 1 if its answer is wrong.
func (t *classTally) add(b Batch, i int, weight float64) float64 {
	row := RowOf(b.Task, i, b.Predicted[i*b.Outputs:][:b.Outputs])
	actual, answer := t.class(b.Classes[row.Label]), b.Decision.Answer(row.Predicted)
	right := Indicator(answer == row.Label)
	actual.rows++
	actual.recall.add(right, weight)
	t.classes[answer].precision.add(right, weight)
	t.logLoss.add(NegativeLogLikelihood(row), weight)
	t.cost.add((1-right)*t.costs.CostOf(actual.name), weight)
	for label, probability := range row.Predicted {
		t.classes[label].ranks.add(probability, Indicator(label == row.Label), weight)
	}
	return 1 - right
}

// score takes for the baselines of the error, cost and log loss the best answer that is the same for every row.
func (t *classTally) score(s *Scores, errors *mean, effect float64) {
	d := t.costs
	var commonest, entropy, allCosts, dearest float64
	for _, c := range t.classes {
		if share := c.recall.weight / errors.weight; share > 0 {
			commonest, entropy = max(commonest, share), entropy-share*math.Log(share)
			allCosts, dearest = allCosts+share*d.CostOf(c.name), max(dearest, share*d.CostOf(c.name))
		}
		if c.rows > 0 || c.precision.weight > 0 {
			s.Classes = append(s.Classes, c.score(errors.weight, effect))
		}
	}
	summarised := s.Classes
	if t.known == 2 {
		rarer := slices.MinFunc([]*class{t.classes[1], t.classes[0]}, func(a, b *class) int { return cmp.Compare(a.recall.weight, b.recall.weight) })
		s.Class = rarer.name
		summarised = slices.DeleteFunc(slices.Clone(summarised), func(c Scores) bool { return c.Class != rarer.name || c.Rows == 0 })
	}
	s.average(summarised)
	s.set(Error, errors.value(), max(0, 1-commonest), errors.ofShare(effect)...)
	s.set(LogLoss, t.logLoss.value(), max(0, entropy))
	if d != nil && d.Costs != nil {
		s.set(Cost, t.cost.value(), allCosts-dearest, t.cost.ofPositive(effect)...)
	}
}

// score takes for its baselines the same answers and probabilities, dealt to the rows at random.
// As in scikit-learn, a precision or recall of no rows is 0.
func (c *class) score(total, effect float64) Scores {
	s, share, taken := newScores(c.rows), c.recall.weight/total, c.precision.weight/total
	s.Class = c.name
	ofRows := func(m Metric, right *mean, chance float64) {
		if s.set(m, 0, chance); right.weight > 0 {
			s.set(m, right.value(), chance, right.ofShare(effect)...)
		}
	}
	ofRows(Precision, &c.precision, share)
	ofRows(Recall, &c.recall, taken)
	s.set(F1, 2*c.recall.sum/total/(share+taken), 2*share*taken/(share+taken))
	if c.rows > 0 && share < 1 {
		auc, variance, averagePrecision := c.areas(total)
		fewest := c.recall.rows() * min(1, (1-share)/share)
		s.set(AUC, auc, 0.5, wilson(auc, variance[0]/c.recall.rows()+variance[1]/c.recall.rows()*share/(1-share), fewest, effect)...)
		s.set(AveragePrecision, averagePrecision, share)
	}
	return s
}
