package onnx_test

import (
	"bytes"
	"encoding/csv"
	"fmt"
	"log"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/mercer/mercer/dataset"
	"github.com/mercer/mercer/internal/dev/stock"
	"github.com/mercer/mercer/internal/dev/testkit"
	"github.com/mercer/mercer/internal/dev/testkit/toy"
	"github.com/mercer/mercer/internal/engine/dense"
	"github.com/mercer/mercer/internal/engine/elementwise"
	"github.com/mercer/mercer/internal/graph/op"
	"github.com/mercer/mercer/kernel"
	"github.com/mercer/mercer/kmlp"
	"github.com/mercer/mercer/model"
	"github.com/mercer/mercer/model/onnx"
	"github.com/mercer/mercer/nodes"
	"gonum.org/v1/gonum/floats"
	"gorgonia.org/gorgonia"
	"gorgonia.org/tensor"
)

const testdata = "../../testdata/"

func ExampleExport() {
	m, err := model.Load("../../testdata/v1/table.safetensors")
	if err != nil {
		log.Fatal(err)
	}
	file, err := onnx.Export(m) // write it out with os.WriteFile
	fmt.Println(bytes.Contains(file, []byte("probabilities")), err)
	// Output: true <nil>
}

// fruit returns the columns of fruit.csv that a schema uses, as inputs.
func fruit(t *testing.T, schema *dataset.Schema) map[string]input {
	text, err := os.ReadFile(testdata + "fruit.csv")
	testkit.Must(t, err)
	rows, err := csv.NewReader(bytes.NewReader(text)).ReadAll()
	testkit.Must(t, err)
	inputs := map[string]input{}
	for j, column := range schema.Columns {
		var cells []string
		var values []float64
		for _, row := range rows[1:] {
			value, err := strconv.ParseFloat(row[j], 64)
			if err != nil {
				value = math.NaN()
			}
			cells, values = append(cells, row[j]), append(values, value)
		}
		switch column.Kind {
		case "number":
			inputs[column.Name] = numbers(values, len(values), 1)
		case "category":
			inputs[column.Name] = texts(cells...)
		}
	}
	return inputs
}

func TestRuntimeAgreesOnEveryForm(t *testing.T) {
	r := startRuntime(t)
	paths, err := filepath.Glob(testdata + "v1/forms/*.safetensors")
	if err != nil || len(paths) == 0 {
		t.Fatalf("found no models: %v", err)
	}
	for _, path := range append(paths, testdata+"v1/regression.safetensors") {
		t.Run(filepath.Base(path), func(t *testing.T) {
			m, err := model.Load(path)
			testkit.Must(t, err)
			if m.Schema().Columns == nil {
				data, _, err := m.Schema().Read(testdata+"strokes.npy", dataset.Options{})
				testkit.Must(t, err)
				r.agrees(t, m, whole(data.X), data.X, 2e-5)
				return
			}
			data, _, err := m.Schema().Read(testdata+"fruit.csv", dataset.Options{})
			testkit.Must(t, err)
			tolerance := 2e-5
			if m.Classes() == nil {
				tolerance = 2e-4 // Predict rounds in proportion to the targets' spread, which dwarfs the least of them
			}
			r.agrees(t, m, fruit(t, m.Schema()), data.X, tolerance)
		})
	}
}

// started returns a model whose outputs are its last layer's. Weights that start all alike are made to differ.
func started(t *testing.T, x *tensor.Dense, schema *dataset.Schema, layers ...nodes.Layer) *model.Model {
	t.Helper()
	rng := rand.New(rand.NewPCG(1, 0))
	testkit.Must(t, nodes.Sequence(layers).Start(x, rng))
	for name, weights := range nodes.Tensors(layers...) {
		if *weights != nil && regexp.MustCompile(`(bias|gain|log_length)$`).MatchString(name) {
			values := dense.Float64s(*weights)
			for i := range values {
				values[i] += 0.3 * rng.Float64()
			}
			*weights = dense.From(x.Dtype(), values, (*weights).Shape()...)
		}
	}
	m, err := model.New(model.Spec{Layers: layers, Shape: dense.RowShape(x), Dtype: x.Dtype(), Schema: schema})
	testkit.Must(t, err)
	return m
}

