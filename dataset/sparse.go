package dataset

import (
	"maps"
	"slices"

	"github.com/pkg/errors"
)

// This file makes columns of the rows of a LIBSVM file.

func (r *reader) sparseFrame(s *sparseRows) (*frame, error) {
	first, width, err := r.indexRange(s)
	if err != nil {
		return nil, err
	}
	t := &frame{format: "LIBSVM", rows: len(s.source.lines), firstIndex: &first, indices: r.usedIndices(s, width)}
	indices := t.indices
	for i := 0; t.indices == nil && i < width; i++ {
		indices = append(indices, first+i)
	}
	if err := checkSize(r.path, t.rows, len(indices)); err != nil {
		return nil, err
	}
	for _, index := range indices {
		dense := func() []float64 { return s.dense(index) }
		t.columns = append(t.columns,
			column{name: positionalName(index - first), source: s.source, readNumbers: dense})
	}
	if s.labelled {
		t.labels = []column{{name: "label", source: s.source, readText: s.labels.Unpack}}
	}
	return t, nil
}

// indexRange returns the first feature's index and the number of features.
// A sparse file need not mention its first or last feature, so the training data decides where there is some.
func (r *reader) indexRange(s *sparseRows) (first, width int, err error) {
	if len(s.byIndex) == 0 && r.fitted == nil {
		return 0, 0, errors.Errorf("%s: no row has a feature", r.path)
	}
	if s.byIndex[0] == nil {
		first = 1
	}
	if r.fitted == nil {
		return first, s.last + 1 - first, nil
	}
	width = r.fitted.inputColumns()
	if r.fitted.FirstIndex == nil {
		return first, max(width, s.last+1-first), nil
	}
	if first < *r.fitted.FirstIndex {
		r.warn("%s: left out index 0, which the training file does not have: "+
			"check that both files count from the same index", r.path)
	}
	first = *r.fitted.FirstIndex
	if s.last >= first+width && r.fitted.Indices == nil {
		r.warn("%s: left out the indices above %d, which the training file does not have", r.path, first+width-1)
	}
	return first, width, nil
}

// usedIndices returns the indices to make columns of, or nil for all.
func (r *reader) usedIndices(s *sparseRows, width int) []int {
	if r.fitted != nil {
		for index := range s.byIndex {
			if _, known := slices.BinarySearch(r.fitted.Indices, index); !known && r.fitted.Indices != nil {
				r.warn("%s: left out the indices that no row of the training file has", r.path)
				break
			}
		}
		return r.fitted.Indices
	}
	const fewUnused = 1000
	unused := width - len(s.byIndex)
	// These flags count every index.
	byNumber := len(r.opts.Ignore)+len(r.opts.Categorical)+len(r.opts.Numeric)+len(r.opts.Weight) > 0
	if !r.opts.DropUnused || byNumber || unused <= max(fewUnused, width/2) {
		return nil
	}
	r.warn("%s: left out %d of the %d indices, which no row has", r.path, unused, width)
	return slices.Sorted(maps.Keys(s.byIndex))
}

func (s *sparseRows) dense(index int) []float64 {
	values := make([]float64, len(s.source.lines))
	for _, entry := range s.byIndex[index] {
		values[entry.row] = entry.value
	}
	return values
}
