package report

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/pkg/errors"
	"github.com/mercer/mercer/model"
	"gonum.org/v1/plot"
)

// layers is the part of the page that shows what each layer makes of a sample.
type layers struct {
	Diagnosis diagnosis
	Sections  []section
	Legend    legend
	Unit      unit
	// Classes is set if the sample's Rows are of only so many.
	Rows, Classes int
}

func newLayers(ctx context.Context, m *model.Model, data *scored, s *sample) (*layers, error) {
	all, err := layersOf(m.Spec())
	if err != nil {
		return nil, err
	}
	findings, ideal := make([]finding, len(all)), s.ideal()
	for i, l := range all {
		if findings[i], err = examine(ctx, m, l, s, ideal); err != nil {
			return nil, errors.Wrap(err, l.name)
		}
	}
	decline := 1.0
	// Under a threshold, the stage's error is that of other answers.
	if stages := m.Stages(); len(stages) > 0 && stages[len(stages)-1].Validated && m.Decision() == nil {
		decline = data.errorOn(data.shuffled) / stages[len(stages)-1].Error
	}
	l := &layers{Diagnosis: diagnose(findings, s.unit, decline), Legend: s.legend, Unit: s.unit, Rows: s.rows, Classes: s.someClasses}
	l.Sections, err = sections(m, findings, s, l.Diagnosis)
	return l, err
}

// A section is a layer's part of the page.
type section struct {
	Name, Parts      string
	Width            int
	Alignment, Score string
	AlignmentShare   float64 // percentages of the longest bar
	ScoreShare       float64
	Named            bool // by the diagnosis
	Training         []string
	Figures          []figure
}

func sections(m *model.Model, findings []finding, s *sample, v diagnosis) ([]section, error) {
	var worst float64
	for _, f := range findings {
		worst = max(worst, s.unit.value(f.losses))
	}
	all := make([]section, len(findings))
	for i, f := range findings {
		all[i] = section{
			Name: capital(f.name), Parts: cmp.Or(describeAll(f.parts, " → "), "as read"), Width: f.width, Named: f.name == v.layer,
			Alignment: fmt.Sprintf("%.3f", f.alignment), AlignmentShare: 100 * f.alignment,
			Score: s.unit.format(f.losses), ScoreShare: 100 * s.unit.value(f.losses) / cmp.Or(worst, 1),
		}
		charts := []chart{kernelChart(f, s), componentsChart(f, s)}
		for _, stage := range m.Stages() {
			if stage.Layers == f.end {
				all[i].Training = append(all[i].Training, achievement(stage, s.labels != nil))
				charts = append(charts, curveCharts(stage, s.labels != nil)...)
			}
		}
		var err error
		if all[i].Figures, err = render(charts...); err != nil {
			return nil, errors.Wrap(err, f.name)
		}
	}
	return all, nil
}

func capital(s string) string { return strings.ToUpper(s[:1]) + s[1:] }

// achievement says what a stage measured when it was trained.
func achievement(stage model.Stage, classify bool) string {
	result := fmt.Sprintf("RMSE %.5g", stage.Error)
	if stage.Kernel != nil {
		result = fmt.Sprintf("alignment %.3f", stage.Alignment)
	} else if classify {
		result = "error " + percent(stage.Error)
	}
	if stage.Headed {
		result += ", through its head,"
	}
	rows := "training"
	if stage.Validated {
		rows = "validation"
	}
	kept := "ended"
	if stage.Kept > 0 {
		kept = fmt.Sprint("kept the weights of epoch ", stage.Kept)
	} else if stage.Kept < 0 {
		kept = "kept the weights that it began with"
	}
	return fmt.Sprintf("Stage “%s” ran to epoch %d and %s, with loss %.4f and %s on its %s rows.",
		stage.Name, len(stage.Curve), kept, stage.Loss, result, rows)
}

// curveCharts draws a stage's learning curve. An output stage validates by its error, which needs an axis of its own.
func curveCharts(stage model.Stage, classify bool) []chart {
	if len(stage.Curve) == 0 {
		return nil
	}
	training, validation := curve{name: "training", colour: classColour(0)}, curve{name: "validation", colour: classColour(1)}
	scale, measure := 1.0, "RMSE"
	if classify && stage.Kernel == nil {
		scale, measure = 100, "error, %"
	}
	for _, epoch := range stage.Curve {
		training.values, validation.values = append(training.values, epoch.Loss), append(validation.values, scale*epoch.Validation)
	}
	of := func(title, axis string, curves ...curve) chart {
		return chart{title, stage.Name, func(p *plot.Plot) error { return drawLearning(p, axis, curves, stage.Kept) }}
	}
	switch {
	case !stage.Validated:
		return []chart{of("Learning curve", "loss", training)}
	case stage.Kernel != nil:
		return []chart{of("Learning curve", "loss", training, validation)}
	}
	return []chart{of("Learning curve", "loss", training), of("Validation", measure, validation)}
}

func kernelChart(f finding, s *sample) chart {
	return chart{"Kernel matrix", describeKernel(f.kernel), func(p *plot.Plot) error {
		drawKernelMatrix(p, f.gram, s.colours)
		return nil
	}}
}

func componentsChart(f finding, s *sample) chart {
	first, second := f.components[0], f.components[1]
	return chart{"Principal components", fmt.Sprintf("%.0f%% of the variance", 100*(first.share+second.share)), func(p *plot.Plot) error {
		p.X.Label.Text, p.Y.Label.Text = fmt.Sprintf("first, %.0f%%", 100*first.share), fmt.Sprintf("second, %.0f%%", 100*second.share)
		heights := second.scores
		if second.share < 1e-6 { // the rows lie on a line, where they would hide each other
			p.Y.Label.Text, heights = "rows, in sorted order", counting(s.rows)
		}
		return drawPoints(p, first.scores, heights, s.colours)
	}}
}
