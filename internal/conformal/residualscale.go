package conformal

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/mercer/mercer/internal/privacy"

	"github.com/pkg/errors"
	"github.com/mercer/mercer/dataset"
	"github.com/mercer/mercer/internal/engine/compute"
	"github.com/mercer/mercer/internal/engine/dense"
	"github.com/mercer/mercer/internal/engine/parallel"
	"github.com/mercer/mercer/internal/engine/simd"
	"github.com/mercer/mercer/internal/engine/stats"
	"github.com/mercer/mercer/internal/random"
	"github.com/mercer/mercer/nodes"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"
	"gorgonia.org/tensor"
)

// A residualScale is a model of the size of a regression's residual at a row: the mean absolute residual of the
// anchors near it, and more if none is near. An anchor is the rounded mean of a crowd of held-out rows.
// It knows nothing of the network, so it serves any.
//
// A row's point is its features followed by its predictions. Both are standardised, and then scaled so that
// each adds 1 to the mean squared distance between two rows.
type residualScale struct {
	mean, gain []float64  // of a point
	anchors    *mat.Dense // their points
	sizes      *mat.Dense // (targets, anchors), all positive or 0
	reach      float64    // the squared distance within which 95% of held-out rows have an anchor
	norms      []float64  // of the anchors, squared
}

// Saved scores hold only with the values below that they were computed with. To try others, save them in the file.
const (
	// neighbourhood is the squared distance at which an anchor's weight has fallen to a sixteenth.
	neighbourhood = 0.2
	// priorWeight is how many anchors the mean of all the sizes counts for, which steadies a small neighbourhood.
	priorWeight = 2
)

// folds is how many the rows are dealt into. An anchor's rows are of one, so a row can be judged by anchors that lack it.
const folds = 4

// newResidualScale also returns the residual that is expected of each of the given rows, judged without its own block's.
func newResidualScale(
	ctx context.Context, x *tensor.Dense, predicted, sizes *mat.Dense, blocks, ignored []int, leastReach float64,
) (*residualScale, *mat.Dense, error) {
	const fewestAnchors, mostAnchors, mostValues, rowsOfAnchor = 100, 1000, 1 << 18, 4
	// A grid this fine, in standard deviations, keeps a row from being solved for as the difference of an anchor and a centre.
	const grid = 0.25
	most, originals := max(fewestAnchors, min(mostAnchors, mostValues/dense.RowSize(x))), (&dataset.Set{X: x, Targets: dense.OfMat(sizes)}).Copies()
	own := random.Subset(privacy.Distinct(x, dense.Indices(len(originals)), originals), rowsOfAnchor*most)
	if len(own) < privacy.Crowd {
		return nil, nil, errors.Wrapf(ErrUncalibrated, "there are %d distinct ones", len(own))
	}
	m, ownX, ownPredicted := &residualScale{}, dense.Select(x, own), selectRows(predicted, own)
	if err := cmp.Or(m.addAxes(dense.ToMat(ownX), ignored), m.addAxes(ownPredicted, nil)); err != nil {
		return nil, nil, err
	}
	points, foldOf := m.points(ownX, ownPredicted), dealFolds(blocks, own)
	var sets [][]int
	var foldOfAnchor []int
	for _, places := range dense.Members(dense.Pick(foldOf, own)) {
		count := min(len(places)/privacy.Crowd, simd.CeilDiv(len(places)*most, len(own)))
		for _, set := range stats.Neighbours(dense.Matrix[float32](dense.As(tensor.Float32, dense.Select(dense.OfMat(points), places))), count) {
			sets, foldOfAnchor = append(sets, dense.Pick(places, set)), append(foldOfAnchor, foldOf[own[places[0]]])
		}
	}
	anchors := dense.ToMat(dense.Means(dense.OfMat(points), sets))
	for j := range m.gain {
		step := cmp.Or(grid*stat.PopStdDev(mat.Col(nil, j, points), nil), 1)
		for i := range sets {
			anchors.Set(i, j, step*math.Round(anchors.At(i, j)/step))
		}
	}
	m.setAnchors(anchors)
	m.sizes = mat.DenseCopyOf(dense.ToMat(dense.Means(dense.OfMat(selectRows(sizes, own)), sets)).T())

	var isKin func(row, anchor int) bool
	if slices.Min(foldOfAnchor) < slices.Max(foldOfAnchor) {
		isKin = func(row, anchor int) bool { return foldOf[row] == foldOfAnchor[anchor] }
	}
	expected, nearest, err := m.average(ctx, x, predicted, isKin)
	m.reach = max(leastReach, stat.Quantile(0.95, stat.Empirical, slices.Sorted(slices.Values(nearest)), nil))
	return m, m.widen(expected, nearest), err
}

// dealFolds keeps each block in one fold, unless there is only one block. The folds are as many as some rows can give an anchor each.
func dealFolds(blocks, anchored []int) []int {
	members, foldOf := dense.Members(blocks), make([]int, len(blocks))
	if len(members) == 1 {
		members = dense.Members(dense.Indices(len(blocks)))
	}
	for number, rows := range members {
		for _, row := range rows {
			foldOf[row] = number % min(folds, len(anchored)/privacy.Crowd)
		}
	}
	return foldOf
}

