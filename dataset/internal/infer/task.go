package infer

import (
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/mercer/mercer/dataset/internal/frame"
	"github.com/mercer/mercer/dataset/internal/lists"
	"github.com/mercer/mercer/dataset/internal/option"
	"github.com/mercer/mercer/dataset/internal/phrase"
	"github.com/mercer/mercer/internal/literal"
)

// AreClasses reports whether a parsed label is classes, as text and a few whole numbers are, or else a target.
// It warns where whole numbers could be either.
func AreClasses(c *Cells) (bool, error) {
	values, sizes := c.numbers()
	switch {
	case c.areTruths():
		return true, nil
	case !c.MostlyNumeric():
		return true, c.checkCategorical("set %s to classify, or choose another %s", option.Task, option.Label)
	case c.Other > 0:
		return false, c.CheckNumbers("its other values are numbers: correct it, name it with %s, or set %s to classify",
			option.Missing, option.Task)
	case len(values) <= 2 || !allWhole(values):
		return len(values) <= 2, nil
	}
	few := len(values) <= FewValues && (isNumbering(values) || 2*len(values) <= c.Numeric)
	balanced := slices.Min(sizes) >= 2 && slices.Max(sizes) <= 10*slices.Min(sizes)
	if looksCounted(values, sizes) || looksRounded(values) || !few && (!isNumbering(values) || !balanced) {
		c.Warn("%s has %d different whole numbers, taken as quantities: if they are classes, set %s to classify",
			c.Subject(), len(values), option.Task)
		return false, nil
	}
	even := slices.Max(sizes) <= 3*slices.Min(sizes)
	if plain := few && (len(values) <= 3 || even && (isNumbering(values) || len(values) <= 5)); !plain {
		c.Warn("%s has %d whole numbers, taken as classes: if they are quantities, set %s to regress",
			c.Subject(), len(values), option.Task)
	}
	return true, nil
}

// isNumbering reports sorted values that run from 0 or 1 without a gap.
func isNumbering(values []float64) bool {
	return (values[0] == 0 || values[0] == 1) && allWhole(values) && values[len(values)-1]-values[0] == float64(len(values)-1)
}

// looksRounded reports sorted values that go up from 0 in many equal strides, as percentages in tens do.
func looksRounded(values []float64) bool {
	const leastValues = 8
	for i, value := range values {
		if value != float64(i)*values[1] {
			return false
		}
	}
	return len(values) >= leastValues && values[1] > 1
}

// looksCounted reports values that lie close together, and whose sizes rise to a peak and tail off.
// With fewer values, that is as often a rating, which people classify.
func looksCounted(values []float64, sizes []int) bool {
	const leastValues, peakToTail = 8, 5
	peak, last := slices.Index(sizes, slices.Max(sizes)), len(sizes)-1
	if len(values) < leastValues || values[last]-values[0] > 2*float64(last) ||
		peak == 0 || sizes[peak] < peakToTail*sizes[last] {
		return false
	}
	for i := range last {
		outer, inner := float64(sizes[i]), float64(sizes[i+1])
		if i >= peak {
			outer, inner = inner, outer
		}
		if noise := 3 * math.Sqrt(outer+inner); outer > inner+noise {
			return false
		}
	}
	return true
}

// isClassNA reports an NA that is about as common as the other words of a label with no gaps, as North America may be.
func isClassNA(c *Cells) bool {
	count := lists.Count(c.Raw, func(text string) bool { return text == "NA" })
	if count == 0 || c.Present()+count < len(c.Raw) || c.Parse().Numeric > 0 || ClockOf(c) != "" {
		return false
	}
	classes := len(lists.Distinct(lists.Map(c.Distinct(), literal.Folded)))
	return classes > 0 && count > 1 && 3*count*classes >= c.Present()
}

// MarksInLabel returns the marks for a missing value that are values of the label: a common NA,
// or one of the user's that was meant for the features only, as 0 is when the classes are 0 and 1.
func MarksInLabel(req *frame.Request, label frame.Column, columns []frame.Column, marks []string) (kept []string) {
	if c := Unparsed(req, &label, nil); len(marks) == 0 && !label.Verbatim && isClassNA(c) {
		c.Warn(`%s is the label, and "NA" is one of its classes, being about as common as the others: if it means no label, give it to %s`,
			c.Subject(), option.Missing)
		return []string{"NA"}
	}
	for _, mark := range marks {
		holds := func(col frame.Column) bool {
			isMark := func(cell string) bool { return literal.ByValue(cell) == literal.ByValue(mark) }
			return slices.ContainsFunc(Unparsed(req, &col, nil, marks...).Distinct(), isMark)
		}
		if !holds(label) {
			continue
		}
		c := Unparsed(req, &label, nil).Parse()
		values, _ := c.numbers()
		values = append(values, literal.ParseNumber(mark).Likeliest())
		slices.Sort(values)
		inSeries := c.Other == 0 && isNumbering(values)
		inFeature := func(col frame.Column) bool { return col.Name != label.Name && holds(col) }
		if len(c.Distinct()) == 1 && (inSeries || len(marks) == 1) || inSeries && slices.ContainsFunc(columns, inFeature) {
			kept = append(kept, mark)
			c.Warn("%s is the label, and keeps %s as one of its values: %s applies it to the features only",
				c.Subject(), phrase.Quote(mark), option.Missing)
		}
	}
	return kept
}

// OneHot returns the column of classes that several columns stand for, if each row has a 1 in just one of them.
// The classes are the columns' names, or else their indices. marks is the user's list for a missing value.
func OneHot(req *frame.Request, columns []frame.Column, named bool, marks []string) (class frame.Column, ok bool) {
	var classes []string
	overlap := false
	for j, col := range columns {
		c := Unparsed(req, &col, nil, marks...).Parse()
		if !named {
			col.Name = strconv.Itoa(j)
		}
		if classes == nil {
			classes = make([]string, len(c.Values))
		}
		for i, value := range c.Values {
			switch {
			case value == 1 || c.Raw != nil && strings.EqualFold(c.Raw[i], "true"):
				overlap = overlap || classes[i] != ""
				classes[i] = col.Name
			case value != 0 && (c.Raw == nil || !strings.EqualFold(c.Raw[i], "false")):
				return class, false
			}
		}
	}
	source := columns[0].Source
	if overlap || slices.Contains(classes, "") {
		req.Warn("%s: the columns hold 0 and 1, but not one 1 in every row, so are taken as targets and not classes",
			source.Path)
		return class, false
	}
	req.Warn("%s: took the %d one-hot columns as classes: if they are targets, set %s to regress",
		source.Path, len(columns), option.Task)
	return frame.Column{Source: source, Text: func() []string { return classes }}, true
}
