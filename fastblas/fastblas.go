package fastblas

import (
	"sync"

	"github.com/mercer/mercer/internal/engine/compute"
	"github.com/mercer/mercer/internal/engine/simd"
	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/gonum"
)

// Implementation is gonum's BLAS with faster Sgemm and Dgemm. It is safe for concurrent use.
type Implementation struct{ gonum.Implementation }

// singles and doubles keep packing buffers between calls.
var singles, doubles sync.Pool

// Sgemm sets C = alpha·op(A)·op(B) + beta·C.
func (impl Implementation) Sgemm(tA, tB blas.Transpose, m, n, k int, alpha float32, a []float32, lda int, b []float32, ldb int, beta float32, c []float32, ldc int) {
	if !gemm(&singles, tA, tB, m, n, k, alpha, a, lda, b, ldb, beta, c, ldc) {
		impl.Implementation.Sgemm(tA, tB, m, n, k, alpha, a, lda, b, ldb, beta, c, ldc)
	}
}

// Dgemm sets C = alpha·op(A)·op(B) + beta·C.
func (impl Implementation) Dgemm(tA, tB blas.Transpose, m, n, k int, alpha float64, a []float64, lda int, b []float64, ldb int, beta float64, c []float64, ldc int) {
	if !gemm(&doubles, tA, tB, m, n, k, alpha, a, lda, b, ldb, beta, c, ldc) {
		impl.Implementation.Dgemm(tA, tB, m, n, k, alpha, a, lda, b, ldb, beta, c, ldc)
	}
}

// gemm reports whether it took the call. Empty and invalid ones are left to gonum, and to its panics.
func gemm[T simd.Float](pool *sync.Pool, tA, tB blas.Transpose, m, n, k int, alpha T, a []T, lda int, b []T, ldb int, beta T, c []T, ldc int) bool {
	left, leftOK := factor(tA, m, k, a, lda)
	right, rightOK := factor(tB, k, n, b, ldb)
	result, resultOK := factor(blas.NoTrans, m, n, c, ldc)
	if !leftOK || !rightOK || !resultOK || alpha == 0 {
		return false
	}
	g, ok := pool.Get().(*compute.Gemm[T])
	if !ok {
		g = &compute.Gemm[T]{}
	}
	defer pool.Put(g)
	g.Multiply(result.Matrix, alpha, left, right, beta)
	return true
}

func factor[T simd.Float](t blas.Transpose, rows, cols int, data []T, stride int) (simd.Factor[T], bool) {
	transposed := t == blas.Trans || t == blas.ConjTrans
	if transposed {
		rows, cols = cols, rows
	}
	return simd.Factor[T]{Matrix: simd.Matrix[T]{Data: data, Rows: rows, Cols: cols, Stride: stride}, Transposed: transposed},
		(transposed || t == blas.NoTrans) && rows > 0 && cols > 0 && stride >= cols && len(data) >= (rows-1)*stride+cols
}
