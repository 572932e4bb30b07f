package dataset

import (
	"cmp"
	"slices"

	"github.com/pkg/errors"
	"github.com/mercer/mercer/dataset/internal/frame"
	"github.com/mercer/mercer/dataset/internal/infer"
	"github.com/mercer/mercer/dataset/internal/lists"
	"github.com/mercer/mercer/dataset/internal/option"
	"github.com/mercer/mercer/dataset/internal/phrase"
	"github.com/mercer/mercer/setting"
	"gorgonia.org/tensor"
)

// fit decides what each column of the training data is, and encodes it.
func (r *reader) fit(t *frame.Frame) (*Set, error) {
	r.schema = &Schema{Named: t.Named, Missing: slices.Clone(r.opts.Missing), Encoding: r.Encoding, FirstIndex: t.FirstIndex, Indices: t.Indices}
	columns, err := r.fitRoles(t)
	if err != nil {
		return nil, err
	}
	labels, weights := ofKind(columns, KindLabel), ofKind(columns, KindWeight)
	if len(labels) == 1 {
		labels[0].NotMissing = infer.MarksInLabel(&r.Request, *labels[0].source, sourcesOf(columns), r.opts.Missing)
	}
	rows, err := r.fitLabels(t, labels)
	set := &Set{Schema: r.schema, KeepCopies: r.opts.KeepCopies}
	switch {
	case err != nil:
	case t.Images == nil:
		set.X, err = r.fitTable(t, columns, rows)
	case rows != nil:
		set.X = selectRows(r.fitImages(t.Images), rows)
	default:
		set.X = r.fitImages(t.Images)
	}
	if err == nil {
		err = r.encodeLabels(set, t, labels, weights, rows)
	}
	if err == nil && set.Weights != nil && slices.Max(set.Weights) == 0 {
		err = errors.Errorf("%s: %s is the weight, but it is 0 in every row", r.Path, phrase.Column(weights[0].Name))
	}
	if err == nil && t.Images == nil {
		if err = r.findDependence(set, columns, rows); err == nil {
			r.fitEstimates(set)
		}
	}
	for _, b := range columns {
		b.roundRange()
	}
	return set, err
}

// fitRoles gives the schema its columns, with the label and the kinds that the user chose. Images have only labels.
func (r *reader) fitRoles(t *frame.Frame) ([]binding, error) {
	labels := lists.Map(t.Labels, func(c frame.Column) Column { return Column{Name: c.Name, Kind: KindLabel} })
	if t.Images != nil {
		if len(labels) == 0 {
			return nil, setting.Errorf("%s: the file holds images and no labels: name the file of labels with %s",
				r.Path, option.LabelFile)
		}
		return bind(labels, t.Labels), r.Refuse("images", option.ForColumns...)
	}
	chosen, err := r.chosenKinds(t.Columns)
	if err != nil {
		return nil, err
	}
	r.schema.Columns = slices.Concat(chosen, labels)
	columns := bind(r.schema.Columns, slices.Concat(t.Columns, t.Labels))
	switch {
	case len(columns) == 1:
		return nil, setting.Errorf("%s: the table has one column, but needs features and a label: "+
			"if it has more, name their %s", r.Path, option.Separator)
	case len(ofKind(columns, KindLabel)) == 0:
		err = r.chooseDefaultLabel(columns)
	}
	return columns, err
}

// fitTable fits the encoding of every column but the classes to the given rows (nil for all), and returns their X.
func (r *reader) fitTable(t *frame.Frame, columns []binding, rows []int) (*tensor.Dense, error) {
	if err := r.chooseDependence(columns, rows); err != nil {
		return nil, err
	}
	features := ofKind(columns, "", KindCategory, KindNumber, KindDuration, KindText)
	if len(features) == 1 && features[0].Kind == "" && r.cells(features[0], rows).Parse().CountsRows() {
		features[0].Kind = KindNumber // by itself it is the argument of a curve, and no ID
	}
	for _, b := range features {
		if err := r.fitFeature(b, rows); err != nil {
			return nil, err
		}
	}
	if !slices.ContainsFunc(r.schema.Columns, Column.isFeature) {
		return nil, setting.Errorf("%s: no column is left to be a feature: the others are the label, ignored, empty, "+
			"an ID, or of rare categories (see %s, %s and %s)", r.Path, option.Categorical, option.Numeric, option.KeepRare)
	}
	for _, b := range ofKind(columns, KindLabel)[:r.schema.Targets] {
		c := r.cells(b, rows).Parse()
		if err := cmp.Or(checkTargets(c), fitNotation(b.Column, c)); err != nil {
			return nil, err
		}
	}
	shareDecimalMark(r.schema.Columns, columns[0].source.Source.SeparatorMark)
	for _, b := range ofKind(columns, KindWeight) {
		if err := fitNotation(b.Column, r.cells(b, rows).Parse()); err != nil {
			return nil, err
		}
	}
	return r.encodeTraining(columns, cmp.Or(len(rows), t.Rows), rows)
}

// encodeTraining settles the schema's features, and makes X from count rows.
func (r *reader) encodeTraining(columns []binding, count int, rows []int) (*tensor.Dense, error) {
	r.trimBags(columns, count)
	r.numberRarest(columns, count, rows)
	r.schema.RowShape = []int{r.schema.columnFeatures()}
	r.index()
	r.byName, r.noted = nil, nil
	x, err := r.encodeFeatures(columns, count, rows)
	for _, notes := range r.noted {
		notes.unseen = nil // they can only be too rare to name
	}
	return x, err
}