// addAxes adds the columns of a block to what a point consists of. The ignored ones get no gain.
func (m *residualScale) addAxes(block *mat.Dense, ignored []int) error {
	var standard nodes.Standardize
	if err := standard.Start(dense.OfMat(block), random.Fixed()); err != nil {
		return err
	}
	gains, variance := dense.Float64s(standard.Gain), 0.0
	for _, j := range ignored {
		gains[j] = 0
	}
	for j, gain := range gains {
		variance += gain * gain * stat.PopVariance(mat.Col(nil, j, block), nil)
	}
	floats.Scale(1/math.Sqrt(2*cmp.Or(variance, 1)), gains)
	m.mean, m.gain = append(m.mean, dense.Float64s(standard.Mean)...), append(m.gain, gains...)
	return nil
}

func (m *residualScale) points(x *tensor.Dense, predicted mat.Matrix) *mat.Dense {
	var points mat.Dense
	points.Augment(dense.ToMat(x), predicted)
	for i := range dense.Len(x) {
		floats.Sub(points.RawRowView(i), m.mean)
		floats.Mul(points.RawRowView(i), m.gain)
	}
	return &points
}

func (m *residualScale) setAnchors(points *mat.Dense) {
	m.anchors, m.norms = points, make([]float64, points.RawMatrix().Rows)
	for i := range m.norms {
		m.norms[i] = floats.Dot(points.RawRowView(i), points.RawRowView(i))
	}
}

// at returns the residual that is expected of each row, for each target.
func (m *residualScale) at(ctx context.Context, x *tensor.Dense, predicted *mat.Dense) (*mat.Dense, error) {
	expected, nearest, err := m.average(ctx, x, predicted, nil)
	return m.widen(expected, nearest), err
}

// average returns, for each row, the anchors' sizes weighted by their nearness, and its least squared distance to one.
// Each row leaves out the anchors for which isKin, if that is set, holds.
func (m *residualScale) average(
	ctx context.Context, x *tensor.Dense, predicted *mat.Dense, isKin func(row, anchor int) bool,
) (expected *mat.Dense, nearest []float64, err error) {
	const chunk = 256
	rows, targets := predicted.Dims()
	expected, nearest = mat.NewDense(rows, targets, nil), make([]float64, rows)
	anchors, means := simd.Dense(m.anchors.RawMatrix().Data, len(m.norms), len(m.mean)), m.meanResiduals()
	buffer := make([]float64, min(rows, chunk)*anchors.Rows)
	var gemm compute.Gemm[float64]
	for first := 0; first < rows && ctx.Err() == nil; first += chunk {
		n := min(chunk, rows-first)
		some := m.points(dense.Rows(x, first, first+n), predicted.Slice(first, first+n, 0, targets))
		points, products := simd.Dense(some.RawMatrix().Data, n, anchors.Cols), simd.Dense(buffer, n, anchors.Rows)
		gemm.Multiply(products, -2, points.N(), anchors.T(), 0)
		parallel.Spans(n, 64*anchors.Rows, func(from, to int) {
			for i := from; i < to; i++ {
				distances := products.Row(i)
				floats.Add(distances, m.norms)
				floats.AddConst(floats.Dot(points.Row(i), points.Row(i)), distances)
				for anchor := 0; isKin != nil && anchor < len(distances); anchor++ {
					if isKin(first+i, anchor) {
						distances[anchor] = math.Inf(1)
					}
				}
				nearest[first+i] = m.averageRow(expected.RawRowView(first+i), distances, means)
			}
		})
	}
	return expected, nearest, errors.WithStack(ctx.Err())
}

// meanResiduals returns one for each target. None is 0, so that a residual can be divided by what was expected.
func (m *residualScale) meanResiduals() []float64 {
	means := make([]float64, m.sizes.RawMatrix().Rows)
	for j := range means {
		means[j] = cmp.Or(stat.Mean(m.sizes.RawRowView(j), nil), 1)
	}
	return means
}

// averageRow sets one row's expected sizes, and returns the least of its distances. It overwrites those.
func (m *residualScale) averageRow(expected, distances, means []float64) (nearest float64) {
	nearest, weights := floats.Min(distances), distances
	for i, distance := range distances {
		ratio := (nearest + neighbourhood) / (distance + neighbourhood)
		weights[i] = (ratio * ratio) * (ratio * ratio)
	}
	total := floats.Sum(weights) + priorWeight
	for j := range expected {
		expected[j] = (floats.Dot(weights, m.sizes.RawRowView(j)) + priorWeight*means[j]) / total
	}
	return nearest
}

// widen scales each row's expected sizes by a factor that is 1 at an anchor, and far from all grows as the distance does.
func (m *residualScale) widen(expected *mat.Dense, nearest []float64) *mat.Dense {
	for row, distance := range nearest {
		floats.Scale(math.Sqrt(1+distance/m.reach), expected.RawRowView(row))
	}
	return expected
}
