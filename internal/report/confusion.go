package report

import (
	"cmp"
	"maps"
	"math"
	"slices"
)

const (
	maxShownClasses  = 26
	maxShownMistakes = 10
)

// A confusion counts the model's answers for each class. Of many classes it shows those that are mistaken most.
type confusion struct {
	Classes  []string
	Rows     []confusionRow
	Omitted  int // classes, which share a last column
	Mistakes []mistake
}

type confusionRow struct {
	Class  string
	Cells  []cell
	Recall string
}

type cell struct {
	Count int
	Right bool
	Shade float64 // from 0 to 1
}

type mistake struct {
	Actual, Predicted string
	Count             int
}

func newConfusion(data *scored) *confusion {
	c := &confusion{}
	counts, totals, involved := map[[2]string]int{}, map[string]int{}, map[string]int{}
	for i, answer := range data.answers {
		actual := data.class(i)
		counts[[2]string{actual, answer}]++
		totals[actual]++
	}
	for pair, count := range counts {
		if pair[0] != pair[1] {
			c.Mistakes = append(c.Mistakes, mistake{pair[0], pair[1], count})
			involved[pair[0]] += count
			involved[pair[1]] += count
		}
	}
	slices.SortFunc(c.Mistakes, func(a, b mistake) int {
		return cmp.Or(b.Count-a.Count, cmp.Compare(a.Actual, b.Actual), cmp.Compare(a.Predicted, b.Predicted))
	})
	c.Mistakes = c.Mistakes[:min(len(c.Mistakes), maxShownMistakes)]
	c.chooseClasses(data.task.Classes, totals, involved)
	for _, actual := range c.Classes {
		if totals[actual] > 0 {
			c.Rows = append(c.Rows, c.row(actual, counts, totals[actual]))
		}
	}
	return c
}

// chooseClasses keeps the model's order, and puts last the classes that only the model names.
func (c *confusion) chooseClasses(classes []string, totals, involved map[string]int) {
	answeredOnly := maps.Clone(involved)
	for _, class := range classes {
		if delete(answeredOnly, class); totals[class]+involved[class] > 0 {
			c.Classes = append(c.Classes, class)
		}
	}
	c.Classes = append(c.Classes, slices.Sorted(maps.Keys(answeredOnly))...)
	if c.Omitted = max(0, len(c.Classes)-maxShownClasses); c.Omitted > 0 {
		worst := slices.SortedStableFunc(slices.Values(c.Classes), func(a, b string) int { return involved[b] - involved[a] })[:maxShownClasses]
		c.Classes = slices.DeleteFunc(c.Classes, func(class string) bool { return !slices.Contains(worst, class) })
	}
}

func (c *confusion) row(actual string, counts map[[2]string]int, total int) confusionRow {
	row := confusionRow{Class: actual, Recall: percent(float64(counts[[2]string{actual, actual}]) / float64(total))}
	rest := total
	add := func(count int, right bool) {
		// The root lets a rare mistake show.
		row.Cells, rest = append(row.Cells, cell{count, right, math.Sqrt(float64(count) / float64(total))}), rest-count
	}
	for _, answer := range c.Classes {
		add(counts[[2]string{actual, answer}], answer == actual)
	}
	if c.Omitted > 0 {
		add(rest, false)
	}
	return row
}
