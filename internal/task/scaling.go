package task

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"
)

// A Scaling leads from a network's outputs to targets: output·Scale + Mean. The zero value leaves them as they are.
type Scaling struct{ Mean, Scale []float64 }

// Scaling returns the one that standardises the targets. One-hot classes are only centred.
func (t Task) Scaling() Scaling {
	s := Scaling{make([]float64, t.Outputs), slices.Repeat([]float64{1}, t.Outputs)}
	if t.Classes != nil {
		floats.ScaleTo(s.Mean, 1/floats.Sum(t.Weights), t.ClassTotals())
		return s
	}
	column := make([]float64, t.Len())
	for j := range t.Outputs {
		for row := range column {
			column[row] = t.Target(row)[j]
		}
		mean, variance := stat.PopMeanVariance(column, t.Weights)
		s.Mean[j], s.Scale[j] = mean, cmp.Or(math.Sqrt(max(0, variance)), 1)
	}
	return s
}

// Encode returns what a network should put out for each row: its targets or its one-hot class, under a scaling.
func (t Task) Encode(s Scaling) []float64 {
	values := make([]float64, t.Len()*t.Outputs)
	copy(values, t.Targets)
	for row, label := range t.Labels {
		values[row*t.Outputs+label] = 1
	}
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
	return outputs
}
