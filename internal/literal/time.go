package literal

import (
	"cmp"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/araddon/dateparse"
)

// DateOrder says how to read a date such as 01/02/2024. With no order, a date must show its own.
type DateOrder string

// The orders.
const (
	DayFirst   DateOrder = "dmy"
	MonthFirst DateOrder = "mdy"
)

// recentYear keeps a code such as 4711-03 from being a month.
const recentYear = `(1[6-9]\d\d|2[01]\d\d)`

var (
	yearLast = regexp.MustCompile(`^(\d\d?)([./-])(\d\d?)[./-](\d{4})\b,?`)
	offset   = regexp.MustCompile(`(:\d\d(?:[.,]\d+)?) ?(?:UTC|GMT)?([+-])(\d\d?):?(\d\d)?$`)
	isoWeek  = regexp.MustCompile(`^` + recentYear + `-?W([0-5]\d)$`)
	// dateShape holds dateparse back, which would make a date of 10:30 or 2014.
	dateShape = regexp.MustCompile(`^\d{4}-\d\d?-\d\d?($|[T ]\d)|^` + recentYear + `-\d\d?$|` +
		`(?i)^(\w+,? |\d\d?-)?(\d\d? )?(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?[ -].*\d\d`)

	// respellings turn the forms that dateparse refuses or misreads into ones that it knows.
	respellings = []struct {
		form *regexp.Regexp
		as   string
	}{
		{regexp.MustCompile(`^(\d{4})[/.](\d\d?)[/.](\d\d?)`), "$1-$2-$3"},
		{regexp.MustCompile(`^(\d{4})[/M](\d\d?)$`), "$1-$2"},
		{regexp.MustCompile(`^(\d{4})[ -]?(Q[1-4])$`), "$1-$2"},
		{regexp.MustCompile(`^(\d\d?|Q[1-4])[/ -](\d{4})$`), "$2-$1"},
		{regexp.MustCompile(`^(\d{4})[ -]([A-Za-z]{3,9})$`), "1 $2 $1"},
		{regexp.MustCompile(`^([A-Za-z]{3,9})(?:[ -](\d{4})|-(\d\d))$`), "1 $1 $2$3"},
		{regexp.MustCompile(`^(\d{4})(\d\d)(\d\d)T(\d\d)(\d\d)(\d\d)`), "$1-$2-${3}T$4:$5:$6"},
		{regexp.MustCompile(`^(\d\d)([A-Za-z]{3})(\d{4})(?::|$)`), "$1-$2-$3 "},         // SAS
		{regexp.MustCompile(`^([\w-]{9,11})[ -](\d\d)\.(\d\d)\.(\d\d)`), "$1 $2:$3:$4"}, // Oracle and Db2
		{regexp.MustCompile(`^[A-Z][a-z]+day,? `), ""},
	}
	quarters = strings.NewReplacer("-Q1", "-01", "-Q2", "-04", "-Q3", "-07", "-Q4", "-10")
)

// ParseTime returns a date, a month or a time in seconds since 1970, or NaN. A time with no offset is in UTC.
func ParseTime(text string, order DateOrder) (seconds float64) {
	const shortest, longest = len("1998Q1"), 64
	if len(text) < shortest || len(text) > longest || !strings.ContainsAny(text, "0123456789") {
		return math.NaN()
	}
	if !isISO(text) {
		if text = respell(text, order); !dateShape.MatchString(text) {
			return math.NaN()
		}
	}
	defer func() {
		if recover() != nil { // dateparse indexes past the end of some malformed dates
			seconds = math.NaN()
		}
	}()
	t, err := dateparse.ParseIn(cutOffset(text))
	if err != nil || t.Year() == 0 {
		return math.NaN()
	}
	return float64(t.Unix()) + float64(t.Nanosecond())/1e9
}

// cutOffset takes off an offset such as +01:00, which dateparse misreads after a fraction of a second.
func cutOffset(text string) (string, *time.Location) {
	var match []string
	if strings.LastIndexAny(text, "+-") > len(time.DateOnly) {
		match = offset.FindStringSubmatch(text)
	}
	if match == nil {
		return text, time.UTC
	}
	ahead, _ := time.ParseDuration(match[2] + match[3] + "h0" + match[4] + "m")
	return strings.TrimSuffix(text, match[0]) + match[1], time.FixedZone("", int(ahead.Seconds()))
}

// isISO spares the usual form the regular expressions, which take longer than all the rest.
func isISO(text string) bool {
	const date = len(time.DateOnly)
	return len(text) >= date && text[4] == '-' && text[7] == '-' && LeadingDigits(text) == 4 &&
		isDigit(text[date-1]) &&
		(len(text) == date || len(text) > date+1 && isDigit(text[date+1]) && (text[date] == 'T' || text[date] == ' '))
}

func respell(text string, order DateOrder) string {
	switch cmp.Or(order, DateOrderOf([]string{text}, "")) {
	case DayFirst:
		text = yearLast.ReplaceAllString(text, "$4-$3-$1")
	case MonthFirst:
		text = yearLast.ReplaceAllString(text, "$4-$1-$3")
	}
	for _, r := range respellings {
		if r.form.MatchString(text) {
			text = r.form.ReplaceAllString(text, r.as)
		}
	}
	if match := isoWeek.FindStringSubmatch(text); match != nil {
		return mondayOf(match[1], match[2])
	}
	return quarters.Replace(strings.TrimSpace(text))
}

// mondayOf counts from the week that has 4 January in it.
func mondayOf(year, week string) string {
	fourth, _ := time.Parse(time.DateOnly, year+"-01-04")
	number, _ := strconv.Atoi(week)
	sinceMonday := (int(fourth.Weekday()) + 6) % 7
	return fourth.AddDate(0, 0, 7*(number-1)-sinceMonday).Format(time.DateOnly)
}

// IsTime reports whether text is a time in either order.
func IsTime(text string) bool {
	return !IsNumber(text) && !math.IsNaN(ParseTime(text, DateOrderOf([]string{text}, DayFirst)))
}

// DateOrderOf returns the order of the first date that can have only one, or else the fallback.
func DateOrderOf(cells []string, fallback DateOrder) DateOrder {
	pastDecember := func(digits string) bool { return len(digits) == 2 && digits > "12" }
	for _, cell := range cells {
		switch match := yearLast.FindStringSubmatch(cell); {
		case match == nil:
		case pastDecember(match[1]):
			return DayFirst
		case pastDecember(match[3]):
			return MonthFirst
		case match[2] == ".": // who writes dots puts the day first
			fallback = DayFirst
		}
	}
	return fallback
}
