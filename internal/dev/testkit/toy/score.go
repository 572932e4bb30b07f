package toy

import (
	"context"
	"testing"

	"github.com/mercer/mercer/dataset"
	"github.com/mercer/mercer/internal/dev/testkit"
	"github.com/mercer/mercer/model"
	"gonum.org/v1/gonum/floats"
	"gorgonia.org/tensor"
)

// Error returns a model's error on data.
func Error(t testkit.T, m *model.Model, data *dataset.Set) float64 {
	t.Helper()
	value, err := m.Evaluate(context.Background(), data)
	testkit.Must(t, err)
	return value
}

// Values returns a model's probabilities or targets for data, a row after another.
func Values(t testkit.T, m *model.Model, data *dataset.Set) (values []float64) {
	t.Helper()
	predictions, err := m.Predict(context.Background(), data.X)
	testkit.Must(t, err)
	for _, p := range predictions {
		values = append(values, p.Values...)
	}
	return values
}

// Learns checks that training succeeded, that the model's error on test is within the limit, and that it survives its file bit for bit.
func Learns(t testkit.T, m *model.Model, err error, test *dataset.Set, limit float64) {
	t.Helper()
	testkit.Must(t, err)
	testkit.AtMost(t, "the test error", Error(t, m, test), limit)
	file, err := m.Bytes()
	testkit.Must(t, err)
	loaded, err := model.Parse(file)
	testkit.Must(t, err)
	testkit.Near(t, "the loaded model's predictions", Values(t, loaded, test), Values(t, m, test), 0)
}

// StrangeShare returns the share of x's rows that a model finds strange.
func StrangeShare(t testing.TB, m *model.Model, x *tensor.Dense) float64 {
	t.Helper()
	novelties, err := m.Novelty(context.Background(), x)
	testkit.Must(t, err)
	return float64(floats.Count(func(novelty float64) bool { return novelty > model.Strange }, novelties)) / float64(len(novelties))
}
