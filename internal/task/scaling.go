package task

import (
	"cmp"
	"math"
	"slices"

	"github.com/mercer/mercer/internal/engine/stats"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"
)

// A Scaling leads from a network's outputs to targets. The zero value leaves them as they are.
type Scaling struct {
	// An output becomes z = output·Scale + Mean.
	Mean, Scale []float64
	// Where Unit is above 0, the target is Unit·sinh(z). So z is its logarithm, but near and below 0 too.
	Unit []float64
	// NonNegative marks the targets that are cut off at 0.
	NonNegative []bool
}

// Scaling returns the one that standardises the targets, on a logarithmic scale for any that spans orders of magnitude.
// One-hot classes are only centred.
func (t Task) Scaling() Scaling {
	if t.Classes != nil {
		return Scaling{Mean: floats.ScaleTo(make([]float64, t.Outputs), 1/floats.Sum(t.Weights), t.ClassTotals()), Scale: slices.Repeat([]float64{1}, t.Outputs)}
	}
	units := make([]float64, t.Outputs)
	for j := range units {
		const wide, skewed = 100, 5
		sorted := slices.Sorted(slices.Values(t.Column(j)))
		low, median, high := stats.Quantile(sorted, 0.1), stats.Quantile(sorted, 0.5), stats.Quantile(sorted, 0.9)
		if sorted[0] >= 0 && low > 0 && high > wide*low && high > skewed*median {
			units[j] = LogUnit(sorted)
		}
	}
	return t.ScalingIn(units)
}

// LogUnit returns the [Scaling.Unit] that puts nearly all of some values on a logarithmic scale, or 0 if all are 0.
func LogUnit(values []float64) float64 {
	var sizes []float64
	for _, value := range values {
		if value != 0 {
			sizes = append(sizes, math.Abs(value))
		}
	}
	if sizes == nil {
		return 0
	}
	slices.Sort(sizes)
	return stats.Quantile(sizes, 0.02) / 2
}

// ScalingIn returns the one that standardises the targets under the given [Scaling.Unit].
func (t Task) ScalingIn(units []float64) Scaling {
	s := Scaling{NonNegative: t.NonNegative()}
	if slices.Max(units) > 0 {
		s.Unit = units
	}
	t.Targets = s.Warp(slices.Clone(t.Targets))
	for j := range t.Outputs {
		mean, variance := stat.PopMeanVariance(t.Column(j), t.Weights)
		s.Mean, s.Scale = append(s.Mean, mean), append(s.Scale, cmp.Or(math.Sqrt(max(0, variance)), 1))
	}
	return s
}

// NonNegative reports, for each target, whether no row that counts has it below 0.
func (t Task) NonNegative() []bool {
	never := slices.Repeat([]bool{true}, t.Outputs)
	for at, target := range t.Targets {
		never[at%t.Outputs] = never[at%t.Outputs] && (target >= 0 || t.Weights[at/t.Outputs] == 0)
	}
	return never
}

// Encode returns what a network should put out for each row: its targets or its one-hot class, under a scaling.
func (t Task) Encode(s Scaling) []float64 {
	values := make([]float64, t.Len()*t.Outputs)
	copy(values, t.Targets)
	for row, label := range t.Labels {
		values[row*t.Outputs+label] = 1
	}
	s.Warp(values)
	for at := 0; at < len(values) && s.Mean != nil; at++ {
		values[at] = (values[at] - s.Mean[at%t.Outputs]) / s.Scale[at%t.Outputs]
	}
	return values
}

// Decode turns some rows of outputs into targets, in place, and returns them.
func (s Scaling) Decode(outputs []float64) []float64 {
	for at := 0; at < len(outputs) && s.Mean != nil; at++ {
		j := at % len(s.Mean)
		outputs[at] = outputs[at]*s.Scale[j] + s.Mean[j]
	}
	return s.Unwarp(outputs)
}

// Warp turns some rows of targets into z, in place, and returns them.
func (s Scaling) Warp(targets []float64) []float64 {
	for at := 0; at < len(targets) && s.Unit != nil; at++ {
		if unit := s.Unit[at%len(s.Unit)]; unit > 0 {
			targets[at] = math.Asinh(targets[at] / unit)
		}
	}
	return targets
}

// LargestZ keeps a target on a logarithmic scale finite.
const LargestZ = 200

// Unwarp is the reverse of [Scaling.Warp], and also cuts off what must not be negative.
func (s Scaling) Unwarp(z []float64) []float64 {
	for at := range z {
		if s.Unit != nil && s.Unit[at%len(s.Unit)] > 0 {
			z[at] = s.Unit[at%len(s.Unit)] * math.Sinh(min(max(z[at], -LargestZ), LargestZ))
		}
		if s.NonNegative != nil && s.NonNegative[at%len(s.NonNegative)] {
			z[at] = max(0, z[at])
		}
	}
	return z
}
