package model

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/mercer/mercer/internal/privacy"

	"github.com/mercer/mercer/dataset"
	"github.com/mercer/mercer/internal/engine/dense"
	"github.com/mercer/mercer/internal/engine/simd"
	"github.com/mercer/mercer/setting"
	"gorgonia.org/tensor"
)

// A column is one of the user's columns, and the features that it became.
// Without a table, each feature is a column, or each channel of an image.
type column struct {
	dataset.Column
	from, to int
	group    bool // new ones are to be expected
}

func (s *Spec) hasTable() bool { return s.Schema != nil && len(s.Schema.Columns) > 0 }

func (s *Spec) columns() (columns []column) {
	end := 0
	add := func(c dataset.Column, features int) {
		columns = append(columns, column{c, end, end + features, s.hasTable() && c.Name == s.Schema.Group})
		end += features
	}
	if s.hasTable() {
		for _, c := range s.Schema.Features() {
			add(c, c.Features())
		}
		return columns
	}
	noun := "column "
	if len(s.Shape) > 1 {
		noun = "channel "
	}
	for i := range s.Shape[0] {
		c := dataset.Column{Name: fmt.Sprint(noun, i+1), Kind: dataset.KindNumber}
		if s.Ranges != nil {
			c.Range = &s.Ranges[i]
		}
		add(c, dense.Size(s.Shape[1:]))
	}
	return columns
}

// cell returns the bytes of the column's features in one row of x.
func (c *column) cell(x *tensor.Dense, row int) []byte {
	start, width := row*dense.RowSize(x), int(x.Dtype().Size())
	return x.Raw[(start+c.from)*width : (start+c.to)*width]
}

// Observe widens the spec's Ranges to take in some training rows, so that a prediction can tell when its row lies
// outside them. Their ends are rounded outwards. It does nothing if the Schema is a table's, which has ranges of its own.
func (s *Spec) Observe(x *tensor.Dense) error {
	if s.hasTable() {
		return nil
	}
	x, err := s.rows(x)
	if err = cmp.Or(err, s.checkRanges()); err != nil {
		return setting.InCall(err, "model.Spec.Observe")
	}
	ranges := slices.Clone(s.Ranges) // a model may share them
	if ranges == nil {
		ranges = slices.Repeat([]dataset.Range{{Low: math.Inf(1), High: math.Inf(-1)}}, s.Shape[0])
	}
	if x.Dtype() == tensor.Float32 {
		widen(ranges, dense.Matrix[float32](x))
	} else {
		widen(ranges, dense.Matrix[float64](x))
	}
	for i, r := range ranges {
		ranges[i].Low, ranges[i].High = privacy.RoundOutwards(r.Low, r.High)
	}
	s.Ranges = ranges
	return nil
}

func widen[T simd.Float](ranges []dataset.Range, x simd.Matrix[T]) {
	size := x.Cols / len(ranges)
	for i := range x.Rows {
		row := x.Row(i)
		for j := range ranges {
			low, high := simd.Extremes(row[j*size:][:size])
			ranges[j] = dataset.Range{Low: min(ranges[j].Low, float64(low)), High: max(ranges[j].High, float64(high))}
		}
	}
}

func (s *Spec) checkRanges() error {
	backwards := func(r dataset.Range) bool { return !(r.Low <= r.High) }
	if s.Ranges != nil && (len(s.Ranges) != s.Shape[0] || slices.ContainsFunc(s.Ranges, backwards)) {
		return setting.Errorf("{Ranges} must run upwards, and be one for each of the %d features or channels", s.Shape[0])
	}
	return nil
}

// markOutside fills in each prediction's Outside.
func markOutside[T simd.Float](predictions []Prediction, columns []column, x simd.Matrix[T]) {
	for i := range predictions {
		row := x.Row(i)
		for j := range columns {
			if c := &columns[j]; !c.group && isOutside(c, row[c.from:c.to]) {
				predictions[i].Outside = append(predictions[i].Outside, c.Name)
			}
		}
	}
}

func isOutside[T simd.Float](c *column, features []T) bool {
	if !c.IsQuantity() {
		return c.Categories != nil && !slices.ContainsFunc(features, func(feature T) bool { return feature != 0 })
	}
	low, high := simd.Extremes(features)
	if gap, ok := c.GapCode(); ok && float32(low) == gap {
		return false
	}
	return c.Range.IsFar(c.Value(float64(low))) || high != low && c.Range.IsFar(c.Value(float64(high)))
}
