package report

import (
	"cmp"
	"math"
	"slices"

	"github.com/mercer/mercer/internal/engine/dense"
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
	c, names := &confusion{}, data.task.Classes
	counts, totals, involved := map[[2]int]int{}, make([]int, len(names)), make([]float64, len(names))
	for i, actual := range data.task.Labels {
		counts[[2]int{actual, data.answers[i]}]++
		totals[actual]++
	}
	for pair, count := range counts {
		if pair[0] != pair[1] {
			c.Mistakes = append(c.Mistakes, mistake{names[pair[0]], names[pair[1]], count})
			involved[pair[0]] += float64(count)
			involved[pair[1]] += float64(count)
		}
	}
	slices.SortFunc(c.Mistakes, func(a, b mistake) int {
		return cmp.Or(b.Count-a.Count, cmp.Compare(a.Actual, b.Actual), cmp.Compare(a.Predicted, b.Predicted))
	})
	c.Mistakes = c.Mistakes[:min(len(c.Mistakes), maxShownMistakes)]

	present := slices.DeleteFunc(dense.GreatestFirst(involved), func(class int) bool { return totals[class] == 0 && involved[class] == 0 })
	c.Omitted = max(0, len(present)-maxShownClasses)
	shown := slices.Sorted(slices.Values(present[:len(present)-c.Omitted]))
	for _, actual := range shown {
		if c.Classes = append(c.Classes, names[actual]); totals[actual] > 0 {
			recall := percent(float64(counts[[2]int{actual, actual}]) / float64(totals[actual]))
			c.Rows = append(c.Rows, confusionRow{names[actual], c.cells(actual, shown, counts, totals[actual]), recall})
		}
	}
	return c
}

func (c *confusion) cells(actual int, shown []int, counts map[[2]int]int, total int) (cells []cell) {
	rest := total
	add := func(count int, right bool) {
		// The root lets a rare mistake show.
		cells, rest = append(cells, cell{count, right, math.Sqrt(float64(count) / float64(total))}), rest-count
	}
	for _, answer := range shown {
		add(counts[[2]int{actual, answer}], answer == actual)
	}
	if c.Omitted > 0 {
		add(rest, false)
	}
	return cells
}
