package report

import (
	"cmp"
	"fmt"
	"image"
	"image/color"
	"math"
	"slices"

	"github.com/mercer/mercer/dataset"
	"github.com/mercer/mercer/internal/engine/dense"
	"gonum.org/v1/plot"
	"gorgonia.org/tensor"
)

const strangestRows, mostCells = 12, 40

// strange shows the rows that are least like training's, and what setting them aside would gain.
type strange struct {
	Share    string
	Drifted  bool
	Moved    []string
	Figures  []figure
	Columns  []string
	Omitted  int // columns
	Rows     []strangeRow
	Pictures []figure
}

type strangeRow struct {
	Row                     int
	Novelty, Actual, Answer string
	Cells                   []string
}

// newStrange returns nil for a model that has no novelty.
func newStrange(schema *dataset.Schema, data *scored) (s *strange, err error) {
	if data.novelties == nil {
		return nil, nil
	}
	order := dense.GreatestFirst(data.novelties)
	s = &strange{Share: fmt.Sprintf("%.1f%%", 100*float64(data.drift.Strange)/float64(data.Len())), Drifted: data.drift.Found(), Moved: data.drift.Moved()}
	if s.Figures, err = render(setAside(data, order)); err != nil {
		return nil, err
	}
	strangest := order[:min(len(order), strangestRows)]
	if len(schema.RowShape) == 3 {
		s.Pictures, err = render(pictureCharts(data, strangest, schema.RowShape)...)
	} else {
		s.tabulate(data, strangest)
	}
	return s, err
}

func pictureCharts(data *scored, rows, shape []int) (charts []chart) {
	for _, row := range rows {
		r, x := describeRow(data, row), dense.As(tensor.Float64, dense.Rows(data.X, row, row+1))
		note := fmt.Sprintf("actual %s, predicted %s", r.Actual, r.Answer)
		charts = append(charts, chart{fmt.Sprintf("row %d: %s", r.Row, r.Novelty), note, func(p *plot.Plot) error {
			drawImage(p, pictureOf(x.Float64s(), shape))
			return nil
		}})
	}
	return charts
}

func (s *strange) tabulate(data *scored, rows []int) {
	for _, row := range rows {
		s.Rows = append(s.Rows, describeRow(data, row))
	}
	x := dense.Matrix[float64](dense.As(tensor.Float64, dense.Select(data.X, rows)))
	for first, c := range data.Columns() {
		if len(s.Columns) == mostCells {
			s.Omitted++
			continue
		}
		s.Columns = append(s.Columns, cmp.Or(c.Name, fmt.Sprint("column ", first+1)))
		for i := range s.Rows {
			s.Rows[i].Cells = append(s.Rows[i].Cells, c.Describe(x.Row(i)[first:][:c.Features()]))
		}
	}
}

// setAside plots the error of the rows that remain, as up to half of them go, the strangest first.
func setAside(data *scored, order []int) chart {
	var shares, errs []float64
	axis, scale := "RMSE of the rest", 1.0
	if data.answers != nil {
		axis, scale = "error of the rest, %", 100
	}
	for share := 0; share <= 50; share += 5 {
		if rest := data.errorOn(order[len(order)*share/100:]); !math.IsNaN(rest) {
			shares, errs = append(shares, float64(share)), append(errs, scale*rest)
		}
	}
	return chart{title: "Setting the strangest aside", draw: func(p *plot.Plot) error {
		p.X.Label.Text, p.Y.Label.Text = "rows set aside, %", axis
		addGrid(p)
		_, err := addLine(p, shares, errs, classColour(0))
		p.Y.Min = 0
		return err
	}}
}

func describeRow(data *scored, row int) strangeRow {
	r := strangeRow{Row: data.places[row] + 1, Novelty: fmt.Sprintf("%.4f", data.novelties[row])}
	if data.answers != nil {
		r.Actual, r.Answer = data.task.Classes[data.task.Labels[row]], data.task.Classes[data.answers[row]]
	} else {
		r.Actual, r.Answer = fmt.Sprintf("%.5g", data.actual.At(row, 0)), fmt.Sprintf("%.5g", data.predicted.At(row, 0))
	}
	return r
}

// pictureOf shows three channels as colours, and of any other number the first. Values beyond 0 and 1 widen the scale.
func pictureOf(values []float64, shape []int) image.Image {
	picture, plane := image.NewNRGBA(image.Rect(0, 0, shape[2], shape[1])), shape[1]*shape[2]
	low, high := min(0, slices.Min(values)), max(1, slices.Max(values))
	for at := range plane {
		level := func(channel int) uint8 {
			if shape[0] != 3 {
				channel = 0
			}
			return uint8(255*(values[channel*plane+at]-low)/(high-low) + 0.5)
		}
		picture.SetNRGBA(at%shape[2], at/shape[2], color.NRGBA{level(0), level(1), level(2), 255})
	}
	return picture
}
