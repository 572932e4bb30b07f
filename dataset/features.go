package dataset

import (
	"math"
	"slices"

	"github.com/mercer/mercer/dataset/internal/frame"
	"github.com/mercer/mercer/dataset/internal/infer"
	"github.com/mercer/mercer/dataset/internal/option"
	"github.com/mercer/mercer/dataset/internal/phrase"
	"github.com/mercer/mercer/internal/engine/dense"
	"github.com/mercer/mercer/internal/engine/simd"
	"github.com/mercer/mercer/internal/literal"
	"github.com/mercer/mercer/setting"
	"gorgonia.org/tensor"
)

// A coding is how one kind of column becomes features.
type coding interface {
	// fit fills in a column from its training cells.
	fit(r *reader, col *Column, c *infer.Cells) error
	// encode writes the features of cell i from x[i*stride] on.
	encode(r *reader, col *Column, c *infer.Cells, x []float32, stride int) error
	describe(col *Column, features []float64) string
}

var codings = map[Kind]coding{
	KindNumber: numbers{}, KindTime: times{}, KindDuration: durations{}, KindCategory: categories{},
	KindText: bag{"word", literal.Words}, KindTags: bag{"tag", literal.Tags},
}

// fitFeature infers a column's kind, unless the user chose it, and fits its coding.
func (r *reader) fitFeature(b binding, rows []int) error {
	c := r.cells(b, rows).Parse()
	if b.Kind == "" {
		kind, err := infer.Column(c)
		if b.Kind = Kind(kind); err != nil || b.Kind == KindIgnored {
			return err
		}
	}
	return codings[b.Kind].fit(r, b.Column, c)
}

// encodeFeatures makes X from count rows of the columns: the given ones, or all if rows is nil.
func (r *reader) encodeFeatures(columns []binding, count int, rows []int) (*tensor.Dense, error) {
	if err := r.checkMemory(count, columns); err != nil {
		return nil, err
	}
	width := r.schema.features()
	x, start := make([]float32, count*width), 0
	r.summary.Columns = 0
	var gaps []gap
	for _, b := range columns {
		if !b.isFeature() {
			continue
		}
		if units := b.source.Caption; units != b.Caption && units != "" && b.Caption != "" {
			r.Warn("%s: %s is in %s, but in training it was in %s",
				r.Path, phrase.Column(b.Name), phrase.Quote(units), phrase.Quote(b.Caption))
		}
		c := r.cells(b, rows)
		if err := codings[b.Kind].encode(r, b.Column, c, x[start:], width); err != nil {
			return nil, err
		}
		for row := 0; b.Estimates != nil && row < count; row++ {
			if b.IsQuantity() && math.IsNaN(c.Values[row]) || !b.IsQuantity() && c.Category(row) == "" {
				gaps = append(gaps, gap{row, start, b.Estimates})
			}
		}
		start += b.Features()
		r.summary.Columns++
	}
	fillGaps(simd.Dense(x, count, width), gaps)
	return r.schema.tensor(x), nil
}

// checkMemory refuses an X that is too large, and names the column that makes the most features.
func (r *reader) checkMemory(rows int, columns []binding) error {
	err := r.CheckBudget(rows, dense.Size(r.schema.RowShape), frame.FloatBytes)
	if err == nil {
		return nil
	}
	widest := slices.MaxFunc(columns, func(a, b binding) int { return a.Features() - b.Features() })
	if widest.Features() <= infer.FewValues {
		return err
	}
	return setting.Errorf("%v; %s makes %d features, and %s leaves it out",
		err, phrase.Column(widest.Name), widest.Features(), option.Ignore)
}
