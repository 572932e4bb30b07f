package main

import (
	"math"
	"math/rand/v2"

	"github.com/mercer/mercer/kernel"
	"github.com/mercer/mercer/nodes"
	"gorgonia.org/gorgonia"
	"gorgonia.org/tensor"
)

// ChiSquared is exp(−Σ (xᵢ − yᵢ)² / (xᵢ + yᵢ) / Width), for features that are not negative.
type ChiSquared struct {
	kernel.General
	Width float64
}

// Between returns the kernel and, if slope is not nil, its derivative in each element of x.
func (k ChiSquared) Between(x, y, slope []float64) float64 {
	const tiny = 1e-9 // where both are 0, so is the term
	var sum float64
	for i := range x {
		sum += (x[i] - y[i]) * (x[i] - y[i]) / (x[i] + y[i] + tiny)
	}
	value := math.Exp(-sum / k.Width)
	for i := range slope {
		ratio := (x[i] - y[i]) / (x[i] + y[i] + tiny)
		slope[i] = -value * ratio * (2 - ratio) / k.Width
	}
	return value
}

// Residual is x + Body(x).
type Residual struct{ Body nodes.Layer }

// Describe is all that saving and loading the layer take.
func (r *Residual) Describe(f *nodes.Fields) {
	f.Type("residual")
	f.Layer("body", &r.Body)
}

// Start starts the body.
func (r *Residual) Start(sample *tensor.Dense, rng *rand.Rand) error {
	return r.Body.Start(sample, rng)
}

// Apply adds the layer to a graph.
func (r *Residual) Apply(s *nodes.Scope, x *gorgonia.Node) (*gorgonia.Node, error) {
	change, err := s.Apply(x, r.Body)
	if err != nil {
		return nil, err
	}
	return gorgonia.Add(change, x)
}
