package report

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/mercer/mercer/dataset"
	"github.com/mercer/mercer/internal/engine/dense"
	"github.com/mercer/mercer/internal/metrics"
	"github.com/mercer/mercer/internal/summary"
)

// A gallery shows a few rows, as a table or as pictures.
type gallery struct {
	Table    summary.Table
	Pictures []figure
}

// newGallery shows the first of some rows, each with its value of the measure that they were ordered by. It is nil for none.
func newGallery(data *scored, rows []int, measure string, values []float64) (g *gallery, err error) {
	const mostRows, mostCells = 12, 40
	if rows = rows[:min(len(rows), mostRows)]; len(rows) == 0 {
		return nil, nil
	}
	table, size := summary.Table{{"row", measure, "actual", "predicted"}}, slices.Max(values)/10
	for _, row := range rows {
		actual, answer := data.answer(row)
		table = append(table, []string{fmt.Sprint(data.places[row] + 1), spell(values[row], size), actual, answer})
	}
	if data.X.Dims() == 4 {
		var charts []chart
		for i, cells := range table[1:] {
			picture := pictureOf(dense.Rows(data.X, rows[i], rows[i]+1), dense.RowShape(data.X))
			charts = append(charts, pictureChart(fmt.Sprintf("row %s: %s", cells[0], cells[1]), cells[2]+", taken for "+cells[3], picture))
		}
		g = &gallery{}
		g.Pictures, err = render(charts...)
		return g, err
	}
	shown := 0
	for first, c := range data.Columns() {
		if shown++; shown > mostCells {
			continue
		}
		table[0] = append(table[0], columnName(c, first))
		for i, row := range rows {
			table[i+1] = append(table[i+1], data.describe(row, first, c))
		}
	}
	if shown > mostCells {
		table[0] = append(table[0], fmt.Sprintf("and %d more", shown-mostCells))
	}
	return &gallery{Table: table}, nil
}

// answer returns a row's class or first target, and the model's.
func (s *scored) answer(row int) (actual, predicted string) {
	if s.answers != nil {
		return s.Classes[s.Labels[row]], s.Classes[s.answers[row]]
	}
	return metrics.RMSE.Format(s.actual.At(row, 0)), metrics.RMSE.Format(s.predicted.At(row, 0))
}

// describe returns a row's cell in a column, whose features start at first.
func (s *scored) describe(row, first int, c dataset.Column) string {
	features := make([]float64, c.Features())
	for j := range features {
		features[j] = dense.At(s.X, row, first+j)
	}
	return c.Describe(features)
}

func columnName(c dataset.Column, first int) string {
	return cmp.Or(c.Name, fmt.Sprint("column ", first+1))
}
