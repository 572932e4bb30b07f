package rows

import (
	"slices"

	"github.com/mercer/mercer/internal/random"
	"gonum.org/v1/gonum/floats"
)

// A Sampler deals out rows as often as their weights say, by systematic resampling.
// That honours the weights in any loss, even a user's loss of pairs.
type Sampler struct {
	rows       []int
	cumulative []float64 // nil if the weights are all alike
}

// Sampler returns the sampler of some rows.
func (d *Data) Sampler(rows []int) Sampler {
	weights := d.Select(rows).Weights
	if slices.Min(weights) == slices.Max(weights) {
		return Sampler{rows: rows}
	}
	return Sampler{rows, floats.CumSum(weights, weights)}
}

// Row returns the row at a place. The places lie at even steps along the weights, from an offset between 0 and 1.
func (s Sampler) Row(place int, offset float64) int {
	if s.cumulative == nil {
		return s.rows[place]
	}
	n := len(s.rows)
	at, _ := slices.BinarySearch(s.cumulative, (float64(place)+offset)/float64(n)*s.cumulative[n-1])
	return s.rows[min(at, n-1)]
}

// Resample returns as many rows as it is given, each as often as its weight says.
func (d *Data) Resample(rows []int) []int {
	s := d.Sampler(rows)
	if s.cumulative == nil {
		return rows
	}
	drawn := random.New(d.Seed, random.Resampling).Perm(len(rows)) // so that a row's repeats do not fill one batch
	for i, place := range drawn {
		drawn[i] = s.Row(place, 0.5)
	}
	return drawn
}
