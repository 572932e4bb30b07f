package nodes_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/mercer/mercer/internal/dev/testkit"
	"github.com/mercer/mercer/internal/engine/dense"
	"github.com/mercer/mercer/kernel"
	"github.com/mercer/mercer/nodes"
	"gorgonia.org/gorgonia"
	"gorgonia.org/tensor"
)

// through returns what a layer makes of x, in training or not.
func through(t *testing.T, layer nodes.Layer, x *tensor.Dense, training bool) []float64 {
	return exact.value(t, func(in gorgonia.Nodes) (*gorgonia.Node, error) {
		if training {
			return nodes.Training(in[0].Graph(), 1).Apply(in[0], layer)
		}
		return nodes.Inference(in[0].Graph()).Apply(in[0], layer)
	}, x)
}

func TestImageLayersMatchTheirFormulas(t *testing.T) {
	x := dense.Of([]float64{1, 2, 3, 4, 5, 9}, 1, 1, 2, 3)
	unit := func(product, meanSquare float64) float64 {
		length := math.Sqrt(meanSquare + 0.01)
		return (product + length) * (product + length) / length
	}
	for _, c := range []struct {
		layer nodes.Layer
		want  []float64
	}{
		{
			&nodes.HomogeneousConv{Window: nodes.Window{Size: [2]int{2, 2}}, Filters: dense.Of([]float64{1, 0, 0, -1}, 1, 1, 2, 2)},
			[]float64{unit(1-5, (1+4+16+25)/4.0), unit(2-9, (4+9+25+81)/4.0)},
		},
		{&nodes.AveragePool{Size: 2}, []float64{3}},
		{&nodes.GlobalPool{}, []float64{4}},
		{&nodes.Residual{Body: &nodes.ReLU{}}, []float64{2, 4, 6, 8, 10, 18}},
		{&nodes.Residual{Body: &nodes.MaxPool{Size: 2}, Shortcut: &nodes.AveragePool{Size: 2}}, []float64{8}},
		{&nodes.Augment{Mirror: true, Shift: 1}, dense.Float64s(x)},
	} {
		testkit.Near(t, fmt.Sprintf("%T", c.layer), through(t, c.layer, x, false), c.want, 1e-12)
	}
	testkit.Fails(t, nodes.Sequence{&nodes.Residual{Body: &nodes.GlobalPool{}}, &nodes.ReLU{}}.Start(x, seeded(1)), "give a Shortcut")
}

func TestAugmentMakesEveryMoveAndNoOther(t *testing.T) {
	line := []float64{1, 2, 3, 4}
	x := dense.Of(slices.Repeat(line, 2*100), 100, 1, 2, 4)
	double := func(pixels []float64, shape tensor.Shape, _ *rand.Rand) {
		for i := range shape.TotalSize() {
			pixels[i] *= 2
		}
	}
	out := through(t, &nodes.Augment{Mirror: true, Shift: 1, Own: double}, x, true)
	testkit.Near(t, "the same seed again", through(t, &nodes.Augment{Mirror: true, Shift: 1, Own: double}, x, true), out, 0)
	var seen []string
	for altered := range slices.Chunk(out, len(line)) {
		seen = append(seen, fmt.Sprint(altered))
	}
	slices.Sort(seen)
	want := []string{"[2 4 6 8]", "[4 2 4 6]", "[4 6 8 6]", "[6 4 2 4]", "[6 8 6 4]", "[8 6 4 2]"}
	if seen = slices.Compact(seen); !slices.Equal(seen, want) {
		t.Errorf("got the lines %v, want %v", seen, want)
	}
}

func TestFreeFrequenciesAreLearnt(t *testing.T) {
	x := random(seeded(1), 1, 6, 2, 5, 5)
	for _, k := range []kernel.Kernel{nil, &nodes.Spherical{Kernel: kernel.Gaussian{Sigma: 1}}} {
		for free, want := range map[bool]int{false: 2, true: 4} {
			layer := &nodes.FourierConv{Kernel: k, Channels: 3, Features: 4, Free: free, Window: nodes.Same(3)}
			testkit.Must(t, layer.Start(x, seeded(2)))
			exact.graph(t, func(in gorgonia.Nodes) (*gorgonia.Node, error) {
				s := nodes.Training(in[0].Graph(), 1)
				out, err := s.Apply(in[0], layer)
				if got := len(s.Learnables()); got != want {
					t.Errorf("with Free %v, a %T has %d weights to learn, not %d", free, layer.Kernel, got, want)
				}
				return out, err
			}, []*tensor.Dense{x})
		}
	}
}
