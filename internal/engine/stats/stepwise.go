package stats

import (
	"math"
	"slices"

	"github.com/mercer/mercer/internal/engine/compute"
	"github.com/mercer/mercer/internal/engine/simd"
	"gonum.org/v1/gonum/floats"
)

// Moments are the means and covariances of a sample's columns.
type Moments struct {
	Mean    []float64
	scatter simd.Matrix[float64] // the covariances, times the rows
	rows    int
}

// MomentsOf centres a sample in place, and returns its moments.
func MomentsOf(sample simd.Matrix[float64]) Moments {
	mean := make([]float64, sample.Cols)
	for i := range sample.Rows {
		floats.Add(mean, sample.Row(i))
	}
	for j := range mean {
		mean[j] /= float64(sample.Rows)
	}
	for i := range sample.Rows {
		floats.Sub(sample.Row(i), mean)
	}
	return Moments{mean, compute.Product(sample.T(), sample.N()), sample.Rows}
}

// Stepwise regresses one column on some of the allowed ones, by forward selection.
// It takes a column while that explains more of what is left than chance might.
func (m Moments) Stepwise(target, most int, allowed func(column int) bool) (from []int, slopes []float64, bias float64) {
	const rounding = 1e-6
	least := max(0.02, (6+2*math.Log(float64(len(m.Mean))))/float64(m.rows))
	// These are of each column's residual, given the columns that are taken.
	variance, withTarget := make([]float64, len(m.Mean)), slices.Clone(m.scatter.Row(target))
	for j := range variance {
		variance[j] = m.scatter.Row(j)[j]
	}
	var factor [][]float64 // the columns of a partial Cholesky factor
	for len(from) < most && variance[target] > rounding*m.scatter.Row(target)[target] {
		best, gain := -1, least*variance[target]
		for j, left := range variance {
			if explained := withTarget[j] * withTarget[j] / left; allowed(j) && left > rounding*m.scatter.Row(j)[j] && explained > gain {
				best, gain = j, explained
			}
		}
		if best < 0 {
			break
		}
		column := slices.Clone(m.scatter.Row(best))
		for _, earlier := range factor {
			floats.AddScaled(column, -earlier[best], earlier)
		}
		floats.Scale(1/math.Sqrt(variance[best]), column)
		floats.AddScaled(withTarget, -column[target], column)
		for j, value := range column {
			variance[j] -= value * value
		}
		from, factor, slopes = append(from, best), append(factor, column), append(slopes, column[target])
	}
	bias = m.Mean[target]
	for k, column := range slices.Backward(factor) {
		for later := k + 1; later < len(from); later++ {
			slopes[k] -= column[from[later]] * slopes[later]
		}
		slopes[k] /= column[from[k]]
		bias -= slopes[k] * m.Mean[from[k]]
	}
	return from, slopes, bias
}
