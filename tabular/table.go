package tabular

import (
	"cmp"
	"context"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/pkg/errors"
	"github.com/mercer/mercer/dataset"
	"github.com/mercer/mercer/internal/engine/dense"
	"github.com/mercer/mercer/internal/engine/simd"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"
	"gorgonia.org/tensor"
)

type matrix = simd.Matrix[float32]

func zeros(rows, cols int) matrix { return simd.Zeros[float32](rows, cols) }

// A table is some rows of a set, with what is to be learnt of each.
type table struct {
	x       *tensor.Dense // of the whole set
	rows    []int
	labels  []int     // nil in regression
	values  []float64 // in regression, a row after another
	outputs int
	weights []float64 // all positive, with a mean of 1
}

// newTable takes those of the rows that have any weight. classes numbers the labels, and is nil in regression.
func newTable(data *dataset.Set, rows []int, classes []string, classWeights []float64) (*table, error) {
	x, err := dense.Contiguous(data.X)
	if err != nil {
		return nil, err
	}
	t := &table{x: x, outputs: len(classes), rows: slices.DeleteFunc(rows, func(row int) bool {
		return row < len(data.Weights) && data.Weights[row] == 0
	})}
	if len(t.rows) == 0 {
		return nil, errors.New("every row has the weight 0")
	}
	if classes == nil {
		err = t.takeTargets(data)
	} else {
		err = t.takeLabels(data, classes)
	}
	if err != nil {
		return nil, err
	}
	t.weights = slices.Repeat([]float64{1}, len(t.rows))
	for i, row := range t.rows {
		if row < len(data.Weights) {
			t.weights[i] = data.Weights[row]
		}
		if classWeights != nil {
			t.weights[i] *= classWeights[t.labels[i]]
		}
	}
	floats.Scale(1/stat.Mean(t.weights, nil), t.weights)
	return t, nil
}

func (t *table) takeTargets(data *dataset.Set) error {
	targets, err := dense.Contiguous(data.Targets)
	if err != nil || dense.Len(targets) != data.Len() || dense.FirstNonFinite(targets) >= 0 {
		return errors.New("it needs finite targets for every row")
	}
	t.outputs, t.values = dense.RowSize(targets), dense.Float64s(dense.Select(targets, t.rows))
	return nil
}

// takeLabels matches classes by name, since validation data may number them differently.
func (t *table) takeLabels(data *dataset.Set, classes []string) error {
	if len(data.Labels) != data.Len() {
		return errors.New("it needs a label for every row")
	}
	var numbers []int
	for _, name := range data.ClassNames() {
		numbers = append(numbers, slices.Index(classes, name))
	}
	for _, row := range t.rows {
		label := data.Labels[row]
		if label < 0 || label >= len(numbers) || numbers[label] < 0 {
			return errors.Errorf("row %d has a class that the training data lacks", row+1)
		}
		t.labels = append(t.labels, numbers[label])
	}
	return nil
}

func shuffled(rows []int, rng *rand.Rand) []int {
	rng.Shuffle(len(rows), func(i, j int) { rows[i], rows[j] = rows[j], rows[i] })
	return rows
}

func (t *table) len() int { return len(t.rows) }

// head returns the table of at most this many of the first rows.
func (t *table) head(n int) *table {
	n = min(n, t.len())
	some := *t
	some.rows, some.weights = t.rows[:n], t.weights[:n]
	if t.labels != nil {
		some.labels = t.labels[:n]
	} else {
		some.values = t.values[:n*t.outputs]
	}
	return &some
}

// A scaling centres the targets. For classes they are one-hot, and are not stretched.
type scaling struct{ mean, deviation []float64 }

func (t *table) scaling() scaling {
	s := scaling{make([]float64, t.outputs), slices.Repeat([]float64{1}, t.outputs)}
	if t.labels != nil {
		for i, label := range t.labels {
			s.mean[label] += t.weights[i] / float64(t.len())
		}
		return s
	}
	column := make([]float64, t.len())
	for j := range t.outputs {
		for i := range column {
			column[i] = t.values[i*t.outputs+j]
		}
		mean, variance := stat.PopMeanVariance(column, t.weights)
		s.mean[j], s.deviation[j] = mean, cmp.Or(math.Sqrt(max(0, variance)), 1)
	}
	return s
}

func (t *table) targets(s scaling) matrix {
	targets := zeros(t.len(), t.outputs)
	for i := range t.len() {
		for j := range t.outputs {
			var value float64
			if t.labels == nil {
				value = t.values[i*t.outputs+j]
			} else if t.labels[i] == j {
				value = 1
			}
			targets.Row(i)[j] = float32((value - s.mean[j]) / s.deviation[j])
		}
	}
	return targets
}

// codes returns the centred codes of some rows.
func (t *table) codes(ctx context.Context, c *coding, from, to int) (matrix, error) {
	return c.apply(ctx, dense.Select(t.x, t.rows[from:to]))
}
