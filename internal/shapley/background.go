package shapley

import (
	"cmp"
	"math"
	"slices"

	"github.com/mercer/mercer/dataset"
	"github.com/mercer/mercer/internal/engine/dense"
	"github.com/mercer/mercer/internal/privacy"
	"github.com/mercer/mercer/internal/random"
	"github.com/mercer/mercer/internal/task"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"
	"gorgonia.org/tensor"
)

// SampleSize returns how many rows of so many features a background is made from.
func SampleSize(features int) int { return max(32, min(2048, (1<<21)/features)) }

// Sample returns those of a set's rows that a background is made from.
func Sample(data *dataset.Set) []int {
	return random.Subset(task.Counted(data.Len(), data.Weights), SampleSize(dense.RowSize(data.X)))
}

// Background returns rows that are like a valid set's, but are not copied from it. It is nil if there are too few.
//
// A table's rows are dealt at random into hands, one for each new row. Each column's quantiles then go to the hands
// in the order of their means. The means of random rows are correlated as the rows are, so the columns still go together.
func Background(data *dataset.Set) *tensor.Dense {
	const mostHands, fewestRows = 32, 2 * privacy.Crowd // in a hand
	sample := data.Select(Sample(data))
	if sample.Len() == 0 {
		return nil
	}
	rows := privacy.Distinct(sample.X, dense.Indices(sample.Len()), nil)
	switch {
	case len(rows) < privacy.Crowd:
		return nil
	case sample.X.Dims() > 2:
		return composites(sample, rows)
	}
	random.Shuffle(rows, random.Fixed())
	d := deal{x: dense.ToMat(dense.Select(sample.X, rows)), weights: dense.Pick(sample.Weights, rows)}
	if d.hands = max(1, min(mostHands, len(rows)/fewestRows)); d.weights == nil {
		d.weights = slices.Repeat([]float64{1}, len(rows))
	}
	d.made = mat.NewDense(d.hands, dense.RowSize(sample.X), nil)
	for first, c := range sample.Columns() {
		if c.Kind == dataset.KindCategory {
			d.categories(first, first+c.Features())
			continue
		}
		for j := first; j < first+c.Features(); j++ {
			_, offset := math.Modf(0.5 + float64(j-first)*math.Phi) // so that a fair share of the rare words appear
			d.numbers(j, offset)
		}
	}
	return dense.As(sample.X.Dtype(), dense.OfMat(d.made))
}

// composites returns a few means of many images, each of as few classes as can be. Each is given back the contrast that
// averaging took, since a network would take anything smooth for one class, such as the sky.
func composites(data *dataset.Set, rows []int) *tensor.Dense {
	const mostHands, fewestRows = 8, 16
	if data.Labels != nil {
		slices.SortStableFunc(rows, func(a, b int) int { return data.Labels[a] - data.Labels[b] })
	}
	hands, each := make([][]int, max(1, min(mostHands, len(rows)/fewestRows))), dense.Float64s(dense.As(tensor.Float64, dense.Select(data.X, rows)))
	for i := range hands {
		hands[i] = rows[i*len(rows)/len(hands) : (i+1)*len(rows)/len(hands)]
	}
	means := dense.Means(data.X, hands)
	made, centre := dense.Float64s(means), dense.Float64s(dense.Means(data.X, [][]int{rows}))
	variance := func(images []float64) (sum float64) {
		for image := range slices.Chunk(images, len(centre)) {
			sum += math.Pow(floats.Distance(image, centre, 2), 2)
		}
		return sum / float64(len(images))
	}
	gain, low, high := math.Sqrt(variance(each)/cmp.Or(variance(made), math.Inf(1))), slices.Min(each), slices.Max(each)
	low, high = privacy.RoundOutwards(low, high)
	for at, value := range made {
		made[at] = max(low, min(high, centre[at%len(centre)]+gain*(value-centre[at%len(centre)])))
	}
	return dense.From(means.Dtype(), made, means.Shape()...)
}

// A deal gives row i of x to hand i mod hands.
type deal struct {
	x, made *mat.Dense
	weights []float64
	hands   int
}

// spread returns, for each hand, a place in an order of the rows. They are evenly spaced by weight, and ascending.
func (d deal) spread(order []int, offset float64) []int {
	reached, places := floats.CumSum(make([]float64, len(order)), dense.Pick(d.weights, order)), make([]int, d.hands)
	for i := range places {
		places[i], _ = slices.BinarySearch(reached, reached[len(order)-1]*(float64(i)+offset)/float64(d.hands))
	}
	return places
}

// ranking returns the hands by their mean of some values, the highest first.
func (d deal) ranking(values []float64) []int {
	sums, weights := make([]float64, d.hands), make([]float64, d.hands)
	for row, value := range values {
		sums[row%d.hands] += d.weights[row] * value
		weights[row%d.hands] += d.weights[row]
	}
	return dense.GreatestFirst(floats.DivTo(sums, sums, weights))
}

// numbers keeps a quantile that a crowd of rows share, such as a flag or the code of a gap, and blurs any other.
func (d deal) numbers(feature int, offset float64) {
	values := mat.Col(nil, feature, d.x)
	hands, order := d.ranking(values), make([]int, len(values))
	floats.ArgsortStable(values, order)
	for rank, at := range d.spread(order, offset) {
		value := values[at]
		if first, _ := slices.BinarySearch(values, value); first+privacy.Crowd > len(values) || values[first+privacy.Crowd-1] != value {
			value = stat.Mean(values[max(0, min(at-1, len(values)-privacy.Crowd)):][:privacy.Crowd], nil)
		}
		d.made.Set(hands[d.hands-1-rank], feature, value)
	}
}

// categories gives each its share of the hands. The rarest go first, each to the free hand that has most of it.
func (d deal) categories(from, to int) {
	cell := func(row int) []float64 { return d.x.RawRowView(row)[from:to] }
	keys := make([][2]float64, len(d.weights))
	for row := range keys {
		keys[row] = [2]float64{float64(floats.MaxIdx(cell(row))), floats.Max(cell(row))}
	}
	members := dense.Members(keys)
	slices.SortStableFunc(members, func(a, b []int) int { return len(a) - len(b) })
	order, taken := slices.Concat(members...), make([]bool, d.hands)
	for _, at := range d.spread(order, 0.5) {
		has := make([]float64, len(keys))
		for row, key := range keys {
			if key == keys[order[at]] {
				has[row] = 1
			}
		}
		hand := slices.DeleteFunc(d.ranking(has), func(hand int) bool { return taken[hand] })[0]
		taken[hand] = true
		copy(d.made.RawRowView(hand)[from:], cell(order[at]))
	}
}
