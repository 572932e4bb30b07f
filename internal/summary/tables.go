package summary

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/mercer/mercer/internal/metrics"
	"github.com/mercer/mercer/model"
	"gonum.org/v1/gonum/floats"
)

// A Table is a header, and then rows of cells. The first cell of each names it, perhaps in the user's words.
type Table [][]string

// Tables returns the scores beside their baselines, and then any of each class or of each of several targets.
func Tables(m *model.Model, s model.Scores) []Table {
	const shown = 32
	tables := []Table{overall(s)}
	if s.Targets != nil {
		return append(tables, parts("target", m.Schema().LabelNames(), s.Targets, metrics.RMSE, metrics.MAE, metrics.R2, metrics.Coverage, metrics.Width))
	}
	classes, title := slices.Clone(s.Classes), "class"
	if len(classes) > shown {
		slices.SortStableFunc(classes, func(a, b model.Scores) int { return cmp.Compare(a.Values[metrics.F1.Key], b.Values[metrics.F1.Key]) })
		classes, title = classes[:shown], fmt.Sprintf("worst %d of %d classes", shown, len(classes))
	}
	var names []string
	for _, c := range classes {
		names = append(names, c.Class)
	}
	if classes != nil {
		tables = append(tables, parts(title, names, classes, metrics.Precision, metrics.Recall, metrics.F1))
	}
	return tables
}

func overall(s model.Scores) Table {
	t := Table{{"score", "model", "baseline", "95% confidence"}}
	for _, m := range metrics.All {
		value, defined := s.Values[m.Key]
		if !defined {
			continue
		}
		name, confidence := m.Name, ""
		switch {
		case m == metrics.Coverage || m == metrics.Width:
			name = fmt.Sprintf("%.6g%% %s", 100*s.Level, name)
		case m.Gain && s.Class != "":
			name += fmt.Sprintf(" for %q", s.Class)
		case m.Gain && (s.Classes != nil || s.Targets != nil):
			name = "mean " + name
		}
		if ends, known := s.Confidence[m.Key]; known {
			confidence = m.Format(ends[0]) + " to " + m.Format(ends[1])
		}
		t = append(t, []string{name, m.Format(value), m.Format(s.Baselines[m.Key]), confidence})
	}
	return t
}

func parts(title string, names []string, all []model.Scores, shown ...metrics.Metric) Table {
	t := Table{{title, "rows"}}
	for i, part := range all {
		t = append(t, []string{names[i], fmt.Sprint(part.Rows)})
	}
	for _, m := range shown {
		if _, defined := all[0].Values[m.Key]; !defined {
			continue
		}
		t[0] = append(t[0], m.Name+" (baseline)")
		for i, part := range all {
			t[i+1] = append(t[i+1], fmt.Sprintf("%s (%s)", m.Format(part.Values[m.Key]), m.Format(part.Baselines[m.Key])))
		}
	}
	return t
}

// Expectation says what a validation of a model found, by the error or RMSE and by what any threshold was chosen for.
func Expectation(m *model.Model, v model.Validation) string {
	main := metrics.Main(v.Scores)
	score := func(s model.Scores, of metrics.Metric) string { return of.Name + " " + of.Format(s.Values[of.Key]) }
	text := score(v.Scores, main)
	if _, answered := v.Values[main.Key]; !answered { // it was scored under another threshold
		text = score(v.Scores, metrics.LogLoss)
	} else if d := m.Decision(); d != nil && d.Recall > 0 {
		own := classOf(v.Scores, d.Class)
		text += ", " + score(own, metrics.Recall) + " and " + score(own, metrics.Precision)
	} else if d != nil {
		text += " and " + score(v.Scores, metrics.Cost)
	}
	text += fmt.Sprintf(" on %s, found by %s", v.For, v.Method)
	var folds []float64
	for _, fold := range v.Folds {
		if value, defined := fold.Values[main.Key]; defined {
			folds = append(folds, value)
		}
	}
	if folds != nil {
		text += fmt.Sprintf(" (by fold, its %s ran from %s to %s)", main.Name, main.Format(slices.Min(folds)), main.Format(slices.Max(folds)))
	}
	return text
}

// Threshold says how a model decides. It is empty if it takes the likeliest class.
func Threshold(m *model.Model) string {
	d, classes := m.Decision(), m.Classes()
	if d == nil {
		return ""
	}
	class := slices.Index(classes, d.Class)
	var purpose string
	if class >= 0 {
		purpose = fmt.Sprintf("to find %.6g%% of its rows", 100*d.Recall)
	} else {
		class = floats.MinIdx(d.Thresholds)
		purpose = fmt.Sprintf("for the least cost, where missing it costs %.4g", d.CostOf(classes[class]))
	}
	switch {
	case len(classes) == 2 && d.Recall == 0:
		purpose += fmt.Sprintf(" and a false alarm %.4g", d.CostOf(classes[1-class]))
	case d.Recall == 0:
		return "The model answers the class that has the greatest probability times the cost of missing it."
	case len(classes) > 2:
		return fmt.Sprintf("The model answers %q when that is over %.4g times as likely as any other class, %s.",
			classes[class], d.Thresholds[class]/d.Thresholds[(class+1)%len(classes)], purpose)
	}
	return fmt.Sprintf("The model answers %q when its probability is over %.4g, %s.", classes[class], d.Thresholds[class], purpose)
}

// IsBlend reports whether a model is one of package tabular, whose stages stand side by side and are not layers.
func IsBlend(m *model.Model) bool {
	stages := m.Stages()
	return len(stages) > 0 && stages[len(stages)-1].Name == "blend"
}
