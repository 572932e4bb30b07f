package recipe

import (
	"cmp"
	"math"
	"slices"

	"github.com/mercer/mercer/dataset"
	"github.com/mercer/mercer/internal/engine/dense"
	"github.com/mercer/mercer/internal/graph/op"
	"github.com/mercer/mercer/nodes"
	"gonum.org/v1/gonum/floats"
)

// A Cycle is the day, the week or the year of one column of dates.
type Cycle struct {
	Kind int // its place in op.Cycles
	// Feature holds the share of it that has passed. The sine and the cosine follow.
	Feature int
	Share   float64 // its length, over the span of the dates
}

// Calendars returns a layer for each column of dates, and those of their cycles that the rows can show:
// ones that recur within the dates, and that the dates do not step over.
func Calendars(data *dataset.Set) (layers []nodes.Layer, cycles []Cycle) {
	x, err := dense.Contiguous(data.X)
	for first, c := range data.Columns() {
		if c.Kind != dataset.KindTime || err != nil {
			continue
		}
		times := dense.Column(x, first)
		floats.Scale(cmp.Or(c.Unit, 1), times)
		slices.Sort(times)
		times = slices.Compact(times)
		step, before := math.Inf(1), len(cycles)
		for i := range times[1:] {
			step = min(step, times[i+1]-times[i])
		}
		for kind, cycle := range op.Cycles() {
			if share := cycle.Period / (times[len(times)-1] - times[0]); step < 0.9*cycle.Period && share < 0.85 {
				cycles = append(cycles, Cycle{kind, dense.RowSize(x) + 3*(len(layers)*len(op.Cycles())+kind), share})
			}
		}
		if len(cycles) > before {
			layers = append(layers, &nodes.Calendar{Feature: first, Unit: c.Unit, Offset: c.Offset})
		}
	}
	return layers, cycles
}
