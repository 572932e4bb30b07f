package calibrate

import (
	"context"
	"math"
	"slices"

	"github.com/pkg/errors"
	"github.com/mercer/mercer/internal/engine/compute"
	"github.com/mercer/mercer/internal/engine/elementwise"
	"github.com/mercer/mercer/internal/engine/simd"
	"github.com/mercer/mercer/internal/monitor"
	"github.com/mercer/mercer/internal/task"
	"gonum.org/v1/gonum/floats"
)

type matrix = simd.Matrix[float32]

// A Logistic is a logistic regression on the codes. Least squares adds effects to a probability,
// while this multiplies its odds, which suits a rare class better.
type Logistic struct {
	Slopes matrix // (codes, classes)
	// OutOfFold holds each row's logits from the fit that lacked it, less a bias that the calibration supplies.
	OutOfFold matrix
}

// A regression is the rows that each fold's coefficients are fitted to. Those have a row for each class.
type regression struct {
	task.Task
	features matrix // the last is a constant
	gemm     compute.Gemm[float32]
}

func (r *regression) slopes(coefficients []float64) matrix {
	return simd.CopyAs[float32](simd.Dense(coefficients, r.Outputs, r.features.Cols))
}

// loss returns the log loss of the rows that count, and sets its gradient unless that is nil.
func (r *regression) loss(coefficients, gradient []float64, counts func(row int) bool) (loss float64) {
	logits, errs := simd.Zeros[float32](r.Len(), r.Outputs), simd.Zeros[float32](r.Len(), r.Outputs)
	r.gemm.Multiply(logits, 1, r.features.N(), r.slopes(coefficients).T(), 0)
	target := make([]float32, r.Outputs)
	for row, label := range r.Labels {
		if counts(row) {
			target[label] = float32(r.Weights[row])
			loss += elementwise.CrossEntropy(logits.Row(row), target, errs.Row(row), 1)
			target[label] = 0
		}
	}
	if gradient != nil {
		sums := simd.Zeros[float32](r.Outputs, r.features.Cols)
		r.gemm.Multiply(sums, 1, errs.T(), r.features.N(), 0)
		simd.Convert(simd.Dense(gradient, sums.Rows, sums.Cols), sums)
	}
	return loss
}

// cost returns the penalised loss of the rows outside a fold, as [minimize] takes it.
func (r *regression) cost(penalty float64, inFold func(row int) bool) func(x, gradient []float64) float64 {
	return func(x, gradient []float64) float64 {
		loss := r.loss(x, gradient, func(row int) bool { return !inFold(row) })
		floats.AddScaled(gradient, penalty, x)
		return loss + penalty/2*floats.Dot(x, x)
	}
}

// fit changes the coefficients to suit the rows outside a fold. It returns the loss of those inside.
func (r *regression) fit(coefficients []float64, penalty float64, inFold func(row int) bool) float64 {
	minimize(coefficients, r.cost(penalty, inFold), 2e-4*float64(r.Len()))
	return r.loss(coefficients, nil, inFold)
}

// FitLogistic fits some codes, times their gains, without each of a few folds of the rows, and averages the fits.
// The rows of one block are in the same fold. It returns nil where that would cost too much or the rows are too few, or if it is stopped.
func FitLogistic(ctx context.Context, m monitor.Monitor, t task.Task, codes matrix, gains []float32, blocks []int) (*Logistic, error) {
	const folds, mostCoefficients = 5, 50000
	n, width, classes := codes.Rows, codes.Cols, t.Outputs
	if width*classes > mostCoefficients || n < 4*folds {
		return nil, nil
	}
	r := &regression{Task: t, features: simd.Zeros[float32](n, width+1)}
	for i := range n {
		simd.Multiply(r.features.Row(i)[:width], codes.Row(i), gains)
		r.features.Row(i)[width] = 1
	}
	// The penalty falls while the first fold gains by it.
	start, penalty, lowest := make([]float64, classes*(width+1)), 10.0, math.Inf(1)
	for next := penalty; next > 1e-3 && !m.Stopped() && ctx.Err() == nil; next /= 4 {
		trial := slices.Clone(start)
		loss := r.fit(trial, next, func(row int) bool { return blocks[row]%folds == 0 || n < 2000 && blocks[row]%folds == 1 })
		if loss > lowest*0.998 {
			break
		}
		start, penalty, lowest = trial, next, loss
	}
	l := &Logistic{simd.Zeros[float32](width, classes), simd.Zeros[float32](n, classes)}
	for fold := range folds {
		m.Step("logistic", fold, folds)
		if err := ctx.Err(); err != nil || m.Stopped() {
			return nil, errors.WithStack(err)
		}
		clear(start) // another fold's coefficients have seen this one's rows
		r.fit(start, penalty, func(row int) bool { return blocks[row]%folds == fold })
		slopes := r.slopes(start).Left(width)
		logits := compute.Product(r.features.Left(width).N(), slopes.T())
		for row, block := range blocks {
			if block%folds == fold {
				copy(l.OutOfFold.Row(row), logits.Row(row))
			}
		}
		for class := range classes {
			for j, slope := range slopes.Row(class) {
				l.Slopes.Row(j)[class] += slope * gains[j] / folds
			}
		}
	}
	return l, nil
}
