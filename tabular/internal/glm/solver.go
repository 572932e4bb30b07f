package glm

import (
	"math"
	"slices"

	"github.com/mercer/mercer/internal/engine/parallel"
	"github.com/mercer/mercer/internal/engine/simd"
)

// A Part is some features, with a quadratic penalty on their coefficients.
type Part interface {
	Len() int
	// forward adds what some coefficients predict to scores, and writes the gradient of their penalty.
	forward(scores, penalty, coefficients matrix) error
	// backward writes the gradient in the coefficients, given that in the scores.
	backward(gradient, upstream matrix) error
	// prepare makes the preconditioner. It may first change the penalty, to suit the solution so far.
	prepare(at point) error
	precondition(dst, gradient matrix)
}

// A point is where a solve has come to, for one part.
type point struct {
	coefficients        matrix
	penalty             matrix // its gradient
	upstream, curvature matrix // of the loss in the scores
	dispersion          float64
}

// A Solution is the coefficients of all the parts, one after another, and what they add to the starting scores.
type Solution struct {
	Coefficients, Scores matrix
	Loss                 float64 // on the held rows
	Steps                int
}

// A Solver minimises the loss plus the parts' penalties, by preconditioned nonlinear conjugate gradients.
type Solver struct {
	*Problem
	Solution
	parts []Part

	penalty                    matrix // its gradient
	expected, upstream, change matrix
}

// NewSolver starts from coefficients of zero, on top of a constant for each output.
func NewSolver(p *Problem, constant []float32, parts ...Part) *Solver {
	unknowns, n, cols := 0, p.Targets.Rows, p.Columns()
	for _, part := range parts {
		unknowns += part.Len()
	}
	s := &Solver{Problem: p, parts: parts, penalty: zeros(unknowns, cols), expected: zeros(n, cols), upstream: zeros(n, cols), change: zeros(n, cols)}
	scores := simd.Dense(slices.Repeat(constant, n*p.Weights.Cols), n, cols)
	s.Solution = Solution{Coefficients: zeros(unknowns, cols), Scores: scores, Loss: p.Validate(scores)}
	p.Expect(s.expected, s.Scores)
	return s
}

// Copy returns a solution that further steps leave alone.
func (s Solution) Copy() Solution {
	s.Coefficients, s.Scores = simd.CopyAs[float32](s.Coefficients), simd.CopyAs[float32](s.Scores)
	return s
}

// each visits the parts, and gives each a function that cuts its rows from a matrix of coefficients.
func (s *Solver) each(visit func(part Part, own func(matrix) matrix) error) error {
	first := 0
	for _, part := range s.parts {
		if err := visit(part, func(m matrix) matrix { return m.Band(first, part.Len()) }); err != nil {
			return err
		}
		first += part.Len()
	}
	return nil
}

// Run prepares the parts, and takes at most so many steps. It ends when one gains less than a share of the loss.
// After an error the solution is that of the last whole step.
func (s *Solver) Run(steps int, enough float64) error {
	s.gradient(s.upstream, s.expected)
	at := point{upstream: s.upstream, curvature: s.curvature(s.expected), dispersion: 1}
	if !s.Logistic {
		at.dispersion = max(1e-6, s.Loss/float64(s.Targets.Cols))
	}
	err := s.each(func(part Part, own func(matrix) matrix) error {
		at.coefficients, at.penalty = own(s.Coefficients), own(s.penalty)
		return part.prepare(at)
	})
	if err != nil {
		return err
	}
	fresh := func() matrix { return zeros(s.penalty.Rows, s.penalty.Cols) }
	gradient, former, descent, direction, curved := fresh(), fresh(), fresh(), fresh(), fresh()
	var formerNorms []float64
	for range steps {
		s.gradient(s.upstream, s.expected)
		err := s.each(func(part Part, own func(matrix) matrix) error {
			err := part.backward(own(gradient), s.upstream)
			simd.Accumulate(own(gradient).Data, own(s.penalty).Data)
			part.precondition(own(descent), own(gradient))
			return err
		})
		if err != nil {
			return err
		}
		// Polak and Ribière's share of the last direction.
		norms, shares := s.dots(descent, gradient), s.dots(descent, former)
		for fit := range shares {
			if formerNorms != nil && formerNorms[fit] > 0 {
				shares[fit] = max(0, (norms[fit]-shares[fit])/formerNorms[fit])
			}
		}
		descent.Scale(-1)
		s.addScaled(descent, shares, direction)
		direction, descent, former, gradient, formerNorms = descent, direction, gradient, former, norms
		s.change.Clear()
		if err = s.each(func(part Part, own func(matrix) matrix) error {
			return part.forward(s.change, own(curved), own(direction))
		}); err != nil {
			return err
		}
		gain := s.search(direction, curved)
		before := s.Loss
		s.Loss, s.Steps = s.Validate(s.Scores), s.Steps+1
		if !(max(gain/float64(s.Scores.Rows), before-s.Loss) > enough*s.Loss) {
			break
		}
	}
	return nil
}

