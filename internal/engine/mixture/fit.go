package mixture

import (
	"cmp"
	"math"
	"slices"

	"github.com/mercer/mercer/internal/engine/compute"
	"github.com/mercer/mercer/internal/engine/dense"
	"github.com/mercer/mercer/internal/engine/linalg"
	"github.com/mercer/mercer/internal/engine/parallel"
	"github.com/mercer/mercer/internal/engine/simd"
	"github.com/mercer/mercer/internal/engine/stats"
	"github.com/mercer/mercer/internal/random"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"
)

const (
	// FewestRows is the least that a Gaussian is fitted to, so that it gives none of them away.
	FewestRows = 10
	// floor is the least variance in any direction, as a share of the components' mean.
	floor = 3e-3
)

// Settings say what to fit. The rank and the number of Gaussians are the most, and few rows get fewer.
type Settings struct {
	Rank, Gaussians int
	Crowd           int // the fewest rows behind any one value
	Unit            bool
	OneScale        bool    // the features share a unit, as pixels do
	Ignored         []int   // features
	Categories      [][]int // the features of each one-hot column
}

// Fit takes at least FewestRows rows, in random order, and overwrites them.
func Fit[T simd.Float](x simd.Matrix[T], s Settings) (*Mixture, error) {
	m, rng := &Mixture{Unit: s.Unit}, random.Fixed()
	markCategories(m, x, s.Categories)
	standardize(m, x, s)
	axes, squares := linalg.Principal(blurred(x, s.Crowd), max(1, min(s.Rank, x.Rows/4)), 2, rng)
	rank, spreads, z := len(squares), dense.Float64s(m.Spread), simd.CopyAs[float64](compute.Product(x.N(), axes.T()))
	kept := max(floats.Dot(z.Data, z.Data)/float64(x.Rows), 1e-6) // above 0 even where all the rows are alike
	m.Residual = float64(rank) / max(floats.Dot(spreads, spreads)-kept, floor*kept)

	gaussians, err := fitGaussians(z, max(1, min(s.Gaussians, x.Rows/(4*FewestRows))), s.Crowd, floor*kept/float64(rank))
	if err != nil {
		return nil, err
	}
	columns, whitening, shifts := simd.Zeros[T](x.Cols, rank), simd.Zeros[T](rank, rank*len(gaussians)), simd.Zeros[T](len(gaussians), rank)
	simd.For[T]().Transpose(columns, axes)
	for k, g := range gaussians {
		simd.Convert(whitening.Sub(0, k*rank, rank, rank), g.whitening)
		simd.Convert(shifts.Band(k, 1), g.shift)
	}
	m.Axes, m.Whitening, m.Shifts = dense.Of(columns.Data, x.Cols, rank), dense.Of(whitening.Data, rank, whitening.Cols), dense.Of(shifts.Data, len(shifts.Data))
	return m, nil
}

// blurred returns sums of neighbouring rows, which are centred and in random order. Those have about the same covariance.
// But where one row alone varies in some direction, the rows' own covariance along it would be that row.
func blurred[T simd.Float](x simd.Matrix[T], crowd int) simd.Matrix[T] {
	sums := simd.Zeros[T](x.Rows, x.Cols)
	for i := range x.Rows {
		for next := range crowd {
			simd.For[T]().Combine(sums.Row(i), 1, sums.Row(i), T(1/math.Sqrt(float64(crowd))), x.Row((i+next)%x.Rows))
		}
	}
	return sums
}

// markCategories marks the columns in which hardly any row has none of the categories.
func markCategories[T simd.Float](m *Mixture, x simd.Matrix[T], columns [][]int) {
	// Those rows will be the strangest, so they must leave room among the top 5%.
	marks, room := make([]T, x.Cols), x.Rows/40
	for _, features := range columns {
		none := 0
		for i := range x.Rows {
			if !slices.ContainsFunc(features, func(j int) bool { return x.Row(i)[j] != 0 }) {
				none++
			}
		}
		if none <= min(room, x.Rows/100) {
			for _, j := range features {
				marks[j] = 1
			}
			m.Marked, room = m.Marked+1, room-none
		}
	}
	m.Marks = dense.Of(marks, x.Cols)
}

