package model_test

import (
	"bytes"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/mercer/mercer/dataset"
	"github.com/mercer/mercer/internal/dev/stock"
	"github.com/mercer/mercer/internal/dev/testkit"
	"github.com/mercer/mercer/internal/dev/testkit/toy"
	"github.com/mercer/mercer/internal/engine/dense"
	"github.com/mercer/mercer/internal/metrics"
	"github.com/mercer/mercer/kernel"
	"github.com/mercer/mercer/machine"
	"github.com/mercer/mercer/model"
	"github.com/mercer/mercer/nodes"
	"gonum.org/v1/gonum/floats"
	"gorgonia.org/gorgonia"
	"gorgonia.org/tensor"
	"pgregory.net/rapid"
)

func reloaded(t testkit.T, m *model.Model) *model.Model {
	t.Helper()
	file, err := m.Bytes()
	testkit.Must(t, err)
	m, err = model.Parse(file)
	testkit.Must(t, err)
	return m
}

func TestRandomGraphsBecomeModels(t *testing.T) {
	testkit.Check(t, func(rt *rapid.T) {
		seed, batch := rapid.Uint64().Draw(rt, "seed"), rapid.SampledFrom([]int{2, 3, 4, 6}).Draw(rt, "batch")
		n := stock.Random(tensor.Float64, batch, seed, true)
		x := n.Noise(12, rand.New(rand.NewPCG(seed, 2)))
		m, err := n.Model(t.Context(), x)
		testkit.Must(rt, err)
		want, err := n.Scores(x)
		testkit.Must(rt, err)
		for _, rows := range []int{1, 11} {
			got := toy.Values(rt, reloaded(rt, m), &dataset.Set{X: dense.Rows(x, 0, rows)})
			testkit.Near(rt, "the prediction", got, want[:len(got)], 1e-9)
		}
	})
}

// agrees checks the regression that is made of a graph against the graph itself, on its input's own value.
func agrees(t *testing.T, output, input *gorgonia.Node, x *tensor.Dense) *model.Model {
	t.Helper()
	vm, err := machine.New(gorgonia.Nodes{output}, nil)
	testkit.Must(t, err)
	testkit.Must(t, vm.RunAll())
	want := dense.Float64s(output.Value().(*tensor.Dense))
	data := &dataset.Set{X: x, Targets: dense.Zeros(tensor.Float64, dense.Len(x), len(want)/dense.Len(x))}
	m, err := model.FromGraph(t.Context(), output, input, data)
	testkit.Must(t, err)
	testkit.Near(t, "the prediction", toy.Values(t, reloaded(t, m), data), want, 1e-9)
	return m
}

// A sketch builds a graph in float64.
type sketch struct {
	g   *gorgonia.ExprGraph
	rng *rand.Rand
}

func newSketch() sketch { return sketch{gorgonia.NewGraph(), rand.New(rand.NewPCG(1, 1))} }

func (s sketch) normal(name string, shape ...int) *gorgonia.Node {
	values := make([]float64, dense.Size(shape))
	for i := range values {
		values[i] = s.rng.NormFloat64() / 2
	}
	return gorgonia.NodeFromAny(s.g, dense.Of(values, shape...), gorgonia.WithName(name))
}

func valueOf(n *gorgonia.Node) *tensor.Dense { return n.Value().(*tensor.Dense) }

func layerTypes(m *model.Model) (types []string) {
	for _, layer := range m.Spec().Layers {
		types = append(types, nodes.Describe(layer).Type)
	}
	return types
}

