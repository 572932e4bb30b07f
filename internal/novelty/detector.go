// Package novelty scores how unlike its training rows a model finds a row.
//
// Probes measure the row's distance from training's, at the input or at hidden layers, in the pass that predicts it.
// The distances make one score, whose rank among those of held-out rows is the novelty.
package novelty

import (
	"fmt"
	"hash/crc32"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/pkg/errors"
	"github.com/mercer/mercer/internal/engine/dense"
	"github.com/mercer/mercer/internal/engine/mixture"
	"github.com/mercer/mercer/internal/graph/op"
	"github.com/mercer/mercer/nodes"
	"gonum.org/v1/gonum/floats"
	"gorgonia.org/gorgonia"
	"gorgonia.org/tensor"
)

// A Detector is the probes of one network, and their calibration. Its JSON names are the format.
type Detector struct {
	Probes []Probe `json:"probes"`
	// Knots are rising scores, which cut those of ordinary rows into equal parts.
	Knots []float64 `json:"knots"`
	// Rows is how many the knots come from.
	Rows int `json:"rows"`
	// Checksum is that of the layers beneath the probes.
	Checksum uint32 `json:"checksum"`
}

// A Probe measures what the model's first so many Layers make of a row. The score is log Σ (1 + distance)^Power · exp(Offset).
type Probe struct {
	Layers int `json:"layers"`
	// Pool, if above 1, is the side of the squares that are averaged first.
	Pool int `json:"pool,omitempty"`
	mixture.Mixture
	Power  float64 `json:"power"`
	Offset float64 `json:"offset"`
}

// Tensors returns where a detector, which may be nil, keeps each, under its name in a model's file.
func (d *Detector) Tensors() map[string]**tensor.Dense {
	all := map[string]**tensor.Dense{}
	for i := 0; d != nil && i < len(d.Probes); i++ {
		for name, t := range d.Probes[i].Tensors() {
			all[fmt.Sprint("novelty.", i, ".", name)] = t
		}
	}
	return all
}

func (d *Detector) score(distances []float64) float64 {
	var buffer [2]float64
	terms := buffer[:0]
	for i, distance := range distances {
		terms = append(terms, d.Probes[i].Power*math.Log1p(distance)+d.Probes[i].Offset)
	}
	if len(terms) == 1 {
		return terms[0]
	}
	return floats.LogSumExp(terms)
}

// Novelty returns the share of ordinary rows that are less strange than one with these distances.
// Past the last knot it goes on rising towards 1, so that the strangest rows keep their order.
func (d *Detector) Novelty(distances []float64) float64 {
	score, parts := d.score(distances), float64(len(d.Knots)+1)
	switch at, _ := slices.BinarySearch(d.Knots, score); at {
	case 0:
		return 1 / (1 + d.Knots[0] - score) / parts
	case len(d.Knots):
		return 1 - 1/(1+score-d.Knots[at-1])/parts
	default:
		return (float64(at) + (score-d.Knots[at-1])/(d.Knots[at]-d.Knots[at-1])) / parts
	}
}

// Beside returns the layer that gives each probe's distance, and then the output of a model's layers.
func (d *Detector) Beside(layers []nodes.Layer) nodes.Layer {
	return tapped{layers, append(slices.Clone(d.Probes), Probe{Layers: len(layers)})}
}

// Suits reports whether the probes would see in a network what they saw when they were fitted.
func (d *Detector) Suits(n Network) bool { return d.Fits(len(n.Layers)) && d.Checksum == d.checksum(n) }

func (d *Detector) checksum(n Network) uint32 {
	below := n.Layers[:d.Probes[len(d.Probes)-1].Layers]
	sum := crc32.ChecksumIEEE(fmt.Append(nil, n.Shape, n.Dtype, len(slices.Collect(nodes.Walk(below...)))))
	for _, t := range nodes.Tensors(below...) {
		sum = crc32.Update(sum, crc32.IEEETable, (*t).Raw)
	}
	return sum
}

// Fits reports whether the detector can be that of a model with so many layers. Applying it checks the rest.
func (d *Detector) Fits(layers int) bool {
	ok := len(d.Probes) > 0 && len(d.Knots) > 0 && slices.IsSorted(d.Knots) && d.Rows > 0
	for i, p := range d.Probes {
		ok = ok && p.Axes != nil && p.Layers >= 0 && p.Layers < layers && (i == 0 || p.Layers > d.Probes[i-1].Layers)
	}
	return ok
}

// ErrMismatch is the error for a detector that does not fit.
var ErrMismatch = errors.New("the Detector is damaged, or is that of other layers")

// tapped joins what its probes make of a row, from the lowest up. One that has no mixture passes on its values.
type tapped struct {
	layers []nodes.Layer
	probes []Probe
}

func (tapped) Start(*tensor.Dense, *rand.Rand) error { return nil }

func (t tapped) Apply(s *nodes.Scope, x *gorgonia.Node) (_ *gorgonia.Node, err error) {
	outputs, done := make(gorgonia.Nodes, len(t.probes)), 0
	for i := range t.probes {
		p := &t.probes[i]
		if x, err = s.Apply(x, t.layers[done:p.Layers]...); err != nil {
			return nil, err
		}
		if outputs[i], err = p.apply(s, x); err != nil {
			return nil, err
		}
		done = p.Layers
	}
	return op.Concat(outputs...)
}

func (p *Probe) apply(s *nodes.Scope, x *gorgonia.Node) (*gorgonia.Node, error) {
	x, err := s.Apply(x, p.Pooling()...)
	switch {
	case err != nil:
		return nil, err
	case p.Axes == nil:
		return op.Flatten(x)
	case !p.Fits(dense.Size(x.Shape()[1:]), x.Dtype()):
		return nil, ErrMismatch
	}
	return op.Distance(x, &p.Mixture)
}

// Pooling returns the layers that come before the mixture.
func (p *Probe) Pooling() []nodes.Layer {
	if p.Pool <= 1 {
		return nil
	}
	return []nodes.Layer{&nodes.AveragePool{Size: p.Pool}}
}
