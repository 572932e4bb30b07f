package report

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/pkg/errors"
	"github.com/mercer/mercer/internal/engine/dense"
	"github.com/mercer/mercer/model"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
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
		stated, observed := reliability(data)
		summary := fmt.Sprintf("The rows are grouped by the probability of their predicted class. "+
			"On average, that is %.1f points away from the share that is right.", floats.Distance(stated, observed, 1)/float64(len(stated)))
		return drawCalibration(summary, "Probabilities", "stated probability, %", "right, %", stated, observed)
	}
	stated, observed, err := coverage(ctx, m, data)
	if err != nil || stated == nil {
		return nil, err
	}
	summary := fmt.Sprintf("The %.0f%% intervals hold %.1f%% of the targets.", stated[len(stated)-1], observed[len(stated)-1])
	return drawCalibration(summary, "Intervals", "level, %", "targets inside, %", stated, observed)
}

// reliability cuts the rows into equal groups by their confidence, and returns each one's confidence and accuracy, in percent.
func reliability(data *scored) (stated, observed []float64) {
	const mostGroups, fewestRows = 10, 30
	confidences, order := slices.Clone(data.confidences), make([]int, data.Len())
	floats.ArgsortStable(confidences, order)
	right := make([]float64, len(order))
	for i, row := range order {
		if data.answers[row] == data.task.Labels[row] {
			right[i] = 1
		}
	}
	groups := max(1, min(mostGroups, len(order)/fewestRows))
	for group := range groups {
		from, to := group*len(order)/groups, (group+1)*len(order)/groups
		stated, observed = append(stated, 100*stat.Mean(confidences[from:to], nil)), append(observed, 100*stat.Mean(right[from:to], nil))
	}
	return stated, observed
}

// coverage returns each level that the model has intervals at, and the share of targets inside them, in percent.
//
// Another level scales every row's interval for a target alike. So the rows are predicted once, at the highest level,
// and the first row alone gives the scale of each lower one.
func coverage(ctx context.Context, m *model.Model, data *scored) (stated, observed []float64, err error) {
	const mostRows = 4096
	var widest []model.Prediction
	rows := min(data.Len(), mostRows)
	for _, level := range []float64{0.9, 0.8, 0.7, 0.5, 0.3, 0.1} {
		predictions, err := m.PredictInterval(ctx, dense.Rows(data.X, 0, rows), level)
		if errors.Is(err, model.ErrUncalibrated) {
			continue
		}
		if err != nil {
			return nil, nil, err
		}
		if widest == nil {
			widest, rows = predictions, 1
		}
		stated, observed = slices.Insert(stated, 0, 100*level), slices.Insert(observed, 0, 100*shareInside(data.actual, widest, predictions[0]))
	}
	return stated, observed, nil
}

// shareInside returns the share of targets inside their intervals, once those are scaled so that the first row's is first's.
func shareInside(actual *mat.Dense, predictions []model.Prediction, first model.Prediction) float64 {
	radius := func(p model.Prediction, j int) float64 { return (p.High[j] - p.Low[j]) / 2 }
	var inside, all float64
	for i, p := range predictions {
		for j, target := range actual.RawRowView(i) {
			scale := radius(first, j) / cmp.Or(radius(predictions[0], j), 1)
			if all++; math.Abs(target-p.Values[j]) <= scale*radius(p, j) {
				inside++
			}
		}
	}
	return inside / all
}

func drawCalibration(summary, title, across, up string, stated, observed []float64) (*calibration, error) {
	figures, err := render(chart{title: title, draw: func(p *plot.Plot) error {
		p.X.Label.Text, p.Y.Label.Text = across, up
		low := 10 * math.Floor(min(slices.Min(stated), slices.Min(observed), 90)/10)
		p.X.Min, p.X.Max, p.Y.Min, p.Y.Max = low, 100, low, 100
		addGrid(p)
		addIdeal(p, 1)
		_, err := addLine(p, stated, observed, classColour(0))
		return err
	}})
	return &calibration{summary, figures}, err
}
