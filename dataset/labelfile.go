package dataset

import (
	"slices"
	"strconv"

	"github.com/pkg/errors"

	"github.com/mercer/mercer/dataset/internal/phrase"
)

// attachLabels makes the labels in the file at path those of data.
func (r *reader) attachLabels(data *frame, path string) error {
	labels, err := r.loadLabels(path, data.rows)
	switch {
	case err != nil:
		return err
	case labels.images != nil || len(labels.labels) > 0:
		return errors.Errorf("%s: a file of labels must be a list or a table, with nothing else in it", path)
	case labels.rows != data.rows:
		return errors.Errorf("%s has %s, but %s has %s",
			r.path, phrase.Count(data.rows, "row"), path, phrase.Count(labels.rows, "label"))
	}
	columns, err := r.withoutKeys(data, labels)
	if err != nil {
		return err
	}
	if columns, err = r.chooseLabels(labels, columns); err != nil {
		return err
	}
	r.opts.Label = nil // it has had its say, and names none of the data's columns
	named := labels.named && !hasDefaultNames(columns)
	if class, ok := r.fromOneHot(columns, named); ok {
		columns, data.oneHot, named = []column{class}, true, false
	}
	for i := 0; !named && i < len(columns); i++ {
		columns[i].name = "label"
	}
	data.labels = columns
	makeNamesUnique(data.columns, data.labels)
	return nil
}

// loadLabels lets the number of rows settle what the file does not: whether its first line is a header.
func (r *reader) loadLabels(path string, rows int) (*frame, error) {
	content, err := readFile(path)
	if err != nil {
		return nil, err
	}
	labels, warnings, err := r.parseLabels(path, content, "")
	if err != nil || labels.rows != rows {
		if t, w, e := r.parseLabels(path, content, "yes"); e == nil && t.rows == rows && hasDefaultNames(t.columns) {
			labels, warnings, err = t, w, nil
			r.warn("%s: took the first line for pandas' header, since the data has no row for it", path)
		} else if t, w, e := r.parseLabels(path, content, "no"); e == nil && t.rows == rows && !r.mixesWords(t) {
			labels, warnings, err = t, w, nil
			r.warn("%s: took the first line as a label, since the data has a row for it", path)
		}
	}
	for _, warning := range warnings {
		r.warn("%s", warning)
	}
	return labels, err
}

func (r *reader) parseLabels(path string, content []byte, header string) (*frame, []string, error) {
	labelReader := &reader{path: path, marks: r.marks, opts: Options{Header: header}}
	labels, err := labelReader.parseWhole(content)
	return labels, labelReader.summary.Warnings, err
}

// mixesWords reports a word among numbers, as a header is when it is read as data.
func (r *reader) mixesWords(t *frame) bool {
	return slices.ContainsFunc(t.columns, func(col column) bool {
		c := r.cellsOf(col, nil)
		return c.mostlyNumeric() && c.other > 0
	})
}

// hasDefaultNames reports the names 0, 1, 2, …, which pandas gives columns that have none.
func hasDefaultNames(columns []column) bool {
	for i, col := range columns[min(len(columns), columns[0].indexLevels):] {
		if col.name != strconv.Itoa(i) {
			return false
		}
	}
	return true
}

// withoutKeys leaves out the first columns as long as they only say which row is meant.
func (r *reader) withoutKeys(data, labels *frame) ([]column, error) {
	columns, wanted := labels.columns, 1
	if r.fitted != nil {
		wanted = r.fitted.labelCount()
	}
	for len(columns) > wanted && columns[0].readText != nil {
		c := r.cellsOf(columns[0], nil)
		var twin []string
		if i := slices.Index(namesOf(data.columns), c.name); i >= 0 && data.named && data.columns[i].readText != nil {
			twin = data.columns[i].readText()
		}
		keys := slices.Sorted(slices.Values(c.text))
		sameKeys := slices.Equal(keys, slices.Sorted(slices.Values(twin)))
		unique := len(slices.Compact(keys)) == len(c.text)
		switch {
		case slices.Contains(r.opts.Label, c.name):
			return columns, nil
		case c.indexLevels == 0 && !countsRows(c) && (!unique || !sameKeys && !identifier.MatchString(c.name)):
			return columns, nil
		case sameKeys && !slices.Equal(c.text, twin):
			return nil, errors.Errorf("%s lists the rows in another order than %s does: sort both alike",
				c.subject(), r.path)
		case twin != nil && !sameKeys:
			r.warn("%s differs from that of %s, and the labels are matched to the rows by position",
				c.subject(), r.path)
		}
		r.warn("%s looks like a row ID, and is not taken as a label", c.subject())
		columns = columns[1:]
	}
	return columns, nil
}

// chooseLabels picks the columns that the user or the training file names, or else returns the candidates.
func (r *reader) chooseLabels(labels *frame, candidates []column) ([]column, error) {
	if len(r.opts.Label) > 0 {
		finder := &reader{path: labels.columns[0].source.path}
		indices, err := finder.findColumns(flagLabel, r.opts.Label, namesOf(labels.columns))
		slices.Sort(indices)
		return pick(labels.columns, slices.Compact(indices)), err
	}
	if r.fitted == nil || !labels.named {
		return candidates, nil
	}
	var chosen []column
	inFile := newVocabulary(namesOf(labels.columns))
	for _, col := range r.fitted.labelColumns() {
		index := inFile.find(col.Name)
		if index == notFound {
			return candidates, nil
		}
		chosen = append(chosen, labels.columns[index])
	}
	return chosen, nil
}
