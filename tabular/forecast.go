package tabular

import (
	"cmp"
	"math"
	"slices"
	"sort"

	"github.com/mercer/mercer/internal/engine/dense"
	"github.com/mercer/mercer/internal/holdout"
	"github.com/mercer/mercer/tabular/internal/coding"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"
)

// byTime returns the table in the order of its times.
func (t *table) byTime() *table {
	order := dense.Indices(t.Len())
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(t.times[a], t.times[b]) })
	return t.pick(order)
}

// latest returns the greatest value of a feature.
func (t *table) latest(feature int) float64 {
	latest := math.Inf(-1)
	for _, row := range t.rows {
		latest = max(latest, dense.At(t.x, row, feature))
	}
	return latest
}

// starts returns, for each row, the earliest time of its group.
func (t *table) starts() []float64 { return dense.LeastOfGroup(t.times, t.groups) }

// keepArriving reports whether there are many groups, which begin at many times.
// New groups are then later ones too, and are validated as such.
func (t *table) keepArriving() bool {
	const fewestGroups, fewestStarts = 200, 20
	return t.times != nil && len(dense.Members(t.groups)) >= fewestGroups && len(slices.Compact(slices.Sorted(slices.Values(t.starts())))) >= fewestStarts
}

// firstOrigin returns the share of the rows that the earliest forecast is made from. Many origins show more of what
// can happen, but one that has not seen each season once would be worse than the model is.
func (r *run) firstOrigin() float64 {
	const least, most = 0.35, 0.6
	return min(most, max(least, 1.05*r.longestCycle))
}

// A window is some rows of a table in order of time, which are forecast from all those before origin.
type window struct {
	origin int
	rows   []int
}

// windows returns the forecasts that validate a table in order of time: a quarter of it ahead, from each of a few origins.
// If known is set, they leave out the groups that begin after their origin. It is nil if there are too few rows for any.
func (t *table) windows(known bool, first float64) (windows []window) {
	const horizon, last, origins, fewestRows = 0.25, 0.825, 6, 10
	n, scored := t.Len(), 0
	// snap moves a place back to the first row of its time, unless that is the table's first.
	snap := func(place int) int {
		first := sort.SearchFloat64s(t.times, t.times[place])
		return cmp.Or(first, sort.Search(n, func(i int) bool { return t.times[i] > t.times[0] }))
	}
	var starts []float64
	if known && t.groups != nil {
		starts = t.starts()
	}
	for _, share := range floats.Span(make([]float64, origins), first, last) {
		w := window{origin: snap(int(share * float64(n)))}
		if len(windows) > 0 && w.origin == windows[len(windows)-1].origin {
			continue
		}
		for row := w.origin; row < n && t.times[row] <= t.times[min(n-1, w.origin+int(horizon*float64(n)))]; row++ {
			if starts == nil || starts[row] < t.times[w.origin] {
				w.rows = append(w.rows, row)
			}
		}
		if w.rows != nil {
			windows, scored = append(windows, w), scored+len(w.rows)
		}
	}
	if scored < fewestRows {
		return nil
	}
	return windows
}

// drifting returns the features that move with time, within any groups that are followed through it: the time itself,
// and such columns as a price index. Their later values are unlike any in training.
func (r *run) drifting() (features []int) {
	const leastShare, sampled = 0.25, 20000 // of a feature's variance that a line in time explains; rows
	t := r.all.head(sampled)
	if t.times == nil {
		return nil
	}
	series := [][]int{dense.Indices(t.Len())}
	if r.data.IsSeries() && t.groups != nil {
		series = dense.Members(t.groups)
	}
	for feature, c := range r.data.Columns() {
		var explained, rows float64
		for i := 0; c.IsQuantity() && i < len(series); i++ {
			var values []float64
			for _, row := range series[i] {
				values = append(values, dense.At(t.x, t.rows[row], feature))
			}
			if n := float64(len(values)); n > 2 && slices.Min(values) < slices.Max(values) {
				correlation := stat.Correlation(dense.Pick(t.times, series[i]), values, nil)
				explained, rows = explained+(n-1)*correlation*correlation-1, rows+n-2 // less what chance gives
			}
		}
		if explained > leastShare*rows || slices.Contains(r.time, feature) {
			features = append(features, feature)
		}
	}
	return features
}

// A trend is how far a machine follows the features that drift.
type trend int

const (
	noTrend trend = iota
	level         // it adds what they had come to by the last row
	slope         // it goes on in a line
	surface       // it does both, and compares rows by them, so that each group or season may have a slope of its own
	fitted        // it takes them as any others, which suits no forecast
)

// view returns the coding as a machine of the regime sees it.
func (f *fitting) view(t trend) *coding.Coding {
	return f.coding.View(func(c coding.Code) (radial, linear bool) {
		switch {
		case f.Regime == holdout.NewGroups && slices.Contains(f.group, c.Feature):
			return false, false
		case t == fitted || !slices.Contains(f.drifts, c.Feature):
			return true, true
		case c.Whole:
			return t == surface, t >= slope
		}
		// Only the whole range goes on past the last row, as it does past the origins that validate.
		return false, t == level || t == surface
	})
}
