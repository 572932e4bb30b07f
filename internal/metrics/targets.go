package metrics

import "math"

// A targetTally is the part of a [Tally] that only a regression has.
type targetTally struct {
	targets []target
	level   float64
}

type target struct {
	squared, absolute, inside, width mean
	values                           histogram
	centre, squares                  float64 // the values' mean, and their squares about it
}

func newTargetTally(count int, level float64) *targetTally {
	t := &targetTally{make([]target, count), level}
	for j := range t.targets {
		t.targets[j].values = newHistogram(count)
	}
	return t
}

// add counts one of a batch's rows, and returns its mean squared error.
func (t *targetTally) add(b Batch, i int, weight float64) (loss float64) {
	for j, value := range b.Target(i) {
		own, at := &t.targets[j], i*b.Outputs+j
		residual := value - b.Predicted[at]
		own.squared.add(residual*residual, weight)
		own.absolute.add(math.Abs(residual), weight)
		own.values.add(value, 0, weight)
		before := value - own.centre // Welford's update, which keeps its digits far from zero
		own.centre += before * (weight / own.squared.weight)
		own.squares += weight * before * (value - own.centre)
		if loss += residual * residual / float64(b.Outputs); b.Low != nil {
			own.inside.add(Indicator(b.Low[at] <= value && value <= b.High[at]), weight)
			own.width.add(b.High[at]-b.Low[at], weight)
		}
	}
	return loss
}

func (t *targetTally) score(s *Scores, squared *mean, effect float64) {
	var parts []Scores
	var variance float64
	for j := range t.targets {
		parts = append(parts, t.targets[j].score(s.Rows, t.level, effect))
		variance += t.targets[j].squares / squared.weight / float64(len(t.targets))
	}
	if s.average(parts); len(parts) > 1 {
		s.Targets = parts
	}
	s.Level = parts[0].Level
	s.setRMSE(squared, variance, effect)
}

func (s Scores) setRMSE(squared *mean, variance, effect float64) {
	ends := squared.ofPositive(effect)
	s.set(RMSE, math.Sqrt(squared.value()), math.Sqrt(variance), math.Sqrt(ends[0]), math.Sqrt(ends[1]))
}

// score takes for its baselines the best constant: the mean, for the MAE the median, and the middle of the values for an interval.
func (t *target) score(rows int, level, effect float64) Scores {
	s, total, bins := newScores(rows), t.squared.weight, t.values.sorted()
	median, low, high := quantile(bins, total/2), quantile(bins, total*(1-level)/2), quantile(bins, total*(1+level)/2)
	var deviation, inside mean
	for _, b := range bins {
		deviation.add(math.Abs(b.at-median), b.weight)
		inside.add(Indicator(low <= b.at && b.at <= high), b.weight)
	}
	s.setRMSE(&t.squared, t.squares/total, effect)
	s.set(MAE, t.absolute.value(), deviation.value())
	if s.set(R2, 1-t.squared.sum/t.squares, 0); t.width.weight > 0 {
		s.Level = level
		s.set(Coverage, t.inside.value(), inside.value(), t.inside.ofShare(effect)...)
		s.set(Width, t.width.value(), high-low)
	}
	return s
}
