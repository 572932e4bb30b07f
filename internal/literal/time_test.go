package literal

import (
	"math"
	"strings"
	"testing"
	"time"
)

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
					if got := ParseTime(text, ""); got != float64(want.Truncate(unit).UnixMilli())/1e3 {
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
		if got := ParseTime(text, DayFirst); got != want {
			t.Errorf("%s: got %v", text, time.Unix(int64(got), 0).UTC())
		}
	}
	for text := range strings.SplitSeq("10:30:05|199804|1998.04|4711-03|2012-13|2024-02-30|2024-01-31 foo|01/02/2024|"+
		"January|Jan 31|Room 1998|Marker-12|May 2024 report|1998-Q5|town 108|10-1999 staff", "|") {
		if got := ParseTime(text, ""); !math.IsNaN(got) {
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
	} {
		if got := ParseTime(text, ""); got != ParseTime(iso, "") {
			t.Errorf("%s: got %v", text, time.Unix(int64(got), 0).UTC())
		}
	}
}

func FuzzTime(f *testing.F) {
	f.Add("2024-01-31 10:00:05.5 +01:00")
	f.Add("Wed, 01 Apr 1998 00:00:00 GMT")
	f.Fuzz(func(t *testing.T, text string) {
		if math.IsInf(ParseTime(text, MonthFirst), 0) {
			t.Errorf("%q is infinite", text)
		}
	})
}
