package report

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/mercer/mercer/dataset"
	"github.com/mercer/mercer/internal/engine/dense"
	"github.com/mercer/mercer/internal/metrics"
	"github.com/mercer/mercer/internal/summary"
	"github.com/mercer/mercer/model"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"
)

// worst shows where the model does worst: in which slices of a table, and on which rows.
type worst struct {
	Sliced   bool
	Slices   summary.Table // nil if none stands out
	Mistakes *gallery
}

// A slice is the rows that have one category, or lie in one fifth of a number's values.
type slice struct {
	column, values string
	rows           []int
	excess         float64 // of their mean loss over that of all, beyond what chance would give
}

func newWorst(m *model.Model, data *scored) (w *worst, err error) {
	w = &worst{Sliced: len(m.Spec().Shape) == 1 && data.X.Dims() == 2}
	if w.Sliced {
		w.Slices = tabulate(data, worstSlices(data))
	}
	w.Mistakes, err = worstMistakes(data)
	return w, err
}

// tabulate lists the first few slices below the score of all the rows. It is nil for none.
func tabulate(data *scored, all []slice) summary.Table {
	const most = 8
	if all == nil {
		return nil
	}
	main := metrics.Main(data.scores)
	table := summary.Table{{"column", "values", "rows", main.Name}, {"all rows", "", fmt.Sprint(data.Len()), main.Format(data.scores.Values[main.Key])}}
	for _, s := range all[:min(len(all), most)] {
		table = append(table, []string{s.column, s.values, fmt.Sprint(len(s.rows)), main.Format(data.errorOn(s.rows))})
	}
	return table
}

// worstMistakes ranks wrong answers by how unlikely the model found the actual class, and targets by their miss.
func worstMistakes(data *scored) (*gallery, error) {
	wrong := func(badness []float64) []int {
		return slices.DeleteFunc(dense.GreatestFirst(badness), func(row int) bool { return data.losses[row] == 0 })
	}
	if data.answers != nil {
		return newGallery(data, wrong(floats.ScaleTo(make([]float64, data.Len()), -1, data.likelihoods)), "p(actual)", data.likelihoods)
	}
	misses := make([]float64, data.Len())
	for row, loss := range data.losses {
		misses[row] = math.Sqrt(loss)
	}
	return newGallery(data, wrong(data.losses), "miss", misses)
}

// worstSlices returns each column's worst, if that stands out by three standard errors, the worst first.
func worstSlices(data *scored) (all []slice) {
	const errors, fewestRows, mostValues = 3, 20, 1 << 26
	mean, deviation := stat.PopMeanStdDev(data.losses, data.Weights)
	for first, c := range data.Columns() {
		if first*data.Len() > mostValues {
			break
		}
		var worst slice
		for _, s := range slicesOf(data, first, c) {
			weights := dense.Pick(data.Weights, s.rows)
			noise := deviation * floats.Norm(weights, 2) / floats.Sum(weights)
			if s.excess = stat.Mean(dense.Pick(data.losses, s.rows), weights) - mean - errors*noise; s.excess > worst.excess && len(s.rows) >= fewestRows {
				worst = s
			}
		}
		if worst.column = columnName(c, first); worst.rows != nil {
			all = append(all, worst)
		}
	}
	slices.SortStableFunc(all, func(a, b slice) int { return cmp.Compare(b.excess, a.excess) })
	return all
}

// slicesOf returns none for a column of text.
func slicesOf(data *scored, first int, c dataset.Column) (all []slice) {
	const runs = 5
	if c.Kind == dataset.KindCategory {
		names := make([]string, data.Len())
		for row := range names {
			names[row] = cmp.Or(data.describe(row, first, c), "missing")
		}
		for _, rows := range dense.Members(names) {
			all = append(all, slice{values: names[rows[0]], rows: rows})
		}
	}
	if !c.IsQuantity() {
		return all
	}
	values, gaps, present := dense.Column(data.X, first), slice{values: "missing"}, []int{}
	for row, value := range values {
		if code, coded := c.GapCode(); coded && float32(value) == code {
			gaps.rows = append(gaps.rows, row)
		} else {
			present = append(present, row)
		}
	}
	for _, run := range byQuantile(dense.Pick(values, present), runs) {
		rows := dense.Pick(present, run)
		own := dense.Pick(values, rows)
		ends := []string{c.Describe([]float64{slices.Min(own)}), c.Describe([]float64{slices.Max(own)})}
		all = append(all, slice{values: strings.Join(slices.Compact(ends), " to "), rows: rows})
	}
	return append(all, gaps)
}