func TestRuntimeAgreesOnEveryLayer(t *testing.T) {
	r := startRuntime(t)
	images := dense.Of(dense.Float64s(toy.Strokes(60, 6, 1).X), 15, 3, 6, 8)
	odd := nodes.Window{Size: [2]int{2, 3}, Pad: [2]int{1, 2}, Stride: [2]int{2, 1}, Dilation: [2]int{1, 2}}
	for _, layer := range []nodes.Layer{
		&nodes.Standardize{}, &nodes.Scale{}, &nodes.BatchNorm{}, &nodes.Decorrelate{}, &nodes.MaxPool{Size: 4},
		&nodes.Ramps{Steps: 3}, &nodes.Calendar{Feature: 20, Unit: 1e8, Offset: -1e7},
		&nodes.Lookup{
			Source: dense.Of([]float64{20, 20, 3}, 3), Low: dense.Of([]float64{-9, 0.1, 0}, 3), High: dense.Of([]float64{0.1, 9, 0.2}, 3),
			Values: dense.Of([]float64{1, 2, 3, 4, 5, 6}, 3, 2),
		},
		&nodes.Switch{
			If:   &nodes.Ramps{Source: dense.Of([]float64{20}, 1), Low: dense.Of([]float64{0.1}, 1), High: dense.Of([]float64{2}, 1)},
			Then: &nodes.Dense{Width: 2}, Else: &nodes.Units{Width: 2},
		},
		nodes.Sequence{&nodes.Standardize{}, &nodes.Unskew{Power: dense.Of([]float64{0, 2, -0.75}, 3)}},
		&nodes.LRN{Radius: 1, Bias: 2, Alpha: 0.3, Beta: 0.75}, &nodes.LRN{Radius: 99, Bias: 1, Alpha: 0.1, Beta: 0.5},
		&nodes.Conv{Channels: 2, Window: odd}, &nodes.FourierConv{Channels: 2, Features: 5, Window: odd},
		&nodes.Fourier{Width: 2, Features: 5}, &nodes.Expansion{Width: 2, Count: 7}, &nodes.Units{Width: 3},
		nodes.Sequence{&nodes.Dense{Width: 4}, &nodes.ReLU{}, &nodes.Tanh{}, &nodes.Dropout{Rate: 0.5}},
		nodes.Parallel{&nodes.Scale{}, &nodes.Conv{Channels: 2, Window: nodes.Same(3)}},
		&nodes.HomogeneousConv{Channels: 2, Window: odd}, &nodes.BatchNorm{Learnt: true}, &nodes.AveragePool{Size: 4}, &nodes.GlobalPool{},
		nodes.Sequence{&nodes.Augment{Mirror: true, Shift: 1}, &nodes.Dense{Width: 2}},
		&nodes.Residual{Body: &nodes.Scale{}}, &nodes.Residual{Body: &nodes.Units{Width: 2}, Shortcut: &nodes.Dense{Width: 2}},
		&nodes.Fourier{Kernel: &nodes.Spherical{}, Width: 2, Features: 5},
		&nodes.FourierConv{Kernel: &nodes.Spherical{}, Channels: 2, Features: 5, Window: nodes.Same(1)},
	} {
		t.Run(nodes.Describe(layer).Type, func(t *testing.T) {
			r.agrees(t, started(t, images, nil, layer), whole(images), images, 1e-6)
		})
	}
	steps := dense.Of(dense.Float64s(images), 45, 6, 8)
	r.agrees(t, started(t, steps, nil, &nodes.EachStep{Step: &nodes.Units{Width: 3}}), whole(steps), steps, 1e-6)
}

