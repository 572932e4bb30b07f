package nodes_test

import (
	"slices"
	"testing"

	"github.com/mercer/mercer/dataset"
	"github.com/mercer/mercer/internal/dev/stock"
	"github.com/mercer/mercer/internal/dev/testkit"
	"github.com/mercer/mercer/internal/engine/dense"
	"github.com/mercer/mercer/internal/graph/replay"
	"github.com/mercer/mercer/kernel"
	"github.com/mercer/mercer/nodes"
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
