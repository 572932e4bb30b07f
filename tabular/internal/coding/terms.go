package coding

import (
	"context"
	"math"
	"slices"
	"sort"

	"github.com/mercer/mercer/internal/privacy"

	"github.com/mercer/mercer/dataset"
	"github.com/mercer/mercer/internal/engine/dense"
	"github.com/mercer/mercer/internal/engine/simd"
	"gorgonia.org/tensor"
)

// A Term sorts rows into cells, for the additive part to give each cell a value. No cell has fewer rows than a crowd.
type Term struct {
	Feature int
	// Codes has the interval of each cell, as nodes.Lookup takes it. Ordered ones are the bins of a number.
	Codes   []Code
	Ordered bool
	// A pair's cells are combinations of those of two other terms, and its codes are intervals of their [Key].
	Of []*Term

	Cells []int32 // of each row, from 1; 0 is none
	// Rows is set for words or tags, of which a row has any number. It gives the row of each of Cells.
	Rows []int32
}

// Features returns the first feature of each column that it depends on.
func (t *Term) Features() []int {
	if t.Of == nil {
		return []int{t.Feature}
	}
	return append(t.Of[0].Features(), t.Of[1].Features()...)
}

// Count returns how many cells it has.
func (t *Term) Count() int { return len(t.Codes) }

// Terms returns one for each column and cycle of some rows of a set, with about so many bins for a number.
func (c *Coding) Terms(ctx context.Context, data *dataset.Set, x *tensor.Dense, rows []int, bins int) (terms []*Term, err error) {
	const sampled = 65536
	add := func(feature int, values []float64) {
		sorted := slices.Sorted(slices.Values(values[:min(len(values), sampled)]))
		terms = append(terms, binned(feature, values, edges(sorted, bins)))
	}
	for first, column := range data.Columns() {
		if column.Categories != nil {
			terms = append(terms, levels(x, rows, first, column))
			continue
		}
		if column.Hashes != nil {
			terms = append(terms, words(x, rows, first, column.Features()))
			continue
		}
		values := make([]float64, len(rows))
		for i, row := range rows {
			values[i] = dense.At(x, row, first)
		}
		add(first, values)
		if gap, ok := column.GapCode(); ok {
			terms = append(terms, marked(first, values, gap))
		}
	}
	for _, cycle := range c.cycles {
		var shares []float64
		for some := range slices.Chunk(rows, 1024) {
			features, err := run(ctx, c.calendar, dense.Select(x, some))
			if err != nil {
				return nil, err
			}
			shares = append(shares, dense.Column(features, cycle.Feature)...)
		}
		add(cycle.Feature, shares)
	}
	idle := func(t *Term) bool { return t.Count() == 0 || t.Ordered && t.Count() == 1 }
	return slices.DeleteFunc(terms, idle), nil
}

// edges cuts sorted values into bins. A bin ends once it has its share of the rows or of the distinct values,
// so a common value has one to itself, and a thin tail is resolved too.
func edges(sorted []float64, bins int) (between []float64) {
	distinct := len(slices.Compact(slices.Clone(sorted)))
	first, values := 0, 0
	for i := 1; i+privacy.Crowd <= len(sorted); i++ {
		if sorted[i] == sorted[i-1] {
			continue
		}
		run, _ := slices.BinarySearch(sorted[i:], math.Nextafter(sorted[i], math.Inf(1)))
		if values++; i-first >= privacy.Crowd && (values*bins >= distinct || max(i-first, run)*bins >= len(sorted)) {
			// An edge is a value of float32, which must part the two in that precision too.
			edge := max(float32(sorted[i-1]/2+sorted[i]/2), math.Nextafter32(float32(sorted[i-1]), math.MaxFloat32))
			between, first, values = append(between, float64(min(edge, math.MaxFloat32))), i, 0
		}
	}
	return between
}

func binned(feature int, values, edges []float64) *Term {
	t := &Term{Feature: feature, Ordered: true, Cells: make([]int32, len(values))}
	edges = slices.Concat([]float64{-math.MaxFloat32}, edges, []float64{math.MaxFloat32})
	for i, high := range edges[1:] {
		t.Codes = append(t.Codes, Code{Feature: feature, Low: edges[i], High: high})
	}
	for i, value := range values {
		t.Cells[i] = int32(sort.Search(t.Count(), func(bin int) bool { return edges[bin] > value }))
	}
	return t
}

// marked returns the term of the rows that have one value of float32.
func marked(feature int, values []float64, value float32) *Term {
	t := &Term{Feature: feature, Cells: make([]int32, len(values))}
	for i := range values {
		if float32(values[i]) == value {
			t.Cells[i] = 1
		}
	}
	return t.keepCrowds(func(int) Code {
		return Code{Feature: feature, Low: float64(value), High: float64(math.Nextafter32(value, math.MaxFloat32))}
	})
}

func levels(x *tensor.Dense, rows []int, first int, column dataset.Column) *Term {
	t, own := &Term{Feature: first, Cells: make([]int32, len(rows))}, len(column.Categories)
	for i, row := range rows {
		if x.Dtype() == tensor.Float32 {
			t.Cells[i] = levelOf(dense.Matrix[float32](x).Row(row)[first:][:column.Features()], own)
		} else {
			t.Cells[i] = levelOf(dense.Matrix[float64](x).Row(row)[first:][:column.Features()], own)
		}
	}
	return t.keepCrowds(func(level int) Code { return around(first+min(level-1, own), max(1, level-own)) })
}

func words(x *tensor.Dense, rows []int, first, count int) *Term {
	t := &Term{Feature: first, Rows: []int32{}}
	for i, row := range rows {
		for word, mark := range dense.As(tensor.Float32, dense.Rows(x, row, row+1)).Float32s()[first:][:count] {
			if mark != 0 {
				t.Rows, t.Cells = append(t.Rows, int32(i)), append(t.Cells, int32(word+1))
			}
		}
	}
	return t.keepCrowds(func(word int) Code { return around(first+word-1, 1) })
}

// levelOf returns a row's category, from 1, given its column's features. So many categories have one each.
func levelOf[T simd.Float](features []T, own int) int32 {
	if len(features) > own && features[own] >= 1 {
		return int32(own) + int32(features[own])
	}
	return int32(1 + slices.Index(features[:own], 1))
}

// around returns the interval that holds one whole number.
func around(feature, number int) Code {
	return Code{Feature: feature, Low: float64(number) - 0.5, High: float64(number) + 0.5}
}

// keepCrowds drops the cells that have too few rows, and gives the others codes and new numbers.
func (t *Term) keepCrowds(codeOf func(cell int) Code) *Term {
	var kept []int32
	sizes, numbers := map[int32]int{}, map[int32]int32{}
	for _, cell := range t.Cells {
		if sizes[cell]++; cell > 0 && sizes[cell] == privacy.Crowd {
			kept = append(kept, cell)
		}
	}
	slices.Sort(kept)
	for i, cell := range kept {
		numbers[cell], t.Codes = int32(i+1), append(t.Codes, codeOf(int(cell)))
	}
	for i, cell := range t.Cells {
		t.Cells[i] = numbers[cell]
	}
	return t
}
