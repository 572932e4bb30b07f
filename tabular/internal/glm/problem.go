// Package glm fits a penalised linear model under the squared or the logistic loss, by conjugate gradients.
//
// It makes several fits at once, each with its own weights of the rows. A pass over a kernel matrix costs little more
// for sixteen columns than for one, so cross-validation comes almost free with the fit to all the rows.
// Every matrix of scores or coefficients has a column for each fit and output, those of a fit side by side.
package glm

import (
	"math"

	"github.com/mercer/mercer/internal/engine/elementwise"
	"github.com/mercer/mercer/internal/engine/parallel"
	"github.com/mercer/mercer/internal/engine/simd"
)

type matrix = simd.Matrix[float32]

var zeros = simd.Zeros[float32]

// A Problem is what some fits are to predict.
type Problem struct {
	// Targets has a column for each output. Under the logistic loss they mark the class, and a single one marks the second of two.
	Targets  matrix
	Logistic bool
	Weights  matrix // (rows, fits); the last fit is the one that is kept
	Held     []Held
	// Continue is asked often, from any thread. Its error ends a solve, and must then persist.
	Continue func() error
}

// A Held row validates a fit in which it has no weight.
type Held struct {
	Row, Fit int
	Place    int // among all that are held, of which a problem may have some
	Weight   float64
}

// Columns returns how many a matrix of scores or coefficients has.
func (p *Problem) Columns() int { return p.Weights.Cols * p.Targets.Cols }

// Of returns one fit's part of a row.
func (p *Problem) Of(row []float32, fit int) []float32 {
	return row[fit*p.Targets.Cols:][:p.Targets.Cols]
}

// Expect writes what some scores predict: themselves, or the classes' probabilities.
func (p *Problem) Expect(expected, scores matrix) {
	parallel.Spans(scores.Rows, p.rowCost(), func(from, to int) { p.expect(expected.Band(from, to-from), scores.Band(from, to-from)) })
}

// rowCost is that of a loop over one row of scores.
func (p *Problem) rowCost() int { return 2 * p.Columns() * parallel.ElementCost }

func (p *Problem) expect(expected, scores matrix) {
	r, outputs := simd.For[float32](), p.Targets.Cols
	switch {
	case !p.Logistic:
		copy(expected.Data, scores.Data)
	case outputs == 1:
		for at, score := range scores.Data {
			expected.Data[at] = float32(math.Abs(float64(score)))
		}
		r.Gaussian(expected.Data, expected.Data, -1)
		for at, odds := range expected.Data {
			if expected.Data[at] = odds / (1 + odds); scores.Data[at] > 0 {
				expected.Data[at] = 1 / (1 + odds)
			}
		}
	default:
		for at := 0; at < len(scores.Data); at += outputs {
			_, top := simd.Extremes(scores.Data[at:][:outputs])
			for j, score := range scores.Data[at:][:outputs] {
				expected.Data[at+j] = top - score
			}
		}
		r.Gaussian(expected.Data, expected.Data, -1)
		for at := 0; at < len(scores.Data); at += outputs {
			var total float32
			odds := expected.Data[at:][:outputs]
			for _, value := range odds {
				total += value
			}
			for j := range odds {
				odds[j] /= total
			}
		}
	}
}

// gradient writes that of the loss in the scores.
func (p *Problem) gradient(dst, expected matrix) {
	parallel.Each(dst.Rows, p.rowCost(), func(i int) {
		targets, at := p.Targets.Row(i), i*dst.Cols
		for _, weight := range p.Weights.Row(i) {
			for _, target := range targets {
				dst.Data[at] = weight * (expected.Data[at] - target)
				at++
			}
		}
	})
}

// curvature returns the diagonal of the loss's Hessian in the scores.
func (p *Problem) curvature(expected matrix) matrix {
	out := zeros(expected.Rows, expected.Cols)
	parallel.Each(out.Rows, p.rowCost(), func(i int) {
		row, weights := out.Row(i), p.Weights.Row(i)
		for j, value := range expected.Row(i) {
			if row[j] = weights[j/p.Targets.Cols]; p.Logistic {
				row[j] *= value * (1 - value)
			}
		}
	})
	return out
}

// along returns, for each fit, the first two derivatives of the loss along a change of the scores.
func (p *Problem) along(change, expected matrix) (slopes, curvatures []float64) {
	fits := p.Weights.Cols
	both := parallel.Sum(change.Rows, p.rowCost(), 2*fits, func(i int, sums []float64) {
		targets, at := p.Targets.Row(i), i*change.Cols
		for fit, weight := range p.Weights.Row(i) {
			var slope, square, mean float32
			for _, target := range targets {
				step, value := change.Data[at], expected.Data[at]
				at++
				if slope += step * (value - target); p.Logistic {
					square, mean = square+value*step*step, mean+value*step
				} else {
					square += step * step
				}
			}
			sums[fit] += float64(weight * slope)
			sums[fits+fit] += float64(weight * (square - mean*mean))
		}
	})
	return both[:fits], both[fits:]
}

// Validate returns the mean log loss of the held rows, or their mean squared error over all the outputs.
func (p *Problem) Validate(scores matrix) float64 {
	mean := parallel.Sum(len(p.Held), 16*p.Targets.Cols*parallel.ElementCost, 2, func(i int, sums []float64) {
		h := p.Held[i]
		own, targets, loss := p.Of(scores.Row(h.Row), h.Fit), p.Targets.Row(h.Row), 0.0
		for j, score := range own {
			if p.Logistic {
				loss -= float64(targets[j] * score)
			} else {
				loss += float64((score - targets[j]) * (score - targets[j]))
			}
		}
		if p.Logistic && len(own) == 1 {
			own = []float32{0, own[0]}
		}
		if p.Logistic {
			loss += elementwise.LogSumExp(own)
		}
		sums[0], sums[1] = sums[0]+h.Weight*loss, sums[1]+h.Weight
	})
	return mean[0] / mean[1]
}
