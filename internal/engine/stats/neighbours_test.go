package stats

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/mercer/mercer/internal/dev/testkit"
	"github.com/mercer/mercer/internal/engine/dense"
	"github.com/mercer/mercer/internal/engine/simd"
)

// trios has row i close to the two others whose numbers leave the same remainder by count, and far from the origin.
func trios(count int) simd.Matrix[float32] {
	rng, points := rand.New(rand.NewPCG(1, 0)), simd.Zeros[float32](3*count, 4)
	for at := range points.Data {
		if points.Data[at] = 1000 + 10*rng.Float32(); at >= 4*count {
			points.Data[at] = points.Data[at%(4*count)] + rng.Float32()/100
		}
	}
	return points
}

func TestEachRowIsInOneSetOfNeighbours(t *testing.T) {
	for _, count := range []int{1, 40, 1500} {
		for name, sets := range map[string][][]int{"Neighbours": Neighbours(trios(count), count), "Cells": Cells(trios(count), count, 3)} {
			testkit.Equal(t, slices.Sorted(slices.Values(slices.Concat(sets...))), dense.Indices(3*count))
			mixed := slices.DeleteFunc(sets, func(set []int) bool {
				return len(set) == 3 && set[0]%count == set[1]%count && set[1]%count == set[2]%count
			})
			testkit.AtMost(t, name+"' share of mixed sets", float64(len(mixed))/float64(count), 0.05)
		}
	}
}

func TestMatchingsRepeatNoPointAndNoPair(t *testing.T) {
	pairs := map[[2]int]bool{}
	for _, matching := range Matchings(trios(10), 4, rand.New(rand.NewPCG(1, 0))) {
		points := map[int]bool{}
		for _, pair := range matching {
			points[pair[0]], points[pair[1]] = true, true
			if pair = [2]int{min(pair[0], pair[1]), max(pair[0], pair[1])}; pairs[pair] {
				t.Errorf("%v comes twice", pair)
			}
			pairs[pair] = true
		}
		testkit.Equal(t, len(points), 2*len(matching))
	}
	testkit.AtMost(t, "the pairs that are lacking", float64(4*15-len(pairs)), 4)
}
