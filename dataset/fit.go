package dataset

import (
	"cmp"
	"slices"

	"github.com/pkg/errors"
)

// fit decides what each column of the training data is, and encodes it.
func (r *reader) fit(t *frame) (*Set, error) {
	sc := &Schema{Named: t.named, Missing: slices.Clone(r.opts.Missing), FirstIndex: t.firstIndex, Indices: t.indices}
	columns, labels, err := r.fitRoles(sc, t)
	if err != nil {
		return nil, err
	}
	r.keepMarksThatAreLabels(sc, columns, labels)
	rows, err := r.fitLabels(sc, t, labels)
	if err != nil {
		return nil, err
	}
	set := &Set{Schema: sc}
	switch {
	case t.images == nil:
		err = r.fitFeatures(sc, columns, rows)
	case rows != nil:
		err = errors.Errorf("%s: %d of the images have no label", r.path, t.rows-len(rows))
	default:
		set.X = t.images.fit(sc, r.opts.Bytes)
	}
	if err != nil {
		return nil, err
	}
	r.fitted = newTraining(sc)
	if t.images == nil {
		x, err := r.encodeFeatures(sc.Columns, columns, t.rows, rows)
		if err != nil {
			return nil, err
		}
		set.X = sc.tensor(x)
	}
	if err := r.fitWeights(set, columns, rows); err != nil {
		return nil, err
	}
	return set, r.encodeLabels(set, t, labels, rows)
}

// fitRoles gives sc its columns, with the kinds known so far. It returns the table's column for each, and the labels.
func (r *reader) fitRoles(sc *Schema, t *frame) (columns, labels []column, err error) {
	if t.images != nil {
		if len(t.labels) == 0 {
			return nil, nil, errors.Errorf("%s: the file holds images and no labels: "+
				"name the file of labels with --label-file", r.path)
		}
		return nil, t.labels, r.refuseColumnFlags()
	}
	if sc.Columns, err = r.chosenKinds(t.columns); err != nil {
		return nil, nil, err
	}
	for _, label := range t.labels {
		sc.Columns = append(sc.Columns, Column{Name: label.name, Kind: kindLabel})
	}
	if len(sc.Columns) == 1 {
		return nil, nil, errors.Errorf("%s: the table has one column, but needs features and a label: "+
			"if it has more, name their --separator", r.path)
	}
	if len(columnsOfKind(sc.Columns, kindLabel)) == 0 {
		err = r.chooseDefaultLabel(sc.Columns)
	}
	columns = slices.Concat(t.columns, t.labels)
	return columns, pick(columns, columnsOfKind(sc.Columns, kindLabel)), err
}

func (r *reader) refuseColumnFlags() error {
	return r.opts.refuse(r.path, "images", flagLabel, flagIgnore, flagWeight, flagCategorical, flagNumeric, flagMissing)
}

func (r *reader) fitFeatures(sc *Schema, columns []column, rows []int) error {
	features := 0
	for _, i := range columnsOfKind(sc.Columns, "", kindCategory, kindNumber) {
		if err := r.fitColumn(&sc.Columns[i], r.cellsOf(columns[i], rows)); err != nil {
			return err
		}
		features += sc.Columns[i].Features()
	}
	if features == 0 {
		return errors.Errorf("%s: no column is left to be a feature: the others are the label, ignored, empty, "+
			"or different text in every row (see --categorical)", r.path)
	}
	sc.RowShape = []int{features}
	for _, i := range columnsOfKind(sc.Columns, kindLabel)[:sc.Targets] {
		c := r.cellsOf(columns[i], rows)
		if err := cmp.Or(c.checkNumbers(notATarget), fitNotation(&sc.Columns[i], c)); err != nil {
			return err
		}
	}
	shareDecimalMark(sc.Columns, columns[0].source.custom)
	return nil
}
