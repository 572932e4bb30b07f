package literal

import (
	"cmp"
	"maps"
	"slices"
	"strings"
)

// A Layout settles what one date leaves open.
type Layout struct {
	Order DateOrder
	// FirstYear starts the century that years of two digits lie in. 0 is 1969, as in package time.
	FirstYear int
}

// DateOrder says how to read a date such as 01/02/2024. With no order, such a date is not read.
type DateOrder string

// The orders.
const (
	DayFirst   DateOrder = "dmy"
	MonthFirst DateOrder = "mdy"
	YearFirst  DateOrder = "ymd"
)

var (
	dateOrders     = []DateOrder{DayFirst, MonthFirst, YearFirst}
	numericLayouts = map[DateOrder]map[string]string{
		DayFirst:   {"nnY": "2 1 2006", "nnn": "2 1 06"},
		MonthFirst: {"nnY": "1 2 2006", "nnn": "1 2 06"},
		YearFirst:  {"nnn": "06 1 2"},
	}
)

// LayoutOf returns the layout that reads the most cells. The preferred one wins a tie, and its century stands.
// A field is left at zero if no cell needs it, and so is the order if the cells do not settle it.
func LayoutOf(cells []string, preferred Layout) Layout {
	var numeric, short []stamp
	for _, cell := range cells {
		if _, iso := parseISO(cell); iso {
			continue
		}
		s := readStamp(cell)
		if numericLayouts[DayFirst][s.shape] != "" {
			numeric = append(numeric, s)
		}
		if s.shape != "" && !strings.Contains(s.shape, "Y") {
			short = append(short, s)
		}
	}
	layout := Layout{Order: orderOf(numeric, preferred.Order)}
	if short != nil {
		layout.FirstYear = cmp.Or(preferred.FirstYear, centuryOf(short, layout))
	}
	return layout
}

func orderOf(stamps []stamp, preferred DateOrder) DateOrder {
	read, firsts, lasts, dotted := map[DateOrder]int{}, map[string]bool{}, map[string]bool{}, false
	for _, s := range stamps {
		for _, order := range dateOrders {
			if _, ok := s.date(Layout{Order: order}); ok {
				read[order]++
			}
		}
		firsts[s.fields[0]], lasts[s.fields[2]], dotted = true, true, dotted || s.dotted
	}
	const manyDays = 15
	switch most := max(read[DayFirst], read[MonthFirst], read[YearFirst]); {
	case most == 0:
		return ""
	case read[preferred] == most:
		return preferred
	case read[YearFirst] == most && (max(read[DayFirst], read[MonthFirst]) < most || len(lasts) >= max(manyDays, 3*len(firsts))):
		return YearFirst // the days vary more than the years
	case read[DayFirst] == most && (read[MonthFirst] < most || dotted): // who writes dots puts the day first
		return DayFirst
	case read[DayFirst] < most:
		return MonthFirst
	}
	return ""
}

// centuryOf starts at 1930, as a spreadsheet does, unless that would cut through the years. It then starts in their widest gap.
func centuryOf(stamps []stamp, layout Layout) int {
	const usual, near, farAhead = 1930, 5, 45
	layout.FirstYear = usual
	seen := map[int]bool{}
	for _, s := range stamps {
		if t, ok := s.date(layout); ok {
			seen[t.Year()] = true
		}
	}
	years := slices.Sorted(maps.Keys(seen))
	if years == nil {
		return usual
	}
	first, widest := usual, years[0]+100-years[len(years)-1]
	for i, cuts := 1, widest <= near; cuts && i < len(years); i++ {
		if gap := years[i] - years[i-1]; gap > widest {
			first, widest = 1900+(years[i]-gap/2)%100, gap
			if years[i] >= 2000 && years[i-1] >= 1900+farAhead { // 25 to 64 are births, where 26 to 34 are yet to come
				first = (years[i] - gap/2) - 100
			}
		}
	}
	return first
}
