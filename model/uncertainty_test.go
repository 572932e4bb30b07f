package model_test

import (
	"bytes"
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/stat"

	"github.com/pkg/errors"
	"github.com/mercer/mercer/dataset"
	"github.com/mercer/mercer/internal/dev/testkit"
	"github.com/mercer/mercer/internal/engine/dense"
	"github.com/mercer/mercer/model"
	"github.com/mercer/mercer/nodes"
	"gorgonia.org/tensor"
)

// line returns the regression that weighs its features so.
func line(t *testing.T, schema *dataset.Schema, weights ...float32) *model.Model {
	t.Helper()
	layer := &nodes.Dense{Width: 1, Weights: dense.Of(weights, len(weights), 1), Bias: dense.Zeros(tensor.Float32, 1)}
	m, err := model.New(model.Spec{Layers: []nodes.Layer{layer}, Shape: []int{len(weights)}, Schema: schema})
	testkit.Must(t, err)
	return m
}

// noisy has the target 3·a, with noise of deviation 0.1 where b is negative, and otherwise 1.
func noisy(rows int, seed uint64) *dataset.Set {
	rng := rand.New(rand.NewPCG(seed, 0))
	var x, y []float64
	for range rows {
		a, b, noise := 2*rng.Float64()-1, 2*rng.Float64()-1, rng.NormFloat64()
		if b < 0 {
			noise /= 10
		}
		x, y = append(x, a, b), append(y, 3*a+noise)
	}
	return &dataset.Set{X: dense.Of(x, rows, 2), Targets: dense.Of(y, rows)}
}

func calibrated(t *testing.T, held *dataset.Set, residuals *tensor.Dense) *model.Model {
	t.Helper()
	m, err := line(t, nil, 3, 0).Calibrate(t.Context(), held, residuals)
	testkit.Must(t, err)
	return m
}

func widths(t *testing.T, m *model.Model, x ...float64) (all []float64) {
	t.Helper()
	predictions, err := m.PredictInterval(t.Context(), dense.Of(x, len(x)/2, 2), 0.9)
	testkit.Must(t, err)
	for _, p := range predictions {
		all = append(all, p.High[0]-p.Low[0])
	}
	return all
}

func TestIntervalsCoverTheirLevel(t *testing.T) {
	m, test := calibrated(t, noisy(2000, 1), nil), noisy(3000, 2)
	for _, level := range []float64{0.5, 0.9, 0.99} {
		predictions, err := m.PredictInterval(t.Context(), test.X, level)
		testkit.Must(t, err)
		covered := 0.0
		for i, target := range dense.Float64s(test.Targets) {
			if p := predictions[i]; p.Low[0] <= target && target <= p.High[0] {
				covered++
			}
		}
		testkit.Near(t, "the coverage", []float64{covered / 3000}, []float64{level}, 0.07*math.Sqrt(level*(1-level)))
	}
}

func TestIntervalsWidenWithNoiseAndWithDistance(t *testing.T) {
	w := widths(t, calibrated(t, noisy(500, 1), nil), 0, -0.8, 0, 0.8, 0, 100)
	if quiet, loud, far := w[0], w[1], w[2]; loud < 2.5*quiet || far < 20*loud {
		t.Errorf("the widths are %v where it is quiet, %v where it is noisy and %v far away", quiet, loud, far)
	}
}

func TestCalibrateTakesResidualsAndWeights(t *testing.T) {
	held := noisy(300, 1)
	x, residuals := dense.Float64s(held.X), dense.Float64s(held.Targets)
	for i := range residuals {
		residuals[i] -= 3 * x[2*i]
	}
	want := widths(t, calibrated(t, held, nil), x...)
	// Rounding may give a row other neighbours.
	testkit.Near(t, "the mean width", []float64{stat.Mean(widths(t, calibrated(t, held, dense.Of(residuals, 300)), x...), nil)}, []float64{stat.Mean(want, nil)}, 0.12)

	held.Weights = slices.Repeat([]float64{2}, 300)
	testkit.Near(t, "the widths under equal weights", widths(t, calibrated(t, held, nil), x...), want, 0)
	for i, residual := range residuals {
		held.Weights[i] = residual * residual
	}
	testkit.AtMost(t, "the width before the misses were weighted up", want[0],
		widths(t, calibrated(t, held, nil), x...)[0]/1.2)
}

