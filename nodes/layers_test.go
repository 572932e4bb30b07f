package nodes_test

import (
	"fmt"
	"math"
	"slices"
	"testing"
	"time"

	"github.com/mercer/mercer/internal/dev/testkit"
	"github.com/mercer/mercer/internal/engine/dense"
	"github.com/mercer/mercer/internal/graph/replay"
	"github.com/mercer/mercer/kernel"
	"github.com/mercer/mercer/nodes"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"
	"gorgonia.org/gorgonia"
	"gorgonia.org/tensor"
)

func applying(layers ...nodes.Layer) builder {
	return func(in gorgonia.Nodes) (*gorgonia.Node, error) {
		return nodes.Training(in[0].Graph(), 7).Apply(in[0], layers...)
	}
}

// Each layer's gradients, for its input and every weight, and with its penalty, against central differences.
func TestLayerGradients(t *testing.T) {
	for _, layer := range []nodes.Layer{
		&nodes.Expansion{Width: 3, Count: 4, Free: true}, &nodes.Units{Width: 3}, &nodes.Fourier{Width: 3, Features: 9},
		&nodes.Dense{Width: 3}, &nodes.ReLU{}, &nodes.Tanh{}, &nodes.Dropout{Rate: 0.3}, &nodes.BatchNorm{}, &nodes.Scale{}, &nodes.Standardize{},
		&nodes.Unskew{Power: dense.Of([]float64{0, 2.5}, 2)}, &nodes.Decorrelate{},
		&nodes.MaxPool{Size: 2}, &nodes.MaxPool{Size: 3}, &nodes.LRN{Radius: 1, Bias: 1, Alpha: 0.5, Beta: 0.75},
		&nodes.Conv{Channels: 3, Window: nodes.Same(3)}, &nodes.Conv{Kernel: kernel.Gaussian{Sigma: 4}, Channels: 3, Window: nodes.Same(3)},
		&nodes.FourierConv{Channels: 3, Features: 9, Window: nodes.Same(3)},
		&nodes.HomogeneousConv{Channels: 3, Window: nodes.Same(3)},
		&nodes.HomogeneousConv{Channels: 3, Window: nodes.Window{Size: [2]int{2, 3}, Pad: [2]int{1, 2}, Stride: [2]int{2, 2}, Dilation: [2]int{1, 2}}},
		&nodes.BatchNorm{Learnt: true}, &nodes.AveragePool{Size: 2}, &nodes.GlobalPool{}, &nodes.Augment{Mirror: true, Shift: 2},
		&nodes.Switch{
			If:   &nodes.Ramps{Source: dense.Of([]float64{3}, 1), Low: dense.Of([]float64{0}, 1), High: dense.Of([]float64{1}, 1)},
			Then: &nodes.Dense{Width: 2}, Else: &nodes.Units{Width: 2},
		},
		&nodes.Calendar{Feature: 1},
		&nodes.Residual{Body: &nodes.Tanh{}}, &nodes.Residual{Body: &nodes.Units{Width: 2}, Shortcut: &nodes.Dense{Width: 2}},
		&nodes.Expansion{Kernel: &nodes.Spherical{}, Width: 3, Count: 4, Free: true, Spread: 0.1},
		&nodes.Fourier{Kernel: &nodes.Spherical{}, Width: 3, Features: 9},
		&nodes.Conv{Kernel: &nodes.Spherical{}, Channels: 3, Window: nodes.Same(3)},
		&nodes.FourierConv{Kernel: &nodes.Spherical{}, Channels: 3, Features: 9, Window: nodes.Same(1)},
		nodes.Sequence{&nodes.Dense{Width: 3}, &nodes.LRN{Radius: 2, Bias: 1, Alpha: 0.5, Beta: 0.75}},
		nodes.Parallel{&nodes.Units{Width: 2}, nodes.Sequence{&nodes.Dense{Width: 3}, &nodes.ReLU{}}},
	} {
		for _, squaredNorms := range []bool{true, false} {
			t.Run(fmt.Sprintf("%T", layer), func(t *testing.T) { checkLayer(t, layer, squaredNorms) })
		}
	}
}

