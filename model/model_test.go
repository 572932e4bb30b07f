package model_test

import (
	"bytes"
	"context"
	"fmt"
	"log"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"sync"
	"testing"

	"github.com/mercer/mercer/dataset"
	"github.com/mercer/mercer/internal/dev/testkit"
	"github.com/mercer/mercer/internal/dev/testkit/toy"
	"github.com/mercer/mercer/internal/engine/dense"
	"github.com/mercer/mercer/kernel"
	"github.com/mercer/mercer/model"
	"github.com/mercer/mercer/nodes"
	"gonum.org/v1/gonum/floats"
	"gorgonia.org/tensor"
)

func ExampleLoad() {
	m, err := model.Load("../testdata/v1/table.safetensors")
	if err != nil {
		log.Fatal(err)
	}
	rows, _, err := m.Schema().Read("../testdata/fruit.csv", dataset.Options{})
	if err != nil {
		log.Fatal(err)
	}
	predictions, err := m.Predict(context.Background(), rows.X)
	fmt.Println(predictions[0].Class, predictions[1].Class, predictions[2].Class, err)
	// Output: cherry lemon melon <nil>
}

var images = toy.Strokes(40, 6, 1)

func started(t testing.TB, dt tensor.Dtype, layers ...nodes.Layer) *model.Model {
	t.Helper()
	layers = append(layers, &nodes.Dense{Width: 3})
	testkit.Must(t, nodes.Sequence(layers).Start(dense.As(dt, images.X), rand.New(rand.NewPCG(1, 0))))
	m, err := model.New(model.Spec{Layers: layers, Shape: []int{1, 6, 6}, Dtype: dt, Classes: []string{"<a>", "=1+1", "é"}, Temperature: 2})
	testkit.Must(t, err)
	return m
}

// everyLayer has every type of layer and of kernel.
func everyLayer(t testing.TB, dt tensor.Dtype) *model.Model {
	relative := func(k kernel.Kernel) kernel.Kernel { return kernel.Relative{Kernel: k} }
	return started(t, dt,
		&nodes.Standardize{}, &nodes.Unskew{}, &nodes.Decorrelate{},
		&nodes.Conv{Channels: 2, Window: nodes.Window{Size: [2]int{2, 3}, Pad: [2]int{1, 2}, Dilation: [2]int{1, 2}}},
		&nodes.LRN{Radius: 1, Bias: 2, Alpha: 0.1, Beta: 0.75}, &nodes.MaxPool{Size: 2},
		&nodes.FourierConv{Channels: 2, Features: 5, Window: nodes.Window{Size: [2]int{2, 2}, Stride: [2]int{1, 2}}}, &nodes.BatchNorm{},
		nodes.Parallel{
			&nodes.Units{Kernel: relative(kernel.Laplacian{Sigma: 1}), Width: 2}, &nodes.Units{Kernel: kernel.Linear{}, Width: 2},
			&nodes.Fourier{Kernel: relative(kernel.Matern32{Sigma: 1}), Width: 2, Features: 4},
			nodes.Sequence{&nodes.Dense{Width: 2}, &nodes.ReLU{}, &nodes.Tanh{}, &nodes.Dropout{Rate: 0.5}},
		},
		&nodes.Scale{}, &nodes.Expansion{Kernel: relative(kernel.Matern52{Sigma: 1}), Width: 2, Count: 4, Free: true, Spread: 2})
}

func contents(t testing.TB, m *model.Model) []byte {
	t.Helper()
	file, err := m.Bytes()
	testkit.Must(t, err)
	return file
}

func TestALoadedModelIsTheSameModel(t *testing.T) {
	for _, dt := range []tensor.Dtype{tensor.Float32, tensor.Float64} {
		m, path := everyLayer(t, dt), filepath.Join(t.TempDir(), "m.safetensors")
		testkit.Must(t, m.Save(path))
		loaded, err := model.Load(path)
		testkit.Must(t, err)
		testkit.Near(t, "the predictions", toy.Values(t, loaded, images), toy.Values(t, m, images), 0)
		if !bytes.Equal(contents(t, loaded), contents(t, m)) || !slices.Equal(loaded.Classes(), m.Classes()) {
			t.Error("saving the loaded model gives another file")
		}
	}
}

// These files were written by format version 1. They are never written again: every later version must open them.
func TestReleasedFilesStillLoad(t *testing.T) {
	m, err := model.Load("../testdata/v1/layers.safetensors")
	testkit.Must(t, err)
	testkit.Near(t, "the probabilities", toy.Values(t, m, images)[:6], []float64{0.32289, 0.40722, 0.26989, 0.36084, 0.05634, 0.58282}, 1e-4)

	m, err = model.Load("../testdata/v1/prepared.safetensors")
	testkit.Must(t, err)
	testkit.Near(t, "the probabilities", toy.Values(t, m, images)[:3], []float64{0.46904, 0.20161, 0.32935}, 1e-4)

	m, err = model.Load("../testdata/v1/table.safetensors")
	testkit.Must(t, err)
	data, _, err := m.Schema().Read("../testdata/fruit.csv", dataset.Options{})
	testkit.Must(t, err)
	testkit.Near(t, "the probabilities", toy.Values(t, m, data)[:3], []float64{0.914855, 0.0445802, 0.0405651}, 1e-4)
	if stages := m.Stages(); len(stages) != 2 || stages[0].Kernel != (kernel.Gaussian{Sigma: 1}) || len(stages[0].Curve) != 40 {
		t.Errorf("the stages are %+v", stages)
	}

	m, err = model.Load("../testdata/v1/regression.safetensors")
	testkit.Must(t, err)
	data, _, err = m.Schema().Read("../testdata/fruit.csv", dataset.Options{})
	testkit.Must(t, err)
	testkit.Near(t, "the targets", toy.Values(t, m, data)[:3], []float64{11.2365, 79.7702, 1399.0665}, 1e-3)
}

