package dataset

import (
	"math"
	"strconv"
	"strings"

	"github.com/pkg/errors"
)

// libsvmFields returns the words of a line, without its comment.
func libsvmFields(line string) []string {
	line, _, _ = strings.Cut(line, "#")
	return strings.Fields(line)
}

// isLIBSVM looks at the first line that has more than a label.
// If that starts with a word it may be a title, such as "Saved 10:30", so the next must agree.
func isLIBSVM(text string) bool {
	agreed := false
	for line := range strings.Lines(text) {
		fields := libsvmFields(line)
		if len(fields) == 0 || len(fields) == 1 && isNumber(fields[0]) {
			continue
		}
		if !isLIBSVMRow(fields) {
			return false
		}
		if agreed || isNumber(fields[0]) || isPair(fields[0]) {
			return true
		}
		agreed = true
	}
	return agreed
}

func isLIBSVMRow(fields []string) bool {
	if label := fields[0]; len(fields) > 1 && !strings.Contains(label, ":") {
		if severalLabels := strings.Trim(label, "0123456789,") == ""; strings.ContainsAny(label, ",;|") && !severalLabels {
			return false
		}
		fields = fields[1:]
	}
	return countFunc(fields, isPair) == len(fields) || len(fields) > 2 && isPair(fields[0]) && isPair(fields[1])
}

func isPair(field string) bool {
	index, value, _ := strings.Cut(field, ":")
	_, err := strconv.ParseFloat(value, 64)
	return err == nil && (index == "qid" || index != "" && leadingDigits(index) == len(index))
}

type sparseValue struct {
	row   int
	value float64
}

// sparseRows holds a LIBSVM file by column.
type sparseRows struct {
	source   *source
	byIndex  [][]sparseValue
	labels   packedText
	labelled bool
}

// parseLIBSVM reads lines of the form "label index:value index:value …".
func (r *reader) parseLIBSVM(text string) (*table, error) {
	if err := r.opts.refuse(r.path, "a LIBSVM file", flagHeader, flagDecimal, flagLabel); err != nil {
		return nil, err
	}
	s := &sparseRows{source: &source{path: r.path, decimal: func() decimalMark { return decimalPoint }, forced: true}}
	number := 0
	for line := range strings.Lines(text) {
		number++
		if fields := libsvmFields(line); len(fields) > 0 {
			if err := s.add(number, fields); err != nil {
				return nil, errors.WithMessagef(err, "%s:%d", r.path, number)
			}
		}
	}
	first, width, err := r.indexRange(s)
	if err != nil {
		return nil, err
	}
	t := &table{format: "LIBSVM", rows: len(s.source.lines), firstIndex: &first}
	if err := checkSize(r.path, t.rows, width); err != nil {
		return nil, err
	}
	for i := range width {
		t.columns = append(t.columns, column{name: positionalName(i), source: s.source, readNumbers: func() []float64 { return s.dense(first + i) }})
	}
	if s.labelled {
		t.labels = []column{{name: "label", source: s.source, readText: s.labels.unpack}}
	}
	return t, nil
}

func (s *sparseRows) add(line int, fields []string) error {
	row, label := len(s.source.lines), ""
	s.source.lines = append(s.source.lines, line)
	if !strings.Contains(fields[0], ":") {
		label, fields, s.labelled = fields[0], fields[1:], true
	}
	if strings.Contains(label, ",") {
		return errors.Errorf("the row has the labels %s, but a LIBSVM row may have only one", quote(label))
	}
	s.labels.add(label)
	for _, field := range fields {
		indexText, valueText, _ := strings.Cut(field, ":")
		if indexText == "qid" {
			continue
		}
		value, err := strconv.ParseFloat(valueText, 64)
		if err != nil && !math.IsInf(value, 0) || indexText == "" || leadingDigits(indexText) < len(indexText) {
			return errors.Errorf("%s is not of the form index:value, as in the rest of this LIBSVM file", quote(field))
		}
		index, err := strconv.Atoi(indexText)
		if err != nil || index > maxColumns {
			return errors.Errorf("the index of %s is above the limit of %d", quote(field), maxColumns)
		}
		for len(s.byIndex) <= index {
			s.byIndex = append(s.byIndex, nil)
		}
		if earlier := s.byIndex[index]; len(earlier) > 0 && earlier[len(earlier)-1].row == row {
			return errors.Errorf("index %d comes twice in the row", index)
		}
		s.byIndex[index] = append(s.byIndex[index], sparseValue{row, value})
	}
	return nil
}

// indexRange returns the first feature's index and the number of features.
// A sparse file need not mention its first or last feature, so the training data decides where there is some.
func (r *reader) indexRange(s *sparseRows) (first, width int, err error) {
	if len(s.byIndex) == 0 {
		return 0, 0, errors.Errorf("%s: no row has a feature", r.path)
	}
	if len(s.byIndex[0]) == 0 {
		first = 1
	}
	if r.fitted == nil {
		return first, len(s.byIndex) - first, nil
	}
	width = r.fitted.inputColumns()
	if r.fitted.FirstIndex == nil {
		return first, max(width, len(s.byIndex)-first), nil
	}
	if first < *r.fitted.FirstIndex {
		r.warn("%s: left out index 0, which the training file does not have: check that both files count from the same index", r.path)
	}
	first = *r.fitted.FirstIndex
	if len(s.byIndex) > first+width {
		r.warn("%s: left out the indices above %d, which the training file does not have", r.path, first+width-1)
	}
	return first, width, nil
}

func (s *sparseRows) dense(index int) []float64 {
	values := make([]float64, len(s.source.lines))
	if index < len(s.byIndex) {
		for _, entry := range s.byIndex[index] {
			values[entry.row] = entry.value
		}
	}
	return values
}
