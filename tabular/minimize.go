package tabular

import (
	"slices"

	"gonum.org/v1/gonum/floats"
)

// minimize lowers a smooth cost by L-BFGS, changing x in place, until a few steps gain less than enough together.
// cost is given a gradient of zeros to fill. (Gonum's optimize would add golang.org/x/tools to every user's modules.)
func minimize(x []float64, cost func(x, gradient []float64) float64, enough float64) {
	const mostSteps, remembered, patience = 150, 12, 5
	var past []move
	gradient := make([]float64, len(x))
	costs := []float64{cost(x, gradient)}
	for step := range mostSteps {
		if step >= patience && costs[step-patience]-costs[step] < enough {
			return
		}
		direction := newton(gradient, past)
		slope, next, nextGradient := floats.Dot(direction, gradient), make([]float64, len(x)), make([]float64, len(x))
		for length := 1.0; len(costs) == step+1; length /= 2 {
			if length < 1e-8 {
				return // rounding hides any further gain
			}
			clear(nextGradient)
			c := cost(floats.AddScaledTo(next, x, -length, direction), nextGradient)
			if c <= costs[step]-1e-4*length*slope {
				costs = append(costs, c)
			}
		}
		m := move{floats.SubTo(direction, next, x), floats.SubTo(gradient, nextGradient, gradient)}
		if floats.Dot(m.x, m.gradient) > 0 {
			past = append(past[max(0, len(past)+1-remembered):], m)
		}
		copy(x, next)
		gradient = nextGradient
	}
}

// A move is the change, over one step, in the point and in the gradient.
type move struct{ x, gradient []float64 }

// newton returns the gradient times the inverse of the curvature that the past moves imply.
func newton(gradient []float64, past []move) []float64 {
	direction, shares := slices.Clone(gradient), make([]float64, len(past))
	if len(past) == 0 {
		floats.Scale(1/max(1, floats.Norm(gradient, 2)), direction)
		return direction
	}
	for i, m := range slices.Backward(past) {
		shares[i] = floats.Dot(m.x, direction) / floats.Dot(m.x, m.gradient)
		floats.AddScaled(direction, -shares[i], m.gradient)
	}
	last := past[len(past)-1]
	floats.Scale(floats.Dot(last.x, last.gradient)/floats.Dot(last.gradient, last.gradient), direction)
	for i, m := range past {
		floats.AddScaled(direction, shares[i]-floats.Dot(m.gradient, direction)/floats.Dot(m.x, m.gradient), m.x)
	}
	return direction
}