func TestEveryFlippedBitAndEveryTruncationIsRefused(t *testing.T) {
	file := contents(t, started(t, tensor.Float32, &nodes.MaxPool{Size: 3}))
	for at := range file {
		_, err := model.Parse(file[:at])
		testkit.Fails(t, err, "truncated")
		for bit := range 8 {
			file[at] ^= 1 << bit
			_, err := model.Parse(file)
			testkit.Fails(t, err, "the file")
			file[at] ^= 1 << bit
		}
	}
}

func TestOversizedAndNewerFilesAreRefusedCheaply(t *testing.T) {
	file, path := contents(t, everyLayer(t, tensor.Float32)), filepath.Join(t.TempDir(), "m")
	for _, c := range []struct {
		phrase string
		file   []byte
		size   int64
	}{
		{"extended", file, 1 << 30},
		{"not a model", []byte("\xff\xff\xff\xff\xff\xff\x00\x00{"), 1 << 30},
		{"not a model", []byte("x,y\n1,2\n3,4\n"), 12},
		{"version 7, newer", bytes.Replace(file, []byte(`_version":"2"`), []byte(`_version":"7"`), 1), int64(len(file))},
	} {
		testkit.Must(t, os.WriteFile(path, c.file, 0o600))
		testkit.Must(t, os.Truncate(path, c.size))
		testkit.AtMost(t, "bytes allocated", float64(testkit.Allocated(func() {
			_, err := model.Load(path)
			testkit.Fails(t, err, path, c.phrase)
		})), 1<<20)
	}
}

func FuzzParse(f *testing.F) {
	file := contents(f, everyLayer(f, tensor.Float32))
	f.Add(file)
	f.Fuzz(func(t *testing.T, data []byte) {
		if _, err := model.Parse(data); (err == nil) != bytes.Equal(data, file) {
			t.Errorf("got %v", err)
		}
	})
}

type cauchy struct{ width float64 }

func (cauchy) Radial() bool { return true }

func (c cauchy) At(r2 float64) (value, slope float64) {
	value = 1 / (1 + r2/c.width)
	return value, -value * value / c.width
}

func TestAKernelOfOnesOwnMustBeSupplied(t *testing.T) {
	m := started(t, tensor.Float32, &nodes.Units{Kernel: cauchy{2}, Width: 4}, &nodes.Units{Kernel: cauchy{3}, Width: 4})
	_, err := model.Parse(contents(t, m), cauchy{2}, cauchy{3.01})
	testkit.Fails(t, err, "model_test.cauchy", "pass it to model.Load")
	loaded, err := model.Parse(contents(t, m), cauchy{3}, cauchy{2})
	testkit.Must(t, err)
	testkit.Near(t, "the predictions", toy.Values(t, loaded, images), toy.Values(t, m, images), 0)
}

func TestPredictTakesAnyRowsFromManyGoroutines(t *testing.T) {
	m, data := everyLayer(t, tensor.Float32), toy.Strokes(1100, 6, 2)
	want, err := m.Predict(t.Context(), data.X)
	testkit.Must(t, err)
	var callers sync.WaitGroup
	for _, rows := range []int{1, 1, 2, 3, 17, 17, 64, 1025} {
		callers.Go(func() {
			flat := dense.Over(tensor.Float32, dense.Rows(data.X, 5, 5+rows).Raw, rows, 36)
			if got, err := m.Predict(t.Context(), dense.As(tensor.Float64, flat)); err != nil || !reflect.DeepEqual(got, want[5:5+rows]) {
				t.Errorf("%d rows alone differ from the same rows among others (%v)", rows, err)
			}
		})
	}
	callers.Wait()
	if p := want[0]; math.Abs(floats.Sum(p.Values)-1) > 1e-12 || p.Label != floats.MaxIdx(p.Values) || p.Class != m.Classes()[p.Label] {
		t.Errorf("got %+v", p)
	}
}

func TestBadRowsNameTheCause(t *testing.T) {
	m, withNaN := everyLayer(t, tensor.Float32), dense.Clone(images.X)
	dense.Floats[float32](withNaN)[40] = float32(math.NaN())
	for phrase, x := range map[string]*tensor.Dense{
		"nil": nil, "row 2, column 5": withNaN, "takes rows of shape (1, 6, 6)": dense.Zeros(tensor.Float32, 2, 35),
		"(2, 6, 6, 1)": dense.Zeros(tensor.Float32, 2, 6, 6, 1), "holds int": tensor.New(tensor.WithShape(1, 36), tensor.Of(tensor.Int)),
	} {
		_, err := m.Predict(t.Context(), x)
		testkit.Fails(t, err, phrase)
	}
}

// BenchmarkPredict predicts 10,000 rows of 784 features with an expansion of 8000 centres and 32 outputs.
func BenchmarkPredict(b *testing.B) {
	x, layer := toy.Strokes(10000, 28, 1).X, &nodes.Expansion{Width: 32, Count: 8000}
	testkit.Must(b, layer.Start(x, rand.New(rand.NewPCG(1, 0))))
	m, err := model.New(model.Spec{Layers: []nodes.Layer{layer}, Shape: []int{1, 28, 28}})
	testkit.Must(b, err)
	for b.Loop() {
		_, err := m.Predict(b.Context(), x)
		testkit.Must(b, err)
	}
}
