package literal

import (
	"cmp"
	"math"
	"regexp"
	"strconv"
	"strings"
)

// A Clock says how to read a time or a duration such as 3:45.
type Clock string

// The clocks.
const (
	HoursFirst   Clock = "h:mm"
	MinutesFirst Clock = "m:ss"
)

const (
	minute, hour, day = 60, 3600, 86400
	year              = 365.25 * day

	halfDay = `(?i:[ap]\.m\.|[ap]m\b)`
	decimal = `(\d+(?:[.,]\d+)?)`
)

var (
	clockForm = regexp.MustCompile(`^(\d+)(?::([0-5]\d))?(?::([0-5]\d))?([.,]\d+)?[ \x{202f}]?(` + halfDay + `)?$`)
	// daysAndClock is the form of pandas, Python and PostgreSQL, and with a point that of .NET.
	daysAndClock = regexp.MustCompile(`^(?:(-?\d+) days?,? \+?|(\d+)\.)(\d\d?:\d\d:\d\d(?:\.\d+)?)$`)
	isoDuration  = regexp.MustCompile(strings.ReplaceAll(`^P(?:#Y)?(?:#M)?(?:#W)?(?:#D)?(?:T(?:#H)?(?:#M)?(?:#S)?)?$`, "#", `(-?`+decimal[1:]))
	// otherClocks matches 3h58, and a time of day with a zone, which is read as the clock there showed it.
	otherClocks = regexp.MustCompile(`^(\d\d?)h(\d\d)$|^(\d\d):(\d\d:\d\d[.\d]*)(?:Z|[+-]\d\d(?::?\d\d)?)$`)
	isoUnits    = []float64{year, year / 12, 7 * day, day, hour, minute, 1}
	amount      = regexp.MustCompile(`^` + decimal + ` ?(\pL+)\.?(?:,? and |,? )?`)

	units = func() map[string]float64 {
		seconds := map[string]float64{}
		for names, size := range map[string]float64{
			"ns": 1e-9, "us µs μs": 1e-6, "ms msec": 1e-3, "s sec second": 1, "m min minute": minute, "h hr hour": hour,
			"d day": day, "w wk week": 7 * day, "mo mon month": year / 12, "y yr year": year,
		} {
			for name := range strings.FieldsSeq(names) {
				seconds[name] = size
			}
		}
		return seconds
	}()
)

// ParseDuration returns the seconds of a duration, or of a time of day since midnight, or NaN.
// It reads 18:14:45, 6:14 pm, 1h30m, 2 h 30 min, P1DT2H and 1 days 02:03:04.
func ParseDuration(text string, clock Clock) float64 {
	const longest = 80
	if len(text) > longest || !strings.ContainsAny(text, "0123456789") {
		return math.NaN()
	}
	if seconds := parseClock(otherClocks.ReplaceAllString(text, "$1$3:$2$4"), clock); !math.IsNaN(seconds) {
		return seconds
	}
	if match := daysAndClock.FindStringSubmatch(text); match != nil {
		return day*decimalOf(match[1]+match[2]) + parseClock(match[3], clock)
	}
	if rest, negative := strings.CutPrefix(text, "-"); negative && !strings.HasPrefix(rest, "-") {
		return -ParseDuration(rest, clock)
	}
	seconds := 0.0
	if match := isoDuration.FindStringSubmatch(text); match != nil {
		for i, unit := range isoUnits {
			seconds += unit * decimalOf(match[i+1])
		}
		return seconds
	}
	for text != "" {
		match := amount.FindStringSubmatch(text)
		if match == nil {
			return math.NaN()
		}
		seconds, text = seconds+decimalOf(match[1])*unitOf(match[2]), text[len(match[0]):]
	}
	return seconds
}

// unitOf takes a capital by itself for no unit of time, since 3M and 24D are seldom durations.
func unitOf(name string) float64 {
	if len(name) > 2 {
		name = strings.TrimSuffix(strings.ToLower(name), "s")
	}
	return cmp.Or(units[name], math.NaN())
}

func decimalOf(digits string) float64 {
	value, _ := strconv.ParseFloat(strings.Replace(digits, ",", ".", 1), 64)
	return value
}

func parseClock(text string, clock Clock) float64 {
	match := clockForm.FindStringSubmatch(text)
	if match == nil {
		return math.NaN()
	}
	first, second, third, half := decimalOf(match[1]), decimalOf(match[2]), decimalOf(match[3]), strings.ToLower(match[5])
	switch {
	case match[2] == "" && (half == "" || match[4] != ""), half != "" && first > 12:
		return math.NaN()
	case strings.HasPrefix(half, "a"):
		first = math.Mod(first, 12)
	case half != "":
		first = math.Mod(first, 12) + 12
	case match[3] == "" && (clock == MinutesFirst || match[4] != ""):
		first, second, third = 0, first, second
	}
	return first*hour + second*minute + third + decimalOf(match[4])
}

// ClockOf reads 21:33 as minutes beside 1:07:18, whose hours are far fewer, and otherwise if some such cell is past 24:59.
// None may be past 59:59.
func ClockOf(cells []string) Clock {
	var most [3]float64 // of the first number and one, by how many colons follow it
	for _, cell := range cells {
		if first, rest, _ := strings.Cut(cell, ":"); IsDigits(strings.Replace(rest, ":", "", 1)) {
			colons := strings.Count(cell, ":")
			most[colons] = max(most[colons], decimalOf(first)+1)
		}
	}
	if most[1] <= 60 && (most[2] > 0 && most[1] > 2*most[2] || most[2] == 0 && most[1] > 25) {
		return MinutesFirst
	}
	return HoursFirst
}