func TestEveryLayerOfOursSurvivesInAGraph(t *testing.T) {
	mixed := kernel.Sum{kernel.Gaussian{Sigma: 3}, kernel.Scaled{Kernel: kernel.Linear{}, Factor: 0.1}}
	for name, layer := range map[string]nodes.Sequence{
		"images": {
			&nodes.Augment{Mirror: true}, &nodes.Decorrelate{}, &nodes.HomogeneousConv{Channels: 4, Window: nodes.Same(3)}, &nodes.MaxPool{Size: 2},
			&nodes.BatchNorm{Learnt: true}, &nodes.Conv{Channels: 3, Window: nodes.Same(3)}, &nodes.LRN{Radius: 1, Bias: 1, Alpha: 0.1, Beta: 0.7},
			&nodes.FourierConv{Channels: 3, Features: 8, Window: nodes.Same(1)}, &nodes.AveragePool{Size: 2}, &nodes.GlobalPool{},
		},
		"stored patches": {&nodes.Conv{Kernel: mixed, Channels: 2, Window: nodes.Same(3)}},
		"columns":        {&nodes.Dense{Width: 3}, &nodes.Standardize{}, &nodes.Unskew{}, &nodes.Scale{}, &nodes.Calendar{Unit: 1e5}, &nodes.Ramps{Steps: 2}},
		"kernels": {
			&nodes.Expansion{Width: 20}, &nodes.Dropout{Rate: 0.5}, &nodes.Fourier{Width: 5, Features: 9}, &nodes.Tanh{}, &nodes.Units{Width: 4},
			&nodes.Expansion{Kernel: &nodes.LearntBandwidth{Kernel: kernel.Product{kernel.Gaussian{Sigma: 1}, kernel.Linear{}}}, Width: 2},
		},
		"containers": {
			&nodes.Dense{Width: 3}, &nodes.Residual{Body: &nodes.Dense{Width: 3}}, nodes.Parallel{&nodes.ReLU{}, &nodes.Dense{Width: 2}},
			&nodes.Switch{If: &nodes.Dense{Width: 1}, Then: &nodes.Tanh{}, Else: &nodes.ReLU{}},
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSketch()
			x := s.normal("x", 9, 2, 8, 8)
			below := gorgonia.Must(gorgonia.Auto(gorgonia.BroadcastAdd, x, s.normal("b", 1, 2, 1, 1)))
			out, _, err := nodes.Attach(layer, below, x, valueOf(x), 1)
			testkit.Must(t, err)
			agrees(t, out, x, valueOf(x))
		})
	}
}

func TestAChainIsSavedAsPlainLayers(t *testing.T) {
	data := toy.Strokes(40, 8, 1)
	n := stock.New(data, 8, 1).Conv(4).Bias().ReLU().Pool().Dropout(0.5).Dense(6).Bias().ReLU().Attach(&nodes.Expansion{Kernel: kernel.Gaussian{Sigma: 1}, Width: len(data.ClassNames())})
	m, err := model.FromGraph(t.Context(), gorgonia.Must(gorgonia.SoftMax(n.Top)), n.Input, data)
	testkit.Must(t, err)
	testkit.Equal(t, layerTypes(m), []string{"conv", "max_pool", "relu", "dense", "relu", "expansion"})

	before := toy.Values(t, m, data)
	testkit.Must(t, n.Train(gorgonia.NewAdamSolver(), 2))
	testkit.Equal(t, toy.Values(t, m, data), before)
}

