// Package whiten trains a kernel layer in coordinates where gradient descent is quick, and converts the weights back.
package whiten

import (
	"context"
	"reflect"
	"sync"

	"github.com/pkg/errors"
	"github.com/mercer/mercer/internal/engine/compute"
	"github.com/mercer/mercer/internal/engine/dense"
	"github.com/mercer/mercer/internal/engine/linalg"
	"github.com/mercer/mercer/internal/engine/simd"
	"github.com/mercer/mercer/internal/graph/forward"
	"github.com/mercer/mercer/layerwise/internal/rows"
	"github.com/mercer/mercer/nodes"
	"gorgonia.org/tensor"
)

// A Key is all that some features depend on.
type Key struct {
	Below *rows.Source
	Layer nodes.Layer
	Ridge float64 // negative for features that are not whitened
}

// Equal reports whether two keys give the same features.
func (k Key) Equal(other Key) bool {
	return k.Below == other.Below && k.Ridge == other.Ridge && reflect.DeepEqual(k.Layer, other.Layer)
}

// Features are what a split layer is a linear map of, in the coordinates in which that map is trained.
type Features struct {
	Key
	Computed, Cached *rows.Source
	whitening        whitening // nil if they are the layer's own
}

// Whitened reports whether the features differ from the layer's own.
func (f *Features) Whitened() bool { return f.whitening != nil }

// NewFeatures returns the features of a split layer. Whitened ones are centred on a sample of rows.
func NewFeatures(ctx context.Context, key Key, layer Split, sample []int) (*Features, error) {
	switch {
	case key.Ridge < 0:
		computed, err := key.Below.Frozen(key.Layer)
		return &Features{Key: key, Computed: computed}, err
	case key.Below.Dtype == tensor.Float64:
		return whitened[float64](ctx, key, layer, sample)
	}
	return whitened[float32](ctx, key, layer, sample)
}

func whitened[T simd.Float](ctx context.Context, key Key, layer Split, sample []int) (*Features, error) {
	whitener, order, err := linalg.NewWhitener(forward.Gram(ctx, layer.Kernel), dense.Matrix[T](layer.Centers), key.Ridge)
	if err != nil {
		return nil, errors.Wrapf(err, "whitening under a %T", layer.Kernel)
	}
	m := len(order)
	units := &nodes.Units{Kernel: layer.Kernel, Centers: dense.Select(layer.Centers, order)}
	network, err := forward.Frozen([]nodes.Layer{units}, key.Below.Dtype, key.Below.Shape)
	if err != nil {
		return nil, err
	}
	w := &typedWhitening[T]{whitener: whitener, order: order, minusMean: make([]T, m)}
	rowsOf := func(raw []byte) simd.Matrix[T] { return simd.Dense(dense.Cast[T](raw), len(raw)/m/simd.Size[T](), m) }
	values := key.Below.Map([]int{m}, network.Batch(), network.Run)
	computed := values.Map([]int{m}, network.Batch(), func(_ context.Context, dst, src []byte) error {
		whitener.Apply(rowsOf(dst), rowsOf(src), w.minusMean)
		return nil
	})
	uncentred, err := computed.Gather(ctx, sample)
	if err != nil {
		return nil, err
	}
	for i := range sample {
		simd.For[T]().Combine(w.minusMean, 1, w.minusMean, -1/T(len(sample)), dense.Matrix[T](uncentred).Row(i))
	}
	return &Features{Key: key, Computed: computed, whitening: w}, nil
}

// A whitening leads from K(x, C) to the centred features K(x, C)·L⁻ᵀ + shift,
// in which the Euclidean norm of the weights is the norm in the kernel's space.
type whitening interface {
	// Apply turns the weights of a map of the features into the coefficients of K(x, C).
	Apply(alpha, weights *tensor.Dense)
	ApplyTransposed(weights, alpha *tensor.Dense)
	// shift is one row.
	shift() *tensor.Dense
	// addShift adds shift·weights to bias.
	addShift(bias, weights *tensor.Dense)
}

// typedWhitening hides the order in which its whitener has the centres.
type typedWhitening[T simd.Float] struct {
	mutex     sync.Mutex // there is one workspace
	whitener  *linalg.Whitener[T]
	order     []int
	minusMean []T
	workspace []T
}

func (w *typedWhitening[T]) ordered(width int) simd.Matrix[T] {
	return simd.Reuse(&w.workspace, len(w.order), width)
}

func (w *typedWhitening[T]) Apply(alpha, weights *tensor.Dense) {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	own, ordered := dense.Matrix[T](alpha), w.ordered(dense.RowSize(alpha))
	w.whitener.Fold(ordered, dense.Matrix[T](weights))
	for i, center := range w.order {
		copy(own.Row(center), ordered.Row(i))
	}
}

func (w *typedWhitening[T]) ApplyTransposed(weights, alpha *tensor.Dense) {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	own, ordered := dense.Matrix[T](alpha), w.ordered(dense.RowSize(alpha))
	for i, center := range w.order {
		copy(ordered.Row(i), own.Row(center))
	}
	w.whitener.Unfold(dense.Matrix[T](weights), ordered)
}

func (w *typedWhitening[T]) shift() *tensor.Dense { return dense.Of(w.minusMean, 1, len(w.order)) }

func (w *typedWhitening[T]) addShift(bias, weights *tensor.Dense) {
	var gemm compute.Gemm[T]
	row := simd.Dense(dense.Floats[T](bias), 1, dense.RowSize(weights))
	gemm.Multiply(row, 1, dense.Matrix[T](w.shift()).N(), dense.Matrix[T](weights).N(), 1)
}
