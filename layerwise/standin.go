package layerwise

import (
	"cmp"
	"math"
	"slices"

	"github.com/mercer/mercer/internal/engine/dense"
	"github.com/mercer/mercer/internal/graph/op"
	"github.com/mercer/mercer/internal/graph/scope"
	"github.com/mercer/mercer/kernel"
	"github.com/mercer/mercer/nodes"
	"gonum.org/v1/gonum/floats"
	"gorgonia.org/gorgonia"
	"gorgonia.org/tensor"
)

// A standIn is what training learns in place of a split layer's tensors, so that one learning rate suits them all.
//
// A stage that has cached the features trains learnt on those, as a layer by itself. Otherwise the layer stays in the
// graph, wherever it lies, and gets tensors that are computed from the stand-in's.
type standIn struct {
	own      split
	features *features    // nil if only the centres are stood in for
	learnt   *nodes.Dense // the map of the features
	centred  bool         // the bias of learnt goes with the features' shift
	// origin holds the coefficients of a layer that had been trained. What is learnt is then a change to them.
	origin *tensor.Dense

	// Free centres are centers times unit, which follows the kernel's width.
	centers, unit *tensor.Dense
	// Or the centres are what the layers below make of these training rows, as those layers change.
	rows []int
}

// freeStride is how far a free centre moves, over σ, when each of its coordinates changes by one unit.
const freeStride = 0.4

// free makes the centres learnt.
func (s *standIn) free() {
	own := *s.own.centers
	centers, inputs := dense.Float64s(own), dense.RowSize(own)
	sigma, _ := kernel.Sigma(*s.own.kernel)
	if sigma == 0 {
		distance, _ := kernel.MedianDistance(centers, inputs) // 0 if they all coincide
		sigma = cmp.Or(distance/2, 1)
	}
	unit := freeStride * sigma / math.Sqrt(float64(inputs))
	floats.Scale(1/unit, centers)
	s.centers = dense.From(own.Dtype(), centers, own.Shape()...)
	s.unit = dense.From(own.Dtype(), slices.Repeat([]float64{unit}, inputs), inputs)
}

// substitute makes the layer take its weights from the stand-in, in a graph that it has yet to be added to.
func (s *standIn) substitute(in *nodes.Scope) {
	if s.features == nil || s.features.whitening == nil {
		return
	}
	set := func(t *tensor.Dense, penalized bool, build func() (*gorgonia.Node, error)) {
		(*scope.State)(in).Substitute(t, scope.StandIn{Build: build, Penalized: penalized})
	}
	weights := func() *gorgonia.Node {
		if s.origin != nil {
			return in.Learn("weights", s.learnt.Weights) // the norm of a change is not the layer's
		}
		return in.LearnPenalized("weights", s.learnt.Weights)
	}
	set(s.own.linear.Weights, s.origin == nil, func() (*gorgonia.Node, error) {
		alpha, err := op.Map(s.features.whitening, weights())
		if err != nil || s.origin == nil {
			return alpha, err
		}
		return op.Sum(alpha, in.Fixed("origin", s.origin))
	})
	set(s.own.linear.Bias, false, func() (*gorgonia.Node, error) {
		bias := in.Learn("bias", s.learnt.Bias)
		if !s.centred {
			return bias, nil
		}
		row, err := op.Linear(in.Fixed("shift", s.features.whitening.shift()), weights(), bias)
		if err != nil {
			return nil, err
		}
		return op.Reshape(row, bias.Shape()...)
	})
	if s.centers != nil {
		set(*s.own.centers, false, func() (*gorgonia.Node, error) {
			return op.Affine{Scale: in.Fixed("unit", s.unit)}.Apply(in.Learn("centers", s.centers))
		})
	}
}

// fold gives the layer what its stand-in has learnt.
func (s *standIn) fold() {
	if s.features == nil {
		return
	}
	own, whitening := s.own.linear, s.features.whitening
	copy(own.Bias.Raw, s.learnt.Bias.Raw)
	if whitening == nil {
		copy(own.Weights.Raw, s.learnt.Weights.Raw)
		return
	}
	whitening.Apply(own.Weights, s.learnt.Weights)
	if s.centred {
		whitening.addShift(own.Bias, s.learnt.Weights)
	}
	if s.origin != nil {
		update(own.Weights, func(alpha []float64) { floats.Add(alpha, dense.Float64s(s.origin)) })
	}
	if s.centers != nil {
		update(*s.own.centers, func(centers []float64) {
			floats.ScaleTo(centers, dense.Float64s(s.unit)[0], dense.Float64s(s.centers))
		})
	}
}

// update changes t's elements in place, whatever their precision.
func update(t *tensor.Dense, change func([]float64)) {
	values := dense.Float64s(t)
	change(values)
	copy(t.Raw, dense.From(t.Dtype(), values, len(values)).Raw)
}