func TestOtherLayoutsOfABatch(t *testing.T) {
	must := gorgonia.Must
	t.Run("a recurrent network on tokens", func(t *testing.T) {
		s, tokens := newSketch(), []int{0, 1, 2, 4, 3, 3, 2, 2, 0, 1, 4, 0}
		x := gorgonia.NodeFromAny(s.g, tensor.New(tensor.WithShape(4, 3), tensor.WithBacking(tokens)), gorgonia.WithName("x"))
		table, recurrent := s.normal("table", 5, 6), s.normal("recurrent", 6, 6)
		byTime := must(gorgonia.ByIndices(table, must(gorgonia.Ravel(must(gorgonia.Transpose(x)))), 0))
		byTime = must(gorgonia.Mul(byTime, s.normal("mix", 6, 6)))
		state := gorgonia.NodeFromAny(s.g, dense.Zeros(tensor.Float64, 4, 6), gorgonia.WithName("start"))
		state = must(gorgonia.Slice(must(gorgonia.Concat(1, state, must(gorgonia.Slice(byTime, gorgonia.S(0, 4))))), nil, gorgonia.S(3, 9)))
		for step := range 3 {
			state = must(gorgonia.Tanh(must(gorgonia.Add(must(gorgonia.Mul(state, recurrent)), must(gorgonia.Slice(byTime, gorgonia.S(4*step, 4*step+4)))))))
		}
		m, copies := agrees(t, state, x, dense.Over(tensor.Float64, dense.FromInts(tensor.Float64, tokens).Raw, 4, 3)), 0
		for _, weights := range nodes.Tensors(m.Spec().Layers...) {
			if *weights != nil && bytes.Equal((*weights).Raw, valueOf(recurrent).Raw) {
				copies++
			}
		}
		testkit.Equal(t, copies, 1)
		_, err := m.Predict(t.Context(), dense.Of([]float64{0, 1, 5}, 1, 3))
		testkit.Fails(t, err, "an index is 5")
	})
	t.Run("a vector at a time", func(t *testing.T) {
		s := newSketch()
		x := s.normal("x", 5)
		hidden := must(gorgonia.Sigmoid(must(gorgonia.Add(must(gorgonia.Mul(s.normal("w", 3, 5), x)), s.normal("b", 3)))))
		agrees(t, must(gorgonia.Mul(hidden, s.normal("v", 3, 2))), x, dense.Of(valueOf(x).Float64s(), 1, 5))
	})
	t.Run("a column for each row", func(t *testing.T) {
		s := newSketch()
		rows := valueOf(s.normal("rows", 5, 5))
		columns, err := tensor.Transpose(rows)
		testkit.Must(t, err)
		x := gorgonia.NodeFromAny(s.g, columns, gorgonia.WithName("x"))
		hidden := must(gorgonia.Sigmoid(must(gorgonia.Mul(s.normal("w", 3, 5), x))))
		m := agrees(t, must(gorgonia.Transpose(must(gorgonia.Mul(s.normal("v", 2, 3), hidden)))), x, rows)
		testkit.Equal(t, layerTypes(m), []string{"graph", "graph"})
	})
	t.Run("centres before rows", func(t *testing.T) {
		s := newSketch()
		x := s.normal("x", 4, 5)
		gram := must(gorgonia.Transpose(must(nodes.Gram(kernel.Gaussian{Sigma: 2}, s.normal("centers", 3, 5), x))))
		testkit.Equal(t, layerTypes(agrees(t, must(gorgonia.Mul(must(gorgonia.Sigmoid(gram)), s.normal("v", 3))), x, valueOf(x))), []string{"units", "graph", "dense"})
	})
	t.Run("signals and random features", func(t *testing.T) {
		s := newSketch()
		x := s.normal("x", 4, 2, 9)
		out := must(nodes.MaxPool1d(must(nodes.Conv1d(kernel.Gaussian{Sigma: 2}, x, s.normal("filters", 3, 2, 3), 1, 1, 1)), 3, 2))
		agrees(t, must(nodes.RFF(out, s.normal("omega", 4, 5), s.normal("phase", 5))), x, valueOf(x))
	})
}

