package layerwise

import (
	"bytes"
	"context"
	"reflect"

	"github.com/mercer/mercer/internal/compute"
	"github.com/mercer/mercer/internal/dense"
	"github.com/mercer/mercer/internal/forward"
	"github.com/mercer/mercer/internal/ops"
	"github.com/mercer/mercer/internal/simd"
	"github.com/mercer/mercer/kernel"
	"github.com/mercer/mercer/nodes"
	"gorgonia.org/gorgonia"
	"gorgonia.org/tensor"
)

// features are the fixed half of a stage's first layer. The layer is a linear map of them,
// so the stage computes them once, trains a nodes.Dense in the layer's place, and folds that back.
type features struct {
	recipe
	computed, cached *source
	// order and centers are an expansion's centres as the features have them.
	order   []int
	centers *tensor.Dense
	// unwhiten turns the weights of a map of an expansion's features into its coefficients.
	unwhiten ops.LinearMap
	// fold turns the weights and bias of a map of the features into the layer's own.
	fold func(weights, bias *tensor.Dense, from *nodes.Dense)
}

// A recipe is all that features depend on.
type recipe struct {
	below  *source
	kernel kernel.Kernel
	basis  *tensor.Dense // the centres, or the frequencies
	ridge  float64
}

func (r recipe) equal(other recipe) bool {
	return r.below == other.below && r.ridge == other.ridge && reflect.DeepEqual(r.kernel, other.kernel) && bytes.Equal(r.basis.Raw, other.basis.Raw)
}

// whitened returns the centred features K(x, C)·L⁻ᵀ, in which the Euclidean norm of the weights is the norm in the kernel's space.
func whitened[T simd.Float](ctx context.Context, r recipe, sample []int) (*features, error) {
	whitener, order, err := compute.NewWhitener(r.kernel, dense.Matrix[T](r.basis), r.ridge)
	if err != nil {
		return nil, err
	}
	m, dt := len(order), r.below.dtype
	f := &features{recipe: r, order: order, centers: dense.Select(r.basis, order), unwhiten: &unwhitening[T]{whitener: whitener}}
	network, err := forward.Frozen([]nodes.Layer{&nodes.Units{Kernel: r.kernel, Centers: f.centers}}, dt, r.below.shape)
	if err != nil {
		return nil, err
	}
	minusMean := make([]T, m)
	rowsOf := func(raw []byte) simd.Matrix[T] {
		return dense.Matrix[T](dense.Over(dt, raw, len(raw)/m/simd.Size[T](), m))
	}
	f.computed = mapped(through(network, r.below), []int{m}, network.Batch(), func(_ context.Context, dst, values []byte) error {
		whitener.Apply(rowsOf(dst), rowsOf(values), minusMean)
		return nil
	})
	uncentred, err := f.computed.sample(ctx, sample)
	if err != nil {
		return nil, err
	}
	for i := range sample {
		simd.For[T]().Combine(minusMean, 1, minusMean, -1/T(len(sample)), dense.Matrix[T](uncentred).Row(i))
	}
	f.fold = func(alpha, bias *tensor.Dense, from *nodes.Dense) {
		f.unwhiten.Apply(alpha, from.Weights)
		copy(bias.Raw, from.Bias.Raw)
		var gemm compute.Gemm[T]
		gemm.Multiply(simd.Dense(dense.Floats[T](bias), 1, from.Width), 1, simd.Dense(minusMean, 1, m).N(), dense.Matrix[T](from.Weights).N(), 1)
	}
	return f, nil
}

// whiten calls whitened in the data's precision.
func (s *session) whiten(ctx context.Context, r recipe) (*features, error) {
	if r.below.dtype == tensor.Float64 {
		return whitened[float64](ctx, r, s.head(512))
	}
	return whitened[float32](ctx, r, s.head(512))
}

// randomFeatures is a nodes.Fourier without its weights.
type randomFeatures struct{ *nodes.Fourier }

func (l randomFeatures) Apply(s *nodes.Scope, x *gorgonia.Node) (*gorgonia.Node, error) {
	x, err := ops.Flatten(x)
	if err != nil {
		return nil, err
	}
	return nodes.RFF(x, s.Fixed("omega", l.Omega), s.Fixed("phase", l.Phase))
}

func fourierFeatures(r recipe, layer *nodes.Fourier) (*features, error) {
	network, err := forward.Frozen([]nodes.Layer{randomFeatures{layer}}, r.below.dtype, r.below.shape)
	if err != nil {
		return nil, err
	}
	return &features{recipe: r, computed: through(network, r.below), fold: func(weights, bias *tensor.Dense, from *nodes.Dense) {
		copy(weights.Raw, from.Weights.Raw)
		copy(bias.Raw, from.Bias.Raw)
	}}, nil
}
