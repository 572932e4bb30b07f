package linalg

import (
	"math"

	"github.com/mercer/mercer/internal/engine/compute"
	"github.com/mercer/mercer/internal/engine/dense"
	"github.com/mercer/mercer/internal/engine/simd"
	"github.com/mercer/mercer/kernel"
)

// A Ranking orders the centres of f = K(·, C)·alpha by matching pursuit in the kernel's space: each is the
// one that explains most of what those before it leave of f. It is a Cholesky factorisation that f pivots.
type Ranking struct {
	kernel  kernel.Kernel
	centers simd.Matrix[float64]
	// residual is what remains of f at each centre, and variance what remains of k(c, c).
	residual simd.Matrix[float64]
	variance []float64
	ridge    float64
	factor   []simd.Matrix[float64] // blocks of the factor's columns, a row for each centre
	most     int                    // columns of the factor
	order    []int
	gemm     compute.Gemm[float64]
}

// NewRanking starts a ranking, which is worked out only as far as it is asked for.
// Once its factor has taken this many bytes, the remaining centres are ranked as they then stand.
func NewRanking(k kernel.Kernel, centers, alpha simd.Matrix[float64], bytes int64) *Ranking {
	r := &Ranking{most: int(bytes / int64(8*centers.Rows)), kernel: k, centers: centers, variance: make([]float64, centers.Rows)}
	r.residual = simd.Zeros[float64](alpha.Rows, alpha.Cols)
	compute.NewPairs(k, centers, centers).Forward(compute.Expand(r.residual, alpha), false)
	for i := range r.variance {
		var t float64
		if !k.Radial() {
			t = simd.For[float64]().Dot(centers.Row(i), centers.Row(i))
		}
		r.variance[i], _ = k.At(t)
		r.ridge += 1e-4 * r.variance[i] / float64(centers.Rows)
	}
	return r
}

// Top returns the first n centres.
func (r *Ranking) Top(n int) []int {
	for len(r.order) < n {
		r.extend(min(r.centers.Rows-len(r.order), max(4, min(128, len(r.order)/4))))
	}
	return r.order[:n]
}

// extend ranks n more centres. It takes the best n at once, so that the work is matrix products.
func (r *Ranking) extend(n int) {
	v, m := simd.For[float64](), r.centers.Rows
	gains := make([]float64, m)
	for i := range gains {
		gains[i] = v.Dot(r.residual.Row(i), r.residual.Row(i)) / (max(r.variance[i], 0) + r.ridge)
	}
	for _, taken := range r.order {
		gains[taken] = math.Inf(-1)
	}
	picks := dense.GreatestFirst(gains)
	if len(r.order)+n > r.most {
		r.order = append(r.order, picks[:m-len(r.order)]...)
		return
	}
	picks = picks[:n]
	r.order = append(r.order, picks...)

	columns := compute.Gram(r.kernel, r.centers, r.centers.Select(picks))
	for _, block := range r.factor {
		r.gemm.Multiply(columns, -1, block.N(), block.Select(picks).T(), 1)
	}
	var cholesky Cholesky[float64]
	if cholesky.FactorCopy(columns.Select(picks), r.ridge) != nil {
		return // these centres add nothing that can be measured
	}
	block := compute.Product(columns.N(), cholesky.inverse.T())
	weights := compute.Product(cholesky.inverse.N(), r.residual.Select(picks).N())
	r.gemm.Multiply(r.residual, -1, block.N(), weights.N(), 1)
	for i := range r.variance {
		r.variance[i] -= v.Dot(block.Row(i), block.Row(i))
	}
	r.factor = append(r.factor, block)
}
