package report

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"strconv"

	"github.com/pkg/errors"
	"github.com/mercer/mercer/internal/engine/dense"
	"github.com/mercer/mercer/internal/metrics"
	"github.com/mercer/mercer/internal/task"
	"github.com/mercer/mercer/model"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/plot"
)

// A calibration compares how sure the model is with how often it is right.
type calibration struct {
	Summary string
	Figures []figure
}

// newCalibration returns nil for a regression that has no intervals.
func newCalibration(ctx context.Context, m *model.Model, data *scored) (*calibration, error) {
	if m.Classes() != nil {
		return reliability(data)
	}
	stated, observed, err := coverage(ctx, m, data)
	if err != nil || stated == nil {
		return nil, err
	}
	summary := fmt.Sprintf("The %.0f%% intervals hold %.1f%% of the targets.", stated[len(stated)-1], observed[len(stated)-1])
	return drawCalibration(summary, "Intervals", "level, %", "targets inside, %", stated, observed)
}

// reliability compares the probability of the rarer of two classes with its share, or else that of the predicted class with the share that is right.
func reliability(data *scored) (*calibration, error) {
	const mostGroups, fewestRows = 10, 30
	stated, held, subject := slices.Clone(data.confidences), make([]float64, data.Len()), "their predicted class"
	claimed := data.answers // the class that each row's probability is of
	if name := data.scores.Class; name != "" {
		claimed, subject = slices.Repeat([]int{slices.Index(data.Classes, name)}, data.Len()), strconv.Quote(name)
	}
	for row, class := range claimed {
		if held[row] = metrics.Indicator(data.Labels[row] == class); class != data.answers[row] {
			stated[row] = 1 - stated[row]
		}
	}
	// A row counts by its probability too, or a rare class's likely rows would all fall in the last group.
	order, mean := dense.GreatestFirst(stated), stat.Mean(stated, nil)
	groups, at, reached := make([][]int, max(1, min(mostGroups, len(order)/fewestRows))), 0, 0.0
	for i, row := range order {
		if len(groups[at]) >= fewestRows && stated[row] < stated[order[i-1]] {
			at = min(len(groups)-1, int(reached*float64(len(groups))))
		}
		groups[at] = append(groups[at], row)
		reached += (1 + stated[row]/cmp.Or(mean, 1)) / float64(2*len(order))
	}
	var across, up, gaps, weights []float64
	for _, rows := range slices.DeleteFunc(groups, func(rows []int) bool { return rows == nil }) {
		own := dense.Pick(data.Weights, rows)
		p, share := 100*stat.Mean(dense.Pick(stated, rows), own), 100*stat.Mean(dense.Pick(held, rows), own)
		across, up, gaps, weights = append(across, p), append(up, share), append(gaps, math.Abs(p-share)), append(weights, floats.Sum(own))
	}
	summary := fmt.Sprintf("The rows are grouped by the probability of %s, whose mean is %s, while %s are of that class. "+
		"On average, a group's probability is %.1f points away from its share.",
		subject, percent(stat.Mean(stated, data.Weights)), percent(stat.Mean(held, data.Weights)), stat.Mean(gaps, weights))
	return drawCalibration(summary, "Probabilities", "stated probability, %", "actual share, %", across, up)
}

// coverage returns each level that the model has intervals at, and the share of targets inside them, in percent.
//
// Another level scales every row's interval for a target alike, on the scale that it was fitted on. So the rows are predicted once, at the highest level,
// and the first row alone gives the scale of each lower one.
func coverage(ctx context.Context, m *model.Model, data *scored) (stated, observed []float64, err error) {
	const mostRows = 4096
	sample, spec := data.Select(data.sample(mostRows)), m.Spec()
	warped := func(values []float64) []float64 {
		return task.Scaling{Unit: spec.TargetUnit}.Warp(slices.Clone(values))
	}
	radii := func(p model.Prediction) []float64 {
		return floats.SubTo(make([]float64, len(p.High)), warped(p.High), warped(p.Values))
	}
	var widest []model.Prediction
	x, actual := sample.X, dense.ToMat(sample.Targets)
	for _, level := range []float64{0.9, 0.8, 0.7, 0.5, 0.3, 0.1} {
		predictions, err := m.PredictInterval(ctx, x, level)
		if errors.Is(err, model.ErrUncalibrated) {
			continue
		}
		if err != nil {
			return nil, nil, err
		}
		if widest == nil {
			widest, x = predictions, dense.Rows(x, 0, 1)
		}
		own, first, inside := radii(predictions[0]), radii(widest[0]), make([]float64, len(widest))
		for i, p := range widest {
			targets, centres := warped(actual.RawRowView(i)), warped(p.Values)
			for j, radius := range radii(p) {
				inside[i] += metrics.Indicator(math.Abs(targets[j]-centres[j]) <= radius*own[j]/cmp.Or(first[j], 1)) / float64(len(targets))
			}
		}
		stated, observed = slices.Insert(stated, 0, 100*level), slices.Insert(observed, 0, 100*stat.Mean(inside, sample.Weights))
	}
	return stated, observed, nil
}

func drawCalibration(summary, title, across, up string, stated, observed []float64) (*calibration, error) {
	figures, err := render(chart{title: title, draw: func(p *plot.Plot) error {
		p.X.Label.Text, p.Y.Label.Text = across, up
		low := 10 * math.Floor(min(slices.Min(stated), slices.Min(observed), 90)/10)
		high := 10 * math.Ceil(max(slices.Max(stated), slices.Max(observed), low+1)/10)
		p.X.Min, p.X.Max, p.Y.Min, p.Y.Max = low, high, low, high
		addGrid(p)
		addIdeal(p, 1)
		_, err := addLine(p, stated, observed, classColour(0))
		return err
	}})
	return &calibration{summary, figures}, err
}
