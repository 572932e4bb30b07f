package model_test

import (
	"math/rand/v2"
	"path/filepath"
	"slices"
	"testing"

	"github.com/mercer/mercer/dataset"
	"github.com/mercer/mercer/internal/dev/stock"
	"github.com/mercer/mercer/internal/dev/testkit"
	"github.com/mercer/mercer/internal/dev/testkit/toy"
	"github.com/mercer/mercer/internal/engine/dense"
	"github.com/mercer/mercer/internal/graph/program"
	"github.com/mercer/mercer/kernel"
	"github.com/mercer/mercer/machine"
	"github.com/mercer/mercer/model"
	"github.com/mercer/mercer/nodes"
	"gorgonia.org/gorgonia"
	"gorgonia.org/tensor"
)

// ownNetwork has state of every kind: weights, two sorts of statistics, centres, and a bandwidth taken from the data.
func ownNetwork(data *dataset.Set, batch int, seed uint64) *stock.Network {
	return stock.New(data, batch, seed).Attach(&nodes.Conv{Kernel: kernel.Relative{Kernel: kernel.Gaussian{Sigma: 1}}, Channels: 3, Window: nodes.Same(3)}).
		Conv(4).Norm().ReLU().Pool().Attach(&nodes.BatchNorm{}).Attach(&nodes.Fourier{Width: 6, Features: 20}).
		Attach(&nodes.Expansion{Width: 3, Count: 10})
}

func scoresOf(t *testing.T, n *stock.Network, data *dataset.Set) []float64 {
	scores, err := n.Scores(data.X)
	testkit.Must(t, err)
	return scores
}

func TestAGraphIsRestoredWithAnotherBatchSize(t *testing.T) {
	data, path := toy.Strokes(60, 6, 1), filepath.Join(t.TempDir(), "graph.safetensors")
	trained := ownNetwork(data, 20, 1)
	testkit.Must(t, trained.Train(gorgonia.NewAdamSolver(), 10))
	testkit.Must(t, model.SaveGraph(path, trained.Top, trained.Input))

	other := toy.Strokes(60, 6, 2)
	other.X.Float32s()[0] = 30
	for _, batch := range []int{1, 6} {
		rebuilt := ownNetwork(other, batch, 2)
		testkit.Must(t, model.RestoreGraph(path, rebuilt.Top, rebuilt.Input))
		want := scoresOf(t, trained, data)
		testkit.Near(t, "the scores", scoresOf(t, rebuilt, data), want, 1e-4)

		machine := gorgonia.NewTapeMachine(rebuilt.Input.Graph(), gorgonia.EvalMode())
		testkit.Must(t, gorgonia.Let(rebuilt.Input, dense.Clone(dense.Rows(data.X, 0, batch))))
		testkit.Must(t, machine.RunAll())
		testkit.Near(t, "the scores on the user's machine", rebuilt.Top.Value().Data().([]float32), want[:3*batch], 1e-4)
	}
}

func TestAGraphThatDiffersFromItsFileIsLeftAlone(t *testing.T) {
	data, path := toy.Strokes(20, 6, 1), filepath.Join(t.TempDir(), "graph.safetensors")
	saved := stock.New(data, 20, 1).Dense(5).Dense(3)
	testkit.Must(t, model.SaveGraph(path, saved.Top, saved.Input))
	for phrase, n := range map[string]*stock.Network{
		`"w1" has shape (5, 4) in the graph, but (5, 3)`: stock.New(data, 20, 2).Dense(5).Dense(4),
		`"w2", which the file lacks`:                     stock.New(data, 20, 2).Dense(5).Dense(3).Dense(3),
		`"w1", which the graph lacks`:                    stock.New(data, 20, 2).Dense(5),
	} {
		before := scoresOf(t, n, data)
		testkit.Fails(t, model.RestoreGraph(path, n.Top, n.Input), phrase)
		if !slices.Equal(scoresOf(t, n, data), before) {
			t.Errorf("%s: the graph has changed", phrase)
		}
	}
	testkit.Fails(t, model.SaveGraph(path, saved.Top), "then its inputs")
	_, err := model.Load(path)
	testkit.Fails(t, err, "RestoreGraph")
}

func outputsOf(t *testing.T, outputs ...*gorgonia.Node) (all []float64) {
	t.Helper()
	values, err := program.Compile(nil, outputs, nil).Run()
	testkit.Must(t, err)
	for _, value := range values {
		all = append(all, dense.Float64s(value)...)
	}
	return all
}

func attach(t *testing.T, layer nodes.Layer, below, input *gorgonia.Node, sample *tensor.Dense) (*gorgonia.Node, gorgonia.Nodes) {
	t.Helper()
	out, weights, err := nodes.Attach(layer, below, input, sample, 1)
	testkit.Must(t, err)
	return out, weights
}