func checkLayer(t *testing.T, layer nodes.Layer, squaredNorms bool) {
	const step = 1e-6
	rng, g := seeded(1), gorgonia.NewGraph()
	sample := random(rng, 1, 6, 2, 5, 4)
	network := nodes.Sequence{layer, &nodes.Dense{Width: 2}}
	testkit.Must(t, network.Start(sample, rng))
	scope, x := nodes.Training(g, 7), replay.Variable(g, "x", sample)
	cost := gorgonia.Must(gorgonia.Add(gorgonia.Must(squared(scope.Apply(x, network))), gorgonia.Must(scope.Penalty(squaredNorms))))
	var value gorgonia.Value
	gorgonia.Read(cost, &value)
	variables := append(scope.Learnables(), x)
	_, err := gorgonia.Grad(cost, variables...)
	testkit.Must(t, err)
	machine := gorgonia.NewTapeMachine(g, gorgonia.BindDualValues(variables...))
	run := func() float64 {
		scope.Reseed(1)
		machine.Reset()
		testkit.Must(t, machine.RunAll())
		return elements(t, value)[0]
	}
	run()
	var grads [][]float64
	for _, n := range variables {
		grad, err := n.Grad()
		testkit.Must(t, err)
		grads = append(grads, elements(t, grad))
	}
	for i, n := range variables {
		weights := dense.Floats[float64](n.Value().(*tensor.Dense))
		direction := normals(rng, 1, len(weights))
		floats.AddScaled(weights, step, direction)
		above := run()
		floats.AddScaled(weights, -2*step, direction)
		below := run()
		floats.AddScaled(weights, step, direction)
		testkit.Near(t, n.Name(), []float64{floats.Dot(grads[i], direction)}, []float64{(above - below) / (2 * step)}, 1e-5)
	}
}

func TestExpansionPenaltyIsTheNormInTheKernelsSpace(t *testing.T) {
	layer, x := &nodes.Expansion{Kernel: kernel.Gaussian{Sigma: 1}, Width: 2}, random(seeded(1), 1, 5, 3)
	testkit.Must(t, layer.Start(x, seeded(2)))
	got := exact.value(t, func(in gorgonia.Nodes) (*gorgonia.Node, error) {
		scope := nodes.Training(in[0].Graph(), 0)
		gorgonia.Must(scope.Apply(in[0], layer))
		return scope.Penalty(true)
	}, x)
	alpha := asMatrix(layer.Alpha)
	want := times(mat.DenseCopyOf(alpha.T()), times(directGram(layer.Kernel, asMatrix(x), asMatrix(x)), alpha)).Trace()
	testkit.Near(t, "the penalty", got, []float64{want}, 1e-12)
}

func TestDropout(t *testing.T) {
	ones, dropout := dense.Of(slices.Repeat([]float64{1}, 10000), 100, 100), applying(&nodes.Dropout{Rate: 0.2})
	dropped := exact.value(t, dropout, ones)
	testkit.Near(t, "the mean and the largest", []float64{stat.Mean(dropped, nil), floats.Max(dropped)}, []float64{1, 1.25}, 0.015)
	testkit.Near(t, "the same seed's mask", exact.value(t, dropout, ones), dropped, 0)

	_, out := exact.graph(t, dropout, []*tensor.Dense{ones})
	testkit.Must(t, gorgonia.NewTapeMachine(out.Graph(), gorgonia.EvalMode()).RunAll())
	testkit.Near(t, "the output in EvalMode", elements(t, out.Value()), dense.Float64s(ones), 0)
}

func TestBatchNormTracksItsInput(t *testing.T) {
	layer := &nodes.BatchNorm{Mean: dense.Of([]float64{0}, 1), Variance: dense.Of([]float64{1}, 1)}
	testkit.Near(t, "the output", exact.value(t, applying(layer), dense.Of([]float64{8, 12}, 2, 1)), []float64{-1, 1}, 1e-5)
	testkit.Near(t, "the estimates", append(dense.Float64s(layer.Mean), dense.Float64s(layer.Variance)...), []float64{1, 1.7}, 1e-12)
}

func TestStandardizeTamesRareAndConstantFeatures(t *testing.T) {
	const rows = 100
	x := make([]float64, 0, 3*rows)
	for i := range rows {
		x = append(x, float64(10*(i%2)), float64(2*(i/(rows-1))), 7)
	}
	layer := &nodes.Standardize{}
	testkit.Must(t, layer.Start(dense.Of(x, rows, 3), seeded(1)))
	testkit.Near(t, "the gains", dense.Float64s(layer.Gain), []float64{0.2, 2, 0}, 1e-12)
}

func TestLRNOfWholeRows(t *testing.T) {
	layer := &nodes.LRN{Radius: 1, Bias: 11, Alpha: 1, Beta: 0.5}
	testkit.Near(t, "the output", exact.value(t, applying(layer), dense.Of([]float64{3, -4, 1, 2}, 2, 2)), []float64{0.5, -4.0 / 6, 0.25, 0.5}, 1e-12)
}

func TestUnskewIsYeoJohnsonsTransform(t *testing.T) {
	layer := &nodes.Unskew{Power: dense.Of([]float64{0, 0.5, 1, 2}, 4)}
	got := exact.value(t, applying(layer), dense.Of([]float64{3, 3, 3, 3, -3, -3, -3, -3}, 2, 4))
	testkit.Near(t, "the output", got, []float64{math.Log(4), 2, 3, 7.5, -7.5, -7 / 1.5, -3, -math.Log(4)}, 1e-12)
}

