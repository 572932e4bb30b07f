// Package calibrate turns a table's least-squares scores for classes into probabilities.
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
// plus a bias, a little of each other score, and a share of the logistic regression's logit.
type calibration struct {
	scores simd.Matrix[float64] // measured from the first knot, and no further than the last
	odds   []float32            // the logits of the logistic regression; empty without one
	task.Task
	gemm compute.Gemm[float64]
}

// A curve holds the parameters of a calibration, or their gradient.
type curve struct {
	shared   []float64            // the logarithm of the slope between each two knots
	own      simd.Matrix[float64] // what each class adds to that
	bias     []float64
	trust    []float64            // one value: the logarithm of the logistic regression's share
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
	return (len(knots)-1)*(c.Outputs+1) + 2*c.Outputs + 1 + c.coupled()*c.coupled()
}

func (c *calibration) curve(values []float64) curve {
	steps := len(knots) - 1
	take := func(rows, cols int) (m simd.Matrix[float64]) {
		m, values = simd.Dense(values, rows, cols), values[rows*cols:]
		return m
	}
	return curve{
		shared: take(1, steps).Data, own: take(c.Outputs, steps), bias: take(1, c.Outputs).Data,
		trust: take(1, 1).Data, ofClass: take(1, c.Outputs).Data, coupling: take(c.coupled(), c.coupled()),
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
	trust := math.Exp(p.trust[0])
	for at, logit := range c.odds {
		logits.Data[at] += trust * float64(logit)
	}
	if c.coupled() > 0 {
		c.gemm.Multiply(logits, 1, c.scores.N(), p.coupling.N(), 1)
	}
	return logits
}

// cost returns the log loss of all the rows plus the prior's, and sets its gradient.
func (c *calibration) cost(p, grad curve) (cost float64) {
	logits, rises, target := c.logits(p), p.rises(), make([]float64, c.Outputs)
	errs, smoothing := simd.Zeros[float64](logits.Rows, c.Outputs), 0.3/float64(logits.Rows+2)
	for i, label := range c.Labels {
		for class := range target { // a little label smoothing keeps the slopes finite where no row is wrong
			target[class] = c.Weights[i] * smoothing / float64(c.Outputs)
		}
		target[label] += c.Weights[i] * (1 - smoothing)
		cost += elementwise.CrossEntropy(logits.Row(i), target, errs.Row(i), 1)
	}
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
	trust := math.Exp(p.trust[0])
	for at, logit := range c.odds {
		grad.trust[0] += trust * float64(logit) * errs.Data[at]
	}
	if c.coupled() > 0 {
		c.gemm.Multiply(grad.coupling, 1, c.scores.T(), errs.N(), 0)
	}
	return cost + p.prior(grad)
}

// usualSlope is that of a logit in its probability, around one half, as a logarithm.
const usualSlope = 1.4

// usualTrust is the logistic regression's share, as a logarithm.
const usualTrust = -1.5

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
	pull(p.trust, grad.trust, usualTrust, 0.5)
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

func newCalibration(t task.Task, scores []float64, odds []float32) *calibration {
	c := &calibration{Task: t, scores: simd.Zeros[float64](t.Len(), t.Outputs), odds: odds}
	for at, score := range scores {
		c.scores.Data[at] = min(max(score, knots[0]), knots[len(knots)-1]) - knots[0]
	}
	return c
}

// Fit fits a calibration to some rows' scores, and to a logistic regression's logits if there are any.
// It returns the layers that take both side by side, and the rows' calibrated logits.
func Fit(t task.Task, scores []float64, odds []float32, dt tensor.Dtype) ([]nodes.Layer, []float64) {
	c := newCalibration(t, scores, odds)
	best := make([]float64, c.size())
	floats.AddConst(usualSlope, c.curve(best).shared)
	c.curve(best).trust[0] = usualTrust
	minimize(best, func(x, gradient []float64) float64 { return c.cost(c.curve(x), c.curve(gradient)) }, 0.01)
	return c.curve(best).layers(dt), c.logits(c.curve(best)).Data
}

func (p curve) layers(dt tensor.Dtype) []nodes.Layer {
	rises, classes := p.rises(), p.own.Rows
	var codes []coding.Code
	weights, bias := simd.Zeros[float64](len(rises.Data)+classes, classes), slices.Clone(p.bias)
	for at, rise := range rises.Data {
		class, k := at/rises.Cols, at%rises.Cols
		codes = append(codes, coding.Code{Feature: class, Low: knots[k], High: knots[k+1]})
		if p.coupling.Rows > 0 {
			floats.ScaleTo(weights.Row(at), knots[k+1]-knots[k], p.coupling.Row(class))
		}
		weights.Row(at)[class] += rise
	}
	const reach = 64 // a ramp this far each way passes a logit on as it is
	for class := range classes {
		codes = append(codes, coding.Code{Feature: classes + class, Low: -reach, High: reach})
		weights.Row(len(rises.Data) + class)[class] = 2 * reach * math.Exp(p.trust[0])
	}
	return []nodes.Layer{coding.Ramps(dt, codes), &nodes.Dense{
		Width: classes, Weights: dense.From(dt, weights.Data, weights.Rows, classes),
		Bias: dense.From(dt, bias, classes),
	}}
}
