package format

import (
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/pkg/errors"
	"github.com/mercer/mercer/dataset/internal/frame"
	"github.com/mercer/mercer/dataset/internal/lists"
	"github.com/mercer/mercer/dataset/internal/option"
	"github.com/mercer/mercer/dataset/internal/phrase"
	"github.com/mercer/mercer/internal/literal"
)

// libsvmFields returns the words of a line, without its comment.
func libsvmFields(line string) []string {
	line, _, _ = strings.Cut(line, "#")
	return strings.Fields(line)
}

// isLIBSVM looks at the first line that has more than a label.
// If that starts with a word it may be a title, such as "Saved 10:30", so the next must agree.
func isLIBSVM(in *Input) bool {
	lines := in.Lines().Sample()
	if in.Separator != 0 || in.Lines().Err() != nil {
		return false
	}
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
	return lists.Count(fields, isPair) == len(fields) || len(fields) > 2 && isPair(fields[0]) && isPair(fields[1])
}

func isPair(field string) bool {
	index, value, _ := strings.Cut(field, ":")
	_, err := strconv.ParseFloat(value, 64)
	return err == nil && (index == "qid" || literal.IsDigits(index))
}

type sparseValue struct {
	row   int
	value float64
}

// sparseRows holds a LIBSVM file by column.
type sparseRows struct {
	lines    []int // of each row
	byIndex  map[int][]sparseValue
	last     int // the largest index
	labels   frame.Packed
	labelled bool
}

// readLIBSVM reads lines of the form "label index:value index:value …".
func readLIBSVM(in *Input) error {
	if err := in.Refuse("a LIBSVM file", option.Header, option.Decimal, option.Label); err != nil {
		return err
	}
	limit, lines := in.Limit, in.Lines()
	if in.Trained.FirstIndex == nil {
		limit = frame.Limit{} // only the whole file tells whether it counts from 0
	}
	for lines.Restart(); ; {
		s := &sparseRows{byIndex: map[int][]sparseValue{}}
		for size := 0; !limit.Reached(len(s.lines), size); {
			line, ok := lines.Next()
			if !ok {
				break
			}
			if fields := libsvmFields(line); len(fields) > 0 {
				if err := s.add(lines.Number(), fields); err != nil {
					return errors.WithMessagef(err, "%s:%d", in.Path, lines.Number())
				}
				size += len(line)
			}
		}
		if lines.Err() != nil || len(s.lines) == 0 {
			return lines.Err()
		}
		if err := s.yield(in); err != nil {
			return err
		}
	}
}

func (s *sparseRows) add(line int, fields []string) error {
	row, label := len(s.lines), ""
	s.lines = append(s.lines, line)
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
		if err != nil && !math.IsInf(value, 0) || !literal.IsDigits(indexText) {
			return errors.Errorf("%s is not of the form index:value, as in the rest of this LIBSVM file",
				phrase.Quote(field))
		}
		index, err := strconv.Atoi(indexText)
		if err != nil || index > frame.MaxColumns {
			return errors.Errorf("the index of %s is above the limit of %d, and each row would take %.3g GiB",
				phrase.Quote(field), frame.MaxColumns, frame.GiB(1, index, frame.FloatBytes))
		}
		s.last = max(s.last, index)
		if earlier := s.byIndex[index]; len(earlier) > 0 && earlier[len(earlier)-1].row == row {
			return errors.Errorf("index %d comes twice in the row", index)
		}
		s.byIndex[index] = append(s.byIndex[index], sparseValue{row, value})
	}
	return nil
}

// yield makes a column of each index.
func (s *sparseRows) yield(in *Input) error {
	if len(s.byIndex) == 0 && !in.Later {
		return errors.Errorf("%s: no row has a feature", in.Path)
	}
	first, width := s.indexRange(in)
	t := &frame.Frame{Format: "LIBSVM", Rows: len(s.lines), FirstIndex: &first, Indices: s.usedIndices(in, width)}
	indices := t.Indices
	for i := 0; t.Indices == nil && i < width; i++ {
		indices = append(indices, first+i)
	}
	if err := in.CheckSize(t.Rows, len(indices), frame.FloatBytes); err != nil {
		return err
	}
	source := &frame.Source{Path: in.Path, Lines: s.lines, ForcedMark: literal.Point}
	for _, index := range indices {
		numbers := func() []float64 {
			values := make([]float64, t.Rows)
			for _, entry := range s.byIndex[index] {
				values[entry.row] = entry.value
			}
			return values
		}
		t.Columns = append(t.Columns, frame.Column{Name: frame.PositionalName(index - first), Source: source, Numbers: numbers})
	}
	if s.labelled {
		t.Labels = []frame.Column{{Name: "label", Source: source, Text: s.labels.Unpack}}
	}
	return in.Yield(t)
}

// indexRange returns the first feature's index and the number of features.
// A sparse file need not mention its first or last feature, so the training data decides where there is some.
func (s *sparseRows) indexRange(in *Input) (first, width int) {
	if s.byIndex[0] == nil {
		first = 1
	}
	if in.Trained.FirstIndex == nil {
		return first, max(in.Trained.Inputs, s.last+1-first)
	}
	if first < *in.Trained.FirstIndex {
		in.Warn("%s: left out index 0, which the training file does not have: "+
			"check that both files count from the same index", in.Path)
	}
	first, width = *in.Trained.FirstIndex, in.Trained.Inputs
	if s.last >= first+width && in.Trained.Indices == nil {
		in.Warn("%s: left out the indices above %d, which the training file does not have", in.Path, first+width-1)
	}
	return first, width
}

// usedIndices returns the indices to make columns of, or nil for all. Training drops the unused ones if they are most.
func (s *sparseRows) usedIndices(in *Input, width int) []int {
	if in.Later {
		for index := range s.byIndex {
			if _, known := slices.BinarySearch(in.Trained.Indices, index); !known && in.Trained.Indices != nil {
				in.Warn("%s: left out the indices that no row of the training file has", in.Path)
				break
			}
		}
		return in.Trained.Indices
	}
	const fewUnused = 1000
	unused := width - len(s.byIndex)
	// These options may give a column by its number, which counts every index.
	byNumber := in.Given[option.Ignore] || in.Given[option.Categorical] || in.Given[option.Numeric] || in.Given[option.Weight]
	if byNumber || unused <= max(fewUnused, width/2) {
		return nil
	}
	in.Warn("%s: left out %d of the %d indices, which no row has", in.Path, unused, width)
	return slices.Sorted(maps.Keys(s.byIndex))
}
