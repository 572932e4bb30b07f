package layerwise

import (
	"cmp"
	"context"
	"math"
	"math/rand/v2"
	"slices"
	"sync"

	"github.com/mercer/mercer/internal/compute"
	"github.com/mercer/mercer/internal/dense"
	"github.com/mercer/mercer/internal/ops"
	"github.com/mercer/mercer/internal/simd"
	"github.com/mercer/mercer/kernel"
	"github.com/mercer/mercer/nodes"
	"gonum.org/v1/gonum/floats"
	"gorgonia.org/gorgonia"
	"gorgonia.org/tensor"
)

// A freeExpansion stands in for a nodes.Expansion whose centres are learnt, so that one learning rate suits all its weights.
// The coefficients are whitened for the centres as they start, and the centres are counted in units that follow the kernel's width.
type freeExpansion struct {
	layer    *nodes.Expansion
	unwhiten ops.LinearMap
	weights  *tensor.Dense // unwhiten makes Alpha of them
	centers  *tensor.Dense // times unit
	unit     *tensor.Dense // the same for every input
}

const (
	// freeRidge is large because an exact factor would soon be wrong for centres that move.
	freeRidge = 0.1
	// freeStride is how far a centre moves, over σ, when each of its coordinates changes by one unit.
	freeStride = 0.4
)

// standInFree finds a stand-in for the block's layer i, if it is an expansion on free centres. One that was trained elsewhere stays as it is.
func (s *Stack) standInFree(ctx context.Context, b *block, i int, ridge float64, fresh bool, rng *rand.Rand) error {
	layer, ok := b.layers[i].(*nodes.Expansion)
	if !ok || !layer.Free {
		return nil
	}
	if fresh && ridge >= 0 {
		below, err := b.after(i)
		if err != nil {
			return err
		}
		if s.free[layer], err = s.session.newFreeExpansion(ctx, layer, recipe{below, layer.Kernel, layer.Centers, cmp.Or(ridge, freeRidge)}, rng); err != nil {
			return err
		}
	}
	if standIn := s.free[layer]; standIn != nil {
		b.free[i] = standIn
	}
	return nil
}

func (s *session) newFreeExpansion(ctx context.Context, layer *nodes.Expansion, r recipe, rng *rand.Rand) (*freeExpansion, error) {
	f, err := s.whiten(ctx, r)
	if err != nil {
		return nil, err
	}
	sample, err := f.computed.sample(ctx, s.head(256))
	if err != nil {
		return nil, err
	}
	linear := &nodes.Dense{Width: layer.Width, Spread: layer.Spread}
	if err := linear.Start(sample, rng); err != nil {
		return nil, err
	}
	f.fold(layer.Alpha, layer.Bias, linear)

	dt, centers, inputs := r.below.dtype, dense.Float64s(f.centers), dense.RowSize(f.centers)
	sigma, _ := kernel.Sigma(r.kernel)
	if sigma == 0 {
		distance, _ := kernel.MedianDistance(centers, inputs) // 0 if they all coincide
		sigma = cmp.Or(distance/2, 1)
	}
	unit := freeStride * sigma / math.Sqrt(float64(inputs))
	layer.Centers = f.centers // in the whitener's order
	return &freeExpansion{
		layer: layer, unwhiten: f.unwhiten, weights: linear.Weights,
		centers: dense.From(dt, floats.ScaleTo(make([]float64, len(centers)), 1/unit, centers), layer.Count, inputs),
		unit:    dense.From(dt, slices.Repeat([]float64{unit}, inputs), inputs),
	}, nil
}

// Start does nothing: the layer is started before it is stood in for.
func (*freeExpansion) Start(*tensor.Dense, *rand.Rand) error { return nil }

func (l *freeExpansion) Apply(s *nodes.Scope, x *gorgonia.Node) (*gorgonia.Node, error) {
	x, err := ops.Flatten(x)
	if err != nil {
		return nil, err
	}
	centers, err := ops.Affine{Scale: s.Fixed("unit", l.unit)}.Apply(s.Learn("centers", l.centers))
	if err != nil {
		return nil, err
	}
	alpha, err := ops.Map(l.unwhiten, s.LearnPenalized("weights", l.weights))
	if err != nil {
		return nil, err
	}
	out, err := nodes.Expand(l.layer.Kernel, x, centers, alpha)
	if err != nil {
		return nil, err
	}
	return ops.Affine{Bias: s.Learn("bias", l.layer.Bias)}.Apply(out)
}

// fold gives the layer the centres and coefficients that were learnt.
func (l *freeExpansion) fold() {
	l.unwhiten.Apply(l.layer.Alpha, l.weights)
	centers := dense.Float64s(l.centers)
	scaled := floats.ScaleTo(make([]float64, len(centers)), dense.Float64s(l.unit)[0], centers)
	copy(l.layer.Centers.Raw, dense.From(l.centers.Dtype(), scaled, len(scaled)).Raw)
}

// unwhitening is a Whitener's fold, as an op can use it.
type unwhitening[T simd.Float] struct {
	mutex    sync.Mutex // the whitener has one workspace
	whitener *compute.Whitener[T]
}

func (u *unwhitening[T]) Apply(dst, src *tensor.Dense) {
	u.mutex.Lock()
	defer u.mutex.Unlock()
	u.whitener.Fold(dense.Matrix[T](dst), dense.Matrix[T](src))
}

func (u *unwhitening[T]) ApplyTransposed(dst, src *tensor.Dense) {
	u.mutex.Lock()
	defer u.mutex.Unlock()
	u.whitener.Unfold(dense.Matrix[T](dst), dense.Matrix[T](src))
}
