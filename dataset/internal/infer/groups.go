package infer

import (
	"cmp"
	"math"
	"math/rand/v2"
	"regexp"
	"slices"

	"github.com/mercer/mercer/internal/engine/dense"
	"github.com/mercer/mercer/internal/random"
)

var unitName = regexp.MustCompile(`(?i)^(patient|subj(ect)?|participant|person|individual|speaker|writer|student|pupil|school|employee|player|` +
	`customer|client|user|account|animal|store|shop|outlet|branch|firm|company|clinic|hospital|site|station|machine|device|sensor|` +
	`unit|batch|session)[ _.-]?(id|no\.?|nr|num(ber)?|code|name|key|#)?$`)

// HasGroupName reports a name such as "patient" or "order_id".
func HasGroupName(name string) bool { return unitName.MatchString(name) || idName.MatchString(name) }

// Groups numbers the column's values in order of appearance. A row that has none is a group by itself.
func (c *Cells) Groups() []int {
	groups, numbers, count := make([]int, len(c.Values)), map[string]int{}, 0
	for i := range groups {
		name := c.Category(i)
		number, known := numbers[name]
		if !known || name == "" {
			number, numbers[name], count = count, count, count+1
		}
		groups[i] = number
	}
	return groups
}

// A Distance says how far apart two rows are in one column.
type Distance func(a, b int) float64

// Evidence is the rest of a table, by which a column is judged to name groups.
type Evidence struct {
	Label    Distance
	Features []Distance
	Times    []float64 // nil if the rows have none
	Classes  int
}

// GroupScore is 0 unless the column names groups, such as patients. Of several that do, the likeliest scores highest.
//
// That a category bears on the label does not make it a group. It takes a telling name, rows that stand together
// in the file, a row for each date, or else many values whose rows are alike in their features too.
func (c *Cells) GroupScore(e Evidence, numbers bool) float64 {
	const fewest, several, many = 6, 10, 20 // groups
	const alikeLabels, alikeFeatures, sameLabels = 0.1, 0.2, 0.8
	groups := c.Groups()
	members := dense.Members(groups)
	count, rows := len(members), len(groups)
	largest := len(slices.MaxFunc(members, func(a, b []int) int { return len(a) - len(b) }))
	if count < fewest || 10*count > 9*rows || 3*largest > rows || numbers && !c.areCodes() {
		return 0
	}
	rng := random.Fixed()
	pairs := e.pairs(rows, rng, func(row int) []int { return members[groups[row]] })
	label, chance := likeness(pairs, e.Label), 2.5/math.Sqrt(float64(min(rows, len(pairs))))
	if pairs == nil || label > sameLabels && count < 3*e.Classes { // such a column is another name for the classes
		return 0
	}
	telling := label > max(alikeLabels, chance)
	score := 0.0
	if unitName.MatchString(c.Name) || c.HasIDName() && count >= many && (telling || e.likeness(pairs) > alikeFeatures) {
		score++
	}
	// In a file in order of time, months and years stand together too.
	runs := len(slices.Compact(slices.Clone(groups)))
	if count >= several && rows >= 2*count && 10*runs <= 9*count+rows && (e.Times == nil || orderliness(e.Times) < 1) {
		score++
	}
	if (telling || c.HasIDName()) && isPanel(groups, count, e.Times) {
		score += 2
	}
	// Numbers are a quantity if neighbouring values are alike too.
	var neighbours []pair
	if numbers && !HasGroupName(c.Name) && (score > 0 || telling) {
		neighbours = e.pairs(rows, rng, c.nextValue(groups, members))
		if next := likeness(neighbours, e.Label); 2*next > label && next > chance || MayBeTime(c.Name, true) {
			return 0
		}
	}
	if score == 0 && telling && count >= many && rows >= 3*count && e.likeness(pairs) > max(alikeFeatures, 3*e.likeness(neighbours)) {
		score = 0.5
	}
	return score * (2 + label)
}

// likeness returns the mean of the features'.
func (e Evidence) likeness(pairs []pair) (mean float64) {
	for _, feature := range e.Features {
		mean += likeness(pairs, feature) / float64(len(e.Features))
	}
	return mean
}

// areCodes reports numbers that are whole and not negative.
func (c *Cells) areCodes() bool {
	return !slices.ContainsFunc(c.Values, func(value float64) bool { return value < 0 || value > math.Trunc(value) })
}

// nextValue returns a function from a row to the rows that have the next greater number, or else the least.
func (c *Cells) nextValue(groups []int, members [][]int) func(row int) []int {
	sorted := slices.SortedFunc(slices.Values(members), func(a, b []int) int { return cmp.Compare(c.Values[a[0]], c.Values[b[0]]) })
	next := make([][]int, len(members))
	for i, rows := range sorted {
		next[groups[rows[0]]] = sorted[(i+1)%len(sorted)]
	}
	return func(row int) []int { return next[groups[row]] }
}

// isPanel reports whether most groups have a row or two at most times.
func isPanel(groups []int, count int, times []float64) bool {
	cells, moments := map[[2]float64]bool{}, map[float64]bool{}
	for row, time := range times {
		cells[[2]float64{float64(groups[row]), time}], moments[time] = true, true
	}
	return 2*len(cells) >= max(len(groups), count*len(moments))
}

// A pair is a row and one of its kin, with any other row to compare them to.
type pair struct{ row, kin, other int }

// pairs draws a sample, without rows that are alike in everything. It is nil if nearly all are, as under the ID of a copied row.
func (e Evidence) pairs(rows int, rng *rand.Rand, kinOf func(row int) []int) (pairs []pair) {
	const draws = 6000
	for range draws {
		row := rng.IntN(rows)
		kin := kinOf(row)
		p := pair{row, kin[rng.IntN(len(kin))], rng.IntN(rows)}
		differs := func(d Distance) bool { return d(p.row, p.kin) > 0 }
		if differs(e.Label) || slices.ContainsFunc(e.Features, differs) {
			pairs = append(pairs, p)
		}
	}
	if len(pairs) < draws/20 {
		return nil
	}
	return pairs
}

// likeness is 1 if a row is always nearer to its kin than to another row, and 0 if it is so by chance.
// For normal values, an intraclass correlation of 0.3 gives 0.1, and one of 0.9 gives 0.6.
func likeness(pairs []pair, distance Distance) float64 {
	nearer, apart := 0, 0
	for _, p := range pairs {
		other := distance(p.row, p.other)
		nearer += cmp.Compare(other, distance(p.row, p.kin))
		apart += cmp.Compare(other, 0)
	}
	return float64(nearer) / float64(max(1, apart))
}