func TestAGraphOfSeveralOutputsAndInputsIsSavedWhole(t *testing.T) {
	must, path := gorgonia.Must, filepath.Join(t.TempDir(), "graph.safetensors")
	build := func(seed uint64) gorgonia.Nodes {
		s := newSketch()
		x := s.normal("x", 3, 2)
		s.rng = rand.New(rand.NewPCG(seed, 0))
		ids := gorgonia.NodeFromAny(s.g, tensor.New(tensor.WithBacking([]int{1, 0, 3})), gorgonia.WithName("ids"))
		hidden := must(gorgonia.Add(must(gorgonia.Mul(x, s.normal("w", 2, 2))), must(gorgonia.ByIndices(s.normal("table", 4, 2), ids, 0))))
		return gorgonia.Nodes{must(gorgonia.Mul(hidden, s.normal("a", 2, 3))), must(gorgonia.Mul(hidden, s.normal("b", 2, 1))), hidden, x, ids}
	}
	saved, rebuilt := build(1), build(2)
	testkit.Must(t, model.SaveGraph(path, saved[0], saved[1:]...))
	testkit.Must(t, model.RestoreGraph(path, rebuilt[0], rebuilt[1:]...))
	testkit.Equal(t, outputsOf(t, rebuilt[:3]...), outputsOf(t, saved[:3]...))
	testkit.Fails(t, model.SaveGraph(path, saved[0], saved[1]), "then its inputs")
	testkit.Fails(t, model.SaveGraph(path, saved[0], saved[3]), `"ids" holds int`)
}

func TestABodyIsRestoredBeneathAnotherHead(t *testing.T) {
	data, path := toy.Strokes(60, 6, 1), filepath.Join(t.TempDir(), "graph.safetensors")
	trained := ownNetwork(data, 20, 1)
	body := *trained
	testkit.Must(t, trained.Norm().Attach(&nodes.Expansion{Width: 3, Count: 5}).Train(gorgonia.NewAdamSolver(), 5))
	testkit.Must(t, model.SaveGraph(path, trained.Top, trained.Input))

	other := ownNetwork(toy.Strokes(60, 6, 2), 6, 2)
	testkit.Fails(t, model.RestoreGraph(path, other.Top, other.Input), "RestorePart")
	testkit.Must(t, model.RestorePart(path, other.Top, other.Input))
	testkit.Near(t, "the body's output", scoresOf(t, other, data), scoresOf(t, &body, data), 1e-4)
	testkit.Fails(t, model.RestorePart(path, other.Dense(7).Top, other.Input), `"w9" has shape (3, 7) in the graph`)
}

func TestAStockConvolutionAndALinearOneShareAFile(t *testing.T) {
	path, window, one := filepath.Join(t.TempDir(), "graph.safetensors"), tensor.Shape{3, 3}, []int{1, 1}
	build := func(stock bool, seed uint64) (out, x *gorgonia.Node) {
		s := newSketch()
		x = s.normal("x", 2, 2, 5, 5)
		s.rng = rand.New(rand.NewPCG(seed, 0))
		filters := s.normal("filters", 3, 2, 3, 3)
		if out = gorgonia.Must(nodes.Conv2d(kernel.Linear{}, x, filters, window, one, one, one)); stock {
			out = gorgonia.Must(gorgonia.Conv2d(x, filters, window, one, one, one))
		}
		return gorgonia.Must(nodes.Conv2d(kernel.Gaussian{Sigma: float64(3 + seed)}, out, s.normal("more", 2, 3, 3, 3), window, one, one, one)), x
	}
	for _, stock := range []bool{true, false} {
		saved, x := build(stock, 1)
		testkit.Must(t, model.SaveGraph(path, saved, x))
		rebuilt, x := build(!stock, 2)
		testkit.Must(t, model.RestoreGraph(path, rebuilt, x))
		testkit.Near(t, "the output", outputsOf(t, rebuilt), outputsOf(t, saved), 1e-12)
	}
}

