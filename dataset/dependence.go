package dataset

import (
	"hash/crc32"
	"math"
	"slices"

	"github.com/mercer/mercer/dataset/internal/infer"
	"github.com/mercer/mercer/dataset/internal/lists"
	"github.com/mercer/mercer/dataset/internal/option"
	"github.com/mercer/mercer/dataset/internal/phrase"
	"github.com/mercer/mercer/internal/engine/dense"
	"github.com/mercer/mercer/setting"
)

// This file settles which columns of a table hold its rows' groups and times.

// None says that no column is the [Options.Group] or the [Options.Time], so that none is looked for.
const None = "none"

// namedColumn returns the name of the column that Group or Time gives, or "".
func (r *reader) namedColumn(field setting.Name, wanted string, columns []Column) (string, error) {
	if wanted == "" || wanted == None {
		return "", nil
	}
	at, err := findColumns(r.Path, field, []string{wanted}, namesOf(columns))
	if err != nil {
		return "", err
	}
	c := columns[at[0]]
	if c.Kind == KindLabel || c.Kind == KindWeight {
		return "", setting.Errorf("%s: %s names %s, which is the %s", r.Path, field, phrase.Column(c.Name), c.Kind)
	}
	return c.Name, nil
}

// chooseDependence takes the columns that the options name, and makes each a feature of the kind that it must be.
func (r *reader) chooseDependence(columns []binding, rows []int) (err error) {
	sc := r.schema
	if sc.Group, err = r.namedColumn(option.Group, r.opts.Group, sc.Columns); err != nil {
		return err
	}
	if sc.Time, err = r.namedColumn(option.Time, r.opts.Time, sc.Columns); err != nil {
		return err
	}
	for _, b := range columns {
		switch {
		case b.Name == sc.Group && (b.Name == sc.Time || b.Kind == KindNumber):
			return setting.Errorf("%s: %s is the %s, so it cannot also be %s or the %s",
				r.Path, phrase.Column(b.Name), option.Group, option.Numeric, option.Time)
		case b.Name == sc.Group && b.Kind == "":
			b.Kind = KindCategory
		case b.Name == sc.Time:
			if b.Clock = string(infer.ClockOf(r.cells(b, rows).Parse())); b.Clock != "" && b.Kind == "" {
				b.Kind = KindDuration
			}
			c, dates := r.moments(b, rows)
			if err := c.CheckNumbers("as the %s it must hold dates, such as 2024-01-31, or numbers", option.Time); err != nil {
				return err
			}
			if len(c.Distinct()) < 2 {
				return setting.Errorf("%s is the %s, but it does not vary", c.Subject(), option.Time)
			}
			if b.Kind == "" && !dates {
				b.Kind = KindNumber // even if it counts the rows
			}
		}
	}
	return nil
}

// moments parses a column as numbers, or else as dates.
func (r *reader) moments(b binding, rows []int) (c *infer.Cells, dates bool) {
	c = r.cells(b, rows).Parse()
	if dates = c.Raw != nil && (b.Kind == KindTime || !c.MostlyNumeric()); dates {
		r.parseTimes(b.Column, c)
	}
	return c, dates
}

// findDependence looks for the columns that the options leave open, in a set that has its features and labels.
func (r *reader) findDependence(set *Set, columns []binding, rows []int) (err error) {
	sc := r.schema
	features := ofKind(columns, KindNumber, KindTime, KindCategory, KindIgnored)
	if r.opts.Time == "" {
		sc.Time = likeliest(features, func(b binding) float64 {
			// A column that the user ignores still says how the rows came about, but only its name can show that.
			if b.Name == sc.Group || b.Kind == KindCategory || b.Kind != KindTime && !infer.MayBeTime(b.Name, b.Kind == KindIgnored) {
				return 0
			}
			c, dates := r.moments(b, rows)
			return float64(c.TimeScore(dates))
		}).Name
	}
	if r.encodeDependence(set, columns, rows); r.opts.Group != "" {
		return nil
	}
	const mostColumns = 100 // a wider table's numbers are measurements, unless their names say otherwise
	at, _ := findColumns(r.Path, option.Numeric, r.opts.Numeric, namesOf(sc.Columns))
	numeric := namesOf(dense.Pick(sc.Columns, at))
	group := likeliest(features, func(b binding) float64 {
		eligible := infer.HasGroupName(b.Name) || len(features) <= mostColumns && b.Kind != KindIgnored
		if !eligible || b.Kind == KindTime || b.Name == sc.Time || slices.Contains(numeric, b.Name) ||
			b.Kind == KindNumber && !(infer.IsWhole(b.Range.Low) && infer.IsWhole(b.Range.High)) {
			return 0
		}
		return r.cells(b, rows).Parse().GroupScore(set.evidence(b.Name), b.Kind == KindNumber)
	})
	if sc.Group = group.Name; sc.Group == "" {
		return nil
	}
	r.encodeDependence(set, columns, rows)
	if group.Kind != KindNumber {
		return nil
	}
	*group.Column = Column{Name: group.Name, Caption: group.Caption, Kind: KindCategory}
	if err := r.fitFeature(group, rows); err != nil {
		return err
	}
	set.X, err = r.encodeTraining(columns, set.Len(), rows)
	return err
}

// likeliest returns the first column with the highest score above 0, or else one with no name.
func likeliest(columns []binding, score func(binding) float64) binding {
	best, highest := binding{Column: &Column{}}, 0.0
	for _, b := range columns {
		if s := score(b); s > highest {
			best, highest = b, s
		}
	}
	return best
}

// evidence describes the set without one of its columns.
func (s *Set) evidence(without string) infer.Evidence {
	const mostFeatures = 200
	apart := func(differ bool) float64 {
		if differ {
			return 1
		}
		return 0
	}
	e := infer.Evidence{Times: s.Times, Classes: len(s.Classes), Label: func(a, b int) float64 {
		if s.Targets == nil {
			return apart(s.Labels[a] != s.Labels[b])
		}
		return math.Abs(dense.At(s.Targets, a, 0) - dense.At(s.Targets, b, 0))
	}}
	x := dense.Matrix[float32](s.X)
	for first, c := range s.Columns() {
		if c.Name != without && len(e.Features) < mostFeatures {
			e.Features = append(e.Features, func(a, b int) float64 {
				if !c.IsQuantity() {
					return apart(!slices.Equal(x.Row(a)[first:][:c.Features()], x.Row(b)[first:][:c.Features()]))
				}
				return math.Abs(float64(x.Row(a)[first] - x.Row(b)[first]))
			})
		}
	}
	return e
}

// encodeDependence gives the set its Groups and Times, where the file has their columns.
// A row that lacks its time counts as the earliest, so that it never validates.
func (r *reader) encodeDependence(set *Set, columns []binding, rows []int) {
	set.KeepCopies = r.opts.KeepCopies
	for _, b := range columns {
		switch b.Name {
		case "":
		case r.schema.Group:
			c := r.cells(b, rows)
			set.Groups, r.summary.Group = c.Groups(), b.Name
			for i := 0; r.chunked && i < len(set.Groups); i++ { // so that a group has one number in every chunk
				if name := c.Category(i); name != "" {
					set.Groups[i] = int(crc32.ChecksumIEEE([]byte(name)) >> 1)
				}
			}
		case r.schema.Time:
			c, _ := r.moments(b, rows)
			if known := rangeOf(c.Values); known != nil {
				r.summary.Time = b.Name
				set.Times = lists.Map(c.Values, func(time float64) float64 {
					if !isFinite(time) {
						return known.Low
					}
					return time
				})
			}
		}
	}
}
