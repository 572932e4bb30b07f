package layerwise

import (
	"cmp"
	"context"
	"slices"

	"github.com/pkg/errors"
	"github.com/mercer/mercer/dataset"
	"github.com/mercer/mercer/internal/engine/dense"
	"github.com/mercer/mercer/model"
	"gorgonia.org/tensor"
)

// adopt puts the session's rows, classes and targets in the terms of a model that was trained on others.
func (s *session) adopt(spec model.Spec) error {
	if (spec.Classes == nil) != (s.classes == nil) {
		return errors.New("one of the model and the data has classes, and the other has targets")
	}
	if err := s.adoptRows(spec); err != nil {
		return err
	}
	if s.classes != nil {
		return s.adoptClasses(spec.Classes)
	}
	if spec.TargetMean != nil && len(spec.TargetMean) != s.outputs() {
		return errors.Errorf("the model predicts %d targets, but the data has %d", len(spec.TargetMean), s.outputs())
	}
	s.restoreTargets()
	if spec.TargetMean != nil {
		s.scaleTargets(spec.TargetMean, spec.TargetScale)
	}
	return nil
}

func (s *session) adoptClasses(classes []string) error {
	places := map[string]int{}
	for label, name := range classes {
		places[name] = label
	}
	for row, label := range s.labels {
		var known bool
		if s.labels[row], known = places[s.classes[label]]; !known {
			return errors.Errorf("the data has the class %q, which the model has no output for", s.classes[label])
		}
	}
	if s.ClassWeights != nil {
		weights := slices.Repeat([]float64{1}, len(classes))
		for label, name := range s.classes {
			if place, known := places[name]; known {
				weights[place] = s.ClassWeights[label]
			}
		}
		s.ClassWeights = weights
	}
	s.classes = classes
	return nil
}

func (s *session) adoptRows(spec model.Spec) error {
	from, size := s.input, dense.Size(spec.Shape)
	picks, err := matchFeatures(spec.Schema, s.schema)
	if err != nil {
		return errors.Wrap(err, "the data was not read through the model's Schema, and")
	}
	if picks == nil && dense.Size(from.shape) != size {
		return errors.Errorf("the model takes rows of shape %v, but the data's have %v", spec.Shape, from.shape)
	}
	s.schema = spec.Schema
	s.input = &source{dtype: spec.Dtype, shape: spec.Shape}
	s.input.read = func(ctx context.Context, dst []byte, rows []int) error {
		sample, err := from.sample(ctx, rows)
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
}

func recode(rows *tensor.Dense, picks []pick) *tensor.Dense {
	values := make([]float64, 0, dense.Len(rows)*len(picks))
	for row := range slices.Chunk(dense.Float64s(rows), dense.RowSize(rows)) {
		for _, p := range picks {
			values = append(values, row[p.from]*p.scale+p.shift)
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
	columns, firsts, next := map[string]dataset.Column{}, map[string]int{}, 0
	for _, column := range have.Columns {
		columns[column.Name], firsts[column.Name] = column, next
		next += column.Features()
	}
	for _, column := range want.Columns {
		own, first := columns[column.Name], firsts[column.Name]
		switch {
		case column.Features() == 0:
		case own.Kind != column.Kind:
			return nil, errors.Errorf("it has no %s column %q", column.Kind, column.Name)
		case column.Categories == nil:
			unit := cmp.Or(column.Unit, 1)
			picks = append(picks, pick{first, cmp.Or(own.Unit, 1) / unit, (own.Offset - column.Offset) / unit})
		}
		for _, category := range column.Categories {
			var p pick
			if at := slices.Index(own.Categories, category); at >= 0 {
				p = pick{from: first + at, scale: 1}
			}
			picks = append(picks, p)
		}
	}
	return picks, nil
}
