package report

import (
	"cmp"
	"context"
	"fmt"
	"image/color"
	"math"
	"slices"
	"time"

	"github.com/mercer/mercer/dataset"
	"github.com/mercer/mercer/model"
	"gonum.org/v1/plot"
)

const (
	maxListedColumns = 15
	maxEffects       = 8
	maxEffectClasses = 5
	// maxShuffledColumns bounds the work, which is hundreds of predictions for each column.
	maxShuffledColumns = 1000
)

// columns says which of a table's columns the model relies on, and how.
type columns struct {
	Loss        string
	Importances []importance
	Omitted     int
	TooMany     bool
	Quantity    string // what the effects are on
	Effects     []figure
	Legend      legend
}

type importance struct {
	Column, Value string
	Share         float64 // a percentage of the longest bar
}

// A columnEffect is a column's effect on each of the model's outputs.
type columnEffect struct {
	dataset.Column
	effects []model.Effect
}

// An output is a class or a target whose effects are drawn.
type output struct {
	index  int
	name   string
	colour color.NRGBA
}

// newColumns returns nil for a model of images.
func newColumns(ctx context.Context, m *model.Model, data *scored, classes []swatch) (*columns, error) {
	shape := m.Spec().Shape
	if len(shape) > 1 || data.Len() < 2 {
		return nil, nil
	}
	if cmp.Or(len(m.Schema().Columns), shape[0]) > maxShuffledColumns {
		return &columns{TooMany: true}, nil
	}
	all, err := m.Importances(ctx, data.Set)
	if err != nil {
		return nil, err
	}
	c := &columns{Omitted: max(0, len(all)-maxListedColumns)}
	var leading []columnEffect
	for _, i := range all[:len(all)-c.Omitted] {
		share := 0.0
		if i.Importance > 0 {
			share = 100 * i.Importance / all[0].Importance
		}
		c.Importances = append(c.Importances, importance{i.Column, spell(i.Importance, all[0].Importance), share})
		if column := columnNamed(m.Schema(), i.Column); len(leading) < maxEffects && i.Importance > 0 && column.Hashes == nil {
			effects, err := m.Effects(ctx, data.Set, i.Column)
			if err != nil {
				return nil, err
			}
			leading = append(leading, columnEffect{column, effects})
		}
	}
	c.Loss, c.Quantity = "RMSE", "the predicted "+m.Schema().LabelNames()[0]
	outputs, axis := []output{{colour: classColour(0)}}, "mean prediction"
	if m.Classes() != nil {
		c.Loss, c.Quantity = "log loss", "the probability"
		outputs, axis = mostMoved(m.Classes(), classes, leading, data.scores.Class), "mean probability"
		for _, o := range outputs {
			c.Legend.Classes = append(c.Legend.Classes, swatch{o.name, hex(o.colour)})
		}
	}
	c.Effects, err = drawEffects(leading, outputs, axis)
	return c, err
}

// spell writes a value with as many decimals as show three digits of the size that it is compared with.
func spell(value, size float64) string {
	decimals := 2 - int(math.Floor(math.Log10(math.Abs(cmp.Or(size, 1)))))
	return fmt.Sprintf("%.*f", max(0, decimals), value)
}

func columnNamed(schema *dataset.Schema, name string) dataset.Column {
	if at := slices.IndexFunc(schema.Columns, func(c dataset.Column) bool { return c.Name == name }); at >= 0 {
		return schema.Columns[at]
	}
	return dataset.Column{Name: name}
}

// on returns the effects on one output.
func (c columnEffect) on(o output) (values []float64) {
	for _, effect := range c.effects {
		values = append(values, effect.Values[o.index])
	}
	return values
}

// mostMoved returns those of the page's classes whose probabilities the columns move most, in the page's colours.
func mostMoved(known []string, shown []swatch, leading []columnEffect, rarer string) (outputs []output) {
	if rarer != "" { // the other mirrors it
		return []output{{slices.Index(known, rarer), rarer, classColour(0)}}
	}
	moved := map[output]float64{}
	for i, class := range shown {
		o := output{slices.Index(known, class.Name), class.Name, classColour(i)}
		outputs = append(outputs, o)
		for _, c := range leading {
			moved[o] += slices.Max(c.on(o)) - slices.Min(c.on(o))
		}
	}
	slices.SortStableFunc(outputs, func(a, b output) int { return cmp.Compare(moved[b], moved[a]) })
	return outputs[:min(len(outputs), maxEffectClasses)]
}

// drawEffects puts all on one scale, so that a small effect looks small.
func drawEffects(leading []columnEffect, outputs []output, axis string) (figures []figure, err error) {
	scale := dataset.Range{Low: math.Inf(1), High: math.Inf(-1)}
	for _, c := range leading {
		for _, o := range outputs {
			scale.Low, scale.High = min(scale.Low, slices.Min(c.on(o))), max(scale.High, slices.Max(c.on(o)))
		}
	}
	for _, c := range leading {
		if c.Categories != nil {
			figures = append(figures, c.dotFigure(outputs, axis, scale))
			continue
		}
		drawn, err := render(c.lineChart(outputs, axis, scale))
		if err != nil {
			return nil, err
		}
		figures = append(figures, drawn...)
	}
	return figures, nil
}

func (c columnEffect) lineChart(outputs []output, axis string, scale dataset.Range) chart {
	var numbers []float64
	for _, effect := range c.effects {
		numbers = append(numbers, effect.Number)
	}
	return chart{title: c.Name, draw: func(p *plot.Plot) error {
		p.Y.Label.Text, p.Y.Min, p.Y.Max = axis, scale.Low, scale.High
		if c.Kind == dataset.KindTime {
			p.X.Tick.Marker = plot.TickerFunc(timeTicks)
		}
		addGrid(p)
		for _, o := range outputs {
			if _, err := addLine(p, numbers, c.on(o), o.colour); err != nil {
				return err
			}
		}
		return nil
	}}
}

// timeTicks marks the two ends of an axis of seconds.
func timeTicks(low, high float64) (ticks []plot.Tick) {
	const week = 7 * 24 * 60 * 60
	layout := time.DateOnly
	if high-low < week {
		layout = time.DateTime
	}
	for _, seconds := range []float64{low, high} {
		ticks = append(ticks, plot.Tick{Value: seconds, Label: time.Unix(int64(seconds), 0).UTC().Format(layout)})
	}
	return ticks
}

// A dotPlot has a row for each category. It is HTML, since the categories are the user's text.
type dotPlot struct {
	Rows            []dotRow
	Axis, Low, High string
}

type dotRow struct {
	Category string
	Dots     []dot
}

type dot struct {
	Colour, Value string
	At            float64 // a percentage of the axis
}

func (c columnEffect) dotFigure(outputs []output, axis string, scale dataset.Range) figure {
	span := cmp.Or(scale.High-scale.Low, 1)
	dots := &dotPlot{Axis: axis, Low: spell(scale.Low, span), High: spell(scale.High, span)}
	for _, effect := range c.effects {
		row := dotRow{Category: effect.Category}
		for _, o := range outputs {
			value := effect.Values[o.index]
			row.Dots = append(row.Dots, dot{hex(o.colour), spell(value, span), 100 * (value - scale.Low) / span})
		}
		dots.Rows = append(dots.Rows, row)
	}
	f := figure{Title: c.Name, Dots: dots}
	if all := len(c.Categories) + len(c.Numbered); len(c.effects) < all {
		f.Note = fmt.Sprintf("the commonest %d of %d", len(c.effects), all)
	}
	return f
}
