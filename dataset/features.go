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
	"github.com/mercer/mercer/setting"
	"gorgonia.org/tensor"
)

// A coding is how one kind of column becomes features.
type coding struct {
	// fit fills in a column from its training cells.
	fit func(*reader, *Column, *infer.Cells) error
	// encode writes the features of cell i from x[i*stride] on.
	encode func(r *reader, col *Column, c *infer.Cells, x []float32, stride int) error
}

var codings = map[Kind]coding{
	KindNumber:   {(*reader).fitNumbers, (*reader).encodeNumbers},
	KindTime:     {(*reader).fitTimes, (*reader).encodeNumbers},
	KindCategory: {(*reader).fitCategories, (*reader).encodeCategories},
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
			if b.Categories == nil && math.IsNaN(c.Values[row]) || b.Categories != nil && c.Category(row) == "" {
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
	return setting.Errorf("%v; %s has %d categories, and %s leaves it out",
		err, phrase.Column(widest.Name), widest.Features(), option.Ignore)
}
