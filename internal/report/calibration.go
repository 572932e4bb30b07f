package report

import (
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/pkg/errors"
	"github.com/mercer/mercer/internal/engine/dense"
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

// A promise is a chance that the model states, and how often that came true, both in percent.
type promise struct{ stated, met float64 }

// newCalibration returns nil for a regression that has no intervals.
func newCalibration(ctx context.Context, m *model.Model, data *scored) (*calibration, error) {
	if m.Classes() != nil {
		promises, gap := reliability(data)
		summary := fmt.Sprintf("The rows are grouped by the probability of their predicted class. "+
			"On average, that is %.1f points away from the share that is right.", gap)
		return drawPromises(summary, "Probabilities", "stated probability, %", "right, %", promises)
	}
	promises, err := coverage(ctx, m, data)
	if err != nil || promises == nil {
		return nil, err
	}
	last := promises[len(promises)-1]
	summary := fmt.Sprintf("The %.0f%% intervals hold %.1f%% of the targets.", last.stated, last.met)
	return drawPromises(summary, "Intervals", "level, %", "targets inside, %", promises)
}

// reliability cuts the rows into equal groups by their confidence. gap is the mean distance between stated and met.
func reliability(data *scored) (promises []promise, gap float64) {
	const mostGroups, fewestRows = 10, 30
	confidences, order := slices.Clone(data.confidences), make([]int, data.Len())
	floats.ArgsortStable(confidences, order)
	right := make([]float64, len(order))
	for i, row := range order {
		if data.answers[row] == data.class(row) {
			right[i] = 1
		}
	}
	groups := max(1, min(mostGroups, len(order)/fewestRows))
	for group := range groups {
		from, to := group*len(order)/groups, (group+1)*len(order)/groups
		p := promise{100 * stat.Mean(confidences[from:to], nil), 100 * stat.Mean(right[from:to], nil)}
		promises, gap = append(promises, p), gap+math.Abs(p.stated-p.met)/float64(groups)
	}
	return promises, gap
}

// coverage returns a promise for each level that the model has intervals at.
func coverage(ctx context.Context, m *model.Model, data *scored) (promises []promise, err error) {
	const mostRows = 4096
	x := dense.Rows(data.X, 0, min(data.Len(), mostRows))
	for _, level := range []float64{0.1, 0.3, 0.5, 0.7, 0.8, 0.9} {
		predictions, err := m.PredictInterval(ctx, x, level)
		if errors.Is(err, model.ErrUncalibrated) {
			break
		}
		if err != nil {
			return nil, err
		}
		var inside, all float64
		for i, p := range predictions {
			for j, target := range data.actual.RawRowView(i) {
				if all++; p.Low[j] <= target && target <= p.High[j] {
					inside++
				}
			}
		}
		promises = append(promises, promise{100 * level, 100 * inside / all})
	}
	return promises, nil
}

func drawPromises(summary, title, across, up string, promises []promise) (*calibration, error) {
	var stated, met []float64
	for _, p := range promises {
		stated, met = append(stated, p.stated), append(met, p.met)
	}
	figures, err := render(chart{title: title, draw: func(p *plot.Plot) error {
		p.X.Label.Text, p.Y.Label.Text = across, up
		low := 10 * math.Floor(min(slices.Min(stated), slices.Min(met), 90)/10)
		p.X.Min, p.X.Max, p.Y.Min, p.Y.Max = low, 100, low, 100
		addGrid(p)
		addIdeal(p, 1)
		_, err := addLine(p, stated, met, classColour(0))
		return err
	}})
	return &calibration{summary, figures}, err
}
