// Package toy makes small seeded data sets for tests and examples.
package toy

import (
	"math"
	"math/rand/v2"

	"github.com/mercer/mercer/dataset"
	"github.com/mercer/mercer/internal/engine/dense"
)

// Rings returns points on concentric rings, one for each class, which no line separates.
func Rings(rows, classes int, seed uint64) *dataset.Set {
	rng, x, labels := rand.New(rand.NewPCG(seed, 0)), make([]float32, 0, 2*rows), make([]int, rows)
	for i := range labels {
		labels[i] = i % classes
		radius := float64(labels[i]) + 0.5 + 0.1*rng.NormFloat64()
		sin, cos := math.Sincos(2 * math.Pi * rng.Float64())
		x = append(x, float32(radius*cos), float32(radius*sin))
	}
	return &dataset.Set{X: dense.Of(x, rows, 2), Labels: labels}
}

// Waves returns a regression of two targets, of deviation about 7 and far from zero, on the first two of some features.
func Waves(rows, features int, seed uint64) *dataset.Set {
	rng, x, y := rand.New(rand.NewPCG(seed, 0)), make([]float32, rows*features), make([]float64, 0, 2*rows)
	for i := range x {
		x[i] = 4*rng.Float32() - 2
	}
	for i := range rows {
		a, b := float64(x[i*features]), float64(x[i*features+1])
		y = append(y, 1e6+10*math.Sin(2*a), -300+5*a*b)
	}
	return &dataset.Set{X: dense.Of(x, rows, features), Targets: dense.Of(y, rows, 2)}
}

// Strokes returns noisy one-channel images of a short stroke, anywhere, whose class is its direction: across, down or slanted.
func Strokes(rows, side int, seed uint64) *dataset.Set {
	const length = 5
	rng, x, labels := rand.New(rand.NewPCG(seed, 0)), make([]float32, rows*side*side), make([]int, rows)
	for i := range x {
		x[i] = 0.1 * rng.Float32()
	}
	for i := range labels {
		labels[i] = i % 3
		at := (i*side+rng.IntN(side-length+1))*side + rng.IntN(side-length+1)
		for step := range length {
			x[at+step*[]int{1, side, side + 1}[labels[i]]] = 1
		}
	}
	return &dataset.Set{X: dense.Of(x, rows, 1, side, side), Labels: labels}
}
