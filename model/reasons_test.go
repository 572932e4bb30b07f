package model_test

import (
	"fmt"
	"image"
	"math"
	"math/bits"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/mercer/mercer/dataset"
	"github.com/mercer/mercer/internal/dev/testkit"
	"github.com/mercer/mercer/internal/dev/testkit/toy"
	"github.com/mercer/mercer/internal/engine/dense"
	"github.com/mercer/mercer/model"
	"github.com/mercer/mercer/nodes"
	"github.com/mercer/mercer/tabular"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"
	"gorgonia.org/tensor"
)

// tangled returns a classifier in which all the columns interact but the last, which it does not use, and some rows for it.
func tangled(t *testing.T, columns int) (*model.Model, *tensor.Dense) {
	rng := rand.New(rand.NewPCG(1, 0))
	normal := func(scale float64, shape ...int) *tensor.Dense {
		values := make([]float64, dense.Size(shape))
		for i := range values {
			values[i] = scale * rng.NormFloat64()
		}
		return dense.Of(values, shape...)
	}
	first := &nodes.Dense{Width: 8, Weights: normal(1/math.Sqrt(float64(columns)), columns, 8), Bias: normal(1, 8)}
	clear(first.Weights.Float64s()[8*(columns-1):])
	layers := []nodes.Layer{first, &nodes.Tanh{}, &nodes.Dense{Width: 3, Weights: normal(1, 8, 3), Bias: normal(1, 3)}}
	m, err := model.New(model.Spec{Layers: layers, Shape: []int{columns}, Dtype: tensor.Float64, Classes: []string{"a", "b", "c"}})
	testkit.Must(t, err)
	m, err = m.WithBackground(&dataset.Set{X: normal(1, 300, columns)})
	testkit.Must(t, err)
	return m, normal(1, 3, columns)
}

// byDefinition returns a row's Shapley values for one output, from the worth of every coalition of its features.
func byDefinition(t *testing.T, m *model.Model, row []float64, output int) []float64 {
	n, background := len(row), m.Spec().Background
	worths, values := make([]float64, 1<<n), make([]float64, n)
	for coalition := range worths {
		mixed := dense.Clone(background)
		for at := range mixed.Float64s() {
			if coalition>>(at%n)&1 == 1 {
				mixed.Float64s()[at] = row[at%n]
			}
		}
		worths[coalition] = stat.Mean(mat.Col(nil, output, mat.NewDense(dense.Len(mixed), 3, toy.Values(t, m, &dataset.Set{X: mixed}))), nil)
	}
	for coalition, worth := range worths {
		size := float64(bits.OnesCount(uint(coalition)))
		for j := range n {
			if coalition>>j&1 == 0 {
				values[j] += math.Gamma(size+1) * math.Gamma(float64(n)-size) / math.Gamma(float64(n+1)) * (worths[coalition|1<<j] - worth)
			}
		}
	}
	return values
}

// contributions returns those of an explanation in the order of some columns, and checks that they add up.
func contributions(t *testing.T, e model.Explanation, name func(int) string) []float64 {
	t.Helper()
	values := make([]float64, len(e.Reasons))
	for j := range values {
		values[j] = e.Reasons[slices.IndexFunc(e.Reasons, func(r model.Reason) bool { return r.Column == name(j) })].Contribution
	}
	testkit.Near(t, "the base and the contributions", []float64{e.Base + floats.Sum(values)}, []float64{e.Prediction}, 1e-12)
	return values
}

func numbered(j int) string { return fmt.Sprint("column ", j+1) }

func TestContributionsAreShapleyValues(t *testing.T) {
	for columns, tolerance := range map[int]float64{2: 1e-12, 5: 1e-12, 8: 1e-12, 11: 0.02} {
		m, x := tangled(t, columns)
		explanations, err := m.Explain(t.Context(), x)
		testkit.Must(t, err)
		predictions, err := m.Predict(t.Context(), x)
		testkit.Must(t, err)
		for i, p := range predictions {
			e, want := explanations[i], byDefinition(t, m, x.Float64s()[i*columns:][:columns], p.Label)
			testkit.Near(t, fmt.Sprint("the values of ", columns, " columns"), contributions(t, e, numbered), want, tolerance)
			if e.Output != p.Class || e.Prediction != p.Values[p.Label] || math.Abs(e.Reasons[columns-1].Contribution) > 1e-12 {
				t.Errorf("%+v is explained by %+v", p, e)
			}
		}
	}
}

