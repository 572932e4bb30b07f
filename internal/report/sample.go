package report

import (
	"cmp"
	"context"
	"fmt"
	"image/color"
	"math"
	"slices"

	"github.com/pkg/errors"
	"github.com/mercer/mercer/internal/engine/compute"
	"github.com/mercer/mercer/internal/engine/dense"
	"github.com/mercer/mercer/internal/metrics"
	"github.com/mercer/mercer/kernel"
	"github.com/mercer/mercer/model"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"
	"gorgonia.org/tensor"
)

const (
	// maxSampledRows bounds a cost that grows with its cube.
	maxSampledRows = 1000
	// maxSampledClasses leaves each class enough rows for a probe to learn it.
	maxSampledClasses = 40
)

// A sample is the rows that every layer is measured on, sorted by class or by the first target.
type sample struct {
	rows        int
	x           *tensor.Dense
	labels      []int      // columns of targets; nil for regression
	targets     *mat.Dense // one-hot for classes
	modelLosses []float64
	someClasses int // how many classes it has, if it leaves out others
	unit        unit
	colours     []color.NRGBA
	legend      legend
}

// A unit says how the mean of some rows' losses is shown.
type unit string

const (
	errorRate    unit = "error"
	rmse         unit = "RMSE"
	relativeRMSE unit = "RMSE in standard deviations"
)

func (u unit) value(losses []float64) float64 {
	if u == errorRate {
		return stat.Mean(losses, nil)
	}
	return math.Sqrt(stat.Mean(losses, nil))
}

func (u unit) format(losses []float64) string {
	if u == errorRate {
		return fmt.Sprintf("%.1f%%", 100*u.value(losses))
	}
	return fmt.Sprintf("%.3g", u.value(losses))
}

func newSample(ctx context.Context, m *model.Model, data *scored) (*sample, error) {
	if m.Classes() == nil {
		return sampleTargets(data, m.Schema().LabelNames()[0]), nil
	}
	return sampleClasses(ctx, m, data)
}

// commonClasses returns, ascending, the commonest of the classes that the model knows, and whether it left any out.
func commonClasses(data *scored) (classes []int, some bool) {
	counts := make([]float64, len(data.task.Classes))
	for _, label := range data.task.Labels {
		counts[label]++
	}
	classes = slices.DeleteFunc(dense.GreatestFirst(counts[:data.task.Outputs]), func(class int) bool { return counts[class] == 0 })
	return slices.Sorted(slices.Values(classes[:min(len(classes), maxSampledClasses)])), len(classes) > maxSampledClasses
}

func sampleClasses(ctx context.Context, m *model.Model, data *scored) (*sample, error) {
	classes, some := commonClasses(data)
	if len(classes) == 0 {
		return nil, errors.New("the model knows none of the data's classes")
	}
	var rows []int
	for _, row := range data.shuffled {
		if len(rows) < maxSampledRows && slices.Contains(classes, data.Labels[row]) {
			rows = append(rows, row)
		}
	}
	slices.SortStableFunc(rows, func(a, b int) int { return data.task.Labels[a] - data.task.Labels[b] })
	s := &sample{rows: len(rows), x: dense.Select(data.X, rows), targets: mat.NewDense(len(rows), len(classes), nil), unit: errorRate}
	if some {
		s.someClasses = len(classes)
	}
	predictions, err := m.Predict(ctx, s.x)
	if err != nil {
		return nil, err
	}
	// The model chooses among the same classes as the probes that it is compared with.
	scores := mat.NewDense(len(rows), len(classes), nil)
	for i, row := range rows {
		label := slices.Index(classes, data.task.Labels[row])
		s.labels, s.colours = append(s.labels, label), append(s.colours, classColour(label))
		s.targets.Set(i, label, 1)
		for j, class := range classes {
			scores.Set(i, j, predictions[i].Values[class])
		}
	}
	for label, class := range classes {
		s.legend.Classes = append(s.legend.Classes, swatch{data.task.Classes[class], hex(classColour(label))})
	}
	s.modelLosses = s.losses(scores)
	return s, nil
}

func sampleTargets(data *scored, firstTarget string) *sample {
	n, p := min(data.Len(), maxSampledRows), data.actual.RawMatrix().Cols
	first, order := dense.Pick(mat.Col(nil, 0, data.actual), data.sample(n)), make([]int, n)
	floats.ArgsortStable(first, order)
	rows := dense.Pick(data.sample(n), order)
	s := &sample{rows: n, x: dense.Select(data.X, rows), targets: mat.NewDense(n, p, nil), unit: rmse}
	s.legend = rampLegend(firstTarget, first[0], first[n-1])
	predicted := mat.NewDense(n, p, nil)
	for j := range p {
		scale := 1.0
		if p > 1 { // or the target with the largest numbers would decide alone
			s.unit, scale = relativeRMSE, cmp.Or(stat.PopStdDev(mat.Col(nil, j, data.actual), nil), 1)
		}
		for i, row := range rows {
			s.targets.Set(i, j, data.actual.At(row, j)/scale)
			predicted.Set(i, j, data.predicted.At(row, j)/scale)
		}
	}
	for i := range n {
		s.colours = append(s.colours, ramp(float64(i)/float64(n)))
	}
	s.modelLosses = s.losses(predicted)
	return s
}

// losses returns, for each row of outputs, 1 if it is misclassified or its mean squared error.
func (s *sample) losses(outputs *mat.Dense) []float64 {
	losses := make([]float64, s.rows)
	for i := range losses {
		row := metrics.Row{Predicted: outputs.RawRowView(i), Target: s.targets.RawRowView(i)}
		if s.labels == nil {
			losses[i] = metrics.SquaredError(row)
		} else {
			row.Label = s.labels[i]
			losses[i] = metrics.ZeroOne(row)
		}
	}
	return losses
}

// ideal returns the kernel matrix that layer-wise training aims for.
func (s *sample) ideal() *mat.Dense {
	if s.labels != nil {
		return asDense(compute.Product(view(s.targets).N(), view(s.targets).T()))
	}
	_, p := s.targets.Dims()
	deviation := 1.0
	if s.unit == rmse {
		deviation = cmp.Or(stat.PopStdDev(mat.Col(nil, 0, s.targets), nil), 1)
	}
	return newGeometry(mat.DenseCopyOf(s.targets)).gram(kernel.Gaussian{Sigma: deviation * math.Sqrt(float64(p))})
}
