package dataset

import (
	"slices"

	"github.com/mercer/mercer/dataset/internal/infer"
	"github.com/mercer/mercer/internal/engine/dense"
	"github.com/mercer/mercer/internal/engine/simd"
	"github.com/mercer/mercer/internal/engine/stats"
)

// An Estimate fills a gap in one feature by a linear regression on a few features of other columns.
// Any of those that is missing too counts as its own mean.
type Estimate struct {
	Mean   float64   `json:"mean"`
	Bias   float64   `json:"bias"`
	From   []int     `json:"from,omitempty"` // features of X
	Slopes []float64 `json:"slopes,omitempty"`
}

// fitEstimates gives Estimates to each column of numbers, or of a few categories, that had no gap in training.
// A column that had some keeps its own code for them, from which the model has learnt what a gap means.
func (r *reader) fitEstimates(set *Set) {
	const mostRows, mostFeatures, mostTerms = 4096, 1000, 4
	var features []int
	var owners []*Column
	first := 0
	for i, c := range r.schema.Columns {
		if c.Kind != KindTime && c.Name != r.schema.Group && c.Name != r.schema.Time && c.Features() <= infer.FewValues && c.Numbered == nil && c.Hashes == nil {
			for j := range c.Features() {
				features, owners = append(features, first+j), append(owners, &r.schema.Columns[i])
			}
		}
		first += c.Features()
	}
	if len(features) == 0 || len(features) > mostFeatures {
		return
	}
	sample := simd.Zeros[float64](min(set.Len(), mostRows), len(features))
	for i := range sample.Rows {
		for j, feature := range features {
			sample.Row(i)[j] = dense.At(set.X, i*set.Len()/sample.Rows, feature)
		}
	}
	moments := stats.MomentsOf(sample)
	for j, c := range owners {
		if c.Gaps || slices.Contains(c.Categories, "") {
			continue
		}
		from, slopes, bias := moments.Stepwise(j, mostTerms, func(other int) bool { return owners[other] != c })
		if e := (Estimate{Mean: moments.Mean[j], Bias: bias, Slopes: slopes}); from != nil || c.Categories != nil {
			if c.Categories == nil {
				e.Mean = float64(c.feature(*c.Fill))
			}
			for _, other := range from {
				e.From = append(e.From, features[other])
			}
			c.Estimates = append(c.Estimates, e)
		}
	}
}

// A gap is a missing cell that has estimates.
type gap struct {
	row, first int // of the column's features
	estimates  []Estimate
}

// fillGaps replaces the missing cells of x with their estimates.
func fillGaps(x simd.Matrix[float32], gaps []gap) {
	var values []float32
	for _, g := range gaps {
		for j, e := range g.estimates {
			x.Row(g.row)[g.first+j] = float32(e.Mean)
		}
	}
	for _, g := range gaps {
		for _, e := range g.estimates {
			value := e.Bias
			for k, feature := range e.From {
				value += e.Slopes[k] * float64(x.Row(g.row)[feature])
			}
			values = append(values, float32(value))
		}
	}
	for _, g := range gaps {
		values = values[copy(x.Row(g.row)[g.first:][:len(g.estimates)], values):]
	}
}

func (e Estimate) isValid(features int) bool {
	return len(e.From) == len(e.Slopes) && !slices.ContainsFunc(e.From, func(feature int) bool { return feature < 0 || feature >= features })
}