func TestAWideRowAddsUpAloneOrAmongOthers(t *testing.T) {
	m, x := tangled(t, 50)
	var steps []int
	all, err := m.ExplainFor(model.WithProgress(t.Context(), func(done, total int) { steps = append(steps, total-done) }), x, "b")
	testkit.Must(t, err)
	alone, err := m.ExplainFor(t.Context(), dense.Rows(x, 2, 3), "b")
	testkit.Must(t, err)
	testkit.Near(t, "the contributions", contributions(t, alone[0], numbered), contributions(t, all[2], numbered), 1e-12)
	testkit.Equal(t, []int{len(steps), steps[len(steps)-1]}, []int{3 * 32, 0})
	_, err = m.ExplainFor(t.Context(), x, "d")
	testkit.Fails(t, err, `no class or target "d"`)
}

func TestATablesOwnColumnsAreExplainedAgainstRowsThatAreNotTrainings(t *testing.T) {
	train, test := toy.Tables(t, "id,size,twice,town,noise,price", 600, 601, func(i int, rng *rand.Rand) string {
		size, town := rng.NormFloat64(), rng.IntN(3)
		if i == 600 {
			size, town = 1, 2
		}
		return fmt.Sprintf("row%d,%.5f,%.5f,%c,%.5f,%.4f", i, size, 2*size+rng.NormFloat64(), 'a'+town, rng.Float64(), 3*size+10*float64(town)+rng.NormFloat64()/10)
	})
	m, err := tabular.Fit(t.Context(), train, tabular.Config{})
	testkit.Must(t, err)
	file, err := m.Bytes()
	testkit.Must(t, err)
	m, err = model.Parse(file)
	testkit.Must(t, err)
	explanations, err := m.Explain(t.Context(), test.X)
	testkit.Must(t, err)
	e, names := explanations[0], []string{"id", "size", "twice", "town", "noise"}
	testkit.Near(t, "the contributions", contributions(t, e, func(j int) string { return names[j] }), []float64{0, 3, 0, 10, 0}, 0.1)
	testkit.Equal(t, []string{e.Output, e.Reasons[0].Value, e.Reasons[1].Value}, []string{"price", "c", "1"})

	background := m.Spec().Background
	for _, size := range dense.Column(background, 0) {
		for row, own := range dense.Column(train.X, 0) {
			if own == size && slices.Contains(dense.Column(background, 1), dense.At(train.X, row, 1)) {
				t.Errorf("the background has the values of row %d", row)
			}
		}
	}
	correlation := func(x *tensor.Dense) []float64 {
		return []float64{stat.Correlation(dense.Column(x, 0), dense.Column(x, 1), nil)}
	}
	testkit.Near(t, "the correlation of two columns", correlation(background), correlation(train.X), 0.12)
}

func TestThePatchThatAModelLooksAtGetsItAll(t *testing.T) {
	const side, pixel = 16, 5*16 + 10
	weights := dense.Zeros(tensor.Float32, side*side, 1)
	weights.Float32s()[pixel] = 1
	m, err := model.New(model.Spec{Layers: []nodes.Layer{&nodes.Dense{Width: 1, Weights: weights, Bias: dense.Zeros(tensor.Float32, 1)}}, Shape: []int{1, side, side}})
	testkit.Must(t, err)
	data := toy.Strokes(100, side, 1)
	x := dense.Clone(dense.Rows(data.X, 0, 1))
	x.Float32s()[pixel] = 5
	_, err = m.Explain(t.Context(), x)
	testkit.Fails(t, err, "no background")
	_, err = m.WithBackground(data.Select([]int{0, 1}))
	testkit.Fails(t, err, "at least 3 distinct rows")
	m, err = m.WithBackground(data)
	testkit.Must(t, err)
	all, err := m.Explain(t.Context(), x)
	testkit.Must(t, err)
	e := all[0]
	testkit.Equal(t, e.Reasons[0].Patch, image.Rect(10, 4, 12, 6))
	testkit.Near(t, "the first two contributions", []float64{e.Reasons[0].Contribution, e.Reasons[1].Contribution}, []float64{5 - e.Base, 0}, 1e-6)
}

// BenchmarkExplain times one row of 50 columns, under the default model of 5000 rows.
func BenchmarkExplain(b *testing.B) {
	data := toy.Waves(5000, 50, 1)
	m, err := tabular.Fit(b.Context(), data, tabular.Config{})
	testkit.Must(b, err)
	for b.Loop() {
		_, err := m.Explain(b.Context(), dense.Rows(data.X, 0, 1))
		testkit.Must(b, err)
	}
}
