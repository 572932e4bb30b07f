// Package metrics scores predictions, with each row counted by its weight.
//
// A metric is a file that calls register. The command then prints it, and has it in its JSON.
package metrics

import (
	"cmp"
	"math"
	"slices"

	"github.com/mercer/mercer/internal/task"
	"gonum.org/v1/gonum/floats"
)

// A Row is a prediction beside the truth.
type Row struct {
	// Predicted holds each class's probability, or each target's predicted value.
	Predicted []float64
	// Label lies beyond Predicted for a class that the model lacks.
	Label  int
	Class  string
	Target []float64 // nil for classes
	Weight float64
}

// RowOf puts a prediction beside one of a task's rows.
func RowOf(t task.Task, row int, predicted []float64) Row {
	if t.Classes == nil {
		return Row{Predicted: predicted, Target: t.Target(row), Weight: t.Weights[row]}
	}
	return Row{Predicted: predicted, Label: t.Labels[row], Class: t.Classes[t.Labels[row]], Weight: t.Weights[row]}
}

// Rows puts predictions, a row after another, beside their task.
func Rows(t task.Task, predicted []float64) []Row {
	rows := make([]Row, t.Len())
	for i := range rows {
		rows[i] = RowOf(t, i, predicted[i*t.Outputs:][:t.Outputs])
	}
	return rows
}

// A Tally takes rows one at a time, so that a file can be scored without being held.
type Tally interface {
	Add(Row)
	// Value is NaN if the rows do not define it.
	Value() float64
}

// A Metric is one number that says how good some predictions are.
type Metric struct {
	Key        string // in JSON
	Name       string // in text
	Regression bool
	New        func() Tally
}

var all []Metric

func register(m Metric) Metric {
	all = append(all, m)
	return m
}

// For returns the metrics that apply to a task, its [Main] one first.
func For(t task.Task) []Metric {
	main := Main(t)
	others := slices.DeleteFunc(slices.Clone(all), func(m Metric) bool { return m.Regression != main.Regression || m.Key == main.Key })
	return append([]Metric{main}, others...)
}

// Main returns the metric that a task is judged by: [Error] or [RMSE].
func Main(t task.Task) Metric {
	if t.Classes == nil {
		return RMSE
	}
	return Error
}

// Of returns the metric's value for some rows.
func (m Metric) Of(rows []Row) float64 {
	tally := m.New()
	for _, row := range rows {
		tally.Add(row)
	}
	return tally.Value()
}

// mean is the tally of a loss that each row has by itself.
type mean struct {
	loss        func(Row) float64
	sum, weight float64
}

func (m *mean) Add(row Row) {
	if row.Weight > 0 {
		m.sum, m.weight = m.sum+row.Weight*m.loss(row), m.weight+row.Weight
	}
}

func (m *mean) Value() float64 { return m.sum / m.weight }

// Alignment returns ⟨a, b⟩ / (‖a‖ ‖b‖) of two Gram matrices. It is 0 if either is all zeros.
func Alignment(a, b []float64) float64 {
	return floats.Dot(a, b) / cmp.Or(math.Sqrt(floats.Dot(a, a)*floats.Dot(b, b)), 1)
}
