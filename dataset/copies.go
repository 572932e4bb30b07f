package dataset

import (
	"hash/maphash"
	"math"
	"slices"

	"github.com/mercer/mercer/internal/engine/dense"
	"gorgonia.org/tensor"
)

// Copies returns, for each row of a valid set, the first row that it is a copy of, or else its own index.
//
// A copy has the same features and label, but for an identifier. Where the columns are coarse, separate rows agree
// by chance, and are no copies. Chance also gives near misses, and more triples than an appended export does.
func (s *Set) Copies() []int {
	originals := dense.Indices(s.Len())
	if s.KeepCopies || s.Len() == 0 {
		return originals
	}
	columns, keys := s.columnHashes(), make([]uint64, s.Len())
	counts := map[uint64]int{}
	for row := range keys {
		for _, hash := range columns {
			keys[row] += hash(row)
		}
		counts[keys[row]]++
	}
	if len(counts) == len(keys) {
		return originals
	}
	frequencies := map[int]int{}
	for _, count := range counts {
		frequencies[count]++
	}
	times := timesAppended(frequencies)
	if times == 1 && 10*frequencies[1] < len(counts) {
		return originals // the table holds nearly every row that there can be, so new rows will be repeats too
	}
	near, earlier := nearMisses(columns, keys, counts), map[uint64][]int{}
	coarse := 10*len(near) > 9*(len(counts)-frequencies[1]) // the few other repeats are then chance too
	for row, key := range keys {
		if counts[key] > 1 {
			earlier[key] = append(earlier[key], row)
			if originals[row] = earlier[key][0]; near[key] || coarse {
				originals[row] = earlier[key][(len(earlier[key])-1)/times*times]
			}
		}
	}
	return originals
}

// columnHashes returns a hash of each row's label, and one of each column that is no identifier.
func (s *Set) columnHashes() []func(row int) uint64 {
	const mostColumns, mostIdentifiers = 256, 2
	hashOf := func(t *tensor.Dense, first, features int) func(int) uint64 {
		seed, size, width := maphash.MakeSeed(), int(t.Dtype().Size()), dense.RowSize(t)
		return func(row int) uint64 { return maphash.Bytes(seed, t.Raw[(row*width+first)*size:][:features*size]) }
	}
	x, seed := stored(s.X), maphash.MakeSeed()
	label := func(int) uint64 { return 0 }
	if s.Targets != nil {
		label = hashOf(stored(s.Targets), 0, dense.RowSize(s.Targets))
	} else if len(s.Labels) > 0 {
		label = func(row int) uint64 { return maphash.Comparable(seed, s.Labels[row]) }
	}
	hashes, identifiers := []func(int) uint64{label}, []func(int) uint64{}
	for first, column := range s.Columns() {
		switch hash := hashOf(x, first, column.Features()); {
		case x.Dims() > 2 || len(hashes) > mostColumns: // so many values never agree by chance
			whole := hashOf(x, 0, dense.RowSize(x))
			return []func(int) uint64{func(row int) uint64 { return whole(row) + label(row) }}
		case column.IsQuantity() && identifies(x, first):
			identifiers = append(identifiers, hash)
		default:
			hashes = append(hashes, hash)
		}
	}
	if len(identifiers) > mostIdentifiers || len(hashes) == 1 {
		return append(hashes, identifiers...) // they are measurements
	}
	return hashes
}

// identifies reports whether a feature is a different whole number in nearly every row.
func identifies(x *tensor.Dense, feature int) bool {
	seen := map[float64]bool{}
	for row := range dense.Len(x) {
		value := dense.At(x, row, feature)
		if seen[value] = true; value != math.Trunc(value) || 20*(row+1-len(seen)) > dense.Len(x) {
			return false
		}
	}
	return true
}

// timesAppended returns how many times much of a table was written out, given how many rows occur once, twice and so on.
// Independent draws make k!·frequencies[k] log-convex, so a sharp peak cannot be chance.
func timesAppended(frequencies map[int]int) int {
	const most, fewestRows, margin = 10, 30, 6
	for k := 2; k <= most; k++ {
		if f := frequencies[k]; f >= fewestRows && f*f > margin*(frequencies[k-1]+1)*(frequencies[k+1]+1) {
			return k
		}
	}
	return 1
}

// nearMisses returns the keys of the repeated rows from which some other row differs in one column alone.
func nearMisses(columns []func(row int) uint64, keys []uint64, counts map[uint64]int) map[uint64]bool {
	near := map[uint64]bool{}
	if len(columns) == 1 {
		return near
	}
	repeated := slices.DeleteFunc(dense.Indices(len(keys)), func(row int) bool { return counts[keys[row]] == 1 })
	for _, hash := range columns {
		alike := map[uint64]int{} // in the other columns
		for _, row := range repeated {
			alike[keys[row]-hash(row)] = 0
		}
		for row, key := range keys {
			if _, wanted := alike[key-hash(row)]; wanted {
				alike[key-hash(row)]++
			}
		}
		for _, row := range repeated {
			if alike[keys[row]-hash(row)] > counts[keys[row]] {
				near[keys[row]] = true
			}
		}
	}
	return near
}
