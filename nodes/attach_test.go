package nodes_test

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"testing"

	"github.com/mercer/mercer/dataset"
	"github.com/mercer/mercer/internal/dev/stock"
	"github.com/mercer/mercer/internal/dev/testkit"
	"github.com/mercer/mercer/internal/dev/testkit/toy"
	"github.com/mercer/mercer/internal/engine/dense"
	"github.com/mercer/mercer/internal/graph/program"
	"github.com/mercer/mercer/internal/graph/replay"
	"github.com/mercer/mercer/kernel"
	"github.com/mercer/mercer/machine"
	"github.com/mercer/mercer/nodes"
	"github.com/mercer/mercer/train"
	"gonum.org/v1/gonum/stat"
	"gorgonia.org/gorgonia"
	"gorgonia.org/tensor"
)

func TestAttachMeasuresAnUntrainedBatchNormAsItWillTrain(t *testing.T) {
	data := &dataset.Set{X: random(seeded(1), 5, 200, 6)}
	measure := &nodes.Standardize{}
	n := stock.New(data, 50, 1).Dense(4).Norm().Dense(4).Norm().Attach(measure)
	testkit.Near(t, "1 over the deviations", dense.Float64s(measure.Gain), []float64{1, 1, 1, 1}, 0.05)
	for _, statistic := range replay.Statistics(replay.Below(nil, n.Top)) {
		testkit.Near(t, "the user's statistics", dense.Float64s(statistic), make([]float64, 4), 0)
	}
}

func TestASphericalKernelIsBlindToScale(t *testing.T) {
	rng := seeded(1)
	x, y := random(rng, 1, 5, 20), random(rng, 1, 4, 20)
	k := &nodes.Spherical{Kernel: kernel.Gaussian{Sigma: 0.7}, Origin: dense.Zeros(tensor.Float64, 20), Lift: dense.Of([]float64{1e-6}, 1)}
	gram := func(factor float64) []float64 {
		return exact.value(t, func(in gorgonia.Nodes) (*gorgonia.Node, error) {
			return nodes.Gram(k, gorgonia.Must(gorgonia.Mul(in[0], gorgonia.NewConstant(factor))), in[1])
		}, x, y)
	}
	testkit.Near(t, "the values at 1000 times the scale", gram(1000), gram(1), 1e-9)
	if deviation := stat.StdDev(gram(1), nil); deviation < 0.01 {
		t.Errorf("the values hardly differ: their deviation is %v", deviation)
	}
}

// A vector or a sequence gives the values and gradients of the matrix with the same elements.
func TestVectorsAndSequencesAreRows(t *testing.T) {
	k := kernel.Gaussian{Sigma: 2}
	expand := func(in gorgonia.Nodes) (*gorgonia.Node, error) { return nodes.Expand(k, in[0], in[1], in[2]) }
	gram := func(in gorgonia.Nodes) (*gorgonia.Node, error) { return nodes.Gram(k, in[0], in[1]) }
	for _, c := range []struct {
		build         builder
		shapes, plain [][]int
		out           tensor.Shape
	}{
		{gram, [][]int{{3}, {4, 3}}, [][]int{{1, 3}, {4, 3}}, tensor.Shape{4}},
		{gram, [][]int{{2, 5, 3}, {4, 3}}, [][]int{{10, 3}, {4, 3}}, tensor.Shape{2, 5, 4}},
		{expand, [][]int{{5, 3}, {4, 3}, {4}}, [][]int{{5, 3}, {4, 3}, {4, 1}}, tensor.Shape{5}},
		{expand, [][]int{{3}, {4, 3}, {4}}, [][]int{{1, 3}, {4, 3}, {4, 1}}, tensor.ScalarShape()},
		{expand, [][]int{{2, 5, 3}, {4, 3}, {4, 2}}, [][]int{{10, 3}, {4, 3}, {4, 2}}, tensor.Shape{2, 5, 2}},
	} {
		eachSetup(t, func(t *testing.T, s setup) {
			inputs := func(shapes [][]int) (all []*tensor.Dense) {
				for i, shape := range shapes {
					all = append(all, random(seeded(uint64(i)), 1, shape...))
				}
				return all
			}
			if _, out := s.graph(t, c.build, inputs(c.shapes)); !slices.Equal(out.Shape(), c.out) {
				t.Errorf("inputs of shapes %v gave %v, want %v", c.shapes, out.Shape(), c.out)
			}
			want := s.value(t, c.build, inputs(c.plain)...)
			testkit.Near(t, "the values", s.value(t, c.build, inputs(c.shapes)...), want, s.tolerance())
			upstream := normals(seeded(9), 1, len(want))
			testkit.Near(t, "x's gradient", s.gradients(t, c.build, upstream, inputs(c.shapes)...)[0],
				s.gradients(t, c.build, upstream, inputs(c.plain)...)[0], s.tolerance())
		})
	}
}

