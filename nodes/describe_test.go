package nodes_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/mercer/mercer/internal/dev/testkit"
	"github.com/mercer/mercer/internal/engine/dense"
	"github.com/mercer/mercer/internal/graph/replay"
	"github.com/mercer/mercer/kernel"
	"github.com/mercer/mercer/nodes"
	"gonum.org/v1/gonum/stat"
	"gorgonia.org/gorgonia"
	"gorgonia.org/tensor"
)

// residual is x + Body(x)·Gain.
type residual struct {
	Body nodes.Layer
	Gain nodes.Scale
}

func (r *residual) Describe(f *nodes.Fields) {
	f.Type("residual")
	f.Layer("body", &r.Body)
	f.Tensor("gain", &r.Gain.Gain)
}

func (r *residual) Start(sample *tensor.Dense, rng *rand.Rand) error {
	return nodes.Sequence{r.Body, &r.Gain}.Start(sample, rng)
}

func (r *residual) Apply(s *nodes.Scope, x *gorgonia.Node) (*gorgonia.Node, error) {
	out, err := s.Apply(x, r.Body, &r.Gain)
	if err != nil {
		return nil, err
	}
	return gorgonia.Add(out, x)
}

func ExampleDescriber() {
	layer := &residual{Body: nodes.Sequence{&nodes.Units{Width: 5}, &nodes.Dense{Width: 2}}}
	if err := layer.Start(random(seeded(1), 1, 30, 2), seeded(1)); err != nil {
		panic(err)
	}
	for path, t := range nodes.Tensors(nodes.Clone(layer)) {
		fmt.Println(path, (*t).Shape())
	}
	// Output:
	// 0.gain (2)
	// 0.body.layers.0.centers (5, 2)
	// 0.body.layers.1.bias (2)
	// 0.body.layers.1.weights (5, 2)
}

// opaque describes nothing, and keeps its parts wherever a user might.
type opaque struct {
	*nodes.Expansion
	heads  []struct{ w *tensor.Dense }
	helper *helper
	log    *strings.Builder // not its own
}

type helper struct {
	inner nodes.Layer
	back  *helper
}

func TestCloneAndWalkReachIntoAnyLayer(t *testing.T) {
	tied := random(seeded(1), 1, 2, 2)
	original := &opaque{
		Expansion: &nodes.Expansion{Alpha: tied, Kernel: kernel.Sum{&nodes.LearntBandwidth{LogLength: random(seeded(2), 1, 1)}}},
		heads:     []struct{ w *tensor.Dense }{{tied}}, helper: &helper{inner: &nodes.Dense{Bias: random(seeded(3), 1, 2)}}, log: &strings.Builder{},
	}
	original.helper.back = original.helper
	if d := nodes.Describe(original); d.Type != "" || len(slices.Collect(nodes.Walk(original))) != 3 {
		t.Errorf("it passes for a %q, and holds %v", d.Type, slices.Collect(nodes.Walk(original)))
	}
	clone, found := nodes.Clone(original), 0
	originals := maps.Collect(nodes.Tensors(original))
	for path, copied := range nodes.Tensors(clone) {
		if *copied == nil {
			continue
		}
		found++
		testkit.Near(t, path, dense.Float64s(*copied), dense.Float64s(*originals[path]), 0)
		if &(*copied).Raw[0] == &(*originals[path]).Raw[0] {
			t.Errorf("%s is shared", path)
		}
	}
	if found != 4 || clone.heads[0].w != clone.Alpha || clone.log != original.log || clone.helper.back != clone.helper {
		t.Errorf("found %d tensors in %+v", found, clone)
	}
}

// lazy starts its layer only when it is applied.
type lazy struct {
	inner  nodes.Layer
	sample *tensor.Dense
}

func (l *lazy) Start(sample *tensor.Dense, _ *rand.Rand) error {
	l.sample = sample
	return nil
}

func (l *lazy) Apply(s *nodes.Scope, x *gorgonia.Node) (*gorgonia.Node, error) {
	if err := l.inner.Start(l.sample, seeded(1)); err != nil {
		return nil, err
	}
	return s.Apply(x, l.inner)
}

func TestALayerMayStartAnotherWhileItIsApplied(t *testing.T) {
	var starts sync.WaitGroup
	for _, inner := range []nodes.Layer{
		&nodes.Dense{Width: 3}, &nodes.Dense{Width: 3},
		&nodes.Expansion{Width: 3, Kernel: &nodes.Spherical{}},
		&nodes.Expansion{Width: 3, Kernel: &nodes.LearntBandwidth{Kernel: &nodes.Spherical{}}},
	} {
		starts.Go(func() {
			last := &nodes.Dense{Width: 1}
			err := nodes.Sequence{&lazy{inner: inner}, last}.Start(random(seeded(1), 1, 9, 2), seeded(1))
			if err != nil || dense.Len(last.Weights) != 3 {
				t.Error("the layer above was not started:", err)
			}
		})
	}
	starts.Wait()
}

func TestNoiseIsSeededAndOnlyForTraining(t *testing.T) {
	noise := func(scope func(*gorgonia.ExprGraph) *nodes.Scope, options ...gorgonia.VMOpt) (values []float64, training bool) {
		g := gorgonia.NewGraph()
		s := scope(g)
		out := gorgonia.Must(s.Noise(replay.Variable(g, "x", dense.Zeros(tensor.Float32, 100, 20))))
		testkit.Must(t, gorgonia.NewTapeMachine(g, options...).RunAll())
		return elements(t, out.Value()), s.Training()
	}
	seed := func(seed uint64) func(*gorgonia.ExprGraph) *nodes.Scope {
		return func(g *gorgonia.ExprGraph) *nodes.Scope { return nodes.Training(g, seed) }
	}
	first, training := noise(seed(1))
	again, _ := noise(seed(1))
	other, _ := noise(seed(2))
	mean, deviation := stat.MeanStdDev(first, nil)
	testkit.Near(t, "the mean and the deviation", []float64{mean, deviation}, []float64{0, 1}, 0.06)
	evaluating, _ := noise(seed(1), gorgonia.EvalMode())
	inferring, inferenceTrains := noise(nodes.Inference)
	if !slices.Equal(first, again) || slices.Equal(first, other) || !training || inferenceTrains {
		t.Error("the seed does not fix the noise, or a scope is wrong about training")
	}
	testkit.Near(t, "the noise outside training", append(evaluating, inferring...), make([]float64, 4000), 0)
}
