package rows

import (
	"cmp"
	"context"
	"slices"

	"github.com/pkg/errors"
	"github.com/mercer/mercer/dataset"
	"github.com/mercer/mercer/internal/engine/dense"
	"github.com/mercer/mercer/internal/task"
	"github.com/mercer/mercer/model"
	"gorgonia.org/tensor"
)

// Adopt puts the rows, classes and targets in the terms of a model that was trained on others.
func (d *Data) Adopt(spec model.Spec) error {
	matched, err := d.Match(spec.Classes, cmp.Or(len(spec.TargetMean), d.Outputs))
	if err = cmp.Or(err, d.adoptRows(spec), matched.CheckKnown()); err != nil {
		return err
	}
	d.Task, d.Scaling = matched, task.Scaling{Mean: spec.TargetMean, Scale: spec.TargetScale, Unit: spec.TargetUnit}
	still := matched.NonNegative()
	for j, cut := range spec.NonNegative {
		d.Scaling.NonNegative = append(d.Scaling.NonNegative, cut && still[j])
	}
	return nil
}

// AdoptBody puts the rows in the terms of a model's lower layers. The data keeps its own task.
func (d *Data) AdoptBody(body model.Spec) error {
	if len(body.Shape) > 1 && len(d.Input.Shape) > 1 && !slices.Equal(body.Shape, d.Input.Shape) {
		return errShape(body.Shape, d.Input.Shape)
	}
	own := d.Schema
	if err := d.adoptRows(body); err != nil {
		return err
	}
	d.Schema = mergeSchemas(body.Schema, own, d.Classes, d.Outputs)
	return nil
}

func errShape(want, have []int) error {
	return errors.Errorf("the model takes rows of shape %v, but the data's have %v", want, have)
}

func (d *Data) adoptRows(spec model.Spec) error {
	from, size := d.Input, dense.Size(spec.Shape)
	picks, err := matchFeatures(spec.Schema, d.Schema)
	if err != nil {
		return errors.Wrap(err, "the data was not read through the model's Schema, and")
	}
	if picks == nil && dense.Size(from.Shape) != size {
		return errShape(spec.Shape, from.Shape)
	}
	d.Schema = spec.Schema
	d.Input = &Source{Dtype: spec.Dtype, Shape: spec.Shape}
	d.Input.Read = func(ctx context.Context, dst []byte, rows []int) error {
		sample, err := from.Gather(ctx, rows)
		if err != nil {
			return err
		}
		if picks != nil {
			sample = recode(sample, picks)
		}
		copy(dst, dense.As(spec.Dtype, sample).Raw)
		return nil
	}
	return nil
}

// A pick makes a feature of the model's from one of the data's, or from none.
type pick struct {
	from         int
	scale, shift float64
	// If the data has gaps, their code becomes the model's fill.
	gap, fill *float64
}

func recode(rows *tensor.Dense, picks []pick) *tensor.Dense {
	values := make([]float64, 0, dense.Len(rows)*len(picks))
	for row := range slices.Chunk(dense.Float64s(rows), dense.RowSize(rows)) {
		for _, p := range picks {
			value := row[p.from]*p.scale + p.shift
			if p.gap != nil && row[p.from] == *p.gap {
				value = *p.fill
			}
			values = append(values, value)
		}
	}
	return dense.Of(values, dense.Len(rows), len(picks))
}

// matchFeatures returns nil where the features are matched by position.
// Two files of one table have other features if they hold other categories, or their columns in another order.
func matchFeatures(want, have *dataset.Schema) (picks []pick, err error) {
	switch {
	case want == nil || have == nil || want == have:
		return nil, nil
	case !slices.Equal(want.Indices, have.Indices) || cmp.Or(want.PixelDivisor, have.PixelDivisor) != cmp.Or(have.PixelDivisor, want.PixelDivisor):
		return nil, errors.New("its features or its pixels' scale differ from the model's")
	case want.Columns == nil || have.Columns == nil || want.Named != have.Named:
		return nil, nil
	}
	columns, firsts := map[string]dataset.Column{}, map[string]int{}
	for first, column := range have.Features() {
		columns[column.Name], firsts[column.Name] = column, first
	}
	for _, column := range want.Features() {
		own, first := columns[column.Name], firsts[column.Name]
		switch {
		case own.Kind != column.Kind:
			return nil, errors.Errorf("it has no %s column %q", column.Kind, column.Name)
		case column.Numbered != nil || own.Numbered != nil:
			if !slices.Equal(own.Numbered, column.Numbered) {
				return nil, errors.Errorf("it numbers the categories of %q in another way", column.Name)
			}
		case column.IsQuantity():
			unit := cmp.Or(column.Unit, 1)
			p := pick{from: first, scale: cmp.Or(own.Unit, 1) / unit, shift: (own.Offset - column.Offset) / unit}
			if gap, ok := own.GapCode(); ok && column.Fill != nil {
				p.gap, p.fill = new(float64(gap)), new((*column.Fill-column.Offset)/unit)
			}
			picks = append(picks, p)
		}
		picks = slices.Concat(picks, byName(column.Categories, own.Categories, first), byName(column.Hashes, own.Hashes, first))
		if column.Numbered != nil {
			picks = append(picks, pick{from: first + len(own.Categories), scale: 1})
		}
	}
	return picks, nil
}

// byName picks each wanted category or word from among those that the data has, whose features start at first.
func byName[T comparable](want, have []T, first int) (picks []pick) {
	found := map[T]pick{}
	for at, name := range have {
		found[name] = pick{from: first + at, scale: 1}
	}
	for _, name := range want {
		picks = append(picks, found[name])
	}
	return picks
}
