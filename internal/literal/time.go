package literal

import (
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

// A stamp is a date with any time of day, before a [Layout] says which of its numbers is which.
type stamp struct {
	// shape has a letter for each field: Y for four digits, n for fewer, M for a month's name, Q and W for those letters.
	shape   string
	fields  []string
	dotted  bool
	seconds float64 // from midnight in the place
	place   *time.Location
}

var (
	timeOfDay = regexp.MustCompile(`(?:^|[T ,:_])(?:(\d\d?:\d\d?(?::\d\d?(?:[.,]\d+)?)?(?: ?` + halfDay + `)?)|(\d\d? ?` + halfDay + `))` +
		`(?: ?([A-Z][a-z]+/[\w/]+|[A-Z]{1,4}|utc|gmt|z)\b)?(?: ?([+-]\d\d?):?(\d\d)?(?: [A-Z]{2,5}| [+-]\d+| ?\(.*\)| ?\[.*\])?)?`)
	loneDigit   = regexp.MustCompile(`:(\d)\b`)
	dateField   = regexp.MustCompile(`\d+|\pL+`)
	notBetween  = regexp.MustCompile(`\d[ ,:;|+_]+\d|[^\pL\d ,./-]`)
	looseMonth  = regexp.MustCompile(`^(1[6-9]|2[01])\d\d[-/M]\d\d?$|^\d\d?[-/](1[6-9]|2[01])\d\d$|^\pL+-\d\d$`)
	compactTime = regexp.MustCompile(`^(\d{4})(\d\d)(\d\d)T(\d\d)(\d\d)(\d\d)`)
	dottedTime  = regexp.MustCompile(`^([\w-]{9,11})[ -](\d\d)\.(\d\d)\.(\d\d)`) // of Oracle and Db2

	monthNames = strings.Fields("january february march april may june july august september october november december")
	dayNames   = strings.Fields("monday tuesday wednesday thursday friday saturday sunday")
	fillers    = strings.Fields("st nd rd th of at m 年 月 日")

	// layouts has the layout of each shape that allows only one.
	layouts = map[string]string{
		"Ynn": "2006 1 2", "nMY": "2 Jan 2006", "MnY": "Jan 2 2006", "YMn": "2006 Jan 2", "nMn": "2 Jan 06", "Mnn": "Jan 2 06",
		"Yn": "2006 1", "nY": "1 2006", "MY": "Jan 2006", "YM": "2006 Jan", "Mn": "Jan 06",
	}
)

// ParseTime returns a date, a month or a time in seconds since 1970, or NaN. A time with no zone is in UTC.
func ParseTime(text string, layout Layout) float64 {
	if t, ok := parseISO(text); ok {
		return float64(t.Unix()) + float64(t.Nanosecond())/1e9
	}
	s := readStamp(text)
	if day, ok := s.date(layout); ok {
		whole, fraction := math.Modf(s.seconds)
		return float64(time.Date(day.Year(), day.Month(), day.Day(), 0, 0, int(whole), 0, s.place).Unix()) + fraction
	}
	return math.NaN()
}

// IsTime reports whether text is a time under any layout.
func IsTime(text string) bool {
	return !IsNumber(text) && slices.ContainsFunc(dateOrders, func(order DateOrder) bool { return !math.IsNaN(ParseTime(text, Layout{Order: order})) })
}

// UnknownZone returns the name of a time's zone, if it does not give the offset.
func UnknownZone(text string) string {
	if match := timeOfDay.FindStringSubmatch(text); match != nil && match[4] == "" {
		if placeNamed(match[3]) == nil {
			return match[3]
		}
	}
	return ""
}

// parseISO spares the usual forms the regular expressions, which take longer than all the rest.
func parseISO(text string) (time.Time, bool) {
	const date = len(time.DateOnly)
	layout := time.DateTime
	switch {
	case len(text) < date || text[4] != '-':
		return time.Time{}, false
	case len(text) == date:
		layout = time.DateOnly
	case text[date] == 'T':
		layout = time.RFC3339
	}
	t, err := time.Parse(layout, text)
	return t, err == nil && t.Year() > 0
}

// readStamp returns one with no shape if the text cannot be a date.
func readStamp(text string) (s stamp) {
	const shortest, longest = len("1998Q1"), 80
	if len(text) < shortest || len(text) > longest || !strings.ContainsAny(text, "0123456789") {
		return s
	}
	text = dottedTime.ReplaceAllString(compactTime.ReplaceAllString(text, "$1-$2-$3 $4:$5:$6"), "$1 $2:$3:$4")
	if text, s.seconds, s.place = cutTimeOfDay(strings.ReplaceAll(text, "\u202f", " ")); s.place == nil {
		return s
	}
	for _, field := range dateField.FindAllString(text, -1) {
		word := strings.ToLower(field)
		begins := func(name string) bool { return len(word) >= 3 && strings.HasPrefix(name, word) }
		switch {
		case slices.Contains(fillers, word) || slices.ContainsFunc(dayNames, begins):
			continue
		case slices.ContainsFunc(monthNames, begins):
			s.shape, field = s.shape+"M", field[:3]
		case field == "Q" || field == "W":
			s.shape += field
		case !IsDigits(field) || len(field) == 3 || len(field) > 4:
			return stamp{}
		case len(field) == 4:
			s.shape += "Y"
		default:
			s.shape += "n"
		}
		s.fields = append(s.fields, field)
	}
	// Few digits must stand as a date has them, or codes such as 4711-03 and 1 2 24 would pass.
	if (s.shape == "Yn" || s.shape == "nY" || s.shape == "Mn") && !looseMonth.MatchString(text) ||
		!strings.ContainsAny(s.shape, "MQ") && notBetween.MatchString(text) {
		return stamp{}
	}
	s.dotted = strings.Contains(text, ".")
	return s
}

// cutTimeOfDay returns the rest of the text, and the seconds from midnight in a place, which is nil for a wrong time or zone.
func cutTimeOfDay(text string) (date string, seconds float64, place *time.Location) {
	match := timeOfDay.FindStringSubmatch(text)
	if match == nil {
		return text, 0, time.UTC
	}
	if place = placeNamed(match[3]); match[4] != "" {
		offset, _ := time.ParseDuration(match[4] + "h0" + match[5] + "m")
		place = time.FixedZone("", int(offset.Seconds()))
	}
	if seconds = parseClock(loneDigit.ReplaceAllString(match[1], ":0$1")+match[2], HoursFirst); !(seconds <= day) {
		place = nil
	}
	return strings.Trim(strings.Replace(text, match[0], " ", 1), " ,"), seconds, place
}

func (s stamp) date(layout Layout) (time.Time, bool) {
	form := layouts[s.shape]
	switch s.shape {
	case "YQn", "QnY", "YWn":
		return s.period()
	case "nnY", "nnn":
		if layout.Order == "" && strings.TrimLeft(s.fields[0], "0") == strings.TrimLeft(s.fields[1], "0") {
			layout.Order = DayFirst // both read the same
		}
		form = numericLayouts[layout.Order][s.shape]
	}
	t, err := time.Parse(form, strings.Join(s.fields, " "))
	if first := layout.FirstYear; first != 0 && !strings.Contains(s.shape, "Y") {
		t = t.AddDate(first+((t.Year()-first)%100+100)%100-t.Year(), 0, 0)
	}
	return t, form != "" && err == nil && t.Year() > 0
}

// period returns the first day of a quarter, or of an ISO week. Week 1 has 4 January in it.
func (s stamp) period() (time.Time, bool) {
	year, _ := strconv.Atoi(s.fields[strings.Index(s.shape, "Y")])
	number, _ := strconv.Atoi(s.fields[strings.Index(s.shape, "n")])
	plausible := number >= 1 && year >= 1600 && year < 2200
	if s.shape != "YWn" {
		return time.Date(year, time.Month(3*number-2), 1, 0, 0, 0, 0, time.UTC), plausible && number <= 4
	}
	fourth := time.Date(year, time.January, 4, 0, 0, 0, 0, time.UTC)
	return fourth.AddDate(0, 0, 7*(number-1)-(int(fourth.Weekday())+6)%7), plausible && number <= 53
}
