package infer

import (
	"math"
	"regexp"
	"slices"
)

var (
	attributeName = regexp.MustCompile(`(?i)birth|(^|[ _.])(dob|bday)|born|buil[td]|found(ed|ing)|hire|join|since|expir|due|deadline|manufactur|geburt|naissance|nacimiento`)
	dateName      = regexp.MustCompile(`(?i)dat[eu]|time|stamp|day|week|month|quarter|year|period`)
	serialName    = regexp.MustCompile(`(?i)(^|[ _.])(date|datum|datetime)([ _.]|$)`) // a spreadsheet writes dates as numbers
	yearName      = regexp.MustCompile(`(?i)^(year|yr)$`)
	stepName      = regexp.MustCompile(`(?i)^(t|time|timestamp|hour|day|week|month|quarter|year|yr|period|step)([ _.]?(no|nr|number|index))?$`)
)

// MayBeTime reports a name that the time could have, in a column of numbers or else in one of any kind.
func MayBeTime(name string, anyKind bool) bool {
	return stepName.MatchString(name) || serialName.MatchString(name) || anyKind && dateName.MatchString(name)
}

// TimeScore is 0 unless a parsed column says when each row happened. Of several that do, the likeliest scores highest.
// A date such as a birthday does not: the rows are not in its order, and it is spread over decades.
func (c *Cells) TimeScore(dates bool) (score int) {
	const fewestTimes, longest = 5, 15 * 365 * 24 * 3600
	times, _ := c.numbers()
	if len(times) < fewestTimes || 10*c.Numeric < 9*len(c.Values) || attributeName.MatchString(c.Name) {
		return 0
	}
	first, last := times[0], times[len(times)-1]
	order := orderliness(c.Values)
	sorted := order >= 0.75 // as it still is within each of many groups
	switch {
	case !dates && yearName.MatchString(c.Name) && sorted && first > 1500 && last < 2200,
		!dates && serialName.MatchString(c.Name) && sorted,
		!dates && stepName.MatchString(c.Name) && order == 1 && len(times) >= FewValues:
		return 1
	case !dates || !sorted && last-first > longest:
		return 0
	case sorted:
		score = 2
	}
	if dateName.MatchString(c.Name) {
		score++
	}
	return score + 2
}

// orderliness returns the share of the steps from row to row that go the commoner way.
func orderliness(values []float64) float64 {
	values = slices.Compact(slices.DeleteFunc(slices.Clone(values), math.IsNaN))
	rises := 0
	for i := 1; i < len(values); i++ {
		if values[i] > values[i-1] {
			rises++
		}
	}
	return float64(max(rises, len(values)-1-rises)) / float64(len(values)-1)
}