func TestRuntimeAgreesOnEveryKernel(t *testing.T) {
	r := startRuntime(t)
	images := dense.As(tensor.Float64, toy.Strokes(12, 6, 1).X)
	gaussian, cubic := kernel.Gaussian{Sigma: 2}, kernel.Polynomial{Scale: 0.3, Offset: -1, Degree: 3}
	kernels := []kernel.Kernel{
		cubic, kernel.Stretched{Kernel: cubic, Length: 2}, kernel.Scaled{Kernel: gaussian, Factor: 3},
		kernel.Sum{gaussian, kernel.Linear{}, kernel.Laplacian{Sigma: 3}},
		kernel.Product{kernel.Stretched{Kernel: gaussian, Length: 2}, gaussian, cubic},
		&nodes.LearntBandwidth{},
		kernel.Sum{gaussian, &nodes.LearntBandwidth{Kernel: kernel.Sum{gaussian, cubic}, PerFeature: true}},
	}
	for _, name := range kernel.Names() {
		kernels = append(kernels, kernel.Named(name, 1.5, 2))
	}
	for _, k := range kernels {
		t.Run(fmt.Sprintf("%T", k), func(t *testing.T) {
			for _, layer := range []nodes.Layer{
				&nodes.Expansion{Kernel: k, Width: 2}, &nodes.Conv{Kernel: k, Channels: 2, Window: nodes.Same(3)},
			} {
				r.agrees(t, started(t, images, nil, layer), whole(images), images, 1e-6)
			}
		})
	}
	r.agrees(t, started(t, images, nil, &nodes.Expansion{Kernel: &nodes.Spherical{}, Width: 2}), whole(images), images, 1e-6)
}

func TestRuntimeFindsARowAtDistanceZeroFarFromTheOrigin(t *testing.T) {
	r := startRuntime(t)
	for dt, offset := range map[tensor.Dtype]float64{tensor.Float32: 1e5, tensor.Float64: 1e10} {
		values := dense.Float64s(toy.Waves(20, 30, 1).X)
		floats.AddConst(offset, values)
		x := dense.From(dt, values, 20, 30)
		m := started(t, x, nil, &nodes.Units{Kernel: kernel.Laplacian{Sigma: 2}, Width: 20, Centers: x})
		got := r.agrees(t, m, whole(x), x, 1e-5)
		for i := range 20 {
			testkit.Near(t, "a row's kernel with itself", got.Values[i*20+i:][:1], []float64{1}, 1e-6)
		}
	}
}

func table(t *testing.T, text string, options dataset.Options) *model.Model {
	t.Helper()
	options.KeepRare = true
	data, _, err := dataset.Decode("table", strings.NewReader(text), options)
	testkit.Must(t, err)
	return started(t, data.X, data.Schema, &nodes.Standardize{}, &nodes.Dense{Width: 1})
}

func TestRuntimeCodesColumnsAsAFileIs(t *testing.T) {
	r := startRuntime(t)
	const header = "id,constant_1,seen,größe <cm>,town,price\n"
	m := table(t, header+
		"1,1000000000.25,2024-01-31 10:00:00,1000.01,Zürich,1.5\n"+
		"2,1000000002.5,2024-01-31 10:00:07,1000.02,,2.5\n"+
		"3,1000000001,2024-01-31 10:00:03,-999,=Bern,3.25\n"+
		"4,1000000003,2024-01-31 10:00:04,1000.9,Zürich,0.5\n",
		dataset.Options{Ignore: []string{"id"}, Missing: []string{"-999", "none"}})
	later, _, err := m.Schema().Decode("later", strings.NewReader(header+
		"1,1000000001.5,2024-01-31 10:00:01,1000.03,=Bern,1\n"+
		"2,,2024-01-31 10:00:05,-999,Paris,1\n"+
		"3,1000000000,,,none,1\n"+
		"4,1000000000,,1000.5,,1\n"), dataset.Options{})
	testkit.Must(t, err)
	const ten = 1706695200 // o'clock
	nan := math.NaN()
	got := r.agrees(t, m, map[string]input{
		"constant_1": numbers([]float64{1000000001.5, nan, 1e9, 1e9}, 4, 1),
		"seen":       numbers([]float64{ten + 1, ten + 5, nan, nan}, 4, 1),
		"größe <cm>": numbers([]float64{1000.03, -999, nan, 1000.5}, 4, 1),
		"town":       texts("=Bern", "Paris", "none", ""),
	}, later.X, 2e-6)
	if got.Metadata["targets"] != `["price"]` {
		t.Errorf("the metadata is %v", got.Metadata)
	}
}

