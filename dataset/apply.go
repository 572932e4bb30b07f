package dataset

import (
	"cmp"
	"slices"

	"github.com/pkg/errors"
	"gorgonia.org/tensor"

	"github.com/mercer/mercer/dataset/internal/phrase"
)

// apply encodes a frame as the fitted schema says.
func (r *reader) apply(t *frame) (*Set, error) {
	if err := r.checkAgreement(); err != nil {
		return nil, err
	}
	var x []float32
	var err error
	labels := t.labels
	if t.images != nil {
		x, err = r.applyToImages(t)
	} else {
		x, labels, err = r.applyToColumns(t)
	}
	if err != nil {
		return nil, err
	}
	if r.fitted.Pixels && !inUnitRange(x) {
		return nil, errors.Errorf(
			"%s: the values run from %v to %v, but the model was trained on pixels from 0 to 1: scale them likewise",
			r.path, slices.Min(x), slices.Max(x))
	}
	return r.withLabels(r.fitted.tensor(x), t, labels)
}

// withLabels makes a set, which has labels if every row does, or if the options leave the other rows out.
func (r *reader) withLabels(x *tensor.Dense, t *frame, labels []column) (*Set, error) {
	sc := r.fitted.Schema
	set := &Set{X: x, Schema: sc, Classes: slices.Clone(sc.Classes)}
	if len(labels) == 0 {
		return set, nil
	}
	if len(labels) != sc.labelCount() {
		return nil, errors.Errorf("%s: the data has %s, but the model predicts %d",
			r.path, phrase.Count(len(labels), "label column"), sc.labelCount())
	}
	for i, col := range sc.labelColumns() {
		labels[i].notMissing = col.NotMissing
	}
	rows, firstUnlabelled := r.labelledRows(sc.task(), labels)
	r.labelled += len(rows)
	r.unlabelled += t.rows - len(rows)
	r.firstUnlabelled = cmp.Or(r.firstUnlabelled, firstUnlabelled)
	switch {
	case len(rows) == t.rows:
		return set, r.encodeLabels(set, t, labels, nil)
	case len(rows) == 0 || !r.opts.Labelled:
		return set, nil
	}
	set = set.Select(rows)
	return set, r.encodeLabels(set, t, labels, rows)
}

func (r *reader) applyToImages(t *frame) ([]float32, error) {
	sc := r.fitted
	if err := r.refuseColumnFlags(); err != nil {
		return nil, err
	}
	if len(sc.Columns) > 0 {
		return nil, errors.Errorf("%s: the data is images, but the model was trained on a table", r.path)
	}
	t.images.widen()
	flattened := len(sc.RowShape) == 1 && len(t.images.pixels)/t.rows == sc.features()
	if !flattened && !slices.Equal(t.images.shape, sc.RowShape) {
		return nil, errors.Errorf("%s: the images are %s, but the model takes %s",
			r.path, describeShape(t.images.shape), describeShape(sc.RowShape))
	}
	if im := t.images; sc.PixelDivisor == 0 && im.wholeBytes > 0 && rangeOf(im.pixels).size() > white8 {
		return nil, errors.Errorf("%s: the images have 16 bits, but the model was not trained on such: "+
			"save them as floats", r.path)
	}
	r.scalePixels(t)
	return t.images.pixels, nil
}

func (r *reader) applyToColumns(t *frame) (x []float32, labels []column, err error) {
	match := r.matchByPosition
	switch {
	case len(r.fitted.Columns) == 0:
		match = r.matchPlainNumbers
	case r.fitted.Named && t.named:
		match = r.matchByName
	}
	weight, err := r.chooseWeight(t)
	if err != nil {
		return nil, nil, err
	}
	columns, sources, err := match(t)
	if err != nil {
		return nil, nil, err
	}
	r.findWeights(t, weight, columns, sources)
	if labels = t.labels; labels == nil {
		labels = pick(sources, columnsOfKind(columns, kindLabel))
	}
	x, err = r.encodeFeatures(columns, sources, t.rows, nil)
	return x, labels, err
}