func TestAttachTakesAVectorOrASequence(t *testing.T) {
	for _, c := range []struct {
		layer   nodes.Layer
		sample  []int
		in, out tensor.Shape
	}{
		{&nodes.Expansion{Width: 2, Count: 5}, []int{20, 3}, tensor.Shape{3}, tensor.Shape{2}},
		{&nodes.EachStep{Step: &nodes.Units{Width: 2}}, []int{20, 5, 3}, tensor.Shape{4, 5, 3}, tensor.Shape{4, 5, 2}},
	} {
		x := replay.Variable(gorgonia.NewGraph(), "x", random(seeded(1), 1, c.in...))
		out, weights, err := nodes.Attach(c.layer, gorgonia.Must(gorgonia.Tanh(x)), x, random(seeded(2), 1, c.sample...), 1)
		testkit.Must(t, err)
		_, err = gorgonia.Grad(gorgonia.Must(gorgonia.Sum(out)), weights...)
		testkit.Must(t, err)
		testkit.Must(t, gorgonia.NewTapeMachine(x.Graph()).RunAll())
		if got := out.Value().Shape(); !slices.Equal(got, c.out) {
			t.Errorf("a %T on %v gave %v, want %v", c.layer, c.in, got, c.out)
		}
	}
}

func TestTargetsMayBeAVector(t *testing.T) {
	squares := func(in gorgonia.Nodes) (*gorgonia.Node, error) { return nodes.SquaredError(in[0], in[1]) }
	scores := dense.Of([]float64{1, 2}, 2, 1)
	testkit.Near(t, "the loss", exact.value(t, squares, scores, dense.Of([]float64{0, 5}, 2)), exact.value(t, squares, scores, dense.Of([]float64{0, 5}, 2, 1)), 0)
}

func TestOneScoreIsTheLogOddsOfTheSecondClass(t *testing.T) {
	eachSetup(t, func(t *testing.T, s setup) {
		loss := func(in gorgonia.Nodes) (*gorgonia.Node, error) { return nodes.CrossEntropy(in[0], in[1]) }
		one := s.value(t, loss, dense.Of([]float64{2, -1, 90}, 3), dense.Of([]float64{1, 1, 0}, 3))
		two := s.value(t, loss, dense.Of([]float64{0, 2, 0, -1, 0, 90}, 3, 2), dense.Of([]float64{0, 1, 0, 1, 1, 0}, 3, 2))
		testkit.Near(t, "the loss", one, two, s.tolerance())
	})
}

func valuesOf(t *testing.T, n *gorgonia.Node) []float64 {
	t.Helper()
	values, err := program.Compile(nil, gorgonia.Nodes{n}, nil).Run()
	testkit.Must(t, err)
	return dense.Float64s(values[0])
}

