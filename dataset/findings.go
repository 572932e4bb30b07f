package dataset

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/mercer/mercer/dataset/internal/phrase"
)

// findings is what the rows so far have shown, so that a file read in chunks is still reported once.
type findings struct {
	summary Summary
	unsaid  int // warnings past maxWarnings

	decimalHabit habit
	notes        map[string]*columnNotes // by name
	noted        []*columnNotes          // the same, in order

	labelled, unlabelled int // rows
	firstUnlabelled      string
	unseenClasses        []string
	unseenIndex          *vocabulary // of unseenClasses
	labelSubject         string
}

const maxWarnings = 20

func (f *findings) warn(format string, args ...any) {
	switch warning := fmt.Sprintf(format, args...); {
	case slices.Contains(f.summary.Warnings, warning):
	case len(f.summary.Warnings) == maxWarnings:
		f.unsaid++
	default:
		f.summary.Warnings = append(f.summary.Warnings, warning)
	}
}

func (r *reader) summarise() Summary {
	r.warnOfColumns()
	r.warnOfLabels()
	summary := r.summary
	summary.Path, summary.Shape = r.path, slices.Clone(r.fitted.RowShape)
	summary.Classes = slices.Concat(r.fitted.Classes, r.unseenClasses)
	if r.unlabelled > 0 && !r.opts.Labelled {
		summary.LabelNames = nil
	}
	if r.unsaid > 0 {
		summary.Warnings = append(summary.Warnings, r.path+": and "+phrase.Count(r.unsaid, "more warning"))
	}
	return summary
}

// columnNotes gathers what the user should hear of one column.
type columnNotes struct {
	name          string
	missing       int
	unseen        map[string]bool // categories
	far           int             // values far outside training's range
	firstFar      string
	reading       string // how a % sign, or the lack of one, was taken
	fractionHabit habit
}

// maxUnseen bounds the memory that a column of ever new values takes.
const maxUnseen = 1000

func (r *reader) notesOn(c *cells) *columnNotes {
	if r.notes[c.name] == nil {
		if r.notes == nil {
			r.notes = map[string]*columnNotes{}
		}
		r.notes[c.name] = &columnNotes{name: c.name}
		r.noted = append(r.noted, r.notes[c.name])
	}
	return r.notes[c.name]
}

func (n *columnNotes) addUnseen(category string) {
	if n.unseen == nil {
		n.unseen = map[string]bool{}
	}
	if len(n.unseen) < maxUnseen && !n.unseen[category] {
		n.unseen[strings.Clone(category)] = true
	}
}

func (n *columnNotes) addFar(col Column, c *cells, i int) {
	if n.far++; n.far > 1 {
		return
	}
	spell := func(value float64) string {
		switch {
		case col.Kind == kindTime:
			return time.Unix(int64(value), 0).UTC().Format(time.DateTime)
		case col.Symbol == "%":
			return fmt.Sprintf("%.6g%%", 100*value)
		}
		return fmt.Sprintf("%.10g", value)
	}
	n.firstFar = fmt.Sprintf("%s: %s holds %s, far outside training's %s to %s",
		c.position(i), describeColumn(c.name), phrase.Quote(c.spelling(i)), spell(col.Range.Low),
		spell(col.Range.High))
}

func (r *reader) warnOfColumns() {
	var incomplete []string
	filled := 0
	for _, n := range r.noted {
		if len(n.unseen) > 0 {
			r.warn("%s: %s has values that training did not have, which count as none of its categories: %s",
				r.path, describeColumn(n.name), phrase.QuoteList(slices.Sorted(maps.Keys(n.unseen))))
		}
		if n.reading != "" {
			r.warn("%s: %s %s", r.path, describeColumn(n.name), n.reading)
		}
		if n.far > 0 {
			r.warn("%s (%s)", n.firstFar, phrase.Count(n.far, "such row"))
		}
		if n.missing > 0 {
			incomplete = append(incomplete, fmt.Sprintf("%d in %s", n.missing, describeColumn(n.name)))
			filled += n.missing
		}
	}
	if filled > 0 {
		r.warn("%s: filled in %s: %s", r.path, phrase.Count(filled, "missing value"), phrase.List(incomplete))
	}
}

func (r *reader) warnOfLabels() {
	if len(r.unseenClasses) > 0 {
		r.warn("%s has %s that training did not have, and the model cannot predict: %s",
			r.labelSubject, phrase.Count(len(r.unseenClasses), "class"), phrase.QuoteList(r.unseenClasses))
	}
	switch rows := phrase.Count(r.unlabelled, "row"); {
	case r.unlabelled == 0 || r.labelled == 0:
	case r.opts.Labelled:
		r.warn("%s: left out %s with no label", r.firstUnlabelled, rows)
	default:
		r.warn("%s: the label is missing in %s, so the file's labels are not used", r.firstUnlabelled, rows)
	}
}
