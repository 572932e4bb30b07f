package dataset

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/mercer/mercer/dataset/internal/infer"
	"github.com/mercer/mercer/dataset/internal/phrase"
	"github.com/mercer/mercer/internal/literal"
)

// notes is what the rows so far have shown, so that a file read in chunks is still reported once.
type notes struct {
	summary Summary

	decimalAssumption assumption
	byName            map[string]*columnNotes
	noted             []*columnNotes // the same, in order

	labelled, unlabelled int // rows
	firstUnlabelled      string
	unseenClasses        []string
	unseenIndex          literal.Vocabulary // of unseenClasses
	labelSubject         string
}

func (r *reader) summarise() Summary {
	r.warnOfColumns()
	r.warnOfLabels()
	summary := r.summary
	summary.Path, summary.Shape = r.Path, slices.Clone(r.schema.RowShape)
	summary.labelsUnread = r.opts.EveryRow
	summary.Classes = slices.Concat(r.schema.Classes, r.unseenClasses)
	if r.unlabelled > 0 && !r.opts.Labelled {
		summary.LabelNames = nil
	}
	summary.Warnings, summary.warnings = r.Texts, r.Errors
	if r.Omitted > 0 {
		summary.Warnings = append(summary.Warnings, r.Path+": and "+phrase.Count(r.Omitted, "more warning"))
	}
	return summary
}

// columnNotes gathers what the user should hear of one column.
type columnNotes struct {
	name               string
	missing            int
	unseen             map[string]bool // categories
	far                int             // values far outside training's range
	firstFar           string
	unknown            int               // rows of text with no known word
	reading            string            // how a % sign, or the order of dates, was taken
	order              literal.DateOrder // that the file's dates have shown
	fractionAssumption assumption
}

// maxUnseen bounds the memory that a column of ever new values takes.
const maxUnseen = 1000

func (r *reader) notesOn(c *infer.Cells) *columnNotes {
	if r.byName[c.Name] == nil {
		if r.byName == nil {
			r.byName = map[string]*columnNotes{}
		}
		r.byName[c.Name] = &columnNotes{name: c.Name}
		r.noted = append(r.noted, r.byName[c.Name])
	}
	return r.byName[c.Name]
}

func (n *columnNotes) addUnseen(category string) {
	if n.unseen == nil {
		n.unseen = map[string]bool{}
	}
	if len(n.unseen) < maxUnseen && !n.unseen[category] {
		n.unseen[strings.Clone(category)] = true
	}
}

func (n *columnNotes) addFar(col *Column, c *infer.Cells, i int) {
	if n.far++; n.far > 1 {
		return
	}
	spell := func(value float64) string {
		switch {
		case col.Kind == KindTime:
			return time.Unix(int64(value), 0).UTC().Format(time.DateTime)
		case col.Clock != "":
			return fmt.Sprintf("%.10g s", value)
		case col.Symbol == "%":
			return fmt.Sprintf("%.6g%%", 100*value)
		}
		return fmt.Sprintf("%.10g", value)
	}
	n.firstFar = fmt.Sprintf("%s: %s holds %s, far outside training's %s to %s",
		c.Position(i), phrase.Column(c.Name), phrase.Quote(c.Spelling(i)), spell(col.Range.Low),
		spell(col.Range.High))
}

func (r *reader) warnOfColumns() {
	var incomplete []string
	filled := 0
	for _, n := range r.noted {
		if len(n.unseen) > 0 {
			r.Warn("%s: %s has values that were rare or absent in training, which count as none of its categories: %s",
				r.Path, phrase.Column(n.name), phrase.QuoteList(slices.Sorted(maps.Keys(n.unseen))))
		}
		if n.unknown > 0 {
			r.Warn("%s: %s has no word or tag that the model knows in %s", r.Path, phrase.Column(n.name), phrase.Count(n.unknown, "row"))
		}
		if n.reading != "" {
			r.Warn("%s: %s %s", r.Path, phrase.Column(n.name), n.reading)
		}
		if n.far > 0 {
			r.Warn("%s (%s)", n.firstFar, phrase.Count(n.far, "such row"))
		}
		if n.missing > 0 {
			incomplete = append(incomplete, fmt.Sprintf("%d in %s", n.missing, phrase.Column(n.name)))
			filled += n.missing
		}
	}
	if filled > 0 {
		r.Warn("%s: filled in %s: %s", r.Path, phrase.Count(filled, "missing value"), phrase.List(incomplete))
	}
}

func (r *reader) warnOfLabels() {
	if len(r.unseenClasses) > 0 {
		r.Warn("%s has %s that training did not have, and the model cannot predict: %s",
			r.labelSubject, phrase.Count(len(r.unseenClasses), "class"), phrase.QuoteList(r.unseenClasses))
	}
	switch rows := phrase.Count(r.unlabelled, "row"); {
	case r.unlabelled == 0 || r.labelled == 0:
	case r.opts.Labelled:
		r.Warn("%s: left out %s with no label", r.firstUnlabelled, rows)
	default:
		r.Warn("%s: the label is missing in %s, so the file's labels are not used", r.firstUnlabelled, rows)
	}
}