func TestRuntimeNumbersTheRarerCategories(t *testing.T) {
	r, schema := startRuntime(t), &dataset.Schema{RowShape: []int{2}, Named: true, Targets: 1, Columns: []dataset.Column{
		{Name: "town", Kind: dataset.KindCategory, Categories: []string{"York"}, Numbered: []string{"Bath", "Ely"}},
		{Name: "y", Kind: dataset.KindLabel},
	}}
	towns := []string{"Ely", "York", "Paris", "Bath", "NA"}
	later, _, err := schema.Decode("later", strings.NewReader("town,y\n"+strings.Join(towns, ",1\n")+",1\n"), dataset.Options{})
	testkit.Must(t, err)
	testkit.Equal(t, later.X.Float32s(), []float32{0, 2, 1, 0, 0, 0, 0, 1, 0, 0})
	r.agrees(t, started(t, later.X, schema, &nodes.Dense{Width: 1}), map[string]input{"town": texts(towns...)}, later.X, 1e-6)
}

func TestRuntimeKnowsTheUsualMarksOfAMissingCategory(t *testing.T) {
	r := startRuntime(t)
	m := table(t, "town,y\nBath,1.5\n,2.5\nYork,0.25\nBath,3\nYork,1\n", dataset.Options{})
	towns := strings.Fields(`? NA N/A n/a #N/A <NA> NaN nan NULL null \N None - Na`)
	later, _, err := m.Schema().Decode("later",
		strings.NewReader("town,y\n"+strings.Join(towns, ",1\n")+",1\n"), dataset.Options{})
	testkit.Must(t, err)
	r.agrees(t, m, map[string]input{"town": texts(towns...)}, later.X, 1e-6)
}

func TestRuntimeFillsNewGapsAndRestoresTheTargetsScale(t *testing.T) {
	r, text := startRuntime(t), "a,b,side,y,z\n"
	for i := range 60 {
		text += fmt.Sprintf("%d.5,%d.25,%s,%d.5,%d.5\n", i*7%60, i*7%60+i%3, []string{"l", "r"}[i*7%60/30], i, i)
	}
	data, _, err := dataset.Decode("table", strings.NewReader(text), dataset.Options{Label: []string{"y", "z"}})
	testkit.Must(t, err)
	spec := started(t, data.X, data.Schema, &nodes.Standardize{}, &nodes.Dense{Width: 2}).Spec()
	spec.TargetMean, spec.TargetScale, spec.TargetUnit, spec.NonNegative = []float64{0, 0}, []float64{2, 1}, []float64{3, 0}, []bool{false, true}
	m, err := model.New(spec)
	testkit.Must(t, err)
	later, _, err := data.Schema.Decode("later", strings.NewReader("a,b,side\n,55,r\n3,,\n,,l\n50,52,NA\n"), dataset.Options{})
	testkit.Must(t, err)
	nan := math.NaN()
	r.agrees(t, m, map[string]input{
		"a": numbers([]float64{nan, 3, nan, 50}, 4, 1), "b": numbers([]float64{55, nan, nan, 52}, 4, 1), "side": texts("r", "", "l", "NA"),
	}, later.X, 1e-5)
}

type wrapped struct{ *nodes.Dense }

// impostor describes itself by the name of a built-in layer.
type impostor struct{ nodes.Tanh }

func (*impostor) Describe(f *nodes.Fields) { f.Type("relu") }

type ownKernel struct{ kernel.Gaussian }

