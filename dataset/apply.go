package dataset

import (
	"cmp"
	"slices"

	"github.com/pkg/errors"
	"github.com/mercer/mercer/dataset/internal/frame"
	"github.com/mercer/mercer/dataset/internal/phrase"
	"github.com/mercer/mercer/internal/engine/dense"
	"gorgonia.org/tensor"
)

// apply encodes a frame of later data as the schema says.
func (r *reader) apply(t *frame.Frame) (*Set, error) {
	var x *tensor.Dense
	var columns, weights []binding
	err := r.checkAgreement()
	switch {
	case err != nil:
	case t.Images != nil:
		x, err = r.encodeImages(t)
	default:
		if columns, weights, err = r.match(t); err == nil {
			x, err = r.encodeFeatures(columns, t.Rows, nil)
		}
	}
	if err != nil {
		return nil, err
	}
	if values := dense.Floats[float32](x); r.schema.Pixels && (slices.Min(values) < 0 || slices.Max(values) > 1) {
		return nil, errors.Errorf(
			"%s: the values run from %v to %v, but the model was trained on pixels from 0 to 1: scale them likewise",
			r.Path, slices.Min(values), slices.Max(values))
	}
	if r.opts.EveryRow {
		t.Labels = nil
	} else if t.Labels == nil {
		t.Labels = sourcesOf(ofKind(columns, KindLabel))
	}
	return r.withLabels(x, t, columns, weights)
}

// withLabels makes a set, which has t's labels if every row does, or if the options leave the other rows out.
func (r *reader) withLabels(x *tensor.Dense, t *frame.Frame, columns, weights []binding) (*Set, error) {
	sc := r.schema
	set := &Set{X: x, Schema: sc, Classes: slices.Clone(sc.Classes)}
	if len(t.Labels) == 0 {
		return set, nil
	}
	if len(t.Labels) != sc.labelCount() {
		return nil, errors.Errorf("%s: the data has %s, but the model predicts %d",
			r.Path, phrase.Count(len(t.Labels), "label column"), sc.labelCount())
	}
	labels := bind(sc.labelColumns(), t.Labels)
	rows, firstUnlabelled := r.labelledRows(t, labels)
	r.labelled += len(rows)
	r.unlabelled += t.Rows - len(rows)
	r.firstUnlabelled = cmp.Or(r.firstUnlabelled, firstUnlabelled)
	switch {
	case len(rows) == t.Rows:
		rows = nil
	case len(rows) == 0 || !r.Labelled:
		return set, nil
	default:
		set = set.Select(rows)
	}
	r.encodeDependence(set, columns, rows)
	return set, r.encodeLabels(set, t, labels, weights, rows)
}
