package metrics

import (
	"cmp"
	"math"
)

// A Baseline is the tally of a constant guess: the [Error] of the rows' commonest class, or the [RMSE] of their mean.
// It also has each class's recall.
type Baseline struct {
	weight  float64
	classes map[string]*mean // of each class's errors
	means   []float64
	squares float64 // about those means
}

// Add implements [Tally].
func (b *Baseline) Add(row Row) {
	if b.weight == 0 {
		b.classes, b.means = map[string]*mean{}, make([]float64, len(row.Target))
	}
	if row.Weight == 0 {
		return
	}
	b.weight += row.Weight
	for j, target := range row.Target { // Welford's update, which keeps its digits far from zero
		before := target - b.means[j]
		b.means[j] += before * row.Weight / b.weight
		b.squares += row.Weight * before * (target - b.means[j])
	}
	if row.Target == nil {
		b.classes[row.Class] = cmp.Or(b.classes[row.Class], &mean{loss: ZeroOne})
		b.classes[row.Class].Add(row)
	}
}

// Value implements [Tally].
func (b *Baseline) Value() float64 {
	if len(b.means) > 0 {
		return math.Sqrt(b.squares / b.weight / float64(len(b.means)))
	}
	var commonest float64
	for _, class := range b.classes {
		commonest = max(commonest, class.weight)
	}
	return max(0, 1-commonest/b.weight)
}

// Recall returns, for each class that has rows, the share of them that the predictions got right.
func (b *Baseline) Recall() map[string]float64 {
	recall := map[string]float64{}
	for name, class := range b.classes {
		recall[name] = 1 - class.Value()
	}
	return recall
}