func TestAttachTakesSeveralInputsAndIntegers(t *testing.T) {
	must, g := gorgonia.Must, gorgonia.NewGraph()
	ids := gorgonia.NewVector(g, tensor.Int, gorgonia.WithShape(2), gorgonia.WithName("ids"))
	x := gorgonia.NewMatrix(g, tensor.Float64, gorgonia.WithShape(2, 1), gorgonia.WithName("x"))
	table := replay.Variable(g, "table", dense.Of([]float64{10, 20, 30}, 3, 1))
	below := must(gorgonia.Concat(1, must(gorgonia.ByIndices(table, ids, 0)), x))
	someIDs, layer := tensor.New(tensor.WithBacking([]int{2, 0, 1})), &nodes.Expansion{Kernel: kernel.Linear{}, Width: 1}
	_, _, err := nodes.Attach(layer, below, ids, someIDs, 1, nodes.Input{Node: x, Sample: dense.Of([]float64{3, 1, 2}, 3, 1)})
	testkit.Must(t, err)
	centers := slices.SortedFunc(slices.Chunk(layer.Centers.Float64s(), 2), slices.Compare)
	testkit.Equal(t, centers, [][]float64{{10, 1}, {20, 2}, {30, 3}})

	for phrase, more := range map[string][]nodes.Input{
		`"x" has no value`: nil, "others have none": {{Node: x}}, `that of "x" has 2`: {{Node: x, Sample: dense.Zeros(tensor.Float64, 2, 1)}},
	} {
		_, _, err = nodes.Attach(&nodes.Dense{Width: 1}, below, ids, someIDs, 1, more...)
		testkit.Fails(t, err, phrase)
	}
	_, _, err = nodes.Attach(&nodes.Dense{Width: 1}, below, ids, dense.Zeros(tensor.Float64, 3), 1)
	testkit.Fails(t, err, `"ids" holds int`)
}

func TestALayerAttachedTwiceHasOneSetOfNodes(t *testing.T) {
	g, layer := gorgonia.NewGraph(), &nodes.Dense{Width: 1}
	var outputs gorgonia.Nodes
	var weights []gorgonia.Nodes
	for _, rows := range [][]float64{{1, 2}, {3, 5}} {
		x := replay.Variable(g, "x", dense.Of(rows, 2, 1))
		out, own, err := nodes.Attach(layer, x, x, dense.Of(rows, 2, 1), 1)
		testkit.Must(t, err)
		outputs, weights = append(outputs, out), append(weights, own)
	}
	if !slices.Equal(weights[0], weights[1]) {
		t.Fatalf("the branches have the weights %v", weights)
	}
	cost := gorgonia.Must(gorgonia.Mean(gorgonia.Must(gorgonia.Square(gorgonia.Must(gorgonia.Sub(outputs[0], outputs[1]))))))
	problem := train.Problem{Cost: cost, Weights: slices.Concat(weights...), Rows: 2, Feed: func(int, []int) error { return nil }}
	_, err := train.Run(t.Context(), problem, train.Config{Epochs: 200, Rate: 0.1})
	testkit.Must(t, err)
	testkit.AtMost(t, "the distance between the branches", valuesOf(t, cost)[0], 1e-4)
}

func TestAttachRefusesABandwidthThatIsFarTooNarrow(t *testing.T) {
	data := toy.Strokes(100, 8, 1)
	for sigma, refused := range map[float64]bool{0.01: true, 3: false} {
		k := kernel.Gaussian{Sigma: sigma}
		for _, layer := range []nodes.Layer{
			&nodes.Expansion{Kernel: k, Width: 3}, &nodes.Fourier{Kernel: k, Width: 3, Features: 9},
			nodes.Sequence{&nodes.Dense{Width: 9}, &nodes.Units{Kernel: k, Width: 3}}, &nodes.Conv{Kernel: k, Channels: 3, Window: nodes.Same(3)},
		} {
			n := stock.New(data, 10, 1).Conv(4)
			if _, _, err := nodes.Attach(layer, n.Top, n.Input, data.X, 1); refused {
				testkit.Fails(t, err, "Kernel is too narrow", "typically")
			} else {
				testkit.Must(t, err)
			}
		}
	}
}