func TestWhatCannotBeAModelIsNamed(t *testing.T) {
	must := gorgonia.Must
	for phrase, build := range map[string]func(s sketch, x *gorgonia.Node) *gorgonia.Node{
		`"Sparsemax`: func(_ sketch, x *gorgonia.Node) *gorgonia.Node { return must(gorgonia.Sparsemax(x)) },
		"mixes the rows": func(_ sketch, x *gorgonia.Node) *gorgonia.Node {
			return must(gorgonia.BroadcastSub(x, must(gorgonia.Mean(x, 0)), nil, []byte{0}))
		},
		"has no value for a row": func(_ sketch, x *gorgonia.Node) *gorgonia.Node { return must(gorgonia.SoftMax(x, 0)) },
		"mixes the rows of": func(_ sketch, x *gorgonia.Node) *gorgonia.Node {
			return must(gorgonia.Mul(must(gorgonia.Mul(x, must(gorgonia.Transpose(x)))), x))
		},
		`"second" (4, 3) has other values for each row`: func(s sketch, x *gorgonia.Node) *gorgonia.Node {
			return must(gorgonia.Add(x, s.normal("second", 4, 3)))
		},
		`"unset" has no value`: func(s sketch, x *gorgonia.Node) *gorgonia.Node {
			return must(gorgonia.Add(x, gorgonia.NewScalar(s.g, tensor.Float64, gorgonia.WithName("unset"))))
		},
		"cannot be saved": func(s sketch, x *gorgonia.Node) *gorgonia.Node {
			return must(gorgonia.Add(x, gorgonia.GaussianRandomNode(s.g, tensor.Float64, 0, 1, 4, 3)))
		},
		"has no statistics": func(s sketch, x *gorgonia.Node) *gorgonia.Node {
			out, _, _, _, err := gorgonia.BatchNorm(x, s.normal("scale", 1, 3), s.normal("bias", 1, 3), 0.1, 1e-5)
			return must(out, err)
		},
		"not computed from the input": func(s sketch, _ *gorgonia.Node) *gorgonia.Node { return s.normal("other", 4, 3) },
	} {
		s := newSketch()
		x := s.normal("x", 4, 3)
		_, err := model.FromGraph(t.Context(), build(s, x), x, &dataset.Set{X: valueOf(x), Labels: []int{0, 1, 2, 0}})
		testkit.Fails(t, err, "model.FromGraph", phrase)
	}
}

// truthful returns rows that are the logits from which their labels were drawn.
func truthful(rows, classes int, spread float64) *dataset.Set {
	rng := rand.New(rand.NewPCG(2, 2))
	logits, labels := make([]float64, rows*classes), make([]int, rows)
	for i := range labels {
		row, noisy := logits[i*classes:][:classes], make([]float64, classes)
		for j := range row {
			row[j] = spread * rng.NormFloat64()
			noisy[j] = row[j] - math.Log(rng.ExpFloat64())
		}
		labels[i] = floats.MaxIdx(noisy)
	}
	return &dataset.Set{X: dense.Of(logits, rows, classes), Labels: labels}
}

func TestAGraphIsCalibrated(t *testing.T) {
	must, data := gorgonia.Must, truthful(3000, 2, 2)
	want := metrics.Softmax(dense.Float64s(data.X), 2, 1)
	scaled := func(x *gorgonia.Node, by float64) *gorgonia.Node {
		return must(gorgonia.Mul(x, gorgonia.NewConstant(by)))
	}
	second := func(x *gorgonia.Node) *gorgonia.Node {
		return must(gorgonia.Mul(x, gorgonia.NodeFromAny(x.Graph(), dense.Of([]float64{-3, 3}, 2, 1), gorgonia.WithName("w"))))
	}
	for name, build := range map[string]func(x *gorgonia.Node) *gorgonia.Node{
		"bold logits":     func(x *gorgonia.Node) *gorgonia.Node { return scaled(x, 4) },
		"a timid softmax": func(x *gorgonia.Node) *gorgonia.Node { return must(gorgonia.SoftMax(scaled(x, 0.1))) },
		"a softmax by hand": func(x *gorgonia.Node) *gorgonia.Node {
			powers := must(gorgonia.Exp(scaled(x, 3)))
			return must(gorgonia.BroadcastHadamardDiv(powers, must(gorgonia.Sum(powers, 1)), nil, []byte{1}))
		},
		"one logit":       second,
		"one probability": func(x *gorgonia.Node) *gorgonia.Node { return must(gorgonia.Ravel(must(gorgonia.Sigmoid(second(x))))) },
	} {
		x := newSketch().normal("x", 7, 2)
		m, err := model.FromGraph(t.Context(), build(x), x, data)
		testkit.Must(t, err)
		testkit.Near(t, name, toy.Values(t, m, data), want, 0.03)
	}
}

