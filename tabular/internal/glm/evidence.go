package glm

import (
	"slices"
)

const (
	// tails is the degrees of freedom of a step's Student prior: it is Cauchy's.
	tails = 1
	// A term's variance is held as firmly as this many determined coefficients would: a line's towards a part of its start,
	// which lets an idle column fall flat, and any other's towards the start itself.
	lineFirmness, linePull, cellFirmness = 0.3, 0.1, 5
	// lineUpdates sharpen a line's steps at once. With several outputs they would swing from one run to the next.
	lineUpdates = 4
)

// learn changes a term's prior to suit the loss's gradient and curvature in its cells, as if the other terms were right.
func (t *term) learn(coefficients, gradient, curvatures matrix, dispersion float64) {
	n, width := t.Count, coefficients.Cols
	outputs := width / len(t.scales)
	// The data's precision at each cell, and that times its estimate.
	precisions, pulls := make([]float32, n*width), make([]float32, n*width)
	for at, curvature := range curvatures.Data {
		precisions[at] = curvature / float32(dispersion)
		pulls[at] = (curvature*coefficients.Data[at] - gradient.Data[at]) / float32(dispersion)
	}
	variances, squares, determined := t.variances.Data, make([]float32, n*width), make([]float32, n*width)
	count, firm, pull := 1, float64(cellFirmness), 1.0
	if t.Ordered {
		firm, pull = lineFirmness, linePull
	}
	if t.Ordered && outputs == 1 {
		count = lineUpdates
	}
	for range count {
		if t.Ordered {
			stepsOfChain(squares, determined, precisions, pulls, variances, width)
		}
		for at := 0; at < len(squares) && !t.Ordered; at++ {
			posterior := 1 / (precisions[at] + 1/variances[at])
			squares[at], determined[at] = pulls[at]*posterior*pulls[at]*posterior, precisions[at]*posterior
		}
		sizes, freedoms := make([]float32, width), make([]float32, width)
		for at := 0; at < len(squares); at += width {
			for j := range sizes {
				sizes[j], freedoms[j] = sizes[j]+squares[at+j]/variances[at+j], freedoms[j]+determined[at+j]
			}
		}
		scales := make([]float32, width)
		for fit, scale := range t.scales {
			size, freedom := firm*t.Variance*pull, firm
			for j := fit * outputs; j < (fit+1)*outputs; j++ {
				size, freedom = size+scale*float64(sizes[j]), freedom+float64(freedoms[j])
			}
			t.scales[fit] = size / freedom
			copy(scales[fit*outputs:], slices.Repeat([]float32{float32(t.scales[fit])}, outputs))
		}
		for at := 0; at < len(squares); at += width {
			for j, scale := range scales {
				if variances[at+j] = scale; t.Ordered {
					variances[at+j] = (tails*scale + squares[at+j]) / (tails + determined[at+j])
				}
			}
		}
	}
}

// stepsOfChain writes the square of each step's posterior mean, and the share of its prior variance that the data remove.
// A step is measured by the difference between what the cells on its two sides say, each side filtered towards it.
func stepsOfChain(squares, determined, precisions, pulls, variances []float32, width int) {
	const least = 1e-12
	left, leftPull := slices.Clone(precisions), slices.Clone(pulls)
	for at := width; at < len(left); at++ {
		kept := 1 / (1 + variances[at]*left[at-width])
		left[at], leftPull[at] = left[at]+kept*left[at-width], leftPull[at]+kept*leftPull[at-width]
	}
	right, rightPull := slices.Clone(precisions), slices.Clone(pulls)
	for at := len(left) - 1; at >= width; at-- {
		before, after := left[at-width]+least, right[at]+least
		determined[at] = variances[at] / (variances[at] + 1/before + 1/after)
		step := determined[at] * (rightPull[at]/after - leftPull[at-width]/before)
		squares[at] = step * step
		kept := 1 / (1 + variances[at]*right[at])
		right[at-width], rightPull[at-width] = right[at-width]+kept*right[at], rightPull[at-width]+kept*rightPull[at]
	}
}
