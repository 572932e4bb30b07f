package dataset

import (
	"bytes"
	"cmp"
	"slices"
	"strconv"

	"github.com/pkg/errors"
	"github.com/mercer/mercer/dataset/internal/format"
	"github.com/mercer/mercer/dataset/internal/frame"
	"github.com/mercer/mercer/dataset/internal/infer"
	"github.com/mercer/mercer/dataset/internal/option"
	"github.com/mercer/mercer/dataset/internal/phrase"
	"github.com/mercer/mercer/internal/engine/dense"
	"github.com/mercer/mercer/internal/literal"
)

// attachLabels gives data the labels in the file that the options or the format name, if either does.
func (r *reader) attachLabels(data *frame.Frame) error {
	path := cmp.Or(r.opts.LabelFile, data.LabelFile)
	if path == "" || len(data.Labels) > 0 {
		return r.Refuse("a file that has its own labels", option.LabelFile)
	}
	content, err := format.ReadFile(path)
	if err != nil {
		return err
	}
	match := r.labelsByRow
	if data.Files != nil {
		match = r.labelsByName
	}
	labels, columns, err := match(data, func(header frame.Header) (*frame.Frame, phrase.Warnings, error) {
		return r.parseLabels(path, content, header)
	})
	if err != nil {
		return err
	}
	if columns, err = r.chooseLabels(labels, columns); err != nil {
		return err
	}
	r.opts.Label, r.Given[option.Label] = nil, false // it names none of the data's own columns
	named := labels.Named && !hasDefaultNames(columns)
	if len(columns) > 1 && r.opts.Task != Regress && !r.Trained.Regression {
		if class, ok := infer.OneHot(&r.Request, columns, named, r.opts.Missing); ok {
			columns, data.Classes, named = []frame.Column{class}, true, false
		}
	}
	for i := 0; !named && i < len(columns); i++ {
		columns[i].Name = "label"
	}
	data.Labels = columns
	frame.MakeNamesUnique(data.Columns, data.Labels)
	return nil
}

// A labelParser reads the file of labels, with or without a header.
type labelParser func(frame.Header) (*frame.Frame, phrase.Warnings, error)

// labelsByRow returns the file, and those of its columns that may be labels.
// It lets the number of rows settle what the file does not: whether its first line is a header.
func (r *reader) labelsByRow(data *frame.Frame, parse labelParser) (*frame.Frame, []frame.Column, error) {
	path, rows := cmp.Or(r.opts.LabelFile, data.LabelFile), data.Rows
	labels, warnings, err := parse("")
	if err != nil || labels.Rows != rows {
		if t, w, e := parse(frame.HeaderYes); e == nil && t.Rows == rows && hasDefaultNames(t.Columns) {
			labels, warnings, err = t, w, nil
			r.Warn("%s: took the first line for pandas' header, since the data has no row for it", path)
		} else if t, w, e := parse(frame.HeaderNo); e == nil && t.Rows == rows && !r.mixesWords(t) {
			labels, warnings, err = t, w, nil
			r.Warn("%s: took the first line as a label, since the data has a row for it", path)
		}
	}
	switch r.Adopt(warnings); {
	case err != nil:
		return nil, nil, err
	case labels.Rows != rows:
		return nil, nil, errors.Errorf("%s has %s, but %s has %s", r.Path, phrase.Count(rows, "row"), path, phrase.Count(labels.Rows, "label"))
	}
	columns, err := r.withoutKeys(data, labels)
	return labels, columns, err
}

func (r *reader) parseLabels(path string, content []byte, header frame.Header) (*frame.Frame, phrase.Warnings, error) {
	var labels *frame.Frame
	req := &frame.Request{Path: path, Missing: r.Missing, Header: header, Memory: r.Memory, Trained: frame.Trained{Encoding: cmp.Or(r.Encoding, r.Trained.Encoding)}, Yield: func(t *frame.Frame) error {
		if labels = t; t.Images != nil || len(t.Labels) > 0 {
			return errors.Errorf("%s: a file of labels must be a list or a table, with nothing else in it", path)
		}
		return nil
	}}
	err := format.Decode(req, bytes.NewReader(content))
	return labels, req.Warnings, err
}

// mixesWords reports a word among numbers, as a header is when it is read as data.
func (r *reader) mixesWords(t *frame.Frame) bool {
	return slices.ContainsFunc(t.Columns, func(col frame.Column) bool {
		c := infer.Unparsed(&r.Request, &col, nil).Parse()
		return c.MostlyNumeric() && c.Other > 0
	})
}

// hasDefaultNames reports the names 0, 1, 2, …, which pandas gives columns that have none.
func hasDefaultNames(columns []frame.Column) bool {
	for i, col := range columns[min(len(columns), columns[0].IndexLevels):] {
		if col.Name != strconv.Itoa(i) {
			return false
		}
	}
	return true
}

// withoutKeys leaves out the first columns as long as they only say which row is meant.
func (r *reader) withoutKeys(data, labels *frame.Frame) ([]frame.Column, error) {
	columns, wanted := labels.Columns, 1
	if r.Later {
		wanted = r.schema.labelCount()
	}
	for len(columns) > wanted && columns[0].Text != nil {
		c := infer.Unparsed(&r.Request, &columns[0], nil).Parse()
		var twin []string
		if i := slices.Index(frame.Names(data.Columns), c.Name); i >= 0 && data.Named && data.Columns[i].Text != nil {
			twin = data.Columns[i].Text()
		}
		keys := slices.Sorted(slices.Values(c.Raw))
		sameKeys := slices.Equal(keys, slices.Sorted(slices.Values(twin)))
		unique := len(slices.Compact(keys)) == len(c.Raw)
		switch {
		case slices.Contains(r.opts.Label, c.Name):
			return columns, nil
		case c.IndexLevels == 0 && !c.CountsRows() && (!unique || !sameKeys && !c.HasIDName()):
			return columns, nil
		case sameKeys && !slices.Equal(c.Raw, twin):
			return nil, errors.Errorf("%s lists the rows in another order than %s does: sort both alike",
				c.Subject(), r.Path)
		case twin != nil && !sameKeys:
			r.Warn("%s differs from that of %s, and the labels are matched to the rows by position",
				c.Subject(), r.Path)
		}
		r.Warn("%s looks like a row ID, and is not taken as a label", c.Subject())
		columns = columns[1:]
	}
	return columns, nil
}

// chooseLabels picks the columns that the user or the training file names, or else returns the candidates.
func (r *reader) chooseLabels(labels *frame.Frame, candidates []frame.Column) ([]frame.Column, error) {
	if len(r.opts.Label) > 0 {
		indices, err := findColumns(labels.Columns[0].Source.Path, option.Label, r.opts.Label, frame.Names(labels.Columns))
		slices.Sort(indices)
		return dense.Pick(labels.Columns, slices.Compact(indices)), err
	}
	if !r.Later || !labels.Named {
		return candidates, nil
	}
	var chosen []frame.Column
	inFile := literal.NewVocabulary(frame.Names(labels.Columns))
	for _, col := range r.schema.labelColumns() {
		index := inFile.Find(col.Name)
		if index < 0 {
			return candidates, nil
		}
		chosen = append(chosen, labels.Columns[index])
	}
	return chosen, nil
}
