package compute

import (
	"cmp"
	"math"
	"slices"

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
	gemm     Gemm[float64]
}

// NewRanking starts a ranking, which is worked out only as far as it is asked for.
// Once its factor has taken this many bytes, the remaining centres are ranked as they then stand.
func NewRanking(k kernel.Kernel, centers, alpha simd.Matrix[float64], bytes int64) *Ranking {
	r := &Ranking{most: int(bytes / int64(8*centers.Rows)), kernel: k, centers: centers, variance: make([]float64, centers.Rows)}
	r.residual = simd.Dense(make([]float64, len(alpha.Data)), alpha.Rows, alpha.Cols)
	evaluate64(k, centers, centers, &Expansion[float64]{Out: Planes[float64]{Data: r.residual.Data, Channels: alpha.Cols, Positions: 1}, Weights: alpha})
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
	gains, picks := make([]float64, m), make([]int, m)
	for i := range gains {
		gains[i], picks[i] = v.Dot(r.residual.Row(i), r.residual.Row(i))/(max(r.variance[i], 0)+r.ridge), i
	}
	for _, taken := range r.order {
		gains[taken] = math.Inf(-1)
	}
	slices.SortStableFunc(picks, func(a, b int) int { return cmp.Compare(gains[b], gains[a]) })
	if len(r.order)+n > r.most {
		r.order = append(r.order, picks[:m-len(r.order)]...)
		return
	}
	picks = picks[:n]
	r.order = append(r.order, picks...)

	columns := gram64(r.kernel, r.centers, gather64(r.centers, picks))
	for _, block := range r.factor {
		r.gemm.Multiply(columns, -1, block.N(), gather64(block, picks).T(), 1)
	}
	inverse := gather64(columns, picks)
	for i := range n {
		inverse.Row(i)[i] += r.ridge
	}
	if !inverseCholesky(&r.gemm, inverse) {
		return // these centres add nothing that can be measured
	}
	block := simd.Dense(make([]float64, m*n), m, n)
	r.gemm.Multiply(block, 1, columns.N(), inverse.T(), 0)
	weights := simd.Dense(make([]float64, n*r.residual.Cols), n, r.residual.Cols)
	r.gemm.Multiply(weights, 1, inverse.N(), gather64(r.residual, picks).N(), 0)
	r.gemm.Multiply(r.residual, -1, block.N(), weights.N(), 1)
	for i := range r.variance {
		r.variance[i] -= v.Dot(block.Row(i), block.Row(i))
	}
	r.factor = append(r.factor, block)
}
