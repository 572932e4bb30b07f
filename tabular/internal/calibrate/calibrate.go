// Package calibrate turns the scores and logits of a table's models into one probability for each class.
package calibrate

import (
	"math"
	"slices"

	"github.com/mercer/mercer/internal/engine/compute"
	"github.com/mercer/mercer/internal/engine/dense"
	"github.com/mercer/mercer/internal/engine/elementwise"
	"github.com/mercer/mercer/internal/engine/simd"
	"github.com/mercer/mercer/internal/task"
	"github.com/mercer/mercer/nodes"
	"github.com/mercer/mercer/tabular/internal/coding"
	"gonum.org/v1/gonum/floats"
	"gorgonia.org/tensor"
)

// knots cut the range of a class's score, which least squares makes a rough probability.
// They crowd at the ends, where a logarithm bends most.
var knots = []float64{-0.5, -0.05, 0, 0.02, 0.05, 0.12, 0.25, 0.5, 0.75, 0.9, 1, 1.5}

// mostCoupled is the most classes whose scores all bear on each other's logits.
const mostCoupled = 64

// A calibration turns scores into logits. That of a class is a rising line through the knots of its own score,
// plus a bias, and a little of each other score.
type calibration struct {
	scores simd.Matrix[float64] // measured from the first knot, and no further than the last
	task.Task
	gemm compute.Gemm[float64]
}

// A curve holds the parameters of a calibration, or their gradient.
type curve struct {
	shared   []float64            // the logarithm of the slope between each two knots
	own      simd.Matrix[float64] // what each class adds to that
	bias     []float64
	ofClass  []float64            // what each class adds to all its slopes' logarithms
	coupling simd.Matrix[float64] // from scores to logits; empty for many classes
}

func (c *calibration) coupled() int {
	if c.Outputs > mostCoupled {
		return 0
	}
	return c.Outputs
}

func (c *calibration) size() int {
	return (len(knots)-1)*(c.Outputs+1) + 2*c.Outputs + c.coupled()*c.coupled()
}

func (c *calibration) curve(values []float64) curve {
	steps := len(knots) - 1
	take := func(rows, cols int) (m simd.Matrix[float64]) {
		m, values = simd.Dense(values, rows, cols), values[rows*cols:]
		return m
	}
	return curve{
		shared: take(1, steps).Data, own: take(c.Outputs, steps), bias: take(1, c.Outputs).Data,
		ofClass: take(1, c.Outputs).Data, coupling: take(c.coupled(), c.coupled()),
	}
}

// rises returns by how much each class's logit rises from each knot to the next.
func (p curve) rises() simd.Matrix[float64] {
	rises := simd.Zeros[float64](p.own.Rows, p.own.Cols)
	for at, own := range p.own.Data {
		k := at % rises.Cols
		rises.Data[at] = math.Exp(p.shared[k]+p.ofClass[at/rises.Cols]+own) * (knots[k+1] - knots[k])
	}
	return rises
}

// place returns the knot that a score lies after, and how far towards the next.
func place(score float64) (knot int, share float64) {
	score += knots[0]
	for knot < len(knots)-2 && score > knots[knot+1] {
		knot++
	}
	return knot, (score - knots[knot]) / (knots[knot+1] - knots[knot])
}

func (c *calibration) logits(p curve) simd.Matrix[float64] {
	rises, logits := p.rises(), simd.Zeros[float64](c.scores.Rows, c.Outputs)
	for class := range c.Outputs {
		heights := floats.CumSum(make([]float64, rises.Cols), rises.Row(class))
		for i := range logits.Rows {
			k, share := place(c.scores.Row(i)[class])
			logits.Row(i)[class] = p.bias[class] + heights[k] - (1-share)*rises.Row(class)[k]
		}
	}
	if c.coupled() > 0 {
		c.gemm.Multiply(logits, 1, c.scores.N(), p.coupling.N(), 1)
	}
	return logits
}

// logLoss returns that of all the rows, and its gradient in their logits.
func logLoss(t task.Task, logits simd.Matrix[float64]) (loss float64, errs simd.Matrix[float64]) {
	errs = simd.Zeros[float64](logits.Rows, t.Outputs)
	target, smoothing := make([]float64, t.Outputs), 0.3/float64(logits.Rows+2)
	for i, label := range t.Labels {
		for class := range target { // a little label smoothing keeps the slopes finite where no row is wrong
			target[class] = t.Weights[i] * smoothing / float64(t.Outputs)
		}
		target[label] += t.Weights[i] * (1 - smoothing)
		loss += elementwise.CrossEntropy(logits.Row(i), target, errs.Row(i), 1)
	}
	return loss, errs
}

