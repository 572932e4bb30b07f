package tune

import (
	"math"
	"slices"

	"github.com/mercer/mercer/internal/engine/dense"
	"github.com/mercer/mercer/model"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"
	"gorgonia.org/tensor"
)

// A Result is what a trial achieved on the rows that it held out. Its numbers are always finite.
type Result struct {
	// Error is the fraction of rows misclassified, or the root-mean-square error.
	Error float64 `json:"error"`
	// Score ranks the trials, lowest first. In regression it is Error. For classes it is half the Brier score
	// at the best temperature, which follows Error but is less noisy.
	Score float64 `json:"score"`
	// Failure says how the trial diverged or collapsed. It then has no Error or Score, and ranks last.
	Failure string `json:"failure,omitempty"`
	// Unfinished marks a trial that was stopped, or never started.
	Unfinished bool `json:"unfinished,omitempty"`
}

// An outcome is what a trial made of one fold.
type outcome struct {
	labels      []int
	targets     *tensor.Dense
	weights     []float64 // nil counts the rows alike
	predictions []model.Prediction
	failure     error
}

// score pools the folds.
func score(folds []*outcome, balanced bool) Result {
	var (
		predictions []model.Prediction
		labels      []int
		targets     []float64
		weights     []float64
	)
	for _, o := range folds {
		if o.failure != nil {
			return Result{Failure: o.failure.Error()}
		}
		predictions, labels = append(predictions, o.predictions...), append(labels, o.labels...)
		if weights = append(weights, o.weights...); o.weights == nil {
			weights = append(weights, slices.Repeat([]float64{1}, len(o.predictions))...)
		}
		if o.targets != nil {
			targets = append(targets, dense.Float64s(o.targets)...)
		}
	}
	if targets == nil {
		return scoreClasses(predictions, labels, weights, balanced)
	}
	squares, width := make([]float64, len(predictions)), len(targets)/len(predictions)
	for i, p := range predictions {
		squares[i] = math.Pow(floats.Distance(p.Values, targets[i*width:][:width], 2), 2) / float64(width)
	}
	rmse := math.Sqrt(stat.Mean(squares, weights))
	if !(rmse < math.Inf(1)) {
		return Result{Failure: "its predictions overflow"}
	}
	return Result{Error: rmse, Score: rmse}
}

func scoreClasses(predictions []model.Prediction, labels []int, weights []float64, balanced bool) (r Result) {
	classes := len(predictions[0].Values)
	counts := make([]float64, classes)
	for i, label := range labels {
		counts[label] += weights[i]
	}
	for i, label := range labels {
		if balanced && weights[i] > 0 {
			weights[i] /= counts[label]
		}
		if predictions[i].Label != label {
			r.Error += weights[i]
		}
	}
	// A penalty shrinks the scores without changing the decisions, so a trial is not held to its own confidence.
	r.Score = math.Inf(1)
	logs, sharpened := make([][]float64, len(labels)), make([]float64, classes)
	for i, p := range predictions {
		top := p.Values[p.Label]
		for _, value := range p.Values {
			logs[i] = append(logs[i], math.Log(value/top))
		}
	}
	for _, sharpness := range floats.LogSpan(make([]float64, 21), 1.0/4, 8) {
		var brier float64
		for i, label := range labels {
			for class, value := range logs[i] {
				sharpened[class] = math.Exp(sharpness * value)
			}
			floats.Scale(1/floats.Sum(sharpened), sharpened)
			sharpened[label]--
			brier += weights[i] * floats.Dot(sharpened, sharpened)
		}
		r.Score = min(r.Score, brier/2)
	}
	total := floats.Sum(weights)
	return Result{Error: r.Error / total, Score: r.Score / total}
}