func TestWhatCannotBeExportedIsNamed(t *testing.T) {
	x := toy.Rings(10, 2, 1).X
	own := kernel.Sum{kernel.Linear{}, ownKernel{kernel.Gaussian{Sigma: 1}}}
	for want, layer := range map[string]nodes.Layer{
		"layer 2, a onnx_test.wrapped":                                  wrapped{&nodes.Dense{Width: 2}},
		"branch 2, a *onnx_test.impostor":                               nodes.Parallel{&nodes.ReLU{}, &impostor{}},
		"layer 2, a *nodes.Units: its kernel has a onnx_test.ownKernel": &nodes.Units{Kernel: own, Width: 2},
	} {
		_, err := onnx.Export(started(t, x, nil, &nodes.Scale{}, layer))
		testkit.Fails(t, err, want)
	}
	m := table(t, "predictions,y\n1.5,0.5\n2.5,1.25\n0.5,3\n", dataset.Options{})
	_, err := onnx.Export(m)
	testkit.Fails(t, err, `rename the column "predictions"`)
}

func TestRuntimeAgreesOnRandomGraphs(t *testing.T) {
	r := startRuntime(t)
	for seed := range uint64(150) {
		n := stock.Random(tensor.Float64, 3, seed, true)
		x := n.Noise(5, rand.New(rand.NewPCG(seed, 2)))
		m, err := n.Model(t.Context(), x)
		testkit.Must(t, err)
		r.agrees(t, m, whole(x), x, 1e-6)
	}
}

func TestRuntimeAgreesOnEveryFunctionOfAGraph(t *testing.T) {
	r, must := startRuntime(t), gorgonia.Must
	rows := dense.Of([]float64{0.5, 1, 2.5, 0, 2, 1.25}, 3, 2)
	g := gorgonia.NewGraph()
	x, one := gorgonia.NodeFromAny(g, rows, gorgonia.WithName("x")), gorgonia.NewConstant(1.0)
	table := gorgonia.NodeFromAny(g, dense.Of([]float64{1, 2, 3}, 3, 1), gorgonia.WithName("table"))
	indices := must(gorgonia.Ravel(must(gorgonia.ConvType(x, tensor.Float64, tensor.Int))))
	parts := gorgonia.Nodes{
		must(gorgonia.Reshape(must(gorgonia.ByIndices(table, indices, 0)), tensor.Shape{3, 2})),
		gorgonia.NodeFromAny(g, tensor.Ones(tensor.Float64, 3, 2), gorgonia.WithName("ones")),
	}
	for name := range elementwise.Unaries {
		parts = append(parts, must(op.Primitive(name).Apply(must(gorgonia.Add(x, one)))))
	}
	for name := range elementwise.Binaries {
		parts = append(parts, must(op.Primitive(name).Apply(x, parts[1])))
	}
	out := must(gorgonia.Concat(1, parts...))
	m, err := model.FromGraph(t.Context(), out, x, &dataset.Set{X: rows, Targets: dense.Zeros(tensor.Float64, 3, out.Shape()[1])})
	testkit.Must(t, err)
	r.agrees(t, m, whole(rows), rows, 1e-6)
}

func TestRuntimeAgreesOnNovelty(t *testing.T) {
	r := startRuntime(t)
	for side, layers := range map[int][]nodes.Layer{
		8: {
			&nodes.Augment{Mirror: true}, &nodes.Conv{Channels: 4, Window: nodes.Same(3)}, &nodes.MaxPool{Size: 2},
			&nodes.Dense{Width: 9}, &nodes.ReLU{}, &nodes.Dense{Width: 3},
		},
		70: {&nodes.Dense{Width: 3}},
	} {
		data := toy.Strokes(120, side, 1)
		testkit.Must(t, nodes.Sequence(layers).Start(data.X, rand.New(rand.NewPCG(1, 1))))
		m, err := model.New(model.Spec{Layers: layers, Shape: dense.RowShape(data.X), Classes: data.ClassNames()})
		testkit.Must(t, err)
		m, err = m.Calibrate(t.Context(), data, nil)
		testkit.Must(t, err)
		x := dense.Over(tensor.Float32, slices.Concat(dense.Rows(data.X, 0, 20).Raw, toy.Strokes(20, side, 2).X.Raw), 40, 1, side, side)
		x.Float32s()[0] = 500
		got := r.agrees(t, m, whole(x), x, 1e-4).Novelty
		testkit.Near(t, "the least and the greatest novelty", []float64{slices.Min(got), slices.Max(got)}, []float64{0, 1}, 0.02)
	}
}

