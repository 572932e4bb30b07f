package tabular

import (
	"slices"

	"github.com/mercer/mercer/tabular/internal/metric"

	"github.com/mercer/mercer/internal/engine/dense"
	"github.com/mercer/mercer/internal/engine/simd"
	"github.com/mercer/mercer/internal/holdout"
	"github.com/mercer/mercer/tabular/internal/glm"
)

// So many rows, or scores of theirs, are enough to blend and to calibrate on.
const mostScored, mostScores = 20000, 30000

// folds are the fits that each member makes at once: some that lack rows and are scored on those, and last the one that is kept.
type folds struct {
	ofRow   []int // the fold of each training row; of many rows, only the first folds are left out
	weights matrix
	held    []glm.Held
	// Where the scored rows are forecasts, origins has the latest row that each is made from.
	origins []int
}

// deal makes the folds, which suit the regime.
func (f *fitting) deal() {
	t, n := f.training, f.training.Len()
	// Fifteen and the kept fit fill a vector. With many outputs there are fewer, which three machines still share evenly.
	count := 15
	if f.width() > 4 {
		count = max(6, 3*(24/f.width()))
	}
	if f.ofRow = dense.Indices(n); t.groups != nil {
		f.ofRow = slices.Clone(t.groups)
	}
	for row := range f.ofRow {
		f.ofRow[row] %= count
	}
	var lacks []func(row int) bool
	score := func(rows ...int) {
		for _, row := range rows {
			f.held = append(f.held, glm.Held{Row: row, Fit: len(lacks), Place: len(f.held), Weight: f.rows.Weights[row]})
		}
	}
	if f.heldOut == nil && t.times != nil {
		dated := t.byTime()
		dated.groups = dense.Pick(f.data.Groups, dated.rows)
		for _, w := range dated.windows(f.Regime == holdout.LaterDates, f.firstOrigin()) {
			rows := slices.Sorted(slices.Values(dense.Pick(dated.at, w.rows)))
			rows = rows[:min(len(rows), mostScored/4)]
			score(rows...)
			f.origins = append(f.origins, slices.Repeat([]int{dated.at[w.origin-1]}, len(rows))...)
			lacks = append(lacks, func(row int) bool { return t.times[row] >= dated.times[w.origin] })
		}
	}
	if f.heldOut == nil && f.held == nil {
		for fold, rows := range dense.Members(f.ofRow) {
			if fold > 0 && (len(f.held)+len(rows) > mostScored || len(f.held)*f.width() > mostScores && n > metric.SmallTable) {
				break
			}
			score(rows[:min(len(rows), mostScored)]...)
			lacks = append(lacks, func(row int) bool { return row >= n || f.ofRow[row] == fold })
		}
	}
	if f.heldOut != nil && t.times != nil {
		f.origins = slices.Repeat([]int{t.byTime().at[n-1]}, f.heldOut.Len())
	}
	if f.heldOut != nil && f.Regime == holdout.LaterDates && f.options.Validation == nil {
		score(dense.Indices(f.rows.Len())[n:]...)
		lacks, n = append(lacks, func(row int) bool { return row >= t.Len() }), f.rows.Len() // a forecast needs its latest rows most
	} else {
		score(dense.Indices(f.rows.Len())[n:]...)
	}
	f.weights = zeros(f.rows.Len(), len(lacks)+1)
	for row := range n {
		for fit := range f.weights.Cols {
			if fit == len(lacks) || !lacks[fit](row) {
				f.weights.Row(row)[fit] = float32(f.rows.Weights[row])
			}
		}
	}
	if f.scored = f.heldOut; f.scored == nil {
		var rows []int
		for _, h := range f.held {
			rows = append(rows, h.Row)
		}
		f.scored = f.rows.pick(rows)
	}
}

// only returns the folds that score some of the rows, and no others. If there are none of those, it keeps all.
func (all folds) only(scored func(row int) bool) folds {
	some, fits := all, []int{}
	some.held = nil
	for _, h := range all.held {
		if scored(h.Row) {
			if !slices.Contains(fits, h.Fit) {
				fits = append(fits, h.Fit)
			}
			h.Fit = slices.Index(fits, h.Fit)
			some.held = append(some.held, h)
		}
	}
	if some.held == nil {
		return all
	}
	fits = append(fits, all.weights.Cols-1)
	some.weights = zeros(all.weights.Rows, len(fits))
	for row := range all.weights.Rows {
		copy(some.weights.Row(row), dense.Pick(all.weights.Row(row), fits))
	}
	return some
}

// width is how many scores a row has. Two classes need only one.
func (r *run) width() int {
	if len(r.all.Classes) == 2 {
		return 1
	}
	return r.all.Outputs
}

// narrow keeps the columns that a fit has, of a matrix with one for each output.
func (r *run) narrow(m matrix) matrix {
	return simd.CopyAs[float32](m.Sub(0, m.Cols-r.width(), m.Rows, r.width()))
}

// widen copies a fit's columns, and gives the first of two classes the opposite of the second's.
func (r *run) widen(m matrix, logistic bool) matrix {
	wide := zeros(m.Rows, r.all.Outputs)
	for i := range m.Rows {
		if copy(wide.Row(i)[wide.Cols-m.Cols:], m.Row(i)); m.Cols < wide.Cols && !logistic {
			wide.Row(i)[0] = -m.Row(i)[0]
		}
	}
	return wide
}
