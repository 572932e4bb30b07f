package report

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/mercer/mercer/internal/metrics"
	"github.com/mercer/mercer/internal/summary"
	"github.com/mercer/mercer/model"
	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
)

// curves shows what every threshold would give: for the rarer of two classes, or else for the few that are ranked worst.
type curves struct {
	Figures    []figure
	Legend     legend
	Thresholds summary.Table
}

// newCurves returns nil if all the rows are of one class.
func newCurves(data *scored) (_ *curves, err error) {
	const mostClasses = 5
	classes := slices.DeleteFunc(slices.Clone(data.scores.Classes), func(c model.Scores) bool {
		_, ranked := c.Values[metrics.AUC.Key]
		return !ranked || c.Class != cmp.Or(data.scores.Class, c.Class)
	})
	if len(classes) == 0 {
		return nil, nil
	}
	area := metrics.AveragePrecision.Key
	slices.SortStableFunc(classes, func(a, b model.Scores) int { return cmp.Compare(a.Values[area], b.Values[area]) })
	classes = classes[:min(len(classes), mostClasses)]

	c := &curves{}
	var roc, precise []trace
	for i, class := range classes {
		points := data.tally.Curve(class.Class)
		c.Legend.Classes = append(c.Legend.Classes, swatch{class.Class, hex(classColour(i))})
		recall, precision := class.Values[metrics.Recall.Key], class.Values[metrics.Precision.Key]
		share, taken := class.Baselines[metrics.Precision.Key], class.Baselines[metrics.Recall.Key]
		rates := trace{line: plotter.XYs{{}}, own: plotter.XY{X: taken * (1 - precision) / (1 - share), Y: recall}, chance: plotter.XYs{{}, {X: 1, Y: 1}}}
		finds := trace{own: plotter.XY{X: recall, Y: precision}, chance: plotter.XYs{{Y: share}, {X: 1, Y: share}}}
		var last model.Point
		for _, p := range points {
			if rates.line = append(rates.line, plotter.XY{X: p.FalsePositiveRate, Y: p.Recall}); p.Recall > last.Recall { // in steps, whose area is the average precision
				finds.line = append(finds.line, plotter.XY{X: last.Recall, Y: p.Precision}, plotter.XY{X: p.Recall, Y: p.Precision})
			}
			last = p
		}
		if roc, precise = append(roc, rates), append(precise, finds); data.scores.Class != "" {
			c.Thresholds = thresholds(points, share)
		}
	}
	note := func(m metrics.Metric) string {
		if data.scores.Class == "" {
			return "the classes of least average precision"
		}
		return m.Name + " " + m.Format(data.scores.Values[m.Key])
	}
	c.Figures, err = render(traceChart("ROC curve", note(metrics.AUC), "false positive rate", "recall", roc),
		traceChart("Precision and recall", note(metrics.AveragePrecision), "recall", "precision", precise))
	return c, err
}

// thresholds lists what it takes to reach a few recalls.
func thresholds(points []model.Point, share float64) summary.Table {
	table, last := summary.Table{{"threshold", "recall", "precision", "rows flagged"}}, -1
	for _, recall := range []float64{0.25, 0.5, 0.75, 0.9, 0.95} {
		if at := slices.IndexFunc(points, func(p model.Point) bool { return p.Recall >= recall }); at > last {
			p := points[at]
			table, last = append(table, []string{fmt.Sprintf("%.4g", p.Threshold), percent(p.Recall), percent(p.Precision), percent(share * p.Recall / p.Precision)}), at
		}
	}
	return table
}

// A trace is one class's curve, that of chance, and the point of the model's own answers.
type trace struct {
	line, chance plotter.XYs
	own          plotter.XY
}

func traceChart(title, note, across, up string, traces []trace) chart {
	return chart{title, note, func(p *plot.Plot) error {
		p.X.Label.Text, p.Y.Label.Text = across, up
		p.X.Min, p.X.Max, p.Y.Min, p.Y.Max = 0, 1, 0, 1
		addGrid(p)
		for i, t := range traces {
			dot := draw.GlyphStyle{Color: classColour(i), Radius: 3.5, Shape: draw.CircleGlyph{}}
			p.Add(&plotter.Line{XYs: t.chance, LineStyle: draw.LineStyle{Color: rgb(0x8a94a3), Width: 1, Dashes: []vg.Length{4, 3}}},
				&plotter.Line{XYs: thinned(t.line), LineStyle: draw.LineStyle{Color: classColour(i), Width: 1.5}},
				&plotter.Scatter{XYs: plotter.XYs{t.own}, GlyphStyle: dot})
		}
		return nil
	}}
}

// thinned leaves out the points of a line that lie too close to be seen.
func thinned(line plotter.XYs) (kept plotter.XYs) {
	const pixel = 0.003
	for i, p := range line {
		if i == 0 || i == len(line)-1 || math.Hypot(p.X-kept[len(kept)-1].X, p.Y-kept[len(kept)-1].Y) > pixel {
			kept = append(kept, p)
		}
	}
	return kept
}
