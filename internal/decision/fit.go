package decision

import (
	"cmp"
	"math"
	"slices"

	"github.com/mercer/mercer/internal/task"
	"github.com/mercer/mercer/setting"
	"gonum.org/v1/gonum/floats"
)

// Fit returns the decision that serves a goal on some validation rows, given their probabilities. Costs can do without rows of each class.
// It is nil for the zero goal.
func Fit(g Goal, t task.Task, probabilities []float64) (*Decision, error) {
	g, err := Resolve(g, t.Classes[:t.Outputs])
	if err != nil || g.IsZero() {
		return nil, err
	}
	d := &Decision{Goal: g}
	for _, class := range t.Classes[:t.Outputs] { // Bayes's rule, which is the best if the probabilities are right
		d.Thresholds = append(d.Thresholds, 1/d.CostOf(class))
	}
	if totals := t.ClassTotals(); g.Recall > 0 {
		class := slices.Index(t.Classes, g.Class)
		if g.Class == "" {
			class = 1 - floats.MinIdx([]float64{totals[1], totals[0]})
		}
		if d.Class = t.Classes[class]; totals[class] == 0 {
			return nil, setting.Errorf("{Recall} needs validation rows of the class %q, and there are none", d.Class)
		}
		d.Thresholds[class] = math.Exp(cutForRecall(ranked(t, probabilities, class), g.Recall))
	} else if t.Outputs == 2 && min(totals[0], totals[1]) > 0 {
		d.Thresholds = []float64{1, math.Exp(cutForCosts(ranked(t, probabilities, 1), d.CostOf(t.Classes[1]), d.CostOf(t.Classes[0])))}
	}
	floats.Scale(1/floats.Sum(d.Thresholds), d.Thresholds)
	return d, nil
}

// A row has the log odds of one class against the likeliest other, which a cut is compared with.
type row struct {
	odds, weight float64
	positive     bool
}

// ranked returns the rows that count, the highest odds first.
func ranked(t task.Task, probabilities []float64, class int) (rows []row) {
	const least = 1e-300
	for _, i := range task.Counted(t.Len(), t.Weights) {
		p, rival := probabilities[i*t.Outputs:][:t.Outputs], least
		for other := range p {
			if other != class {
				rival = max(rival, p[other])
			}
		}
		rows = append(rows, row{math.Log(max(least, p[class]) / rival), t.Weights[i], t.Labels[i] == class})
	}
	slices.SortStableFunc(rows, func(a, b row) int { return cmp.Compare(b.odds, a.odds) })
	return rows
}

// cutAfter returns the odds that part the first so many rows from the rest, clear of both so that rounding moves none.
func cutAfter(rows []row, taken int) float64 {
	switch taken {
	case 0:
		return rows[0].odds + 1
	case len(rows):
		return rows[taken-1].odds - 1
	}
	return (rows[taken-1].odds + rows[taken].odds) / 2
}

// cutForRecall returns the highest cut that is expected to find this share of new positive rows. As in conformal prediction,
// a new one is as likely to rank at any of the n + 1 places among the n here. It then takes in any that cost no false alarm.
func cutForRecall(rows []row, recall float64) float64 {
	const rounding = 1e-9
	var total, squares float64
	for _, r := range rows {
		if r.positive {
			total, squares = total+r.weight, squares+r.weight*r.weight
		}
	}
	wanted, taken := min(total, recall*(total+squares/total))*(1-rounding), 0
	for ; taken < len(rows) && (wanted > 0 || rows[taken].odds == rows[taken-1].odds); taken++ {
		if rows[taken].positive {
			wanted -= rows[taken].weight
		}
	}
	for next := taken; next < len(rows) && rows[next].positive; next++ {
		if next+1 == len(rows) || rows[next+1].odds < rows[next].odds {
			taken = next + 1
		}
	}
	return cutAfter(rows, taken)
}

// cutForCosts starts from Bayes's rule, and moves the cut only as far as the rows show a saving beyond two standard errors.
// The cut of least cost on the rows would follow their noise, above all where positive rows are few and dear.
func cutForCosts(rows []row, miss, falseAlarm float64) float64 {
	const errors = 2
	cut, best := math.Log(falseAlarm/miss), 0.0
	bayes, _ := slices.BinarySearchFunc(rows, cut, func(r row, cut float64) int { return cmp.Compare(cut, r.odds) })
	for _, step := range []int{1, -1} {
		var saving, seen, expected float64 // the last two estimate its variance: from the labels, and from the probabilities
		for taken := bayes + step; taken >= 0 && taken <= len(rows); taken += step {
			r, gain := rows[taken-max(0, step)], -falseAlarm
			if r.positive {
				gain = miss
			}
			gain *= r.weight
			saving, seen = saving+float64(step)*gain, seen+gain*gain
			expected += math.Pow(r.weight*(miss+falseAlarm)/(2*math.Cosh(r.odds/2)), 2)
			tied := taken > 0 && taken < len(rows) && rows[taken-1].odds == rows[taken].odds
			if sure := saving - errors*math.Sqrt(max(seen, expected)); sure > best && !tied {
				cut, best = cutAfter(rows, taken), sure
			}
		}
	}
	return cut
}
