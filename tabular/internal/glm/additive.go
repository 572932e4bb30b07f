package glm

import (
	"slices"

	"github.com/mercer/mercer/internal/engine/parallel"
	"github.com/mercer/mercer/internal/engine/simd"
)

// A Term puts each row into one of its cells, and has a coefficient for each cell.
type Term struct {
	Cells []int32 // of each row, from 1; 0 is none
	// Rows, unless it is nil, gives the row of each of Cells, in ascending order. A row may then be in any number of cells, as a text has words.
	Rows  []int32
	Count int
	// Ordered cells are the bins of a number. The prior is then on the steps between them, and has heavy tails,
	// so that a few sharp steps may stand beside long flat stretches.
	Ordered bool
	// Variance is where that of the prior starts: of a coefficient, or of all the steps together.
	Variance float64
	Fixed    bool // it stays there
}

// An Additive is the sum of some terms. Each fit learns their priors for itself, by MacKay's updates of the evidence.
type Additive struct {
	*Problem
	terms []term
	// Learn says whether the next run changes the priors.
	Learn bool
}

type term struct {
	Term
	first     int       // of its coefficients
	scales    []float64 // of the prior, for each fit
	variances matrix    // for each cell, or for the step that leads to it
	// precisions are the penalty's, and pivots those of the Hessian's factorisation.
	precisions, pivots matrix
}

// NewAdditive returns the sum of some terms.
func NewAdditive(p *Problem, terms []Term) *Additive {
	a := &Additive{Problem: p}
	for _, t := range terms {
		if t.Ordered {
			t.Variance /= float64(t.Count)
		}
		fresh := func() matrix { return zeros(t.Count, p.Columns()) }
		own := term{t, a.Len(), slices.Repeat([]float64{t.Variance}, p.Weights.Cols), fresh(), fresh(), fresh()}
		for at := range own.variances.Data {
			own.variances.Data[at] = float32(t.Variance)
		}
		a.terms = append(a.terms, own)
	}
	return a
}

// Len implements [Part].
func (a *Additive) Len() (cells int) {
	for _, t := range a.terms {
		cells += t.Count
	}
	return cells
}

func (t *term) row(entry int) int {
	if t.Rows != nil {
		return int(t.Rows[entry])
	}
	return entry
}

func (t *term) own(m matrix) matrix { return m.Band(t.first, t.Count) }

// eachTerm visits the terms on all cores. Each costs some passes over the rows.
func (a *Additive) eachTerm(passes int, visit func(t *term)) {
	parallel.Each(len(a.terms), (passes*a.Targets.Rows+a.Len()/max(1, len(a.terms)))*a.rowCost(), func(i int) { visit(&a.terms[i]) })
}

// entries returns the range of Cells that belongs to some rows.
func (t *term) entries(from, to int) (first, end int) {
	if t.Rows == nil {
		return from, to
	}
	first, _ = slices.BinarySearch(t.Rows, int32(from))
	end, _ = slices.BinarySearch(t.Rows, int32(to))
	return first, end
}

func (a *Additive) forward(scores, penalty, coefficients matrix) error {
	r, width := simd.For[float32](), scores.Cols
	parallel.Spans(scores.Rows, len(a.terms)*a.rowCost()/2, func(from, to int) {
		for k := range a.terms {
			t := &a.terms[k]
			own := t.own(coefficients)
			for i, end := t.entries(from, to); i < end; i++ {
				if cell := t.Cells[i]; cell > 0 {
					row := scores.Data[t.row(i)*width:][:width]
					r.Combine(row, 1, row, 1, own.Data[int(cell-1)*width:][:width])
				}
			}
		}
	})
	a.eachTerm(0, func(t *term) { t.penalize(t.own(penalty), t.own(coefficients)) })
	return a.Continue()
}

func (t *term) penalize(dst, coefficients matrix) {
	if !t.Ordered {
		simd.Multiply(dst.Data, coefficients.Data, t.precisions.Data)
		return
	}
	width := dst.Cols
	simd.Multiply(dst.Row(0), coefficients.Row(0), t.precisions.Row(0))
	for at := width; at < len(dst.Data); at++ {
		dst.Data[at] = t.precisions.Data[at] * (coefficients.Data[at] - coefficients.Data[at-width])
		dst.Data[at-width] -= dst.Data[at]
	}
}

// total writes the sum of each cell's rows.
func (t *term) total(sums, rows matrix) matrix {
	r, width := simd.For[float32](), sums.Cols
	clear(sums.Data)
	for i, cell := range t.Cells {
		if cell > 0 {
			sum := sums.Data[int(cell-1)*width:][:width]
			r.Combine(sum, 1, sum, 1, rows.Data[t.row(i)*width:][:width])
		}
	}
	return sums
}

func (a *Additive) backward(gradient, upstream matrix) error {
	a.eachTerm(1, func(t *term) { t.total(t.own(gradient), upstream) })
	return a.Continue()
}

func (a *Additive) prepare(at point) error {
	a.eachTerm(2, func(t *term) {
		if a.Continue() != nil {
			return
		}
		own, curvatures := t.own(at.coefficients), t.total(t.pivots, at.curvature)
		if a.Learn && !t.Fixed {
			t.learn(own, t.total(zeros(t.Count, own.Cols), at.upstream), curvatures, at.dispersion)
		}
		for k, variance := range t.variances.Data {
			t.precisions.Data[k] = float32(at.dispersion) / variance
		}
		if t.Ordered {
			for j := range own.Cols {
				t.precisions.Data[j] = float32(at.dispersion * levelPrecision)
			}
		}
		t.factor()
		t.penalize(t.own(at.penalty), own)
	})
	return a.Continue()
}

// levelPrecision holds the first bin of a number loosely, since the terms share the constant.
const levelPrecision = 0.01

// factor turns the cells' curvatures, which pivots holds, into the pivots of the term's own Hessian. That is tridiagonal.
func (t *term) factor() {
	pivots, links, width := t.pivots.Data, t.precisions.Data, t.pivots.Cols
	if !t.Ordered {
		simd.Accumulate(pivots, links)
		return
	}
	// Each cell's precision given those before it. This form has no subtraction, so no cancellation.
	simd.Accumulate(pivots[:width], links[:width])
	for at := width; at < len(pivots); at++ {
		pivots[at] += links[at] * pivots[at-width] / (links[at] + pivots[at-width])
		pivots[at-width] += links[at]
	}
}

func (a *Additive) precondition(dst, gradient matrix) {
	copy(dst.Data, gradient.Data)
	a.eachTerm(0, func(t *term) {
		x, pivots, links, width := t.own(dst).Data, t.pivots.Data, t.precisions.Data, dst.Cols
		for at := width; at < len(x) && t.Ordered; at++ {
			x[at] += links[at] * x[at-width] / pivots[at-width]
		}
		for at := len(x) - 1; at >= 0; at-- {
			if t.Ordered && at+width < len(x) {
				x[at] += links[at+width] * x[at+width]
			}
			x[at] /= pivots[at]
		}
	})
}

// Variance returns what a term's has come to in the fit that is kept.
func (a *Additive) Variance(term int) float64 {
	t := a.terms[term]
	if t.Ordered {
		return t.scales[len(t.scales)-1] * float64(t.Count)
	}
	return t.scales[len(t.scales)-1]
}