// standardize turns x into u, and clips that, so that no outlier has a direction to itself.
// A feature's unit is its trimmed range: its deviation would make too much of a rare category, or of a pixel that is seldom lit.
func standardize[T simd.Float](m *Mixture, x simd.Matrix[T], s Settings) {
	const rangeRows, flagWidths = 1000, 4
	for i := range x.Rows {
		simd.For[T]().Affine(x.Row(i), x.Row(i), 0, inverseLength(m, x.Row(i)), 0)
	}
	origin, widths, spread := make([]float64, x.Cols), make([]float64, x.Cols), make([]float64, x.Cols)
	eachColumn(x.Band(0, min(x.Rows, rangeRows)), func(j int, values []float64) {
		r := stats.Trim(values)
		if r.Low == r.High {
			slices.Sort(values)
			r.Low, r.High = values[s.Crowd-1], values[len(values)-s.Crowd]
		}
		widths[j] = flagWidths * (r.High - r.Low)
		for _, value := range values {
			if origin[j] += min(max(value, r.Low), r.High) / float64(len(values)); value != r.Low && value != r.High {
				widths[j] = r.High - r.Low
			}
		}
	})
	// A constant feature has no scale of its own.
	typical := 1.0
	if varied := slices.DeleteFunc(slices.Sorted(slices.Values(widths)), func(width float64) bool { return width == 0 }); len(varied) > 0 {
		typical = stats.Quantile(varied, 0.5)
	}
	gain, widest := make([]float64, x.Cols), slices.Max(widths)
	for j, width := range widths {
		if s.OneScale {
			width = widest
		}
		gain[j] = min(1/cmp.Or(width, typical), 1e30)
	}
	for _, j := range s.Ignored {
		gain[j] = 0
	}
	eachColumn(x, func(j int, values []float64) {
		for i, value := range values {
			if values[i] = min(max((value-origin[j])*gain[j], -1), 1); widths[j] == 0 {
				values[i] = 0
			}
		}
		var mean float64
		if mean, spread[j] = stat.PopMeanStdDev(values, nil); gain[j] > 0 {
			origin[j] += mean / gain[j]
		}
		for i, value := range values {
			x.Data[i*x.Stride+j] = T(value - mean)
		}
	})
	dt := dense.Of(x.Row(0), x.Cols).Dtype()
	m.Origin, m.Gain, m.Spread = dense.From(dt, origin, x.Cols), dense.From(dt, gain, x.Cols), dense.From(dt, spread, x.Cols)
}

// eachColumn visits a copy of each, on several threads.
func eachColumn[T simd.Float](x simd.Matrix[T], visit func(j int, values []float64)) {
	parallel.Spans(x.Cols, 4*parallel.ElementCost*x.Rows, func(from, to int) {
		values := make([]float64, x.Rows)
		for j := from; j < to; j++ {
			for i := range values {
				values[i] = float64(x.Data[i*x.Stride+j])
			}
			visit(j, values)
		}
	})
}

// A gaussian turns its own rows z into z·whitening + shift, which is standard normal.
type gaussian struct {
	whitening, shift simd.Matrix[float64]
	penalty          float64 // what −2 log likelihood adds to a squared distance
}

// fitGaussians is classification EM, from k-means: each row belongs to one Gaussian.
func fitGaussians(z simd.Matrix[float64], count, crowd int, ridge float64) (gaussians []gaussian, err error) {
	const rounds, seedRows = 5, 1000
	identity := simd.Zeros[float64](z.Cols, z.Cols)
	linalg.AddRidge(identity, 1)
	for center := range slices.Chunk(stats.KMeans(z.Band(0, min(z.Rows, seedRows)), count, random.Fixed()), z.Cols) {
		floats.Scale(-1, center)
		gaussians = append(gaussians, gaussian{whitening: identity, shift: simd.Dense(center, 1, z.Cols)})
	}
	for round := 0; round < rounds && err == nil; round++ {
		clusters := slices.DeleteFunc(dense.Members(likeliest(z, gaussians)), func(rows []int) bool { return len(rows) < FewestRows })
		gaussians, err = estimate(z, clusters, crowd, ridge)
	}
	return gaussians, err
}

func likeliest(z simd.Matrix[float64], gaussians []gaussian) []int {
	r, whitened := simd.For[float64](), simd.Zeros[float64](z.Rows, z.Cols)
	owners, least := make([]int, z.Rows), slices.Repeat([]float64{math.Inf(1)}, z.Rows)
	for k, g := range gaussians {
		r.Copy(whitened, simd.Matrix[float64]{Data: g.shift.Data, Rows: z.Rows, Cols: z.Cols})
		r.Product(whitened, z.N(), g.whitening, true)
		for i := range owners {
			if cost := r.Dot(whitened.Row(i), whitened.Row(i)) + g.penalty; cost < least[i] {
				owners[i], least[i] = k, cost
			}
		}
	}
	return owners
}

// estimate shrinks each cluster's covariance towards the pooled one, since it may have fewer rows than components.
func estimate(z simd.Matrix[float64], clusters [][]int, crowd int, ridge float64) ([]gaussian, error) {
	const priorRows = 10
	gaussians, scatters, pooled := make([]gaussian, len(clusters)), make([]simd.Matrix[float64], len(clusters)), make([]float64, z.Cols*z.Cols)
	for k, rows := range clusters {
		own, shift := z.Select(rows), simd.Zeros[float64](1, z.Cols)
		for i := range own.Rows {
			floats.AddScaled(shift.Data, -1/float64(own.Rows), own.Row(i))
		}
		simd.For[float64]().Add(own, simd.Matrix[float64]{Data: shift.Data, Rows: own.Rows, Cols: own.Cols})
		own = blurred(own, crowd)
		gaussians[k].shift, scatters[k] = shift, compute.Product(own.T(), own.N())
		floats.AddScaled(pooled, priorRows/float64(z.Rows), scatters[k].Data)
	}
	var cholesky linalg.Cholesky[float64]
	for k, covariance := range scatters {
		floats.Add(covariance.Data, pooled)
		covariance.Scale(1 / float64(len(clusters[k])+priorRows))
		if err := cholesky.FactorCopy(covariance, ridge); err != nil {
			return nil, err
		}
		whitening := cholesky.Whitening()
		penalty := cholesky.LogDeterminant() - 2*math.Log(float64(len(clusters[k])))
		gaussians[k] = gaussian{whitening, compute.Product(gaussians[k].shift.N(), whitening.N()), penalty}
	}
	return gaussians, nil
}
