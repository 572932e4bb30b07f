package kernel

import (
	"math"
	"math/rand/v2"
	"slices"

	"github.com/pkg/errors"
)

// Relative states a kernel in the units of the data that it will see: Sigma is a multiple of
// the median distance between rows, and a polynomial's Scale a multiple of 1 / mean ‖x‖².
// Layers resolve it when they start. Elsewhere, call [Resolve].
type Relative struct{ Kernel }

// Resolve returns k with any [Relative] units made absolute for data, whose rows have cols elements.
func Resolve[T float32 | float64](k Kernel, data []T, cols int) (Kernel, error) {
	if err := Check(k); err != nil {
		return nil, err
	}
	relative, ok := k.(Relative)
	if !ok {
		return k, nil
	}
	switch k := relative.Kernel.(type) {
	case Linear:
		return k, nil
	case Polynomial:
		var sum float64
		for _, v := range data {
			sum += float64(v) * float64(v)
		}
		if !(sum > 0) {
			return nil, errors.New("the rows are all zero or hold NaN, so they give no scale for the kernel")
		}
		k.Scale *= float64(len(data)) / (sum * float64(cols))
		return k, Check(k)
	}
	sigma, _ := Sigma(relative.Kernel)
	median, err := MedianDistance(data, cols)
	if err != nil {
		return nil, err
	}
	switch sigma *= median; relative.Kernel.(type) {
	case Gaussian:
		return Gaussian{sigma}, nil
	case Laplacian:
		return Laplacian{sigma}, nil
	case Matern32:
		return Matern32{sigma}, nil
	case Matern52:
		return Matern52{sigma}, nil
	}
	return nil, errors.Errorf("kernel.Relative cannot rescale a %T: set its bandwidth from kernel.MedianDistance", relative.Kernel)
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
		rng := rand.New(rand.NewPCG(0, 0))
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
