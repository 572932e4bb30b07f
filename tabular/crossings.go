package tabular

import (
	"fmt"
	"math"
	"slices"

	"github.com/mercer/mercer/internal/privacy"

	"github.com/mercer/mercer/internal/engine/dense"
	"github.com/mercer/mercer/tabular/internal/coding"
)

// crossings returns the terms that cross one of some lower terms with a factor, and whose cells say most about some residuals.
func (f *fitting) crossings(lower, factors []*coding.Term, residuals matrix) (crossed []*coding.Term) {
	const mostFactors, mostTriples, mostTerms, mostValues, screened = 40, 100, 100, 150000, 50000
	var scores []float64
	var candidates [][2]*coding.Term
	seen := map[string]bool{}
	for _, a := range lower[:min(len(lower), mostFactors)] {
		for _, b := range factors[:min(len(factors), mostFactors)] {
			features := append(a.Features(), b.Feature)
			slices.Sort(features)
			if key := fmt.Sprint(features); !seen[key] && !slices.Contains(a.Features(), b.Feature) && (a.Of == nil || len(scores) < mostTriples) {
				seen[key], candidates = true, append(candidates, [2]*coding.Term{a, b})
				scores = append(scores, agreement(residuals.Band(0, min(f.training.Len(), screened)), a, b))
			}
		}
	}
	order, cells := dense.GreatestFirst(scores), 0
	room := min(mostTerms, int(f.budget/32)/f.rows.Len()) // each term holds a cell for each row
	count := min(room, worthTrying(dense.Pick(scores, order)))
	// Among categories many weak effects add up, and no one of them stands out. So they are all tried, if they are few.
	ofCategories := func(i int) bool { return !candidates[i][0].Ordered && !candidates[i][1].Ordered }
	if rest := slices.DeleteFunc(slices.Clone(order[count:]), func(i int) bool { return !ofCategories(i) }); count+len(rest) <= room {
		count += copy(order[count:], rest)
	}
	for _, i := range order[:count] {
		term := coding.Pair(candidates[i][0], candidates[i][1])
		if size := term.Count() * f.width(); size > 0 && cells+size <= mostValues {
			crossed, cells = append(crossed, term), cells+size
		}
	}
	return crossed
}

// worthTrying returns how many of some candidates to take, given their scores in standard errors, the highest first.
// The more they were picked from, the more they must show, or their luck would pass for skill in validation.
func worthTrying(scores []float64) (count int) {
	const most = 36
	for k, score := range scores[:min(len(scores), most)] {
		byChance := math.Sqrt(2 * math.Log(float64(len(scores))/float64(k+1))) // about the most that it gives at this rank
		if score > 1.6*byChance-1.2 {
			count = k + 1
		}
	}
	return count
}

// agreement returns by how many standard errors the residuals of rows that share a cell of both terms agree.
func agreement(residuals matrix, a, b *coding.Term) float64 {
	type cell struct{ rows, sum, squares, fourths float64 }
	var places map[int]int
	cells := make([]cell, 0, residuals.Rows)
	if size := (a.Count() + 1) * (b.Count() + 1); size <= 4*residuals.Rows {
		cells = make([]cell, size)
	} else {
		places = map[int]int{}
	}
	var shared, variance float64
	for j := range residuals.Cols {
		clear(cells)
		for i := range residuals.Rows {
			if a.Cells[i] == 0 || b.Cells[i] == 0 {
				continue
			}
			at := int(a.Cells[i])*(b.Count()+1) + int(b.Cells[i])
			if places != nil {
				if _, known := places[at]; !known {
					places[at], cells = len(cells), append(cells, cell{})
				}
				at = places[at]
			}
			c, r := &cells[at], float64(residuals.Data[i*residuals.Stride+j])
			*c = cell{c.rows + 1, c.sum + r, c.squares + r*r, c.fourths + r*r*r*r}
		}
		for _, c := range cells {
			if c.rows >= privacy.Crowd {
				shared += (c.sum*c.sum - c.squares) / c.rows
				variance += 2 * (c.squares*c.squares - c.fourths) / (c.rows * c.rows)
			}
		}
	}
	return shared / math.Sqrt(variance+1e-30)
}
