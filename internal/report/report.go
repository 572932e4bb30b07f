// Package report shows, on one self-contained HTML page, what a model and each of its layers make of some data.
//
// A user's text, such as the names of classes, reaches the page through html/template alone: the pictures hold
// none, and their legends are HTML.
package report

import (
	"context"
	_ "embed"
	"fmt"
	"html/template"
	"io"

	"github.com/pkg/errors"
	"github.com/mercer/mercer/dataset"
	"github.com/mercer/mercer/model"
)

//go:embed page.html
var pageSource string

// Names are what the page calls the model and the data.
type Names struct{ Model, Data string }

// A page is everything that the template shows.
type page struct {
	Names
	Rows, ScoredRows, SampledRows, OutsideRows int
	// SampledClasses is set if the layers were measured on only so many of the classes.
	SampledClasses int
	Score          string
	Unit           unit
	Verdict        verdict
	Sections       []section
	Legend         legend
	Columns        *columns
	Calibration    *calibration
	Strange        *strange
	Confusion      *confusion
	Residuals      *residuals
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
		Names: names, Rows: data.Len(), ScoredRows: scored.Len(), SampledRows: s.rows,
		SampledClasses: s.someClasses, Unit: s.unit, Legend: s.legend, OutsideRows: scored.outside,
	}
	if p.Columns, err = newColumns(ctx, m, scored.Set, s.legend.Classes); err != nil {
		return nil, err
	}
	if p.Calibration, err = newCalibration(ctx, m, scored); err != nil {
		return nil, err
	}
	if p.Strange, err = newStrange(m.Schema(), scored); err != nil {
		return nil, err
	}
	layers, err := layersOf(m.Spec())
	if err != nil {
		return nil, err
	}
	findings, ideal := make([]finding, len(layers)), s.ideal()
	for i, l := range layers {
		if findings[i], err = examine(ctx, m, l, s, ideal); err != nil {
			return nil, errors.Wrap(err, l.name)
		}
	}
	if m.Classes() != nil {
		p.Score, p.Confusion = "error "+percent(scored.overall), newConfusion(scored)
	} else {
		p.Score = fmt.Sprintf("RMSE %.5g", scored.overall)
		if p.Residuals, err = newResiduals(scored, m.Schema().LabelNames()); err != nil {
			return nil, err
		}
	}
	decline := 1.0
	if stages := m.Stages(); len(stages) > 0 && stages[len(stages)-1].Validated {
		decline = scored.overall / stages[len(stages)-1].Error
	}
	p.Verdict = judge(findings, s.unit, decline)
	p.Sections, err = sections(m, findings, s, p.Verdict)
	return p, err
}

func percent(fraction float64) string { return fmt.Sprintf("%.2f%%", 100*fraction) }
