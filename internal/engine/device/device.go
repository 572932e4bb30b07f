// Package device is where the large kernel products run: on the processor, or on a device that the context names.
package device

import (
	"context"
	"iter"

	"github.com/pkg/errors"
	"github.com/mercer/mercer/internal/engine/compute"
	"github.com/mercer/mercer/internal/engine/simd"
	"github.com/mercer/mercer/kernel"
)

// A Gram is the matrix K(X, C) of a fused kernel, between any rows and some centres that do not change.
// The processor's serves one goroutine, and a device's any number.
type Gram[T simd.Float] interface {
	// Block sets dst = K(x, C).
	Block(dst simd.Matrix[T], x Rows[T]) error
	// Times sets dst = K(x, C)·a.
	Times(dst simd.Matrix[T], x Rows[T], a simd.Matrix[T]) error
	// TransposeTimes sets dst = K(x, C)ᵀ·b.
	TransposeTimes(dst simd.Matrix[T], x Rows[T], b simd.Matrix[T]) error

	// Height is the height of the blocks that a pass should cut its rows into.
	Height() int
	// Close frees what it has kept.
	Close()
}

// Rows are a run of the rows of X.
type Rows[T simd.Float] struct {
	First, Len int
	// Read returns some of X's rows.
	Read func(from, to int) (simd.Matrix[T], error)
	// Recur says that every pass has these rows in this place, so a Gram may keep them and not read them again.
	Recur bool
}

// RowsOf returns those of a matrix.
func RowsOf[T simd.Float](m simd.Matrix[T]) Rows[T] {
	return Rows[T]{Len: m.Rows, Read: func(from, to int) (simd.Matrix[T], error) { return m.Band(from, to-from), nil }}
}

// Blocks cuts the rows into runs of at most some height.
func (x Rows[T]) Blocks(height int) iter.Seq[Rows[T]] {
	return func(yield func(Rows[T]) bool) {
		for at := 0; at < x.Len && yield(Rows[T]{x.First + at, min(height, x.Len-at), x.Read, x.Recur}); {
			at += height
		}
	}
}

// Pass yields n rows that recur, in the blocks that suit a Gram.
func Pass[T simd.Float](g Gram[T], n int, read func(from, to int) (simd.Matrix[T], error)) iter.Seq[Rows[T]] {
	return Rows[T]{Len: n, Read: read, Recur: true}.Blocks(g.Height())
}

// Matrix reads all the rows.
func (x Rows[T]) Matrix() (simd.Matrix[T], error) { return x.Read(x.First, x.First+x.Len) }

// Of returns the same rows of a matrix that has one for each of X's.
func (x Rows[T]) Of(m simd.Matrix[T]) simd.Matrix[T] { return m.Band(x.First, x.Len) }

// A Device stands in for the processor, for the built-in kernels in float32. It must be comparable.
type Device interface {
	Gram(k kernel.Kernel, centers simd.Matrix[float32]) (Gram[float32], error)
}

type contextKey struct{}

// With returns a context that names a device.
func With(ctx context.Context, d Device) context.Context {
	return context.WithValue(ctx, contextKey{}, d)
}

// From returns the device that a context names, or nil for the processor.
func From(ctx context.Context) Device {
	d, _ := ctx.Value(contextKey{}).(Device)
	return d
}

// ErrFloat64 is the error of a device that is given anything but float32.
var ErrFloat64 = errors.New("a device computes in float32, but this network is in float64: convert it, or run it on the processor")

// NewGram returns the Gram of a device or, if that is nil, of the processor, which keeps what fits of the matrix in cache.
func NewGram[T simd.Float](d Device, k kernel.Kernel, centers simd.Matrix[T], cache []T) (Gram[T], error) {
	if d == nil {
		return NewProcessor(compute.NewPairs(k, centers, centers), centers.Rows, cache), nil
	}
	newGram, single := any(d.Gram).(func(kernel.Kernel, simd.Matrix[T]) (Gram[T], error))
	if !single {
		return nil, errors.WithStack(ErrFloat64)
	}
	if err := CheckKernel(k); err != nil {
		return nil, err
	}
	return newGram(k, centers)
}

// CheckKernel refuses a kernel that no device can evaluate.
func CheckKernel(k kernel.Kernel) error {
	for _, part := range kernel.Parts(k) {
		if err := CheckKernel(part); err != nil {
			return err
		}
	}
	if k != nil && kernel.Parts(k) == nil && kernel.Name(k) == "" {
		return errors.Errorf("a device has only the kernels of package kernel, and a %T is not one of them: run this network on the processor", k)
	}
	return nil
}
