// Package decision turns a classifier's probabilities into the answers that serve a goal.
package decision

import (
	"cmp"
	"maps"
	"math"
	"slices"

	"github.com/mercer/mercer/internal/literal"
	"github.com/mercer/mercer/setting"
	"gonum.org/v1/gonum/floats"
)

// A Goal is what a classifier's answers are to achieve: a low cost, or a recall. The zero value is the fewest errors.
// Its JSON names are the format.
type Goal struct {
	// Costs has, under a class's name, the cost of taking one of its rows for another class. One that is not named costs 1.
	Costs map[string]float64 `json:"costs,omitempty"`
	// Recall is the share of Class's rows to find, with as few false alarms as may be. Of two classes, no Class is the rarer.
	Recall float64 `json:"recall,omitempty"`
	Class  string  `json:"class,omitempty"`
}

// IsZero reports whether the goal is the fewest errors.
func (g Goal) IsZero() bool { return len(g.Costs) == 0 && g.Recall == 0 && g.Class == "" }

// Resolve checks a goal, and returns it with the classes spelt as they are in the given ones.
func Resolve(g Goal, classes []string) (Goal, error) {
	switch {
	case g.IsZero():
		return Goal{}, nil
	case classes == nil:
		return g, setting.Inapplicable("to regression", map[setting.Name]bool{"Costs": len(g.Costs) > 0, "Recall": len(g.Costs) == 0})
	case len(g.Costs) > 0 && (g.Recall != 0 || g.Class != ""):
		return g, setting.Errorf("{Costs} and {Recall} each settle the threshold: give one of them")
	case len(g.Costs) == 0 && !(g.Recall > 0 && g.Recall <= 1):
		return g, setting.Invalid("Recall", g.Recall, "lie above 0 and be at most 1, as 0.9 does")
	case len(g.Costs) == 0 && g.Class == "" && len(classes) > 2:
		return g, setting.Errorf("{Recall} needs the name of a class, since there are %d", len(classes))
	}
	known := literal.NewVocabulary(classes)
	spell := func(field setting.Name, name string) (string, error) {
		const listed = 20
		if at := known.Find(name); at >= 0 {
			return classes[at], nil
		}
		return "", setting.Errorf("%s names %q, which is no class: those include %q", field, name, classes[:min(len(classes), listed)])
	}
	resolved, err := Goal{Recall: g.Recall}, error(nil)
	if g.Class != "" {
		resolved.Class, err = spell("Recall", g.Class)
	} else if len(g.Costs) > 0 {
		resolved.Costs = map[string]float64{}
	}
	for _, name := range slices.Sorted(maps.Keys(g.Costs)) {
		class, unknown := spell("Costs", name)
		if cost := g.Costs[name]; !(cost >= 1e-100 && cost <= 1e100) {
			return g, setting.Errorf("{Costs} gives %q the cost %v, but a cost must be positive and finite", name, cost)
		}
		resolved.Costs[class], err = g.Costs[name], cmp.Or(err, unknown)
	}
	return resolved, err
}

// A Decision is a goal, and the thresholds that serve it. Its JSON names are the format.
type Decision struct {
	Goal
	// Thresholds has one for each class, and they add up to 1. The answer is the class whose probability is the greatest
	// multiple of its threshold. So of two classes, it is the one whose probability exceeds its threshold.
	Thresholds []float64 `json:"thresholds"`
}

// Answer returns the label for some probabilities. Under a nil decision it is the likeliest.
func (d *Decision) Answer(probabilities []float64) (label int) {
	if d == nil {
		return floats.MaxIdx(probabilities)
	}
	for class, p := range probabilities {
		if p/d.Thresholds[class] > probabilities[label]/d.Thresholds[label] {
			label = class
		}
	}
	return label
}

// CostOf returns the cost of missing a row of a class. It is 1 under a nil decision.
func (d *Decision) CostOf(class string) float64 {
	if d == nil {
		return 1
	}
	return cmp.Or(d.Costs[class], 1)
}

// Fits reports whether a decision can be that of a model with so many classes.
func Fits(d *Decision, classes int) bool {
	return classes > 0 && len(d.Thresholds) == classes && !slices.ContainsFunc(d.Thresholds, func(t float64) bool { return !(t > 0 && t < math.Inf(1)) })
}
