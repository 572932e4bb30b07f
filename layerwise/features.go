package layerwise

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
	"github.com/mercer/mercer/kernel"
	"github.com/mercer/mercer/nodes"
	"gorgonia.org/tensor"
)

// features are what a split layer is a linear map of, in the coordinates in which that map is trained.
type features struct {
	recipe
	computed, cached *source
	whitening        whitening // nil if they are the layer's own
}

// A recipe is all that features depend on.
type recipe struct {
	below *source
	layer nodes.Layer
	ridge float64 // negative for features that are not whitened
}

func (r recipe) equal(other recipe) bool {
	return r.below == other.below && r.ridge == other.ridge && reflect.DeepEqual(r.layer, other.layer)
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

// newFeatures returns the features of a recipe, which are those of part.
func (s *session) newFeatures(ctx context.Context, r recipe, part split) (*features, error) {
	if r.ridge < 0 {
		network, err := forward.Frozen([]nodes.Layer{r.layer}, r.below.dtype, r.below.shape)
		if err != nil {
			return nil, err
		}
		return &features{recipe: r, computed: through(network, r.below)}, nil
	}
	if r.below.dtype == tensor.Float64 {
		return whitened[float64](ctx, r, *part.kernel, *part.centers, s.head(512))
	}
	return whitened[float32](ctx, r, *part.kernel, *part.centers, s.head(512))
}

// whitened centres the features on a sample of rows.
func whitened[T simd.Float](ctx context.Context, r recipe, k kernel.Kernel, centers *tensor.Dense, sample []int) (*features, error) {
	whitener, order, err := linalg.NewWhitener(gramFunc(ctx, k), dense.Matrix[T](centers), r.ridge)
	if err != nil {
		return nil, errors.Wrapf(err, "whitening under a %T", k)
	}
	m, dt := len(order), r.below.dtype
	network, err := forward.Frozen([]nodes.Layer{&nodes.Units{Kernel: k, Centers: dense.Select(centers, order)}}, dt, r.below.shape)
	if err != nil {
		return nil, err
	}
	w := &typedWhitening[T]{whitener: whitener, order: order, minusMean: make([]T, m)}
	rowsOf := func(raw []byte) simd.Matrix[T] { return simd.Dense(dense.Cast[T](raw), len(raw)/m/simd.Size[T](), m) }
	computed := mapped(through(network, r.below), []int{m}, network.Batch(), func(_ context.Context, dst, values []byte) error {
		whitener.Apply(rowsOf(dst), rowsOf(values), w.minusMean)
		return nil
	})
	uncentred, err := computed.sample(ctx, sample)
	if err != nil {
		return nil, err
	}
	for i := range sample {
		simd.For[T]().Combine(w.minusMean, 1, w.minusMean, -1/T(len(sample)), dense.Matrix[T](uncentred).Row(i))
	}
	return &features{recipe: r, computed: computed, whitening: w}, nil
}

// gramFunc evaluates any kernel in float64, and one that is not fused through a graph.
func gramFunc(ctx context.Context, k kernel.Kernel) linalg.GramFunc {
	if kernel.Fused(k) {
		return linalg.FusedGram(k)
	}
	units := &nodes.Units{Kernel: nodes.Clone(k)}
	for _, t := range nodes.Tensors(units) {
		if *t != nil {
			*t = dense.As(tensor.Float64, *t)
		}
	}
	return func(x, y simd.Matrix[float64]) (simd.Matrix[float64], error) {
		units.Centers = dense.Of(y.Data, y.Rows, y.Cols)
		gram := dense.Zeros(tensor.Float64, x.Rows, y.Rows)
		network, err := forward.New([]nodes.Layer{units}, tensor.Float64, []int{x.Cols})
		if err == nil {
			err = network.Run(ctx, gram.Raw, dense.Of(x.Data, x.Rows, x.Cols).Raw)
		}
		return dense.Matrix[float64](gram), err
	}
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
	if len(w.workspace) < len(w.order)*width {
		w.workspace = make([]T, len(w.order)*width)
	}
	return simd.Dense(w.workspace, len(w.order), width)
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
