package report

import (
	"math"
	"slices"

	"github.com/mercer/mercer/internal/engine/compute"
	"github.com/mercer/mercer/internal/engine/linalg"
	"github.com/mercer/mercer/internal/engine/simd"
	"github.com/mercer/mercer/internal/random"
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
	products := compute.Product(view(x).N(), view(x).T())
	return geometry{asDense(products), products.Rows}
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

func asDense(m simd.Matrix[float64]) *mat.Dense { return mat.NewDense(m.Rows, m.Cols, m.Data) }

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

// A component is the rows' coordinates along a principal axis, and that axis's share of the variance.
type component struct {
	scores []float64
	share  float64
}

// principalComponents returns the first two of some centred rows.
func principalComponents(x *mat.Dense) (components [2]component) {
	const iterations = 20
	directions, squares := linalg.Principal(view(x), len(components), iterations, random.Fixed())
	scores, total := compute.Product(directions.N(), view(x).T()), math.Pow(mat.Norm(x, 2), 2)
	for c := range components {
		components[c].scores = make([]float64, scores.Cols)
		if c < len(squares) && total > 0 {
			components[c] = component{scores.Row(c), squares[c] / total}
		}
	}
	return components
}
