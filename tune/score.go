package tune

import (
	"math"

	"github.com/mercer/mercer/internal/metrics"
	"github.com/mercer/mercer/internal/task"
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
	task.Task
	predicted []float64 // a row after another
	failure   error
}

// score pools the folds.
func score(folds []*outcome, balanced bool) Result {
	pooled := outcome{Task: folds[0].Select(nil)}
	for _, o := range folds {
		if o.failure != nil {
			return Result{Failure: o.failure.Error()}
		}
		pooled.Task, pooled.predicted = pooled.Concat(o.Task), append(pooled.predicted, o.predicted...)
	}
	t := pooled.Task
	if balanced {
		t = t.Weighted(t.Balanced())
	}
	r := Result{Error: metrics.Main(t).Of(metrics.Rows(t, pooled.predicted))}
	if r.Score = r.Error; !(r.Error < math.Inf(1)) {
		return Result{Failure: "its predictions overflow"}
	}
	if t.Classes != nil {
		// A penalty shrinks the scores without changing the decisions, so a trial is not held to its own confidence.
		for at, probability := range pooled.predicted {
			pooled.predicted[at] = math.Log(probability)
		}
		_, r.Score = metrics.Temperature(t, pooled.predicted, metrics.HalfBrier)
	}
	return r
}
