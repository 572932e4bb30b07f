package dataset

import (
	"math"
	"strconv"
	"strings"

	"github.com/pkg/errors"

	"github.com/mercer/mercer/dataset/internal/phrase"
	"github.com/mercer/mercer/dataset/internal/table"
	"github.com/mercer/mercer/internal/literal"
)

// libsvmFields returns the words of a line, without its comment.
func libsvmFields(line string) []string {
	line, _, _ = strings.Cut(line, "#")
	return strings.Fields(line)
}

// isLIBSVM looks at the first line that has more than a label.
// If that starts with a word it may be a title, such as "Saved 10:30", so the next must agree.
func isLIBSVM(lines []string) bool {
	agreed := false
	for _, line := range lines {
		fields := libsvmFields(line)
		if len(fields) == 0 || len(fields) == 1 && literal.IsNumber(fields[0]) {
			continue
		}
		if !isLIBSVMRow(fields) {
			return false
		}
		if agreed || literal.IsNumber(fields[0]) || isPair(fields[0]) {
			return true
		}
		agreed = true
	}
	return agreed
}

func isLIBSVMRow(fields []string) bool {
	if label := fields[0]; len(fields) > 1 && !strings.Contains(label, ":") {
		severalLabels := strings.Trim(label, "0123456789,") == ""
		if strings.ContainsAny(label, ",;|") && !severalLabels {
			return false
		}
		fields = fields[1:]
	}
	return countFunc(fields, isPair) == len(fields) || len(fields) > 2 && isPair(fields[0]) && isPair(fields[1])
}

func isPair(field string) bool {
	index, value, _ := strings.Cut(field, ":")
	_, err := strconv.ParseFloat(value, 64)
	return err == nil && (index == "qid" || index != "" && literal.LeadingDigits(index) == len(index))
}

type sparseValue struct {
	row   int
	value float64
}

// sparseRows holds a LIBSVM file by column.
type sparseRows struct {
	source   *source
	byIndex  map[int][]sparseValue
	last     int // the largest index
	labels   table.Packed
	labelled bool
}

// parseLIBSVM reads lines of the form "label index:value index:value …".
func (r *reader) parseLIBSVM(lines *table.Lines, use func(*frame) error) error {
	if err := r.opts.refuse(r.path, "a LIBSVM file", flagHeader, flagDecimal, flagLabel); err != nil {
		return err
	}
	if r.fitted != nil && r.fitted.FirstIndex == nil {
		r.limit = table.Limit{} // only the whole file tells whether it counts from 0
	}
	lines.Restart()
	for {
		s, err := r.readSparse(lines)
		if err != nil || len(s.source.lines) == 0 {
			return err
		}
		t, err := r.sparseFrame(s)
		if err != nil {
			return err
		}
		if err := use(t); err != nil {
			return err
		}
	}
}

// readSparse returns the next rows, and none at the end.
func (r *reader) readSparse(lines *table.Lines) (*sparseRows, error) {
	from := &source{path: r.path, decimal: func() literal.Mark { return literal.Point }, forced: true}
	s := &sparseRows{source: from, byIndex: map[int][]sparseValue{}}
	for size := 0; !r.limit.Reached(len(from.lines), size); {
		line, ok := lines.Next()
		if !ok {
			break
		}
		if fields := libsvmFields(line); len(fields) > 0 {
			if err := s.add(lines.Number(), fields); err != nil {
				return nil, errors.WithMessagef(err, "%s:%d", r.path, lines.Number())
			}
			size += len(line)
		}
	}
	return s, lines.Err()
}

func (s *sparseRows) add(line int, fields []string) error {
	row, label := len(s.source.lines), ""
	s.source.lines = append(s.source.lines, line)
	if !strings.Contains(fields[0], ":") {
		label, fields, s.labelled = fields[0], fields[1:], true
	}
	if strings.Contains(label, ",") {
		return errors.Errorf("the row has the labels %s, but a LIBSVM row may have only one", phrase.Quote(label))
	}
	s.labels.Add(label)
	for _, field := range fields {
		indexText, valueText, _ := strings.Cut(field, ":")
		if indexText == "qid" {
			continue
		}
		value, err := strconv.ParseFloat(valueText, 64)
		if err != nil && !math.IsInf(value, 0) || indexText == "" ||
			literal.LeadingDigits(indexText) < len(indexText) {
			return errors.Errorf("%s is not of the form index:value, as in the rest of this LIBSVM file",
				phrase.Quote(field))
		}
		index, err := strconv.Atoi(indexText)
		if err != nil || index > maxColumns {
			return errors.Errorf("the index of %s is above the limit of %d, and each row would take %.3g GiB",
				phrase.Quote(field), maxColumns, gibibytes(1, index, floatBytes))
		}
		s.last = max(s.last, index)
		if earlier := s.byIndex[index]; len(earlier) > 0 && earlier[len(earlier)-1].row == row {
			return errors.Errorf("index %d comes twice in the row", index)
		}
		s.byIndex[index] = append(s.byIndex[index], sparseValue{row, value})
	}
	return nil
}