func TestRowsThatAGraphKnowsByHeartDoNotSharpenIt(t *testing.T) {
	data := truthful(2000, 3, 6)
	for i := range data.Labels {
		data.Labels[i] = floats.MaxIdx(dense.Matrix[float64](data.X).Row(i))
	}
	x := newSketch().normal("x", 7, 3)
	m, err := model.FromGraph(t.Context(), gorgonia.Must(gorgonia.SoftMax(x)), x, data)
	testkit.Must(t, err)
	testkit.Equal(t, m.Spec().Temperature, 1)
}

func TestTheDataMayLackClasses(t *testing.T) {
	all, x := truthful(400, 4, 6), newSketch().normal("x", 7, 4)
	without := func(lacking int, names ...string) (*model.Model, error) {
		data := all.Select(slices.DeleteFunc(dense.Indices(400), func(row int) bool { return all.Labels[row] == lacking }))
		data.Classes = names
		for i := 0; len(names) == 3 && i < data.Len(); i++ {
			if data.Labels[i] > lacking {
				data.Labels[i]--
			}
		}
		return model.FromGraph(t.Context(), gorgonia.Must(gorgonia.SoftMax(x)), x, data)
	}
	for _, c := range []struct {
		lacking     int
		names, want []string
	}{
		{3, nil, []string{"0", "1", "2", "3"}},
		{1, []string{"a", "b", "c", "d"}, []string{"a", "b", "c", "d"}},
		{1, []string{"0", "2", "3"}, []string{"0", "1", "2", "3"}},
		{3, []string{"1", "2", "3"}, []string{"1", "2", "3", "output 3"}},
	} {
		m, err := without(c.lacking, c.names...)
		testkit.Must(t, err)
		testkit.Equal(t, m.Classes(), c.want)
	}
	_, err := without(1, "a", "c", "d")
	testkit.Fails(t, err, "names only 3", `"d"`)
}

// The file is never written again.
func TestASavedGraphOfStepsStillOpens(t *testing.T) {
	m, err := model.Load("../testdata/v2/graph.safetensors")
	testkit.Must(t, err)
	x := dense.Of(floats.Span(make([]float64, 32), -1, 2), 1, 2, 4, 4)
	testkit.Near(t, "the prediction", toy.Values(t, m, &dataset.Set{X: x}), []float64{-0.001885025389276375, 0.046692238458893365, 0.30986192497835807}, 1e-9)
}

func TestTheKernelToolsSurviveInAGraph(t *testing.T) {
	must := gorgonia.Must
	mixed := kernel.Sum{kernel.Gaussian{Sigma: 1}, kernel.Polynomial{Scale: 0.5, Offset: 1, Degree: 2}}
	for batch, k := range map[int]kernel.Kernel{1: mixed, 3: mixed, 5: kernel.Matern32{Sigma: 2}} {
		s := newSketch()
		x := s.normal("x", batch, 12)
		hidden := func(name string) *gorgonia.Node { return must(gorgonia.Mul(x, s.normal(name, 12, 6))) }
		steps := func(name string) *gorgonia.Node {
			return must(gorgonia.Reshape(hidden(name), tensor.Shape{batch, 3, 2}))
		}
		agrees(t, must(nodes.Paired(k, hidden("left"), hidden("right"))), x, valueOf(x))
		agrees(t, must(nodes.Variance(k, hidden("w"), s.normal("centers", 7, 6), 0.1)), x, valueOf(x))
		agrees(t, must(gorgonia.BatchedMatMul(must(nodes.BatchGram(k, steps("queries"), steps("keys"))), steps("values"))), x, valueOf(x))
	}
}

func TestAModelOfTheDefaultHeadFindsSimilarRows(t *testing.T) {
	data := toy.Strokes(60, 6, 1)
	n := stock.New(data, 20, 1).Dense(20).ReLU().KernelHead()
	m, err := model.FromGraph(t.Context(), n.Top, n.Input, data)
	testkit.Must(t, err)
	matches, err := m.Similar(t.Context(), dense.Rows(data.X, 7, 8), data.X, 2)
	testkit.Must(t, err)
	testkit.Equal(t, matches[0].Index, 7)
	testkit.AtMost(t, "the second row's similarity", matches[1].Similarity, 0.99)
}
