package tabular

import (
	"context"
	"math"
	"slices"

	"github.com/pkg/errors"
	"github.com/mercer/mercer/internal/engine/compute"
	"github.com/mercer/mercer/internal/engine/elementwise"
	"github.com/mercer/mercer/internal/engine/simd"
	"github.com/mercer/mercer/internal/halt"
	"github.com/mercer/mercer/train"
)

// A logistic is a logistic regression on the codes. Least squares adds effects to a probability,
// while this multiplies its odds, which suits a rare class better.
type logistic struct {
	slopes matrix // (codes, classes)
	judged matrix // logits, less a bias that the calibration supplies
}

// A logisticFit is the problem of one fold.
type logisticFit struct {
	features matrix // the last is a constant
	labels   []int
	weights  []float64
	classes  int
	gemm     compute.Gemm[float32]
}

// slopes lays out coefficients, which have a row for each class.
func (p *logisticFit) slopes(coefficients []float64) matrix {
	m := zeros(p.classes, p.features.Cols)
	for at, value := range coefficients {
		m.Data[at] = float32(value)
	}
	return m
}

// loss returns the log loss of the rows that count, and sets its gradient unless that is nil.
func (p *logisticFit) loss(coefficients, gradient []float64, counts func(row int) bool) (loss float64) {
	logits, target := zeros(p.features.Rows, p.classes), make([]float32, p.classes)
	errs := zeros(logits.Rows, logits.Cols)
	p.gemm.Multiply(logits, 1, p.features.N(), p.slopes(coefficients).T(), 0)
	for row, label := range p.labels {
		if counts(row) {
			target[label] = float32(p.weights[row])
			loss += elementwise.CrossEntropy(logits.Row(row), target, errs.Row(row), 1)
			target[label] = 0
		}
	}
	if gradient != nil {
		sums := zeros(p.classes, p.features.Cols)
		p.gemm.Multiply(sums, 1, errs.T(), p.features.N(), 0)
		for at, value := range sums.Data {
			gradient[at] = float64(value)
		}
	}
	return loss
}

// fit changes the coefficients to suit the rows outside a fold. It returns the loss of those inside.
func (p *logisticFit) fit(coefficients []float64, penalty float64, inside func(row int) bool) float64 {
	minimize(coefficients, func(x, gradient []float64) float64 {
		r := simd.For[float64]()
		loss := p.loss(x, gradient, func(row int) bool { return !inside(row) })
		r.Combine(gradient, 1, gradient, penalty, x)
		return loss + penalty/2*r.Dot(x, x)
	}, 2e-4*float64(p.features.Rows))
	return p.loss(coefficients, nil, inside)
}

// fitLogistic fits each of a few folds of the sample without its rows, and averages them.
// It returns nil where that would cost too much or the rows are too few, or if it is stopped.
func (f *fitting) fitLogistic(ctx context.Context) (*logistic, error) {
	const folds, mostCoefficients = 5, 50000
	n, codes, classes := f.sample.Rows, f.sample.Cols, f.targets.Cols
	if codes*classes > mostCoefficients || n < 4*folds || f.heldOut == nil && f.judged.len() > n {
		return nil, nil
	}
	gains := f.codeView(lesson{codes: f.sample}, 1).start
	t := f.training.head(n)
	p := &logisticFit{features: zeros(n, codes+1), labels: t.labels, weights: t.weights, classes: classes}
	for i := range n {
		simd.Multiply(p.features.Row(i)[:codes], f.sample.Row(i), gains)
		p.features.Row(i)[codes] = 1
	}
	// The penalty falls while the first fold gains by it.
	start, penalty, lowest := make([]float64, classes*(codes+1)), 10.0, math.Inf(1)
	for next := penalty; next > 1e-3 && !halt.Asked(f.Stop) && ctx.Err() == nil; next /= 4 {
		trial := slices.Clone(start)
		loss := p.fit(trial, next, func(row int) bool { return row%folds == 0 || n < 2000 && row%folds == 1 })
		if loss > lowest*0.998 {
			break
		}
		start, penalty, lowest = trial, next, loss
	}
	l, leftOut := &logistic{slopes: zeros(codes, classes)}, zeros(n, classes)
	for fold := range folds {
		f.report("logistic", train.Progress{Step: fold, Steps: folds})
		if err := ctx.Err(); err != nil || halt.Asked(f.Stop) {
			return nil, errors.WithStack(err)
		}
		clear(start) // another fold's coefficients have seen this one's rows
		p.fit(start, penalty, func(row int) bool { return row%folds == fold })
		slopes := p.slopes(start).Sub(0, 0, classes, codes)
		logits := compute.Product(p.features.Sub(0, 0, n, codes).N(), slopes.T())
		for row := fold; row < n; row += folds {
			copy(leftOut.Row(row), logits.Row(row))
		}
		for class := range classes {
			for j, slope := range slopes.Row(class) {
				l.slopes.Row(j)[class] += slope * gains[j] / folds
			}
		}
	}
	if f.heldOut == nil {
		l.judged = leftOut.Band(0, f.judged.len())
		return l, nil
	}
	held, err := f.heldOut.codes(ctx, f.coding, 0, f.heldOut.len())
	l.judged = compute.Product(held.N(), l.slopes.N())
	return l, err
}
