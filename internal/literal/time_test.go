package literal

import (
	"math"
	"strings"
	"testing"
	"time"
	_ "time/tzdata"
)

func parse(text string, preferred DateOrder) float64 {
	return ParseTime(text, LayoutOf([]string{text}, Layout{Order: preferred}))
}

func TestEveryOffsetAndFractionIsKept(t *testing.T) {
	want := time.Date(2024, 1, 31, 22, 7, 5, 250e6, time.FixedZone("", -5*3600))
	for _, date := range []string{"2006-01-02T", "2006-01-02 ", "2006/01/02T", "2006/01/02 "} {
		for clock, unit := range map[string]time.Duration{
			"15:04": time.Minute, "15:04:05": time.Second, "15:04:05.000000": 1, "15:04:05.99": 1, "15:04:05,000": 1,
		} {
			for _, zone := range []string{"", "Z07:00", "Z0700", "Z07", " -07:00", " -0700", " -0700 MST", " MST"} {
				for _, at := range []time.Time{want.UTC(), want, want.In(time.FixedZone("CET", 3600))} {
					if at.Location() != time.UTC && !strings.Contains(zone, "07") {
						continue
					}
					text := at.Format(date + clock + zone)
					if got := parse(text, ""); got != float64(want.Truncate(unit).UnixMilli())/1e3 {
						t.Errorf("%s: got %v", text, time.Unix(int64(got), 0).UTC())
					}
				}
			}
		}
	}
}

func TestDatesAndMonths(t *testing.T) {
	want := float64(time.Date(1998, 4, 1, 0, 0, 0, 0, time.UTC).Unix())
	for text := range strings.SplitSeq("1998-04-01|1998.4.1|1998-04|1998/04|1998M04|04/1998|Apr 1998|April "+
		"1998|Apr-98|"+
		"1998-Apr|1998Q2|Q2 1998|01-APR-98|1 April 1998|Apr 1, 1998|Wednesday, April 1, "+
		"1998|01.04.1998|1/4/1998 0:00|"+
		"Wed, 01 Apr 1998 00:00:00 GMT|Wed Apr  1 00:00:00 UTC 1998|1998-04-01 12:00:00 AM", "|") {
		if got := parse(text, DayFirst); got != want {
			t.Errorf("%s: got %v", text, time.Unix(int64(got), 0).UTC())
		}
	}
	for text := range strings.SplitSeq("10:30:05|199804|1998.04|4711-03|2012-13|2024-02-30|2024-01-31 foo|01/02/2024|"+
		"January|Jan 31|Room 1998|Marker-12|May 2024 report|1998-Q5|town 108|10-1999 staff|2024-01-31 10:00 AST|2024-01-31 13:00 PM|2024-01-31 25:00|13 12 24|13,12,24", "|") {
		if got := parse(text, ""); !math.IsNaN(got) {
			t.Errorf("%s is taken for %v", text, time.Unix(int64(got), 0).UTC())
		}
	}
}

func TestOtherSpellingsEqualISO(t *testing.T) {
	const day, moment = "2024-01-15", "2024-01-15T13:05:09Z"
	for text, iso := range map[string]string{
		"15/01/2024": day, "1/15/2024": day, "15.01.2024": day, "15JAN2024": day, "2024-W03": day,
		"2020W01": "2019-12-30", "20240115T130509Z": moment, "15JAN2024:13:05:09": moment,
		"15-JAN-24 01.05.09.000000 PM": moment, "2024-01-15-13.05.09.000000": moment,
		"1/15/2024 1:05:09 PM": moment, "Jan 15, 2024 1:05:09 PM": moment,
		"1/15/2024 2:05:09 PM +01:00": moment, "1/15/2024 8:05:09 AM EST": moment, "2024-01-15 14:05:09 CET": moment,
		"Mon Jan 15 2024 18:35:09 GMT+0530 (India Standard Time)": moment, "Mon Jan 15 05:05:09 PST 2024": moment,
		"2024-01-15T14:05:09+01:00[Europe/Paris]": moment, "January 15th, 2024 at 1:05:09 p.m.": moment, "13:05:09 15/01/2024": moment,
		"Jan 15, 2024 12:30 am": "2024-01-15T00:30:00Z", "2024-01-15 12:30pm": "2024-01-15T12:30:00Z", "15 Jan 2024 1pm": "2024-01-15T13:00:00Z",
		"2024-01-15 09:35:09 -03:30": moment, "2024-1-15 13:5:9 utc": moment, "2024-01-15 14:05:09 Europe/Paris": moment, "7/15/2024 9:05 AM ET": "2024-07-15T13:05:00Z",
		"2024年1月15日": day, "15. 1. 2024": day, "15-Jan-46": "1946-01-15", "1/15/29": "2029-01-15",
	} {
		if got := parse(text, ""); got != parse(iso, "") {
			t.Errorf("%s: got %v", text, time.Unix(int64(got), 0).UTC())
		}
	}
}

