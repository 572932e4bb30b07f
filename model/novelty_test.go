package model_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/pkg/errors"

	"github.com/mercer/mercer/dataset"
	"github.com/mercer/mercer/internal/dev/stock"
	"github.com/mercer/mercer/internal/dev/testkit"
	"github.com/mercer/mercer/internal/dev/testkit/toy"
	"github.com/mercer/mercer/internal/engine/dense"
	"github.com/mercer/mercer/model"
	"github.com/mercer/mercer/nodes"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gorgonia.org/gorgonia"
	"gorgonia.org/tensor"
)

// bodies has a weight that follows the height and the sex, and an age that is in a unit of its own.
func bodies(t *testing.T, training int) (train, test *dataset.Set) {
	return toy.Tables(t, "height,weight,age,sex,y", training, training+2000, func(_ int, rng *rand.Rand) string {
		height, sex := rng.NormFloat64(), rng.IntN(2)
		return fmt.Sprintf("%.4f,%.3f,%.0f,%s,%t", 1.7+height/10, 70+10*height+float64(15*sex)+rng.NormFloat64(), 1e7*(20+50*rng.Float64()), []string{"f", "m"}[sex], height > 0)
	})
}

// knowing returns a classifier that has learnt nothing but where some rows lie.
func knowing(t *testing.T, data *dataset.Set) *model.Model {
	t.Helper()
	layer := &nodes.Dense{Width: 2}
	testkit.Must(t, layer.Start(data.X, rand.New(rand.NewPCG(1, 1))))
	m, err := model.New(model.Spec{Layers: []nodes.Layer{layer}, Shape: dense.RowShape(data.X), Classes: []string{"a", "b"}, Schema: data.Schema})
	testkit.Must(t, err)
	m, err = m.Calibrate(t.Context(), &dataset.Set{X: data.X, Groups: data.Groups, Times: data.Times}, nil)
	testkit.Must(t, err)
	return m
}

func novelties(t *testing.T, m *model.Model, x *tensor.Dense) []float64 {
	t.Helper()
	values, err := m.Novelty(t.Context(), x)
	testkit.Must(t, err)
	return values
}

// changed returns a copy of x with another value of one feature.
func changed(x *tensor.Dense, feature int, value func(row int, old float32) float32) *tensor.Dense {
	x = dense.Clone(x)
	for row := range dense.Len(x) {
		cell := &dense.Matrix[float32](x).Row(row)[feature]
		*cell = value(row, *cell)
	}
	return x
}

func driftOf(t *testing.T, m *model.Model, x *tensor.Dense) *model.Drift {
	t.Helper()
	predictions, err := m.PredictWith(t.Context(), x, model.Extras{Novelty: true})
	testkit.Must(t, err)
	drift := m.NewDrift()
	testkit.Must(t, drift.Add(x, predictions))
	return drift
}

func TestNoveltyIsUniformOnOrdinaryRowsAndHighOnOddCombinations(t *testing.T) {
	for rows, tolerance := range map[int]float64{300: 0.09, 3000: 0.06} {
		data, test := bodies(t, rows)
		m := knowing(t, data)
		sorted := slices.Sorted(slices.Values(novelties(t, m, test.X)))
		testkit.Near(t, "the quantiles", []float64{sorted[200], sorted[1000], sorted[1600]}, []float64{0.1, 0.5, 0.8}, tolerance)
		testkit.Near(t, "the share that is strange", []float64{toy.StrangeShare(t, m, test.X)}, []float64{0.05}, tolerance/2)
		testkit.Equal(t, novelties(t, reloaded(t, m), test.X), novelties(t, m, test.X))

		shuffled := changed(test.X, 1, func(row int, _ float32) float32 { return float32(dense.At(test.X, 1999-row, 1)) })
		testkit.AtMost(t, "the share with another's weight that is not strange", 1-toy.StrangeShare(t, m, shuffled), 0.3)
	}
}

func TestNoveltyKeepsTheOrderOfTheStrangestRows(t *testing.T) {
	data, test := bodies(t, 300)
	far := changed(dense.Select(test.X, make([]int, 5)), 0, func(row int, _ float32) float32 { return []float32{3, 30, 3e4, 3e9, 3e30}[row] })
	got := novelties(t, knowing(t, data), far)
	if !slices.IsSorted(got) || len(slices.Compact(got)) < 5 || got[0] < 0.99 || got[4] > 1 {
		t.Errorf("the novelties are %v", got)
	}
}

