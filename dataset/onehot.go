package dataset

import (
	"slices"
	"strconv"
	"strings"
)

// fromOneHot returns the column of classes that several columns stand for, if each row has a 1 in just one of them.
func (r *reader) fromOneHot(columns []column, named bool) (class column, ok bool) {
	if len(columns) < 2 || r.opts.Task == Regress || r.fitted != nil && r.fitted.task() == Regress {
		return column{}, false
	}
	var classes []string
	overlap := false
	for j, col := range columns {
		name := strconv.Itoa(j)
		if named {
			name = col.name
		}
		col.notMissing = r.opts.Missing
		c := r.cellsOf(col, nil)
		if classes == nil {
			classes = make([]string, len(c.values))
		}
		for i, value := range c.values {
			switch {
			case value == 1 || c.text != nil && strings.EqualFold(c.text[i], "true"):
				overlap = overlap || classes[i] != ""
				classes[i] = name
			case value != 0 && (c.text == nil || !strings.EqualFold(c.text[i], "false")):
				return column{}, false
			}
		}
	}
	from := columns[0].source
	if overlap || slices.Contains(classes, "") {
		r.warn("%s: the columns hold 0 and 1, but not one 1 in every row, so are taken as targets and not classes",
			from.path)
		return column{}, false
	}
	r.warn("%s: took the %d one-hot columns as classes: if they are targets, use --task regress",
		from.path, len(columns))
	return column{source: from, readText: func() []string { return classes }}, true
}