func TestRangesCalibrationAndKeptEpochAreSaved(t *testing.T) {
	held := noisy(50, 1)
	spec := calibrated(t, held, nil).Spec()
	spec.Stages = []model.Stage{{Layers: 1, Kept: 7}}
	testkit.Must(t, spec.Observe(held.X))
	m, err := model.New(spec)
	testkit.Must(t, err)
	loaded, err := model.Parse(contents(t, m))
	testkit.Must(t, err)
	x := dense.Of([]float32{0.5, 0.5, 0.5, 9}, 2, 2)
	want, err := m.PredictInterval(t.Context(), x, 0.8)
	testkit.Must(t, err)
	got, err := loaded.PredictInterval(t.Context(), x, 0.8)
	if !reflect.DeepEqual(got, want) || got[0].Outside != nil || !slices.Equal(got[1].Outside, []string{"column 2"}) {
		t.Errorf("got %+v (%v), want %+v", got, err, want)
	}
	if loaded.Stages()[0].Kept != 7 || !bytes.Equal(contents(t, loaded), contents(t, m)) {
		t.Error("saving the loaded model gives another file")
	}
}

func TestIntervalsThatCannotBeHadSayWhy(t *testing.T) {
	held, ctx := noisy(9, 1), t.Context()
	m := calibrated(t, held, nil)
	if _, err := line(t, nil, 3, 0).PredictInterval(ctx, held.X, 0.9); !errors.Is(err, model.ErrUncalibrated) {
		t.Errorf("got %v", err)
	}
	widths(t, m, 0, 0) // nine rows are just enough for 0.9
	for level, want := range map[float64]string{90: "between 0 and 1", 0.95: "0.95 takes 19"} {
		_, err := m.PredictInterval(ctx, held.X, level)
		testkit.Fails(t, err, want)
	}
	_, err := started(t, tensor.Float32).PredictInterval(ctx, images.X, 0.9)
	testkit.Fails(t, err, "only to regression")
	_, err = m.Calibrate(ctx, held, dense.Zeros(tensor.Float32, 8))
	testkit.Fails(t, err, "the residuals", "9 rows")
	_, err = m.Calibrate(ctx, nil, nil)
	testkit.Fails(t, err, "nil")

	other := line(t, nil, 1, 2, 3).Spec()
	other.Calibration = m.Spec().Calibration
	_, err = model.New(other)
	testkit.Fails(t, err, "another model")
}

const houses = "id,area,sold,town,price\n" +
	"1,50,2024-01-01 10:00:00,Bath,1.5\n2,150,2024-01-01 11:00:00,York,2.5\n3,90,2024-01-01 12:00:00,York,4.25\n"

func readHouses(t *testing.T) *dataset.Set {
	t.Helper()
	data, _, err := dataset.Decode("houses", strings.NewReader(houses), dataset.Options{Ignore: []string{"id"}, KeepRare: true})
	testkit.Must(t, err)
	return data
}

func TestOutsideNamesATablesColumns(t *testing.T) {
	m := line(t, readHouses(t).Schema, 1, 1, 1, 1)
	for row, want := range map[string][]string{
		"190,2024-01-01 12:30:00,Bath":  nil,
		",,York":                        nil,
		"9000,2024-01-01 11:00:00,Bath": {"area"},
		"90,2024-01-01 14:00:00,Hull":   {"sold", "town"},
	} {
		data, _, err := m.Schema().Decode("row", strings.NewReader("area,sold,town\n"+row+"\n"), dataset.Options{})
		testkit.Must(t, err)
		predictions, err := m.Predict(t.Context(), data.X)
		testkit.Must(t, err)
		if got := predictions[0].Outside; !slices.Equal(got, want) {
			t.Errorf("%s lies outside in %q, want %q", row, got, want)
		}
	}
}

func TestOutsideNamesAnImagesChannels(t *testing.T) {
	spec := started(t, tensor.Float32).Spec()
	testkit.Must(t, spec.Observe(images.X))
	m, err := model.New(spec)
	testkit.Must(t, err)
	x := dense.Clone(dense.Rows(images.X, 0, 2))
	dense.Floats[float32](x)[40] = 255
	got, err := m.Predict(t.Context(), x)
	if err != nil || got[0].Outside != nil || !slices.Equal(got[1].Outside, []string{"channel 1"}) {
		t.Errorf("got %+v, %v", got, err)
	}
}
