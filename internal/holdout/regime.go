package holdout

import (
	"slices"
	"sort"

	"github.com/mercer/mercer/dataset"
	"github.com/mercer/mercer/internal/engine/dense"
	"gorgonia.org/tensor"
)

// A Regime is a kind of new row. Validation is honest only for the kind that it imitates.
type Regime string

// The regimes.
const (
	NewRows    Regime = "new rows"
	NewGroups  Regime = "new groups"
	LaterDates Regime = "later dates"
)

// RegimeOf returns the one that a set's Holdout and Folds imitate.
func RegimeOf(data *dataset.Set) Regime {
	switch {
	case data.IsSeries():
		return LaterDates
	case data.Groups != nil:
		return NewGroups
	}
	return NewRows
}

// Method says in words how a rule's rows were set aside.
func (r Rule) Method(data *dataset.Set) (Regime, string) {
	regime := RegimeOf(data)
	switch {
	case r.Validation != nil:
		return NewRows, "scoring the validation data"
	case regime == NewGroups && data.Times != nil:
		return regime, "holding out the latest groups"
	}
	return regime, map[Regime]string{
		NewRows: "holding out rows at random", NewGroups: "holding out whole groups", LaterDates: "holding out the latest rows",
	}[regime]
}

// A Boundary tells a regime's rows by their features. Its JSON names are the format.
type Boundary struct {
	// A row lies beyond it if any of Features exceeds Threshold or, if None is set, if none does.
	Features  []int   `json:"features"`
	Threshold float64 `json:"threshold"`
	None      bool    `json:"none,omitempty"`
}

// Beyond reports whether a row of x lies beyond the boundary.
func (b *Boundary) Beyond(x *tensor.Dense, row int) bool {
	return b.None != slices.ContainsFunc(b.Features, func(feature int) bool { return dense.At(x, row, feature) > b.Threshold })
}

// Fits reports whether it applies to rows of this many features.
func (b *Boundary) Fits(features int) bool {
	return !slices.ContainsFunc(b.Features, func(feature int) bool { return feature < 0 || feature >= features })
}

// Features returns the features of a set's group column, and of its time. Either is nil where that is no feature.
func Features(data *dataset.Set) (group, time []int) {
	for first, c := range data.Columns() {
		switch {
		case c.Name == "":
		case data.Groups != nil && c.Name == data.Schema.Group:
			group = dense.Indices(first + c.Features())[first:]
		case data.Times != nil && c.Name == data.Schema.Time && c.IsQuantity():
			time = []int{first}
		}
	}
	return group, time
}

// Stretches numbers each row by the quarter of the rows that its time lies in. A forecast's errors go together within one.
func Stretches(times []float64) []int {
	sorted, stretches := slices.Sorted(slices.Values(times)), make([]int, len(times))
	for row, time := range times {
		stretches[row] = 4 * sort.SearchFloat64s(sorted, time) / len(times)
	}
	return stretches
}
