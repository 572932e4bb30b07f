// Package report shows, on one self-contained HTML page, whether a model is of use on some data, and why.
//
// A user's text, such as the names of classes, reaches the page through html/template alone: the pictures hold
// none, and their legends are HTML.
package report

import (
	"cmp"
	"context"
	_ "embed"
	"fmt"
	"html/template"
	"io"

	"github.com/pkg/errors"
	"github.com/mercer/mercer/dataset"
	"github.com/mercer/mercer/internal/metrics"
	"github.com/mercer/mercer/internal/summary"
	"github.com/mercer/mercer/model"
)

//go:embed page.html
var pageSource string

// Names are what the page calls the model and the data.
type Names struct{ Model, Data string }

// A page is everything that the template shows, in its order. A part that does not apply is nil.
type page struct {
	Names
	Rows, OutsideRows int
	Verdict           summary.Verdict
	Threshold         string
	Expectations      []string
	Scores            []summary.Table

	Curves      *curves
	Confusion   *confusion
	Residuals   []figure
	Calibration *calibration
	Columns     *columns
	Patches     []figure
	Worst       *worst
	Strange     *strange
	Layers      *layers
}

// Write measures m on labelled data, and writes the page to w. The same model and data give the same page.
func Write(ctx context.Context, w io.Writer, m *model.Model, data *dataset.Set, names Names) error {
	p, err := newPage(ctx, m, data, names)
	if err != nil {
		return errors.Wrap(err, "report")
	}
	layout, err := template.New("page").Parse(pageSource)
	if err == nil {
		err = layout.Execute(w, p)
	}
	return errors.Wrap(err, "report")
}

func newPage(ctx context.Context, m *model.Model, data *dataset.Set, names Names) (*page, error) {
	scored, err := score(ctx, m, data)
	if err != nil {
		return nil, err
	}
	s, err := newSample(ctx, m, scored)
	if err != nil {
		return nil, err
	}
	p := &page{
		Names: names, Rows: scored.Len(), OutsideRows: scored.outside,
		Verdict: judge(m, scored), Threshold: summary.Threshold(m), Scores: summary.Tables(m, scored.scores),
	}
	for _, v := range m.Validations() {
		p.Expectations = append(p.Expectations, summary.Expectation(m, v))
	}
	var errs [7]error
	if m.Classes() != nil {
		p.Confusion = newConfusion(scored)
		p.Curves, errs[0] = newCurves(scored)
	} else {
		p.Residuals, errs[0] = drawResiduals(scored, m.Schema().LabelNames())
	}
	p.Calibration, errs[1] = newCalibration(ctx, m, scored)
	p.Columns, errs[2] = newColumns(ctx, m, scored, s.legend.Classes)
	p.Patches, errs[3] = drawPatches(ctx, m, scored)
	p.Worst, errs[4] = newWorst(m, scored)
	p.Strange, errs[5] = newStrange(scored)
	if !summary.IsBlend(m) {
		p.Layers, errs[6] = newLayers(ctx, m, scored, s)
	}
	return p, cmp.Or(errs[:]...)
}

// judge adds to the verdict of the scores what only the rows themselves show.
func judge(m *model.Model, data *scored) summary.Verdict {
	v := summary.JudgeTest(m, data.scores)
	if own, naive := data.againstPersistence(); own >= naive && v.Grade != summary.Unknown {
		v.Doubt(fmt.Sprintf("Simply repeating the values of the first date would forecast the later ones as well, with an RMSE of %s against its %s.",
			metrics.RMSE.Format(naive), metrics.RMSE.Format(own)))
	} else if own < naive {
		v.Reasons = append(v.Reasons, fmt.Sprintf("Repeating the values of the first date would have an RMSE of %s.", metrics.RMSE.Format(naive)))
	}
	if data.drift.Found() {
		v.Doubt(fmt.Sprintf("%s of these rows are strange to it, where 5%% is usual.", data.strangeShare()))
	}
	return v
}

func percent(fraction float64) string { return fmt.Sprintf("%.2f%%", 100*fraction) }