func TestAnErrorNamesItsLayerOnceAndNoOp(t *testing.T) {
	x := replay.Variable(gorgonia.NewGraph(), "x", dense.Of([]float64{1, 2, 3, 5}, 2, 2))
	for want, layer := range map[string]nodes.Layer{
		"nodes.Attach: *nodes.Expansion: x has 2 columns but centers has 3":            &nodes.Expansion{Width: 1, Centers: dense.Zeros(tensor.Float64, 2, 3)},
		"nodes.Attach: *nodes.MaxPool: x has shape (2, 2), but must have 4 dimensions": &nodes.MaxPool{Size: 2},
	} {
		_, _, err := nodes.Attach(layer, x, x, x.Value().(*tensor.Dense), 1)
		testkit.Equal(t, fmt.Sprint(err), want)
	}
}

func TestBinaryCrossEntropyIsTheMeanOverLabels(t *testing.T) {
	g := gorgonia.NewGraph()
	scores, targets := replay.Variable(g, "s", dense.Of([]float64{0, math.Log(3), -900, 900}, 2, 2)), []float64{1, 0.5, 0, 0}
	y := replay.Variable(g, "y", dense.Of(targets, 2, 2))
	loss := gorgonia.Must(nodes.BinaryCrossEntropy(scores, y))
	vm, err := machine.New(gorgonia.Nodes{loss}, gorgonia.Nodes{scores})
	testkit.Must(t, cmp.Or(err, vm.RunAll()))
	testkit.Near(t, "the loss", valuesOf(t, loss), []float64{(math.Ln2 + math.Log(16.0/3)/2 + 900) / 4}, 1e-12)
	testkit.Near(t, "the gradient", replay.Gradient(scores).Data().([]float64), []float64{-0.125, 0.0625, 0, 0.25}, 1e-12)

	for target, loss := range map[float64]*gorgonia.Node{2: loss, -1: gorgonia.Must(nodes.CrossEntropy(scores, y))} {
		targets[3] = target
		_, err := program.Compile(nil, gorgonia.Nodes{loss}, nil).Run()
		testkit.Fails(t, err, fmt.Sprint("row 1 has the target ", target))
	}
}

func TestSignalsAreConvolvedAndPooled(t *testing.T) {
	must, g := gorgonia.Must, gorgonia.NewGraph()
	x, filters := replay.Variable(g, "x", dense.Of([]float64{1, 4, 2, 8, 5}, 1, 1, 5)), replay.Variable(g, "f", dense.Of([]float64{1, -1}, 1, 1, 2))
	testkit.Equal(t, valuesOf(t, must(nodes.Conv1d(kernel.Linear{}, x, filters, 1, 2, 2))), []float64{-4, -4, 8})
	testkit.Equal(t, valuesOf(t, must(nodes.MaxPool1d(x, 3, 1))), []float64{4, 8, 8})
	testkit.Equal(t, valuesOf(t, must(nodes.AveragePool1d(x, 2, 2))), []float64{2.5, 5})
	omega, phase := replay.Variable(g, "omega", dense.Of([]float64{1, -1}, 2, 1)), replay.Variable(g, "phase", dense.Of([]float64{0}, 1))
	features := must(nodes.RFFConv1d(x, omega, phase, replay.Variable(g, "w", dense.Of([]float64{math.Sqrt2 / 2}, 1, 1)), 2, 0, 3, 1))
	testkit.Equal(t, features.Shape(), tensor.Shape{1, 1, 2})
	testkit.Near(t, "the random features", valuesOf(t, features), []float64{math.Cos(3), math.Cos(3)}, 1e-9)
	_, err := nodes.MaxPool1d(x, 6, 1)
	testkit.Fails(t, err, "nodes.MaxPool1d: the window spans 6 steps, but x has 5")
}
