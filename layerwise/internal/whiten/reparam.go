package whiten

import (
	"cmp"
	"math"
	"math/rand/v2"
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

// A Reparam is a reparameterisation: what training learns in place of a split layer's tensors, so that one learning rate suits them all.
//
// A stage that has cached the features trains Learnt on those, as a layer by itself. Otherwise the layer stays in the
// graph, wherever it lies, and gets tensors that are computed from the learnt ones.
type Reparam struct {
	Layer    Split
	Features *Features    // nil if the layer is trained as it stands
	Learnt   *nodes.Dense // the map of the features
	// CenterRows, if set, are the training rows of which the layers below make the centres.
	CenterRows []int

	centred bool // the bias of Learnt goes with the features' shift
	// origin holds the coefficients of a layer that had been trained. What is learnt is then a change to them.
	origin *tensor.Dense
	// Free centres are centers times unit, which follows the kernel's width.
	centers, unit *tensor.Dense
}

// Start starts the map anew from a sample of the features, with outputs of some spread, and gives the layer the same function.
// Features that change in training are not kept centred, since their mean changes too.
func (r *Reparam) Start(sample *tensor.Dense, spread float64, fixed bool, rng *rand.Rand) error {
	r.centred, r.Learnt = r.Features.Whitened(), &nodes.Dense{Width: dense.RowSize(r.Layer.Linear.Weights), Spread: spread}
	if err := r.Learnt.Start(sample, rng); err != nil {
		return err
	}
	if r.Fold(); !fixed {
		r.centred, r.Learnt.Bias = false, dense.Clone(r.Layer.Linear.Bias)
	}
	return nil
}

// Resume starts the map as no change to a layer that has been trained.
func (r *Reparam) Resume(fixed bool) {
	own := r.Layer.Linear
	r.centred, r.origin = r.Features.Whitened() && fixed, dense.Clone(own.Weights)
	r.Learnt = &nodes.Dense{Weights: dense.Zeros(own.Weights.Dtype(), own.Weights.Shape()...), Bias: dense.Clone(own.Bias)}
}

// Resumed reports whether Learnt is only a change to the layer, and so cannot take its place.
func (r *Reparam) Resumed() bool { return r.origin != nil }

// freeStride is how far a free centre moves, over σ, when each of its coordinates changes by one unit.
const freeStride = 0.4

// FreeCenters makes the centres learnt.
func (r *Reparam) FreeCenters() {
	own := r.Layer.Centers
	centers, inputs := dense.Float64s(own), dense.RowSize(own)
	sigma, _ := kernel.Sigma(r.Layer.Kernel)
	if sigma == 0 {
		distance, _ := kernel.MedianDistance(centers, inputs) // 0 if they all coincide
		sigma = cmp.Or(distance/2, 1)
	}
	unit := freeStride * sigma / math.Sqrt(float64(inputs))
	floats.Scale(1/unit, centers)
	r.centers = dense.From(own.Dtype(), centers, own.Shape()...)
	r.unit = dense.From(own.Dtype(), slices.Repeat([]float64{unit}, inputs), inputs)
}

// Substitute makes the layer compute its weights from the learnt ones, in a graph that it has yet to be added to.
func (r *Reparam) Substitute(in *nodes.Scope) {
	set := func(t *tensor.Dense, penalized bool, build func() (*gorgonia.Node, error)) {
		(*scope.State)(in).Substitute(t, scope.Reparam{Build: build, Penalized: penalized})
	}
	weights := func() *gorgonia.Node {
		if r.origin != nil {
			return in.Learn("weights", r.Learnt.Weights) // the norm of a change is not the layer's
		}
		return in.LearnPenalized("weights", r.Learnt.Weights)
	}
	set(r.Layer.Linear.Weights, r.origin == nil, func() (*gorgonia.Node, error) {
		alpha, err := op.Map(r.Features.whitening, weights())
		if err != nil || r.origin == nil {
			return alpha, err
		}
		return op.Sum(alpha, in.Fixed("origin", r.origin))
	})
	set(r.Layer.Linear.Bias, false, func() (*gorgonia.Node, error) {
		bias := in.Learn("bias", r.Learnt.Bias)
		if !r.centred {
			return bias, nil
		}
		row, err := op.Linear(in.Fixed("shift", r.Features.whitening.shift()), weights(), bias)
		if err != nil {
			return nil, err
		}
		return op.Reshape(row, bias.Shape()...)
	})
	if r.centers != nil {
		set(r.Layer.Centers, false, func() (*gorgonia.Node, error) {
			return op.Affine{Scale: in.Fixed("unit", r.unit)}.Apply(in.Learn("centers", r.centers))
		})
	}
}

// Fold gives the layer what has been learnt.
func (r *Reparam) Fold() {
	own, whitening := r.Layer.Linear, r.Features.whitening
	copy(own.Bias.Raw, r.Learnt.Bias.Raw)
	if whitening == nil {
		copy(own.Weights.Raw, r.Learnt.Weights.Raw)
		return
	}
	whitening.Apply(own.Weights, r.Learnt.Weights)
	if r.centred {
		whitening.addShift(own.Bias, r.Learnt.Weights)
	}
	if r.origin != nil {
		update(own.Weights, func(alpha []float64) { floats.Add(alpha, dense.Float64s(r.origin)) })
	}
	if r.centers != nil {
		update(r.Layer.Centers, func(centers []float64) {
			floats.ScaleTo(centers, dense.Float64s(r.unit)[0], dense.Float64s(r.centers))
		})
	}
}

// update changes t's elements in place, whatever their precision.
func update(t *tensor.Dense, change func([]float64)) {
	values := dense.Float64s(t)
	change(values)
	copy(t.Raw, dense.From(t.Dtype(), values, len(values)).Raw)
}
