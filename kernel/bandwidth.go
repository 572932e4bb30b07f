package kernel

import (
	"math"
	"slices"
	"sync"

	"github.com/pkg/errors"
	"github.com/mercer/mercer/internal/random"
)

// Relative states a kernel in the units of the data that it will see: Sigma is a multiple of
// the median distance between rows, and a polynomial's Scale a multiple of 1 / mean ‖x‖².
// A kernel of your own sees rows that are scaled to a median distance of 1 or, if it is a function of x·y,
// to a mean ‖x‖² of 1. Relative may hold a [Sum] or a [Product], or stand inside one.
//
// Layers resolve it when they start. Elsewhere, call [Resolve].
type Relative struct{ Kernel }

// Resolved reports whether no part of k is [Relative].
func Resolved(k Kernel) bool {
	_, relative := k.(Relative)
	return !relative && !slices.ContainsFunc(Parts(k), func(part Kernel) bool { return !Resolved(part) })
}

// Resolve returns k with any [Relative] units made absolute for data, whose rows have cols elements.
func Resolve[T float32 | float64](k Kernel, data []T, cols int) (Kernel, error) {
	if err := Check(k); err != nil {
		return nil, err
	}
	u := units{
		median:      sync.OnceValues(func() (float64, error) { return MedianDistance(data, cols) }),
		inverseNorm: func() (float64, error) { return inverseMeanSquare(data, cols) },
	}
	k, err := u.resolve(k, false)
	if err != nil {
		return nil, err
	}
	return k, Check(k)
}

// units measure some data on demand.
type units struct{ median, inverseNorm func() (float64, error) }

func (u units) resolve(k Kernel, relative bool) (Kernel, error) {
	if wrapper, ok := k.(Relative); ok {
		return u.resolve(wrapper.Kernel, true)
	}
	if parts := Parts(k); parts != nil {
		for i, part := range parts {
			var err error
			if parts[i], err = u.resolve(part, relative); err != nil {
				return nil, err
			}
		}
		return WithParts(k, parts), nil
	}
	if !relative || k == (Linear{}) {
		return k, nil
	}
	if Fused(k) && !k.Radial() {
		factor, err := u.inverseNorm()
		if polynomial, ok := k.(Polynomial); ok {
			polynomial.Scale *= factor
			return polynomial, err
		}
		return Stretched{k, 1 / math.Sqrt(factor)}, err
	}
	median, err := u.median()
	if sigma, ok := Sigma(k); ok {
		return withSigma(k, sigma*median), err
	}
	return Stretched{k, median}, err
}

// inverseMeanSquare returns 1 / mean ‖x‖².
func inverseMeanSquare[T float32 | float64](data []T, cols int) (float64, error) {
	var sum float64
	for _, v := range data {
		sum += float64(v) * float64(v)
	}
	if !(sum > 0) {
		return 0, errors.New("the rows are all zero or hold NaN, so they give no scale for the kernel")
	}
	return float64(len(data)) / (sum * float64(cols)), nil
}

// medianPairs is enough pairs to place the median within about half a percent.
const medianPairs = 20000

// MedianDistance returns the median distance between distinct rows of data, whose rows have cols
// elements. Past 200 rows it looks at a fixed sample of the pairs, so its cost does not grow with the data.
func MedianDistance[T float32 | float64](data []T, cols int) (float64, error) {
	if cols < 1 || len(data)%cols != 0 {
		return 0, errors.Errorf("%d values do not make rows of %d", len(data), cols)
	}
	rows := len(data) / cols
	var squares []float64
	measure := func(i, j int) {
		var sum float64
		other := data[j*cols:][:cols]
		for c, v := range data[i*cols:][:cols] {
			d := float64(v) - float64(other[c])
			sum += d * d
		}
		if sum != 0 {
			squares = append(squares, sum)
		}
	}
	if rows*(rows-1)/2 <= medianPairs {
		for i := range rows {
			for j := range i {
				measure(i, j)
			}
		}
	} else {
		rng := random.Fixed()
		for range medianPairs {
			measure(rng.IntN(rows), rng.IntN(rows))
		}
	}
	slices.Sort(squares)
	switch n := len(squares); {
	case n == 0:
		return 0, errors.Errorf("no two of the %d rows differ, so they give no bandwidth", rows)
	case math.IsNaN(squares[0]) || math.IsInf(squares[n-1], 0):
		return 0, errors.New("the rows hold NaN or infinity")
	default:
		return (math.Sqrt(squares[(n-1)/2]) + math.Sqrt(squares[n/2])) / 2, nil
	}
}
