package calibrate

import (
	"math"
	"slices"

	"github.com/mercer/mercer/internal/engine/dense"
	"github.com/mercer/mercer/nodes"
	"gorgonia.org/tensor"

	"github.com/mercer/mercer/internal/engine/simd"
	"github.com/mercer/mercer/internal/task"
	"gonum.org/v1/gonum/floats"
)

// A Stack blends several models' logits: each has a share, and each class a bias.
type Stack struct{ Shares, Bias []float64 }

// Logits returns the blend of the models' logits.
func (s Stack) Logits(models [][]float64) []float64 {
	logits := slices.Repeat(s.Bias, len(models[0])/len(s.Bias))
	for i, own := range models {
		floats.AddScaled(logits, s.Shares[i], own)
	}
	return logits
}

// stackCost returns the log loss plus a prior that holds the shares near equal, and sets its gradient.
// x has the shares' square roots, which keeps them from going negative, and then the bias.
func stackCost(t task.Task, models [][]float64, x, gradient []float64) float64 {
	const sharePrior, biasPrior = 8, 4 // precisions
	s := stackAt(x, len(models))
	cost, errs := logLoss(t, simd.Dense(s.Logits(models), t.Len(), t.Outputs))
	for i, share := range s.Shares {
		away := share - 1/float64(len(models))
		cost, gradient[i] = cost+sharePrior/2*away*away, 2*x[i]*(floats.Dot(errs.Data, models[i])+sharePrior*away)
	}
	ofBias := floats.ScaleTo(gradient[len(models):], biasPrior, s.Bias)
	for i := range errs.Rows {
		floats.Add(ofBias, errs.Row(i))
	}
	return cost + biasPrior/2*floats.Dot(s.Bias, s.Bias)
}

func stackAt(x []float64, models int) Stack {
	return Stack{floats.MulTo(make([]float64, models), x[:models], x[:models]), x[models:]}
}

// FitStack returns the stack that suits some rows. A model that adds next to nothing gets no share.
func FitStack(t task.Task, models [][]float64) Stack {
	const leastShare = 0.01
	x := append(slices.Repeat([]float64{1 / math.Sqrt(float64(len(models)))}, len(models)), make([]float64, t.Outputs)...)
	minimize(x, func(x, gradient []float64) float64 { return stackCost(t, models, x, gradient) }, 0.01)
	s := stackAt(x, len(models))
	for i, share := range s.Shares {
		if share < leastShare*slices.Max(s.Shares) {
			s.Shares[i] = 0
		}
	}
	return s
}

// Layer returns the one that adds the bias. The shares go into the models' own weights.
func (s Stack) Layer(dt tensor.Dtype) nodes.Layer { return shift(dt, 1, s.Bias) }

// shift returns the layer that adds a share of a bias.
func shift(dt tensor.Dtype, share float64, bias []float64) nodes.Layer {
	n := len(bias)
	return &nodes.Standardize{Mean: dense.From(dt, floats.ScaleTo(make([]float64, n), -share, bias), n), Gain: dense.From(dt, slices.Repeat([]float64{1}, n), n)}
}