func TestALayerWithNoSampleTakesItsShapesFromTheFile(t *testing.T) {
	must, path := gorgonia.Must, filepath.Join(t.TempDir(), "graph.safetensors")
	for name, layer := range map[string]nodes.Layer{
		"every row":        &nodes.Expansion{Width: 3, Free: true},
		"too few rows":     &nodes.Expansion{Width: 3, Count: 500},
		"many units":       nodes.Sequence{&nodes.Units{Width: 80}, &nodes.Standardize{}, &nodes.Fourier{Width: 3, Features: 7}},
		"a plain kernel":   &nodes.Expansion{Width: 3, Kernel: kernel.Sum{kernel.Laplacian{Sigma: 3}, kernel.Linear{}}},
		"shapes that meet": nodes.Sequence{&nodes.Ramps{Steps: 80}, &nodes.Dense{Width: 4}, &nodes.BatchNorm{}, &nodes.Expansion{Width: 3}},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSketch()
			x, sample := s.normal("x", 5, 4), valueOf(s.normal("sample", 90, 4))
			saved, _ := attach(t, nodes.Clone(layer), must(gorgonia.Mul(x, s.normal("w", 4, 20))), x, sample)
			testkit.Must(t, model.SaveGraph(path, saved, x))

			for _, onTape := range []bool{false, true} {
				s, own := newSketch(), nodes.Clone(layer)
				x = s.normal("x", 5, 4)
				zeros := gorgonia.NewMatrix(s.g, tensor.Float64, gorgonia.WithShape(4, 20), gorgonia.WithInit(gorgonia.Zeroes()), gorgonia.WithName("w"))
				rebuilt, weights := attach(t, own, must(gorgonia.Mul(x, zeros)), x, nil)
				cost := must(gorgonia.Sum(must(gorgonia.Sin(rebuilt))))
				_, err := gorgonia.Grad(cost, weights...)
				testkit.Must(t, err)
				vm, err := machine.New(gorgonia.Nodes{cost}, weights)
				if testkit.Must(t, err); onTape {
					vm = gorgonia.NewTapeMachine(s.g, gorgonia.BindDualValues(weights...))
				}
				testkit.Must(t, model.RestoreGraph(path, rebuilt, x))
				testkit.Near(t, "the output", outputsOf(t, rebuilt), outputsOf(t, saved), 1e-12)

				var costs []float64
				for range 2 {
					vm.Reset()
					testkit.Must(t, vm.RunAll())
					testkit.Must(t, gorgonia.NewVanillaSolver(gorgonia.WithLearnRate(1e-4)).Step(gorgonia.NodesToValueGrads(weights)))
					costs = append(costs, cost.Value().Data().(float64))
				}
				testkit.AtMost(t, "the cost after a step", costs[1], costs[0]-1e-9)
				again, _ := attach(t, own, must(gorgonia.Mul(x, zeros)), x, sample)
				testkit.Near(t, "what the layer itself now gives", outputsOf(t, again), outputsOf(t, rebuilt), 1e-12)
			}
		})
	}
}

// The first release saved a layer's tensors once for each time that it was attached.
func TestAReleasedSiameseGraphIsRestored(t *testing.T) {
	g, shared := gorgonia.NewGraph(), &nodes.Expansion{Width: 2}
	left := gorgonia.NodeFromAny(g, dense.Of([]float64{1, 2, 3, 5, 8, 13}, 3, 2), gorgonia.WithName("left"))
	right := gorgonia.NodeFromAny(g, dense.Of([]float64{2, 1, 0, 4, 7, 7}, 3, 2), gorgonia.WithName("right"))
	a, _ := attach(t, shared, left, left, nil)
	b, _ := attach(t, shared, right, right, nil)
	out, _ := attach(t, &nodes.Dense{Width: 1}, gorgonia.Must(gorgonia.Sub(a, b)), left, nil)
	testkit.Must(t, model.RestoreGraph("testdata/siamese.safetensors", out, left, right))
	testkit.Near(t, "the output", outputsOf(t, out), []float64{-0.4152040419593444, -0.19137468009281616, 0.6065787220521608}, 1e-12)
}

// A release saved this graph after a few steps of training, and printed its output.
func TestAReleasedGraphWithTheDefaultHeadIsRestored(t *testing.T) {
	for _, sampled := range []bool{false, true} {
		s, sample := newSketch(), (*tensor.Dense)(nil)
		if sampled {
			sample = valueOf(s.normal("sample", 40, 3))
		}
		x := gorgonia.NodeFromAny(s.g, dense.Of([]float64{1, 2, 3, -1, 0, 2}, 2, 3), gorgonia.WithName("x"))
		out := gorgonia.Must(gorgonia.Tanh(gorgonia.Must(gorgonia.Mul(x, s.normal("w", 3, 20)))))
		for _, layer := range []nodes.Layer{
			&nodes.Expansion{Width: 4, Count: 12, Free: true}, &nodes.Fourier{Width: 5, Features: 9}, &nodes.Expansion{Width: 2, Count: 8, Free: true},
		} {
			out, _ = attach(t, layer, out, x, sample)
		}
		testkit.Must(t, model.RestoreGraph("testdata/head.safetensors", out, x))
		testkit.Near(t, "the output", outputsOf(t, out), []float64{-0.03141564782200924, 0.9802107092307091, -0.14279326605217085, 1.1010653811701752}, 1e-12)
	}
}
