package report

import (
	"image/color"
	"math"
	"slices"
	"sort"

	"github.com/mercer/mercer/dataset"
	"github.com/mercer/mercer/internal/engine/dense"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/plot"
)

const maxPlottedTargets = 6

// drawResiduals plots the first few targets.
func drawResiduals(data *scored, names []string) ([]figure, error) {
	var charts []chart
	for j, name := range names[:min(len(names), maxPlottedTargets)] {
		actual, predicted := mat.Col(nil, j, data.actual), mat.Col(nil, j, data.predicted)
		rows, errs := data.sample(maxSampledRows), floats.SubTo(make([]float64, data.Len()), actual, predicted)
		charts = append(charts, fitChart("Predictions", name, "actual", dense.Pick(predicted, rows), dense.Pick(actual, rows), 1),
			fitChart("Residuals", name, "actual − predicted", dense.Pick(predicted, rows), dense.Pick(errs, rows), 0))
		if data.Times != nil {
			charts = append(charts, timeChart(data, name, actual, predicted))
		}
	}
	return render(charts...)
}

// fitChart plots y against the predictions, with the line through the origin that a perfect model would keep to.
func fitChart(title, target, axis string, predicted, y []float64, slope float64) chart {
	return chart{title, target, func(p *plot.Plot) error {
		p.X.Label.Text, p.Y.Label.Text = "predicted", axis
		err := drawPoints(p, predicted, y, slices.Repeat([]color.NRGBA{classColour(0)}, len(y)))
		addIdeal(p, slope)
		return err
	}}
}

// timeChart follows the mean target and the mean prediction through the dates.
func timeChart(data *scored, target string, actual, predicted []float64) chart {
	const mostPoints = 100
	stretches := byQuantile(data.Times, mostPoints)
	means := func(values []float64) (all []float64) {
		for _, rows := range stretches {
			all = append(all, stat.Mean(dense.Pick(values, rows), dense.Pick(data.Weights, rows)))
		}
		return all
	}
	return chart{"Over time", target, func(p *plot.Plot) error {
		if p.Y.Label.Text = "mean"; data.Schema != nil && columnNamed(data.Schema, data.Schema.Time).Kind == dataset.KindTime {
			p.X.Tick.Marker = plot.TickerFunc(timeTicks)
		}
		return drawCurves(p, means(data.Times), []curve{{"actual", classColour(0), means(actual)}, {"predicted", classColour(1), means(predicted)}})
	}}
}

// byQuantile cuts some values into at most so many runs of about one size, ascending, and returns their indices. Ties stay together.
func byQuantile(values []float64, most int) (runs [][]int) {
	sorted, runs := slices.Sorted(slices.Values(values)), make([][]int, most)
	for i, value := range values {
		from, to := sort.SearchFloat64s(sorted, value), sort.SearchFloat64s(sorted, math.Nextafter(value, math.Inf(1)))
		run := most * (from + to - 1) / (2 * len(values))
		runs[run] = append(runs[run], i)
	}
	return slices.DeleteFunc(runs, func(run []int) bool { return run == nil })
}
