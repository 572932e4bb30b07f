package dataset

import (
	"slices"

	"github.com/pkg/errors"
)

// fit decides what each column of the training data is, and encodes it.
func (r *reader) fit(t *table) (*Set, error) {
	sc := &Schema{Named: t.named, Missing: slices.Clone(r.opts.Missing), FirstIndex: t.firstIndex}
	columns, labels, err := r.fitRoles(sc, t)
	if err != nil {
		return nil, err
	}
	rows, err := r.fitLabels(sc, t, labels)
	if err != nil {
		return nil, err
	}
	set := &Set{Schema: sc}
	if t.images != nil {
		if rows != nil {
			return nil, errors.Errorf("%s: %d of the images have no label", r.path, t.rows-len(rows))
		}
		sc.RowShape, sc.Pixels = t.images.shape, inUnitRange(t.images.pixels)
		set.X = newTensor(t.images.pixels, t.rows, sc.RowShape...)
	} else {
		if err := r.fitFeatures(sc, columns, rows); err != nil {
			return nil, err
		}
		if set.X, err = r.encodeFeatures(sc, sc.Columns, columns, t.rows, rows); err != nil {
			return nil, err
		}
	}
	return set, r.encodeLabels(set, t, labels, rows)
}

// fitRoles gives sc its columns, with the kinds known so far. It returns the table's column for each, and the labels.
func (r *reader) fitRoles(sc *Schema, t *table) (columns, labels []column, err error) {
	if t.images != nil {
		if len(t.labels) == 0 {
			return nil, nil, errors.Errorf("%s: the file holds images and no labels: name the file of labels with --label-file", r.path)
		}
		return nil, t.labels, r.refuseColumnFlags()
	}
	if len(t.labels) > 0 {
		if err := r.opts.refuse(r.path, "data whose labels are in another file", flagLabel); err != nil {
			return nil, nil, err
		}
	}
	if sc.Columns, err = r.chosenKinds(t.columns); err != nil {
		return nil, nil, err
	}
	for _, label := range t.labels {
		sc.Columns = append(sc.Columns, Column{Name: label.name, Kind: kindLabel})
	}
	if len(sc.Columns) == 1 {
		return nil, nil, errors.Errorf("%s: the table has one column, but needs features and a label: if it has more, name their --separator", r.path)
	}
	if len(columnsOfKind(sc.Columns, kindLabel)) == 0 {
		err = r.chooseDefaultLabel(sc.Columns)
	}
	columns = slices.Concat(t.columns, t.labels)
	return columns, pick(columns, columnsOfKind(sc.Columns, kindLabel)), err
}

func (r *reader) refuseColumnFlags() error {
	return r.opts.refuse(r.path, "images", flagLabel, flagIgnore, flagCategorical, flagMissing)
}

func (r *reader) fitFeatures(sc *Schema, columns []column, rows []int) error {
	features := 0
	for _, i := range columnsOfKind(sc.Columns, "", kindCategory) {
		if err := r.fitColumn(&sc.Columns[i], r.cellsOf(columns[i], rows)); err != nil {
			return err
		}
		features += sc.Columns[i].features()
	}
	if features == 0 {
		return errors.Errorf("%s: no column is left to be a feature: the others are the label, ignored, empty, or different text in every row (see --categorical)", r.path)
	}
	sc.RowShape = []int{features}
	return nil
}