func TestRowsThatTieAreNotStrange(t *testing.T) {
	data, test := toy.Tables(t, "a,b,y", 600, 1000, func(_ int, rng *rand.Rand) string {
		a := rng.IntN(3)
		return fmt.Sprintf("%c,%c,%t", 'p'+a, 'x'+(a+rng.IntN(2))%3, rng.IntN(2) == 0)
	})
	m := knowing(t, data)
	testkit.Equal(t, toy.StrangeShare(t, m, test.X), 0)
	unseen := []float32{1, 0, 0, 0, 0, 1}
	testkit.Equal(t, toy.StrangeShare(t, m, dense.Of(unseen, 1, 6)), 1)
}

func TestNewGroupsAndLaterDatesAreOrdinary(t *testing.T) {
	patients, others := toy.Patients(t, 300)
	days, later := toy.Tables(t, "date,x,y", 400, 900, func(i int, rng *rand.Rand) string {
		return fmt.Sprintf("%s,%.3f,%.3f", time.Date(2021, 3, 1+i, 0, 0, 0, 0, time.UTC).Format(time.DateOnly), rng.NormFloat64(), rng.NormFloat64())
	})
	for data, test := range map[*dataset.Set]*dataset.Set{patients: others, days: later} {
		layer := &nodes.Dense{Width: 1}
		testkit.Must(t, layer.Start(data.X, rand.New(rand.NewPCG(1, 1))))
		m, err := model.New(model.Spec{Layers: []nodes.Layer{layer}, Shape: dense.RowShape(data.X), Schema: data.Schema})
		testkit.Must(t, err)
		m, err = m.Calibrate(t.Context(), data, nil)
		testkit.Must(t, err)
		testkit.AtMost(t, "the share that is strange", toy.StrangeShare(t, m, test.X), 0.12)
	}
}

func TestDriftNamesTheColumnsThatMoved(t *testing.T) {
	data, test := bodies(t, 1000)
	m := knowing(t, data)
	for from := 0; from < 1000; from += 20 {
		if drift := driftOf(t, m, dense.Rows(test.X, from, from+1+from%70)); drift.Found() {
			t.Errorf("%d of %d ordinary rows are a drift", drift.Strange, drift.Rows)
		}
	}
	plain, err := m.Predict(t.Context(), test.X)
	testkit.Must(t, err)
	testkit.Fails(t, m.NewDrift().Add(test.X, plain), "Extras.Novelty")
	pounds := changed(test.X, 1, func(_ int, kilograms float32) float32 { return 2.2 * kilograms })
	for want, x := range map[string]*tensor.Dense{
		"false []": test.X, "true [weight]": dense.Rows(pounds, 0, 10),
		"true [weight age]": changed(pounds, 2, func(_ int, age float32) float32 { return age * 1.2 }),
		"true []":           changed(test.X, 0, func(_ int, height float32) float32 { return 3.4 - height }),
	} {
		drift := driftOf(t, m, x)
		testkit.Equal(t, fmt.Sprint(drift.Found(), drift.Moved()), want)
	}
}

func strokesModel(t *testing.T) (*model.Model, *dataset.Set) {
	data := toy.Strokes(1500, 10, 1)
	n := stock.New(data, 50, 1).Conv(8).ReLU().Pool().Dense(16).ReLU().DenseHead()
	testkit.Must(t, n.Train(gorgonia.NewAdamSolver(gorgonia.WithLearnRate(0.01)), 150))
	m, err := model.FromGraph(t.Context(), n.Top, n.Input, data)
	testkit.Must(t, err)
	return m, toy.Strokes(1000, 10, 2)
}

func TestAGraphKnowsAStrangePictureAndPredictsTheSame(t *testing.T) {
	m, test := strokesModel(t)
	testkit.Near(t, "the share that is strange", []float64{toy.StrangeShare(t, m, test.X)}, []float64{0.05}, 0.025)
	twoStrokes := dense.Of(slices.Clone(test.X.Float32s()), test.X.Shape()...)
	for i, pixel := range toy.Strokes(1000, 10, 3).X.Float32s() {
		twoStrokes.Float32s()[i] = max(pixel, twoStrokes.Float32s()[i])
	}
	testkit.AtMost(t, "the share with two strokes that is not", 1-toy.StrangeShare(t, m, twoStrokes), 0.3)

	predictions, err := m.PredictWith(t.Context(), test.X, model.Extras{Novelty: true})
	testkit.Must(t, err)
	var values []float64
	for _, p := range predictions {
		values = append(values, p.Values...)
	}
	testkit.Near(t, "the probabilities", values, toy.Values(t, m, test), 1e-6)
	testkit.Near(t, "one row by itself", novelties(t, m, dense.Rows(test.X, 9, 10)), []float64{predictions[9].Novelty}, 1e-3)
}

