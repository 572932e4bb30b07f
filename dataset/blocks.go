package dataset

import (
	"cmp"
	"slices"

	"github.com/mercer/mercer/dataset/internal/lists"
	"github.com/mercer/mercer/internal/engine/dense"
)

// IsSeries reports whether the set is validated on later rows, and not on other groups: it has Times,
// and any Groups are followed through many of those, as shops are week by week, with few new ones arriving.
func (s *Set) IsSeries() bool {
	const fewestTimes = 12
	if s.Times == nil || s.Groups == nil {
		return s.Times != nil
	}
	times, starts, visits := slices.Sorted(slices.Values(s.Times)), dense.LeastOfGroup(s.Times, s.Groups), map[[2]float64]bool{}
	half, late, newcomers := times[len(times)/2], 0, 0
	for row, time := range s.Times {
		if visits[[2]float64{float64(s.Groups[row]), time}] = true; time > half {
			if late++; starts[row] > half {
				newcomers++
			}
		}
	}
	return len(visits) >= fewestTimes*len(dense.Members(s.Groups)) && 4*newcomers < late
}

// blocks returns the rows that must stay together: copies, and those of one time in a series, or else of one group.
// With Times, the blocks are in the order in which they start.
func (s *Set) blocks() [][]int {
	type key struct {
		number int
		time   float64
	}
	series := s.IsSeries()
	blocks := dense.Members(lists.Map(s.Copies(), func(original int) key {
		switch {
		case series:
			return key{time: s.Times[original]}
		case s.Groups != nil:
			return key{number: s.Groups[original]}
		}
		return key{number: original}
	}))
	if s.Times != nil {
		for _, block := range blocks {
			sortByKey(block, s.Times)
		}
		slices.SortStableFunc(blocks, func(a, b []int) int { return cmp.Compare(s.Times[a[0]], s.Times[b[0]]) })
	}
	return blocks
}
