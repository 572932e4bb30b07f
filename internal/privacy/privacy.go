// Package privacy holds what keeps a single training row out of a model's file.
package privacy

import (
	"hash/maphash"
	"math"
	"slices"

	"github.com/mercer/mercer/internal/engine/dense"
	"gonum.org/v1/gonum/stat"
	"gorgonia.org/tensor"
)

// Crowd is the fewest distinct rows behind anything that a model stores by default: a centre, a cell or a category's name.
const Crowd = 3

// Distinct returns those of some rows that may share a centre, given the original of each of x's rows if it has copies.
// Rows with the same features count once, or their mean would be themselves, unless they are too many to be anyone's.
func Distinct(x *tensor.Dense, rows, originals []int) []int {
	const many = 10
	seed, size := maphash.MakeSeed(), len(x.Raw)/dense.Len(x)
	met := make([]bool, dense.Len(x))
	rows = slices.DeleteFunc(slices.Clone(rows), func(row int) (copied bool) {
		if originals != nil {
			copied, met[originals[row]] = met[originals[row]], true
		}
		return copied
	})
	keys, counts := make([]uint64, len(rows)), make(map[uint64]int32, len(rows))
	for i, row := range rows {
		keys[i] = maphash.Bytes(seed, x.Raw[row*size:][:size])
		counts[keys[i]]++
	}
	distinct := rows[:0]
	for i, key := range keys {
		if counts[key] > 0 {
			distinct = append(distinct, rows[i])
		}
		if counts[key] < many {
			counts[key] = 0
		}
	}
	return distinct
}

// RoundOutwards rounds the ends of a range to the first digit of its width, or to their own first digit if that is finer.
func RoundOutwards(low, high float64) (float64, float64) {
	width := high/2 - low/2
	up := func(end float64) float64 {
		power := int(math.Floor(math.Log10(min(width, math.Abs(end)))))
		if !(width > 0) || end == 0 || max(power, -power) > 300 {
			return end
		}
		const rounding = 1e-6 // of float32, in which 0.3 is a little more
		steps := math.Ceil(end/math.Pow10(power) - rounding)
		return min(steps*math.Pow10(max(0, power))/math.Pow10(max(0, -power)), math.MaxFloat64)
	}
	return -up(-low) + 0, up(high)
}

// BlurEnds replaces the crowd at each end of some sorted values with its mean, since an extreme would be one row's value.
func BlurEnds(sorted []float64) []float64 {
	for _, end := range [][]float64{sorted[:min(Crowd, len(sorted)/2)], sorted[len(sorted)-min(Crowd, len(sorted)/2):]} {
		if len(end) > 0 && end[0] != end[len(end)-1] {
			copy(end, slices.Repeat([]float64{stat.Mean(end, nil)}, len(end)))
		}
	}
	return sorted
}