// search moves each fit to the lowest point along its direction, by Newton's method within a bracket.
// It returns about how much the fits' objectives fell, on average.
func (s *Solver) search(direction, curved matrix) (gain float64) {
	const tries, flat = 8, 0.2
	pull, stiffness := s.dots(direction, s.penalty), s.dots(direction, curved)
	fits := len(pull)
	lengths, low, high := make([]float64, fits), make([]float64, fits), slices.Repeat([]float64{math.Inf(1)}, fits)
	var first []float64
	for try := 0; try < tries && (s.Logistic || try == 0); try++ {
		slopes, curvatures := s.along(s.change, s.expected)
		if try == 0 {
			first = slopes
		}
		moves := make([]float64, fits)
		for fit, length := range lengths {
			slopes[fit] += pull[fit] + length*stiffness[fit]
			next := length - slopes[fit]/max(0, curvatures[fit]+stiffness[fit])
			if !(first[fit] < 0 && math.Abs(slopes[fit]) > -flat*first[fit] && simd.Finite(next)) {
				continue
			}
			if slopes[fit] < 0 {
				low[fit] = length
			} else {
				high[fit] = length
			}
			if next < low[fit] || next > high[fit] {
				next = (low[fit] + high[fit]) / 2
			}
			lengths[fit], moves[fit] = next, next-length
		}
		if !slices.ContainsFunc(moves, func(move float64) bool { return move != 0 }) {
			break
		}
		s.addScaled(s.Scores, moves, s.change)
		s.Expect(s.expected, s.Scores)
	}
	s.addScaled(s.Coefficients, lengths, direction)
	s.addScaled(s.penalty, lengths, curved)
	for fit, length := range lengths {
		gain -= length * first[fit] / 2 / float64(fits)
	}
	return gain
}

// dots returns the inner product of each fit's columns.
func (s *Solver) dots(a, b matrix) []float64 {
	sums := make([]float64, s.Weights.Cols)
	columns := parallel.Sum(a.Rows, s.rowCost(), a.Cols, func(i int, columns []float64) {
		other := b.Row(i)
		for j, value := range a.Row(i) {
			columns[j] += float64(value) * float64(other[j])
		}
	})
	for j, sum := range columns {
		sums[j/s.Targets.Cols] += sum
	}
	return sums
}

// addScaled adds each fit's columns of m, times its own factor, to dst.
func (s *Solver) addScaled(dst matrix, factors []float64, m matrix) {
	spread := make([]float32, m.Cols)
	for j := range spread {
		spread[j] = float32(factors[j/s.Targets.Cols])
	}
	const band = 64
	r, spreads := simd.For[float32](), slices.Repeat(spread, band)
	parallel.Spans(m.Rows, s.rowCost()/4, func(from, to int) {
		products := make([]float32, len(spreads))
		for at := from * m.Cols; at < to*m.Cols; at += len(products) {
			n := min(len(products), to*m.Cols-at)
			r.Multiply(products[:n], spreads[:n], m.Data[at:][:n])
			r.Combine(dst.Data[at:][:n], 1, dst.Data[at:][:n], 1, products[:n])
		}
	})
}