func FuzzTime(f *testing.F) {
	f.Add("2024-01-31 10:00:05.5 +01:00")
	f.Add("Wed, 01 Apr 1998 00:00:00 GMT")
	f.Fuzz(func(t *testing.T, text string) {
		if math.IsInf(parse(text, MonthFirst), 0) {
			t.Errorf("%q is infinite", text)
		}
	})
}

func TestAColumnSettlesItsLayout(t *testing.T) {
	for _, form := range []string{"02/01/2006", "1/2/2006", "02.01.06", "1/2/06 3:04 PM", "06-01-02", "2-Jan-06"} {
		for _, years := range [][2]int{{1935, 2004}, {1921, 2004}, {2021, 2024}, {2026, 2034}, {1925, 1964}, {1990, 2040}} {
			var cells []string
			var want []time.Time
			for at := time.Date(years[0], 1, 1, 0, 0, 0, 0, time.UTC); at.Year() <= years[1]; at = at.AddDate(0, 0, 17) {
				cells, want = append(cells, at.Format(form)), append(want, at)
			}
			layout := LayoutOf(cells, Layout{})
			for i, cell := range cells {
				if got := ParseTime(cell, layout); got != float64(want[i].Unix()) {
					t.Errorf("among %v, %s is %v under %v", years, cell, time.Unix(int64(got), 0).UTC(), layout)
					break
				}
			}
		}
	}
}

func TestDurationsAndTimesOfDay(t *testing.T) {
	for text, want := range map[string]float64{
		"18:14:45": 65685, "6:14 pm": 65640, "12:30 AM": 1800, "12 p.m.": 43200, "3:45": 13500, "3:45.5": 225.5, "125:00:01": 450001,
		"1h30m": 5400, "-1.5s": -1.5, "250ms": 0.25, "2 h 30 min": 9000, "1 Hour and 2 minutes": 3720, "3 days": 259200, "2 hrs": 7200,
		"3h58": 14280, "12:34:00+02:00": 45240, "P-1DT23H59M14S": -46, "P1DT2H": 93600, "PT1M30.5S": 90.5, "1 days 02:03:04.5": 93784.5, "-1 days +23:00:00": -3600, "1 day, 2:03:04": 93784, "1.02:03:04": 93784,
	} {
		if got := ParseDuration(text, HoursFirst); got != want {
			t.Errorf("%s is %v s, want %v", text, got, want)
		}
	}
	for text := range strings.SplitSeq("12|1.5|3M|24D|2:1|12:60|13:00 pm|P|PT|5 kg|1h3|--1s", "|") {
		if got := ParseDuration(text, HoursFirst); !math.IsNaN(got) {
			t.Errorf("%s is taken for %v s", text, got)
		}
	}
	for cells, want := range map[string]Clock{
		"21:33 1:07:18": MinutesFirst, "59:10 2:00": MinutesFirst, "21:33 17:07:18": HoursFirst, "24:00 2:00": HoursFirst, "37:30 40:00:00": HoursFirst, "61:00": HoursFirst,
	} {
		if got := ClockOf(strings.Fields(cells)); got != want {
			t.Errorf("%s are read as %s", cells, got)
		}
	}
}
