package main

import (
	"math/rand/v2"

	"github.com/mercer/mercer/dataset"
	"github.com/mercer/mercer/layerwise"
)

// A marker stands in for whoever marks the pairs. It alone reads the training labels.
type marker struct {
	data    *dataset.Set
	byClass [][]int // in random order
	rng     *rand.Rand
}

func newMarker(data *dataset.Set, seed uint64) marker {
	m := marker{data, make([][]int, len(data.ClassNames())), rand.New(rand.NewPCG(seed, 0))}
	for _, row := range m.rng.Perm(data.Len()) {
		m.byClass[data.Labels[row]] = append(m.byClass[data.Labels[row]], row)
	}
	return m
}

func (m marker) mark(a, b int) layerwise.Pair {
	return layerwise.Pair{A: a, B: b, Same: m.data.Labels[a] == m.data.Labels[b]}
}

// sought is the share of pairs whose second row is sought in the first's class. Of random pairs, too few are the same.
const sought = 0.7

func (m marker) pairs(count int) (pairs []layerwise.Pair) {
	for len(pairs) < count {
		a, b := m.rng.IntN(m.data.Len()), m.rng.IntN(m.data.Len())
		if class := m.byClass[m.data.Labels[a]]; m.rng.Float64() < sought {
			b = class[m.rng.IntN(len(class))]
		}
		if a != b {
			pairs = append(pairs, m.mark(a, b))
		}
	}
	return pairs
}

// disjointPairs uses each row at most once, so that no chain of pairs gives the classes away.
func (m marker) disjointPairs() (pairs []layerwise.Pair) {
	var rest []int
	for _, class := range m.byClass {
		matched := int(sought*float64(len(class))) / 2 * 2
		for i := 0; i < matched; i += 2 {
			pairs = append(pairs, m.mark(class[i], class[i+1]))
		}
		rest = append(rest, class[matched:]...)
	}
	m.rng.Shuffle(len(rest), func(i, j int) { rest[i], rest[j] = rest[j], rest[i] })
	for i := 1; i < len(rest); i += 2 {
		pairs = append(pairs, m.mark(rest[i-1], rest[i]))
	}
	return pairs
}

// spoil reverses a share of the marks, in place.
func (m marker) spoil(pairs []layerwise.Pair, share float64) []layerwise.Pair {
	for _, i := range m.rng.Perm(len(pairs))[:int(share*float64(len(pairs)))] {
		pairs[i].Same = !pairs[i].Same
	}
	return pairs
}

// oneOfEach returns a random row of each class.
func (m marker) oneOfEach() *dataset.Set {
	var rows []int
	for _, class := range m.byClass {
		rows = append(rows, class[0])
	}
	return m.data.Select(rows)
}