func TestADetectorGoesWithItsWeights(t *testing.T) {
	m, test := strokesModel(t)
	spec := m.Spec()
	for _, c := range []struct {
		changes int // layer
		kept    bool
	}{{len(spec.Layers) - 1, true}, {0, false}} {
		spec.Layers = nodes.Clone(m.Spec().Layers)
		for _, weights := range nodes.Tensors(spec.Layers[c.changes]) {
			(*weights).Float32s()[0]++
		}
		other, err := model.New(spec)
		testkit.Must(t, err)
		if _, err = other.Novelty(t.Context(), test.X); c.kept == errors.Is(err, model.ErrNoNovelty) {
			t.Errorf("after a change to layer %d: %v", c.changes, err)
		}
	}
	spec = m.Spec()
	spec.Detector = new(*spec.Detector)
	spec.Detector.Probes = slices.Clone(spec.Detector.Probes)
	spec.Detector.Probes[0].Gain = nil
	_, err := model.New(spec)
	testkit.Fails(t, err, "Detector is damaged")
}

func TestAReleasedModelGetsNoveltyFromCalibrate(t *testing.T) {
	m, err := model.Load("../testdata/v1/table.safetensors")
	testkit.Must(t, err)
	data, _, err := m.Schema().Read("../testdata/fruit.csv", dataset.Options{})
	testkit.Must(t, err)
	_, err = m.Novelty(t.Context(), data.X)
	testkit.Fails(t, err, "model.Novelty", "earlier version", "Calibrate")
	_, err = m.Calibrate(t.Context(), data.Select(dense.Indices(19)), nil)
	testkit.Fails(t, err, "at least 20")

	added, err := m.Calibrate(t.Context(), data, nil)
	testkit.Must(t, err)
	added = reloaded(t, added)
	testkit.Equal(t, toy.Values(t, added, data), toy.Values(t, m, data))
	testkit.AtMost(t, "the share that is strange", toy.StrangeShare(t, added, data.X), 0.1)
	testkit.Equal(t, m.HasNovelty(), false)
}

// Where one row alone varies in a direction, the covariance along it is that row, less the mean.
func TestADetectorHoldsNoRow(t *testing.T) {
	const features, payout, total = 8, 6, 7
	for row := range 8 {
		x := make([]float64, 0, 60*features)
		for rng := rand.New(rand.NewPCG(1, 1)); len(x) < cap(x); x = append(x, 0, x[len(x)-1]+x[len(x)-2]) {
			for range payout {
				x = append(x, rng.NormFloat64())
			}
		}
		own := x[row*features:][:features]
		own[payout], own[total] = 0.123, own[total]+3
		p := knowing(t, &dataset.Set{X: dense.From(tensor.Float32, x, 60, features)}).Spec().Detector.Probes[0]
		origin, gain := dense.Float64s(p.Origin), dense.Float64s(p.Gain)
		testkit.Equal(t, []float64{origin[payout], dense.Float64s(p.Spread)[payout]}, []float64{0, 0})

		var root, scaled, covariance mat.Dense
		testkit.Must(t, root.Inverse(dense.ToMat(p.Whitening)))
		scaled.Mul(&root, dense.ToMat(p.Axes).T())
		covariance.Mul(scaled.T(), &scaled)
		var along mat.VecDense
		along.MulVec(&covariance, mat.NewVecDense(features, []float64{0, 0, 0, 0, -1 / gain[4], -1 / gain[5], 0, 1 / gain[total]}))
		u := floats.SubTo(make([]float64, features), own, origin)
		floats.Mul(u, gain)
		u, guess := u[:payout], along.RawVector().Data[:payout]
		testkit.AtMost(t, "the cosine between the row and what the file gives", floats.Dot(u, guess)/floats.Norm(u, 2)/floats.Norm(guess, 2), 0.97)
	}
}

func TestANewCategoryIsStrangeAmongManyColumns(t *testing.T) {
	data, test := toy.Tables(t, "a,b,c,y", 900, 1100, func(_ int, rng *rand.Rand) string {
		return fmt.Sprintf("a%d,b%d,c%d,%t", rng.IntN(30), rng.IntN(30), rng.IntN(30), rng.IntN(2) == 0)
	})
	m, x := knowing(t, data), test.X
	testkit.AtMost(t, "the share of ordinary rows that is strange", toy.StrangeShare(t, m, x), 0.1)
	for feature := range 30 {
		x = changed(x, feature, func(int, float32) float32 { return 0 })
	}
	testkit.Equal(t, toy.StrangeShare(t, m, x), 1)
}

func TestAShortSeriesAndUnevenGroupsHaveNovelty(t *testing.T) {
	data, _ := bodies(t, 24)
	groups := slices.Concat(make([]int, 20), []int{1, 2, 3, 4})
	for _, set := range []*dataset.Set{{X: data.X, Groups: groups}, {X: data.X, Times: floats.Span(make([]float64, 24), 0, 23)}} {
		testkit.Equal(t, knowing(t, set).HasNovelty(), true)
	}
}
