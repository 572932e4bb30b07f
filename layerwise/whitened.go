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

// A whitenedExpansion stands in for a nodes.Expansion that cannot be trained on its features, so that one learning rate suits all its weights.
// The coefficients are whitened for the centres as they start, and free centres are counted in units that follow the kernel's width.
type whitenedExpansion struct {
	layer    *nodes.Expansion
	unwhiten ops.LinearMap
	weights  *tensor.Dense // unwhiten makes Alpha of them
	// Free centres are centers times unit, which is the same for every input.
	centers, unit *tensor.Dense
}

const (
	fixedRidge = 1e-4
	// freeRidge is large because an exact factor would soon be wrong for centres that move.
	freeRidge = 0.1
	// freeStride is how far a centre moves, over σ, when each of its coordinates changes by one unit.
	freeStride = 0.4
)

// whitens reports whether a stage has a layer that Ridge applies to.
func whitens(layers []nodes.Layer) bool {
	for i, layer := range layers {
		if expansion, ok := layer.(*nodes.Expansion); ok && (i == 0 || expansion.Free) {
			return true
		}
	}
	return false
}

// standInWhitened finds a stand-in for the block's layer i, if it is an expansion on free centres, or a first one that has no head.
// One that was trained elsewhere stays as it is.
func (s *Stack) standInWhitened(ctx context.Context, b *block, i int, ridge float64, fresh bool, rng *rand.Rand) error {
	layer, ok := b.layers[i].(*nodes.Expansion)
	if !ok || !layer.Free && i > 0 {
		return nil
	}
	if fresh && ridge >= 0 {
		below, err := b.after(i)
		if err != nil {
			return err
		}
		r := recipe{below, layer.Kernel, layer.Centers, cmp.Or(ridge, fixedRidge)}
		if layer.Free {
			r.ridge = cmp.Or(ridge, freeRidge)
		}
		if s.whitened[layer], err = s.newWhitenedExpansion(ctx, layer, r, rng); err != nil {
			return err
		}
	}
	if standIn := s.whitened[layer]; standIn != nil {
		b.whitened[i] = standIn
	}
	return nil
}

func (s *Stack) newWhitenedExpansion(ctx context.Context, layer *nodes.Expansion, r recipe, rng *rand.Rand) (*whitenedExpansion, error) {
	f, err := s.session.whiten(ctx, r)
	if err != nil {
		return nil, err
	}
	sample, err := f.computed.sample(ctx, s.session.head(256))
	if err != nil {
		return nil, err
	}
	linear := &nodes.Dense{Width: layer.Width, Spread: layer.Spread}
	if err := linear.Start(sample, rng); err != nil {
		return nil, err
	}
	f.fold(layer.Alpha, layer.Bias, linear)
	s.reorder(layer, f)
	standIn := &whitenedExpansion{layer: layer, unwhiten: f.unwhiten, weights: linear.Weights}
	if !layer.Free {
		return standIn, nil
	}

	dt, centers, inputs := r.below.dtype, dense.Float64s(f.centers), dense.RowSize(f.centers)
	sigma, _ := kernel.Sigma(r.kernel)
	if sigma == 0 {
		distance, _ := kernel.MedianDistance(centers, inputs) // 0 if they all coincide
		sigma = cmp.Or(distance/2, 1)
	}
	unit := freeStride * sigma / math.Sqrt(float64(inputs))
	standIn.centers = dense.From(dt, floats.ScaleTo(make([]float64, len(centers)), 1/unit, centers), layer.Count, inputs)
	standIn.unit = dense.From(dt, slices.Repeat([]float64{unit}, inputs), inputs)
	return standIn, nil
}

// Start does nothing: the layer is started before it is stood in for.
func (*whitenedExpansion) Start(*tensor.Dense, *rand.Rand) error { return nil }

func (l *whitenedExpansion) Apply(s *nodes.Scope, x *gorgonia.Node) (*gorgonia.Node, error) {
	x, err := ops.Flatten(x)
	if err != nil {
		return nil, err
	}
	centers, err := l.centersIn(s)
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

func (l *whitenedExpansion) centersIn(s *nodes.Scope) (*gorgonia.Node, error) {
	if !l.layer.Free {
		return s.Fixed("centers", l.layer.Centers), nil
	}
	return ops.Affine{Scale: s.Fixed("unit", l.unit)}.Apply(s.Learn("centers", l.centers))
}

// fold gives the layer the centres and coefficients that were learnt.
func (l *whitenedExpansion) fold() {
	l.unwhiten.Apply(l.layer.Alpha, l.weights)
	if !l.layer.Free {
		return
	}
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