func TestUnskewDrawsInTailsAndLeavesTheRestAlone(t *testing.T) {
	const rows = 500
	rng, x := seeded(1), make([]float64, 0, 5*rows)
	for i := range rows {
		x = append(x, math.Exp(rng.NormFloat64()), -math.Exp(rng.NormFloat64()), rng.NormFloat64(), float64(min(1, i%10)), 7)
	}
	sample, layer := dense.Of(x, rows, 5), &nodes.Unskew{}
	layers := nodes.Sequence{&nodes.Standardize{}, layer}
	testkit.Must(t, layers.Start(sample, rng))
	testkit.Near(t, "the powers of a normal, a binary and a constant feature", dense.Float64s(layer.Power)[2:], []float64{1, 1, 1}, 0)
	out := mat.NewDense(rows, 5, exact.value(t, applying(layers), sample))
	for column := range 2 {
		testkit.AtMost(t, "the skew of a log-normal feature", math.Abs(stat.Skew(mat.Col(nil, column, out), nil)), 0.7)
	}
}

func TestDecorrelateTakesOutWhatPixelsShare(t *testing.T) {
	const images, side = 200, 12
	rng, x := seeded(1), make([]float64, 0, images*2*side*side)
	for range images {
		brightness := 3 * rng.NormFloat64()
		for range 2 * side * side {
			x = append(x, brightness+rng.NormFloat64())
		}
	}
	sample, layer := dense.Of(x, images, 2, side, side), &nodes.Decorrelate{}
	testkit.Must(t, layer.Start(sample, rng))
	out := mat.NewDense(images, 2*side*side, exact.value(t, applying(layer), sample))
	const middle = side*side/2 + side/2
	for name, other := range map[string]int{"its neighbour": middle + 1, "its other colour": middle + side*side} {
		testkit.AtMost(t, "a pixel's correlation, once 0.9, with "+name, stat.Correlation(mat.Col(nil, middle, out), mat.Col(nil, other, out), nil), 0.3)
	}

	testkit.Must(t, new(nodes.Decorrelate).Start(dense.Zeros(tensor.Float32, 3, 1, 2, 2), rng))
	testkit.Fails(t, new(nodes.Decorrelate).Start(dense.Zeros(tensor.Float32, 3, 17, 2, 2), rng), "17 channels, and the limit is 16")
	testkit.Fails(t, new(nodes.Decorrelate).Start(dense.Zeros(tensor.Float32, 3, 30), rng), "must be images")
}

func TestAttachStartsFromTheActivations(t *testing.T) {
	g, sample := gorgonia.NewGraph(), random(seeded(1), 1, 50, 3)
	x := replay.Variable(g, "x", dense.Clone(dense.Rows(sample, 0, 8)))
	far := gorgonia.Must(gorgonia.Add(gorgonia.Must(gorgonia.Mul(x, gorgonia.NewConstant(100.0))), gorgonia.NewConstant(1e4)))
	layer := &nodes.Units{Width: 5}
	out, learnables, err := nodes.Attach(layer, far, x, sample, 1)
	testkit.Must(t, err)
	testkit.Must(t, gorgonia.NewTapeMachine(g).RunAll())
	if mean := stat.Mean(elements(t, out.Value()), nil); mean < 0.1 || mean > 0.6 || len(learnables) != 1 {
		t.Errorf("the mean output is %v, with %d weights", mean, len(learnables))
	}
	_, _, err = nodes.Attach(&nodes.Units{Width: 5}, far, replay.Variable(g, "other", dense.Rows(sample, 0, 8)), sample, 1)
	testkit.Fails(t, err, "is not computed from the input")
}

func TestTheCalendarPlacesATimeThatFloat32HasRounded(t *testing.T) {
	monday := time.Date(2041, 7, 8, 18, 0, 0, 0, time.UTC) // half a year after 5 January, but for a day or two
	got := through(t, &nodes.Calendar{Feature: 1}, dense.Of([]float64{7, float64(float32(monday.Unix()))}, 1, 2), false)
	testkit.Near(t, "x and the day", []float64{got[0], got[2], got[3], got[4]}, []float64{7, 0.75, -1, 0}, 1e-9)
	testkit.Near(t, "the week", got[5:6], []float64{0.75 / 7}, 1e-9)
	testkit.Near(t, "the year", got[8:], []float64{0.5, 0, -1}, 0.06)
}

func TestASwitchChoosesForEachRow(t *testing.T) {
	s := &nodes.Switch{If: nodes.Sequence{}, Then: &nodes.ReLU{}, Else: nodes.Sequence{}}
	testkit.Near(t, "the rows", through(t, s, dense.Of([]float64{-1, 2, -3, 0}, 2, 2), false), []float64{0, 2, -3, 0}, 0)
}
