package infer

import (
	"math"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/mercer/mercer/dataset/cell"
	"github.com/mercer/mercer/dataset/internal/lists"
	"github.com/mercer/mercer/dataset/internal/option"
	"github.com/mercer/mercer/dataset/internal/phrase"
	"github.com/mercer/mercer/internal/literal"
)

var (
	yearAndNumber = regexp.MustCompile(`^\d{4}[/-]\d\d$`)
	oneUnit       = regexp.MustCompile(`^[\d.,]+ ?[msdwy]$`)
	versionName   = regexp.MustCompile(`(?i)version|(^|[ _.])ver$|firmware`) // whose 4.1.12 is no date
	momentName    = regexp.MustCompile(`(?i)date|time|_at$|modified|created|updated`)
)

// inMostRows reports whether most of the values that are not missing match. Each spelling is tried once.
func (c *Cells) inMostRows(matches func(string) bool) bool {
	rows := 0
	for _, spelling := range lists.Filter(c.Distinct(), matches) {
		rows += c.Uses()[spelling]
	}
	return c.Raw != nil && 2*rows > c.Present()
}

// times takes a column for times if most of its rows hold one.
func times(c *Cells) (Kind, error) {
	layout := literal.LayoutOf(c.Distinct(), literal.Layout{})
	isTime := func(text string) bool { return !math.IsNaN(literal.ParseTime(text, layout)) }
	isSeason := func(text string) bool { return yearAndNumber.MatchString(text) && !isTime(text) } // beside 2012-13, so is 2011-12
	if !c.inMostRows(isTime) || slices.ContainsFunc(c.Distinct(), isSeason) ||
		versionName.MatchString(c.Name) && !momentName.MatchString(c.Name) {
		return "", nil
	}
	c.ParseTimes(layout)
	if at := slices.IndexFunc(c.Raw, isTime); layout.FirstYear != 0 {
		c.Warn("%s has years of two digits, taken to be from %d to %d: read %s as %s", c.Subject(), layout.FirstYear, layout.FirstYear+99,
			phrase.Quote(c.Raw[at]), time.Unix(int64(c.Values[at]), 0).UTC().Format(time.DateOnly))
	}
	if at := slices.IndexFunc(c.Raw, literal.HasSharedZone); at >= 0 {
		c.Warn("%s has a zone whose name others share: read %s as %s UTC", c.Subject(), phrase.Quote(c.Raw[at]), time.Unix(int64(c.Values[at]), 0).UTC().Format(time.DateTime))
	}
	return Time, nil
}

// epochs finds the times that JSON holds as milliseconds since 1970: whole days, or else recent ones of whole seconds or a telling name.
func epochs(c *Cells) (Kind, error) {
	const tick, day, year1990, year2100 = 1e-3, 864e5, 631152e6, 41024448e5
	if c.Source.Tick != tick || c.Other > 0 || c.Numeric == 0 {
		return "", nil
	}
	values, _ := c.numbers()
	multiples := func(unit float64) bool {
		return lists.Count(values, func(v float64) bool { return math.Mod(v, unit) == 0 }) == len(values)
	}
	first, last := values[0], values[len(values)-1]
	dates := multiples(day) && max(-first, last) > 1000*day
	if last > year2100 || first < -year2100 || !dates && (first < year1990 || !momentName.MatchString(c.Name) && (!multiples(1/tick) || multiples(1e6))) {
		return "", nil
	}
	c.Warn("%s is read as times, in milliseconds since 1970: if it holds numbers, use %s", c.Subject(), option.Numeric)
	c.ParseTimes(literal.Layout{})
	return Time, nil
}

func durations(c *Cells) (Kind, error) {
	if c.Clock = ClockOf(c); c.Clock == "" {
		return "", nil
	}
	c.Parse()
	hasTwoFields := func(text string) bool {
		return len(text) <= len("59:59") && strings.Count(text, ":") == 1 && text[0] != '0'
	}
	if at := slices.IndexFunc(c.Raw, hasTwoFields); at >= 0 {
		c.Warn("%s holds durations or times of day: read %s as %s", c.Subject(), phrase.Quote(c.Raw[at]), c.Clock)
	}
	return Duration, nil
}

// ClockOf returns "" unless a column holds durations or times of day.
// A few of them beside other text are categories, and 5m or 80s with nothing else may be metres or decades.
func ClockOf(c *Cells) literal.Clock {
	if c.Raw == nil || c.Other == 0 {
		return ""
	}
	spellings := c.Distinct()
	clock := literal.ClockOf(spellings)
	isDuration := func(text string) bool { return !math.IsNaN(literal.ParseDuration(text, clock)) }
	switch {
	case slices.Contains(c.Types, cell.Duration):
	case !c.inMostRows(isDuration),
		len(spellings) <= FewValues && lists.Count(spellings, isDuration) < len(spellings),
		lists.Count(spellings, oneUnit.MatchString) == lists.Count(spellings, isDuration) && len(wordsOf(lists.Filter(spellings, isDuration))) == 1:
		return ""
	}
	return clock
}