// cost returns the log loss of all the rows plus the prior's, and sets its gradient.
func (c *calibration) cost(p, grad curve) float64 {
	cost, errs := logLoss(c.Task, c.logits(p))
	rises := p.rises()
	for class := range c.Outputs {
		within, own := make([]float64, rises.Cols), grad.own.Row(class)
		for i := range errs.Rows {
			k, share := place(c.scores.Row(i)[class])
			within[k] += errs.Row(i)[class]
			own[k] += share * errs.Row(i)[class]
		}
		for k := range slices.Backward(own) { // by now the bias has the errors of all the rows beyond this stretch
			own[k] = (own[k] + grad.bias[class]) * rises.Row(class)[k]
			grad.bias[class] += within[k]
		}
		floats.Add(grad.shared, own)
		grad.ofClass[class] = floats.Sum(own)
	}
	if c.coupled() > 0 {
		c.gemm.Multiply(grad.coupling, 1, c.scores.T(), errs.N(), 0)
	}
	return cost + p.prior(grad)
}

// usualSlope is that of a logit in its probability, around one half, as a logarithm.
const usualSlope = 1.4

// prior keeps the curve smooth and the classes alike. It adds its gradient to grad.
// Each precision is that of a normal distribution.
func (p curve) prior(grad curve) (cost float64) {
	pull := func(values, grads []float64, towards, precision float64) {
		for i, value := range values {
			cost += precision / 2 * (value - towards) * (value - towards)
			grads[i] += precision * (value - towards)
		}
	}
	pull(p.shared, grad.shared, usualSlope, 0.1)
	pull(p.own.Data, grad.own.Data, 0, 20)
	pull(p.ofClass, grad.ofClass, 0, 8)
	pull(p.bias, grad.bias, 0, 0.1)
	pull(p.coupling.Data, grad.coupling.Data, 0, 0.4)
	for k := range p.shared[1:] {
		const precision = 12
		step := p.shared[k+1] - p.shared[k]
		cost += precision / 2 * step * step
		grad.shared[k+1] += precision * step
		grad.shared[k] -= precision * step
	}
	return cost
}

func newCalibration(t task.Task, scores []float64) *calibration {
	c := &calibration{Task: t, scores: simd.Zeros[float64](len(scores)/t.Outputs, t.Outputs)}
	for at, score := range scores {
		c.scores.Data[at] = min(max(score, knots[0]), knots[len(knots)-1]) - knots[0]
	}
	return c
}

// A Curve turns least-squares scores into logits.
type Curve struct{ curve }

// Fit returns the curve that suits some rows' scores.
func Fit(t task.Task, scores []float64) Curve {
	c := newCalibration(t, scores)
	best := make([]float64, c.size())
	floats.AddConst(usualSlope, c.curve(best).shared)
	minimize(best, func(x, gradient []float64) float64 { return c.cost(c.curve(x), c.curve(gradient)) }, 0.01)
	return Curve{c.curve(best)}
}

// Logits returns those of some rows' scores.
func (p Curve) Logits(scores []float64) []float64 {
	return newCalibration(task.Task{Outputs: len(p.bias)}, scores).logits(p.curve).Data
}

// Layer returns a share of the curve, whose size is linear in the classes.
// If logits is set, its input has some after the scores, which it adds.
func (p Curve) Layer(share float64, logits bool, dt tensor.Dtype) nodes.Layer {
	rises, classes := p.rises(), p.own.Rows
	ramps := func(first int, low, high float64) *nodes.Ramps {
		codes := make([]coding.Code, classes)
		for class := range codes {
			codes[class] = coding.Code{Feature: first + class, Low: low, High: high}
		}
		return coding.Ramps(dt, codes)
	}
	times := func(factor float64, values []float64, shape ...int) *tensor.Dense {
		return dense.From(dt, floats.ScaleTo(make([]float64, len(values)), factor, values), shape...)
	}
	var parts []nodes.Layer
	for k := range rises.Cols {
		parts = append(parts, nodes.Sequence{ramps(0, knots[k], knots[k+1]), &nodes.Scale{Gain: times(share, simd.CopyAs[float64](rises.Sub(0, k, classes, 1)).Data, classes)}})
	}
	if first, last := knots[0], knots[len(knots)-1]; p.coupling.Rows > 0 {
		parts = append(parts, nodes.Sequence{ramps(0, first, last), &nodes.Dense{
			Width: classes, Weights: times(share*(last-first), p.coupling.Data, classes, classes), Bias: dense.Zeros(dt, classes),
		}})
	}
	if ones := slices.Repeat([]float64{1}, classes); logits {
		const reach = 128 // a ramp this far each way passes a logit on as it is
		parts = append(parts, nodes.Sequence{ramps(classes, -reach, reach), &nodes.Standardize{Mean: times(0.5, ones, classes), Gain: times(2*reach, ones, classes)}})
	}
	return nodes.Sequence{coding.Sum(parts...), shift(dt, share, p.bias)}
}