func TestRuntimeAgreesOnTheDefaultHead(t *testing.T) {
	data, head := toy.Strokes(40, 5, 1), &nodes.Expansion{Width: 3, Count: 9}
	stock.New(data, 10, 1).Dense(25).Attach(head)
	startRuntime(t).agrees(t, started(t, data.X, nil, head), whole(data.X), data.X, 1e-4)
}

func TestRuntimeTakesOtherSpellingsAndMarksAsAFileDoes(t *testing.T) {
	r := startRuntime(t)
	m := table(t, "town,member,code,size,y\nZürich,True,1,1,1.5\nnew york,False,2,3,2.5\n-999.9,True,x,-999.9,3.25\nBern,False,2,2,0.5\n",
		dataset.Options{Missing: []string{"-999.9", "-1,5"}, Categorical: []string{"code"}})
	gap, _ := m.Schema().Columns[3].GapCode()
	columns := map[string][]string{
		"town":   {"ZÜRICH", "Zu\u0308rich", "New York", " Bern", "-999.90", "NA"},
		"member": {"true", "0", "t", "NO", " ", "1.0"},
		"code":   {"1.0", "2", "X", "2.00", "3", ""},
	}
	sizes := []float64{float64(float32(-999.9)), -1.5, float64(gap), 2, math.NaN(), -999.9}
	text, inputs := "town,member,code,size\n", map[string]input{"size": numbers(sizes, len(sizes), 1)}
	for i, size := range sizes {
		text += fmt.Sprintf("%s,%s,%s,%v\n", columns["town"][i], columns["member"][i], columns["code"][i], size)
	}
	for name, cells := range columns {
		inputs[name] = texts(cells...)
	}
	later, _, err := m.Schema().Decode("later", strings.NewReader(text), dataset.Options{})
	testkit.Must(t, err)
	spec := m.Spec()
	marks := &nodes.Ramps{Source: dense.Of([]float32{float32(spec.Shape[0] - 1)}, 1), Low: dense.Of([]float32{gap}, 1), High: dense.Of([]float32{gap}, 1)}
	r.agrees(t, m, inputs, later.X, 2e-6)
	got := r.agrees(t, started(t, later.X, m.Schema(), marks), inputs, later.X, 0)
	testkit.Equal(t, got.Values, []float64{1, 1, 0, 0, 1, 1})

	none, err := m.Predict(t.Context(), tensor.New(tensor.WithShape(0, spec.Shape[0]), tensor.Of(tensor.Float32)))
	testkit.Must(t, err)
	testkit.Equal(t, len(none), 0)
}

func TestTextSaysWhyItCannotBeExported(t *testing.T) {
	text := "extras,y\n"
	for i := range 40 {
		text += fmt.Sprintf("%s,%d.5\n", strings.Join([]string{"wifi", "lift", "pool", "gym", "bar"}[i%3:i%3+1+i/3%3], ";"), i)
	}
	_, err := onnx.Export(table(t, text, dataset.Options{}))
	testkit.Fails(t, err, `column "extras" holds tags`, "no operator that hashes")
}

func TestAThresholdGivesTheLabel(t *testing.T) {
	r, data := startRuntime(t), toy.Rings(90, 3, 1)
	m, err := kmlp.Fit(t.Context(), data, kmlp.Config{Depth: kmlp.NoHidden})
	testkit.Must(t, err)
	m, err = m.Decide(t.Context(), model.Goal{Costs: map[string]float64{"1": 1e6}}, nil)
	testkit.Must(t, err)
	if r.agrees(t, m, whole(data.X), data.X, 1e-3); toy.Error(t, m, data) < 0.1 {
		t.Error("the threshold moved too few answers to tell")
	}
}
