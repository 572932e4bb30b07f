package report

import (
	"math"
	"math/rand/v2"
	"slices"

	"github.com/pkg/errors"
	"github.com/mercer/mercer/internal/engine/compute"
	"github.com/mercer/mercer/internal/engine/simd"
	"github.com/mercer/mercer/kernel"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"
)

// A geometry is the inner products of some centred rows. All else follows from them, however wide the rows are.
type geometry struct {
	products *mat.Dense
	rows     int
}

// newGeometry centres x in place.
func newGeometry(x *mat.Dense) geometry {
	centre(x)
	return geometry{products(x), x.RawMatrix().Rows}
}

// centre subtracts from each column its mean.
func centre(x *mat.Dense) {
	rows, cols := x.Dims()
	mean := make([]float64, cols)
	for j := range mean {
		mean[j] = stat.Mean(mat.Col(nil, j, x), nil)
	}
	for i := range rows {
		floats.Sub(x.RawRowView(i), mean)
	}
}

// products returns x·xᵀ.
func products(x *mat.Dense) *mat.Dense { return multiply(view(x).N(), view(x).T(), x.RawMatrix().Rows) }

// multiply returns a·b, which has cols columns. gonum's own product is several times slower.
func multiply(a, b simd.Factor[float64], cols int) *mat.Dense {
	c := mat.NewDense(a.Rows, cols, nil)
	new(compute.Gemm[float64]).Multiply(view(c), 1, a, b, 0)
	return c
}

func view(x *mat.Dense) simd.Matrix[float64] {
	raw := x.RawMatrix()
	return simd.Matrix[float64]{Data: raw.Data, Rows: raw.Rows, Cols: raw.Cols, Stride: raw.Stride}
}

func (g geometry) squaredDistance(i, j int) float64 {
	return max(0, g.products.At(i, i)+g.products.At(j, j)-2*g.products.At(i, j))
}

// medianDistance is between rows that differ. It is 1 if none do.
func (g geometry) medianDistance() float64 {
	var squares []float64
	for i := range g.rows {
		for j := range i {
			if d := g.squaredDistance(i, j); d > 1e-12*g.products.At(i, i) {
				squares = append(squares, d)
			}
		}
	}
	if squares == nil {
		return 1
	}
	slices.Sort(squares)
	return math.Sqrt(squares[len(squares)/2])
}

// gram returns the matrix of a radial kernel.
func (g geometry) gram(k kernel.Kernel) *mat.Dense {
	gram := mat.NewDense(g.rows, g.rows, nil)
	for i := range g.rows {
		for j := range i + 1 {
			value, _ := k.At(g.squaredDistance(i, j))
			gram.Set(i, j, value)
			gram.Set(j, i, value)
		}
	}
	return gram
}

// alignment returns ⟨a, b⟩ / (‖a‖ ‖b‖).
func alignment(a, b *mat.Dense) float64 {
	x, y := a.RawMatrix().Data, b.RawMatrix().Data
	return floats.Dot(x, y) / math.Sqrt(floats.Dot(x, x)*floats.Dot(y, y))
}

// A component is the rows' coordinates along a principal axis, and that axis's share of the variance.
type component struct {
	scores []float64
	share  float64
}

// principalComponents returns the first two, by subspace iteration: stat.PC would find them all, which takes minutes for a convolution's output.
func (g geometry) principalComponents() (components [2]component, err error) {
	const spareVectors, rounds = 10, 20
	width, rng := min(g.rows, len(components)+spareVectors), rand.New(rand.NewPCG(0, 0))
	basis := mat.NewDense(g.rows, width, nil)
	basis.Apply(func(int, int, float64) float64 { return rng.NormFloat64() }, basis)
	var svd mat.SVD
	for range rounds {
		if !svd.Factorize(multiply(view(g.products).N(), view(basis).N(), width), mat.SVDThinU) {
			return components, errors.New("its principal components did not converge")
		}
		svd.UTo(basis)
	}
	variances, total := svd.Values(nil), g.products.Trace()
	for c := range components {
		components[c].scores = make([]float64, g.rows)
		if c < width && total > 0 {
			floats.ScaleTo(components[c].scores, math.Sqrt(variances[c]), mat.Col(nil, c, basis))
			components[c].share = variances[c] / total
		}
	}
	return components, nil
}
