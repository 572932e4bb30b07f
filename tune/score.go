package tune

import (
	"math"
	"slices"

	"github.com/mercer/mercer/internal/decision"
	"github.com/mercer/mercer/internal/metrics"
	"github.com/mercer/mercer/internal/plan/recipe"
	"github.com/mercer/mercer/setting"
	"gonum.org/v1/gonum/stat"
)

// A Result is what a trial achieved on the rows that it held out. Its numbers are always finite.
type Result struct {
	// Error is the fraction of rows misclassified, or the root-mean-square error.
	Error float64 `json:"error"`
	// Value is that of the trial's Metric, if it has one.
	Value float64 `json:"value,omitempty"`
	// Score ranks the trials, lowest first. It is Value, or 1 less that where more is better. With no Metric, in regression
	// it is Error. For classes it is then half the Brier score at the best temperature, which follows Error but is less noisy.
	Score float64 `json:"score"`
	// Failure says how the trial diverged or collapsed. It then has no Error or Score, and ranks last.
	Failure string `json:"failure,omitempty"`
	// Unfinished marks a trial that was stopped, or never started.
	Unfinished bool `json:"unfinished,omitempty"`
}

// An outcome is what a trial made of one fold.
type outcome struct {
	metrics.Batch
	failure error
}

// checkMetric refuses one that the trial's folds could not be ranked by.
func (t Trial) checkMetric(p Problem) error {
	var keys []string
	for _, m := range metrics.All {
		if m.Regression == (p.Classes == 0) && m != metrics.Coverage {
			keys = append(keys, m.Key)
		}
	}
	switch {
	case t.Metric == metrics.Cost.Key && t.Goal.Costs == nil:
		return setting.Errorf("{Metric} %q needs {Costs}", t.Metric)
	case t.Metric == metrics.Coverage.Key && p.Classes == 0:
		return setting.Errorf("{Metric} %q cannot tell trials apart, since all are calibrated to one coverage: choose by %q", t.Metric, metrics.Width.Key)
	case t.Metric == "":
		return nil
	}
	return recipe.OneOf("Metric", t.Metric, keys...)
}

// score pools the folds.
func (t Trial) score(folds []*outcome) Result {
	var batches []metrics.Batch
	for _, o := range folds {
		if o.failure != nil {
			return Result{Failure: o.failure.Error()}
		}
		batches = append(batches, o.Batch)
	}
	b := metrics.Pool(batches)
	r := Result{Error: b.Wrong()}
	if r.Score = r.Error; !(r.Error < math.Inf(1)) {
		return Result{Failure: "its predictions overflow"}
	}
	if b.Classes != nil && t.Metric == "" {
		// A penalty shrinks the scores without changing their order, so a trial is not held to its own confidence.
		_, r.Score = metrics.Temperature(b.Task, logarithms(b.Predicted, 0), metrics.HalfBrier)
	}
	if t.Metric == "" && t.Goal.IsZero() {
		return r
	}
	if err := t.calibrate(&b); err != nil {
		return Result{Failure: err.Error()}
	}
	if r.Error = b.Wrong(); t.Metric == "" {
		return r
	}
	value, defined := metrics.Score(b).Values[t.Metric]
	if r.Value, r.Score = value, value; !defined {
		return Result{Failure: "the held-out rows do not define its " + t.Metric}
	}
	if metrics.ByKey(t.Metric).Gain {
		r.Score = 1 - value
	}
	return r
}

// calibrate gives the pooled folds what a winner would get from them: a temperature and thresholds, or intervals, here of one width.
func (t Trial) calibrate(b *metrics.Batch) (err error) {
	if b.Classes != nil {
		logits := logarithms(b.Predicted, 1e-30)
		temperature, _ := metrics.Temperature(b.Task, logits, metrics.Platt(b.Len()))
		b.Predicted = metrics.Softmax(logits, b.Outputs, temperature)
		b.Decision, err = decision.Fit(t.Goal, b.Task, b.Predicted)
		return err
	}
	b.Low, b.High, b.Level = slices.Clone(b.Predicted), slices.Clone(b.Predicted), metrics.Level
	for j := range b.Outputs {
		sizes, weights := b.Column(j), slices.Clone(b.Weights)
		for i := range sizes {
			sizes[i] = math.Abs(sizes[i] - b.Predicted[i*b.Outputs+j])
		}
		stat.SortWeighted(sizes, weights)
		radius := stat.Quantile(b.Level, stat.Empirical, sizes, weights)
		for at := j; at < len(b.Low); at += b.Outputs {
			b.Low[at], b.High[at] = b.Low[at]-radius, b.High[at]+radius
		}
	}
	return nil
}

func logarithms(probabilities []float64, least float64) []float64 {
	logits := make([]float64, len(probabilities))
	for at, p := range probabilities {
		logits[at] = math.Log(max(least, p))
	}
	return logits
}
