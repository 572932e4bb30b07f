// Package metrics scores predictions beside a baseline, with each row counted by its weight.
package metrics

import (
	"fmt"
	"math"
	"slices"
	"strconv"
)

// A Metric is one number that says how good some predictions are.
type Metric struct {
	Key        string // in Scores and in JSON
	Name       string // in text
	Regression bool
	// Gain marks one that is better when higher, up to 1.
	Gain bool
	// Percent marks a share of the rows, and Units one in the units of the targets or of the costs.
	Percent, Units bool
}

// The metrics.
var (
	Error            = Metric{Key: "error", Name: "error", Percent: true}
	Cost             = Metric{Key: "cost", Name: "cost per row", Units: true}
	Precision        = Metric{Key: "precision", Name: "precision", Gain: true, Percent: true}
	Recall           = Metric{Key: "recall", Name: "recall", Gain: true, Percent: true}
	F1               = Metric{Key: "f1", Name: "F1", Gain: true}
	AUC              = Metric{Key: "auc", Name: "AUC", Gain: true}
	AveragePrecision = Metric{Key: "average_precision", Name: "average precision", Gain: true}
	LogLoss          = Metric{Key: "log_loss", Name: "log loss"}
	RMSE             = Metric{Key: "rmse", Name: "RMSE", Regression: true, Units: true}
	MAE              = Metric{Key: "mae", Name: "MAE", Regression: true, Units: true}
	R2               = Metric{Key: "r2", Name: "R²", Regression: true, Gain: true}
	Coverage         = Metric{Key: "interval_coverage", Name: "interval coverage", Regression: true, Percent: true}
	Width            = Metric{Key: "interval_width", Name: "interval width", Regression: true, Units: true}

	// All is in the order in which they are shown.
	All = []Metric{Error, Cost, Precision, Recall, F1, AUC, AveragePrecision, LogLoss, RMSE, MAE, R2, Coverage, Width}
)

// ByKey returns the metric of a key that is known.
func ByKey(key string) Metric {
	return All[slices.IndexFunc(All, func(m Metric) bool { return m.Key == key })]
}

// Level is that of the intervals that are scored, unless the user names another.
const Level = 0.9

// Format writes a value of the metric for people.
func (m Metric) Format(value float64) string {
	switch size := math.Abs(value); {
	case m.Percent:
		return fmt.Sprintf("%.2f%%", 100*value)
	case m.Units && size >= 1e5 && size < 1e12:
		return strconv.FormatFloat(value, 'f', 0, 64)
	case m.Units || size >= 1e5:
		return fmt.Sprintf("%.5g", value)
	}
	return fmt.Sprintf("%.4f", value)
}

// Scores say how good a model's predictions of some rows are. The JSON names are the format.
type Scores struct {
	// Class is the one that precision, recall, F1, AUC and average precision are of: of two classes, the rarer.
	// With more it is empty, and those are means over the classes.
	Class string `json:"class,omitempty"`
	Rows  int    `json:"rows"` // that have some weight
	// Values has each score that the rows define, under its key.
	// Baselines has what it would be for a model that ignores the columns.
	Values    map[string]float64 `json:"scores"`
	Baselines map[string]float64 `json:"baselines,omitempty"`
	// Confidence has the ends of a 95% confidence interval for the error, cost, RMSE, precision, recall, AUC and coverage.
	Confidence map[string][2]float64 `json:"confidence,omitempty"`
	// Level is that of the regression's intervals that were scored.
	Level float64 `json:"level,omitempty"`
	// Classes has the scores of each class against the rest. Targets has each target's, if there are several.
	Classes []Scores `json:"classes,omitempty"`
	Targets []Scores `json:"targets,omitempty"`
}

func newScores(rows int) Scores {
	return Scores{Rows: rows, Values: map[string]float64{}, Baselines: map[string]float64{}, Confidence: map[string][2]float64{}}
}

// Main returns the metric that some scores are judged by first: [Error] or [RMSE].
func Main(s Scores) Metric {
	if _, classify := s.Values[LogLoss.Key]; classify {
		return Error
	}
	return RMSE
}

// OfProbabilities returns those of a classifier's overall scores that do not depend on its threshold.
func OfProbabilities(s Scores) Scores {
	kept := newScores(s.Rows)
	kept.Class = s.Class
	for _, m := range []Metric{AUC, AveragePrecision, LogLoss} {
		if ends, bounded := s.Confidence[m.Key]; bounded {
			kept.Confidence[m.Key] = ends
		}
		if value, defined := s.Values[m.Key]; defined {
			kept.set(m, value, s.Baselines[m.Key])
		}
	}
	return kept
}

// set leaves out what the rows do not define, which JSON could not hold.
func (s Scores) set(m Metric, value, baseline float64, confidence ...float64) {
	finite := func(x float64) bool { return math.Abs(x) < math.Inf(1) }
	if !finite(value + baseline) {
		return
	}
	s.Values[m.Key], s.Baselines[m.Key] = value, baseline
	if confidence != nil && finite(confidence[0]+confidence[1]) {
		s.Confidence[m.Key] = [2]float64(confidence)
	}
}

// average sets each metric to its mean over those parts that have it. The mean of their intervals is a cautious one.
func (s Scores) average(parts []Scores) {
	for _, m := range All {
		var value, baseline, low, high mean
		for _, part := range parts {
			if own, defined := part.Values[m.Key]; defined {
				value.add(own, 1)
				baseline.add(part.Baselines[m.Key], 1)
			}
			if ends, defined := part.Confidence[m.Key]; defined {
				low.add(ends[0], 1)
				high.add(ends[1], 1)
			}
		}
		if s.set(m, value.value(), baseline.value()); low.weight == value.weight {
			s.set(m, value.value(), baseline.value(), low.value(), high.value())
		}
	}
}
