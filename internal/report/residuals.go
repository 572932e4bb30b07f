package report

import (
	"fmt"
	"image/color"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/plot"
)

const maxPlottedTargets = 6

// residuals has a line of figures for each target, and plots for the first few.
type residuals struct {
	Targets []targetFit
	Figures []figure
}

type targetFit struct{ Name, RMSE, Bias, Explained string }

func newResiduals(data *scored, names []string) (*residuals, error) {
	r, rows := &residuals{}, data.Len()
	var charts []chart
	for j, name := range names {
		actual, predicted := mat.Col(nil, j, data.actual), mat.Col(nil, j, data.predicted)
		errs := floats.SubTo(make([]float64, rows), actual, predicted)
		meanSquare := floats.Dot(errs, errs) / float64(rows)
		fit := targetFit{name, fmt.Sprintf("%.5g", math.Sqrt(meanSquare)), fmt.Sprintf("%.3g", stat.Mean(errs, nil)), "–"}
		if variance := stat.PopVariance(actual, nil); variance > 0 {
			fit.Explained = fmt.Sprintf("%.3f", 1-meanSquare/variance)
		}
		r.Targets = append(r.Targets, fit)
		if j < maxPlottedTargets {
			charts = append(charts, fitChart("Predictions", name, "actual", predicted, actual, 1), fitChart("Residuals", name, "actual − predicted", predicted, errs, 0))
		}
	}
	var err error
	r.Figures, err = render(charts...)
	return r, err
}

// fitChart plots y against the predictions, with the line through the origin that a perfect model would keep to.
func fitChart(title, target, axis string, predicted, y []float64, slope float64) chart {
	n := min(len(y), maxSampledRows)
	return chart{title, target, func(p *plot.Plot) error {
		p.X.Label.Text, p.Y.Label.Text = "predicted", axis
		err := drawPoints(p, predicted[:n], y[:n], slices.Repeat([]color.NRGBA{classColour(0)}, n))
		addIdeal(p, slope)
		return err
	}}
}
