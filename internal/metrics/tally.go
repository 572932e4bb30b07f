package metrics

import (
	"cmp"
	"slices"

	"github.com/mercer/mercer/internal/decision"
	"github.com/mercer/mercer/internal/task"
)

// A Batch is some rows, and their predictions.
type Batch struct {
	task.Task
	// Predicted holds the probabilities or the targets, a row after another.
	Predicted []float64
	// Decision gives the answers. Under nil they are the likeliest classes.
	Decision *decision.Decision
	// Low and High are the ends of a regression's intervals at Level, laid out likewise, or nil.
	Low, High []float64
	Level     float64
	// Groups and Times, if set, tell which rows' errors may go together.
	Groups []int
	Times  []float64
}

// Append adds the next row's prediction, and any interval.
func (b *Batch) Append(predicted, low, high []float64) {
	b.Predicted, b.Low, b.High = append(b.Predicted, predicted...), append(b.Low, low...), append(b.High, high...)
}

// Wrong returns the share of rows whose answer is wrong, or the root-mean-square error. Unlike a [Tally], it sorts nothing.
func (b Batch) Wrong() float64 {
	if b.Decision == nil {
		return ErrorOf(b.Task, b.Predicted)
	}
	return Mean(b.Task, b.Predicted, func(row Row) float64 { return Indicator(b.Decision.Answer(row.Predicted) != row.Label) })
}

// Pool joins the rows and predictions of some batches that have the same classes.
func Pool(batches []Batch) Batch {
	pooled := Batch{Task: batches[0].Select(nil)}
	for _, b := range batches {
		pooled.Task, pooled.Predicted = pooled.Concat(b.Task), append(pooled.Predicted, b.Predicted...)
	}
	return pooled
}

// Score returns the scores of one batch.
func Score(b Batch) Scores {
	t := NewTally()
	t.Add(b)
	return t.Scores()
}

// A Tally takes a batch at a time, so that a file can be scored without being held.
type Tally struct {
	rows int
	unit float64 // of weight, which keeps its square finite
	// loss is each row's error, or its squared error. The histograms sum it by group and by time.
	loss          mean
	groups, times histogram

	classes *classTally
	targets *targetTally
}

// NewTally returns an empty one.
func NewTally() *Tally {
	const share = 16
	return &Tally{groups: newHistogram(share), times: newHistogram(share)}
}

// Add counts a batch. Any class that the model lacks is known by its name, since each batch numbers those afresh.
func (t *Tally) Add(b Batch) {
	for i, weight := range b.Weights {
		if weight == 0 {
			continue
		}
		if t.rows++; t.rows == 1 {
			t.start(b)
		}
		var loss float64
		if weight /= t.unit; t.classes != nil {
			loss = t.classes.add(b, i, weight)
		} else {
			loss = t.targets.add(b, i, weight)
		}
		if t.loss.add(loss, weight); b.Groups != nil {
			t.groups.add(float64(b.Groups[i]), loss, weight)
		}
		if b.Times != nil {
			t.times.add(b.Times[i], loss, weight)
		}
	}
}

func (t *Tally) start(b Batch) {
	if t.unit = slices.Max(b.Weights); b.Classes != nil {
		t.classes = newClassTally(b.Classes[:b.Outputs], b.Decision)
	} else {
		t.targets = newTargetTally(b.Outputs, cmp.Or(b.Level, Level))
	}
}

// Scores returns those of the rows so far. It has no Values if none has any weight.
func (t *Tally) Scores() Scores {
	const stretches = 8 // of time
	s := newScores(t.rows)
	effect := max(designEffect(&t.loss, t.groups.sorted()), designEffect(&t.loss, merged(t.times.sorted(), stretches)))
	if t.classes != nil {
		t.classes.score(&s, &t.loss, effect)
	} else if t.targets != nil {
		t.targets.score(&s, &t.loss, effect)
	}
	return s
}
