package metrics

import (
	"cmp"
	"slices"
)

// A bin holds the rows that share a value: their weight, and the weighted sum of something else.
type bin struct{ at, weight, sum float64 }

// A histogram has a bin for each distinct value, so that ties count as ties. If those grow too many it merges
// neighbours, and so scores a file of any length in bounded memory.
type histogram struct {
	bins []bin
	most int
}

// newHistogram returns one of so many that share the memory.
func newHistogram(of int) histogram {
	const bins, fewest = 1 << 20, 256
	return histogram{most: max(fewest, bins/of)}
}

func (h *histogram) add(at, x, weight float64) {
	if len(h.bins) == h.most && len(h.sorted()) > h.most/2 {
		h.bins = merged(h.bins, h.most/2)
	}
	h.bins = append(h.bins, bin{at, weight, weight * x})
}

// sorted returns the bins, ascending.
func (h *histogram) sorted() []bin {
	slices.SortFunc(h.bins, func(a, b bin) int { return cmp.Compare(a.at, b.at) })
	distinct := h.bins[:0]
	for _, b := range h.bins {
		if last := len(distinct) - 1; last >= 0 && distinct[last].at == b.at {
			distinct[last].weight, distinct[last].sum = distinct[last].weight+b.weight, distinct[last].sum+b.sum
		} else {
			distinct = append(distinct, b)
		}
	}
	h.bins = distinct
	return distinct
}

// merged joins sorted bins into about so many. None outgrows a fair share of the weight, so merging again loses little.
func merged(bins []bin, count int) (runs []bin) {
	var total, passed float64
	for _, b := range bins {
		total += b.weight
	}
	last := -1
	for _, b := range bins {
		if place := int(float64(count) * (passed + b.weight/2) / total); place > last {
			runs, last = append(runs, b), place
		} else {
			run := &runs[len(runs)-1]
			run.weight, run.sum = run.weight+b.weight, run.sum+b.sum
			run.at += (b.at - run.at) * b.weight / run.weight
		}
		passed += b.weight
	}
	return runs
}

// quantile returns the least value at which sorted bins reach some weight.
func quantile(bins []bin, weight float64) float64 {
	for _, b := range bins {
		if weight -= b.weight; weight <= 0 {
			return b.at
		}
	}
	return bins[len(bins)-1].at
}
