package train_test

import (
	"encoding"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/pkg/errors"
	"github.com/mercer/mercer/internal/dev/testkit"
	"github.com/mercer/mercer/internal/engine/dense"
	"github.com/mercer/mercer/train"
	"gonum.org/v1/gonum/floats"
	"gorgonia.org/gorgonia"
	"gorgonia.org/tensor"
)

// perceptron is a stock network for eight rows, and its two inputs.
func perceptron(targets func(x float64) float64) (p train.Problem, x, y *gorgonia.Node) {
	must, g, rng := gorgonia.Must, gorgonia.NewGraph(), rand.New(rand.NewPCG(1, 1))
	drawn := func(name string, f func(float64) float64, shape ...int) *gorgonia.Node {
		values := make([]float64, dense.Size(shape))
		for i := range values {
			values[i] = f(rng.NormFloat64())
		}
		return gorgonia.NodeFromAny(g, dense.Of(values, shape...), gorgonia.WithName(name))
	}
	p.Weights = gorgonia.Nodes{drawn("first", math.Tanh, 1, 6), drawn("second", math.Tanh, 6, 1)}
	x, y = drawn("x", math.Abs, 8, 1), drawn("y", math.Abs, 8, 1)
	out := must(gorgonia.Mul(must(gorgonia.Rectify(must(gorgonia.Mul(x, p.Weights[0])))), p.Weights[1]))
	p.Cost, p.Rows = must(gorgonia.Mean(must(gorgonia.Square(must(gorgonia.Sub(out, y)))))), 8
	p.Feed = func(int, []int) error {
		for i, xs := 0, x.Value().(*tensor.Dense).Float64s(); i < 8; i++ {
			xs[i] = rng.Float64() + 0.5
			y.Value().(*tensor.Dense).Float64s()[i] = targets(xs[i])
		}
		return nil
	}
	return p, x, y
}

func triple(x float64) float64 { return 3 * x }

func TestASecondRunMayTrainMoreWeightsAndReadsFire(t *testing.T) {
	p, _, _ := perceptron(triple)
	var cost gorgonia.Value
	gorgonia.Read(p.Cost, &cost)
	first := p.Weights[0].Value().(*tensor.Dense).Float64s()
	for _, weights := range []gorgonia.Nodes{p.Weights[1:], p.Weights} {
		before, some := slices.Clone(first), p
		some.Weights = weights
		curve, err := train.Run(t.Context(), some, train.Config{Epochs: 5})
		testkit.Must(t, err)
		testkit.Equal(t, slices.Equal(first, before), len(weights) == 1)
		testkit.Near(t, "the cost that was read", []float64{cost.Data().(float64)}, []float64{curve[4].Loss}, 1e-12)
	}
}

func TestAFlatLossIsBlamedOnItsCause(t *testing.T) {
	rng := rand.New(rand.NewPCG(2, 2))
	for phrase, c := range map[string]struct {
		targets func(float64) float64
		rate    float64
		first   float64 // replaces the first weights, unless it is NaN
	}{
		"rate may be too low":     {triple, 1e-6, math.NaN()},
		"every gradient was zero": {triple, 0.01, -1},
		"may say little":          {func(float64) float64 { return 30 * float64(2*rng.IntN(2)-1) }, 0.01, math.NaN()},
		"saturated the units":     {func(x float64) float64 { return -300 * x }, 1, 0.01},
	} {
		p, _, _ := perceptron(c.targets)
		for i := 0; i < 6 && !math.IsNaN(c.first); i++ {
			p.Weights[0].Value().(*tensor.Dense).Float64s()[i], p.Weights[1].Value().(*tensor.Dense).Float64s()[i] = c.first, 1
		}
		var warnings string
		p.Rows, p.Progress = 2000, func(p train.Progress) { warnings += p.Warning }
		_, err := train.Run(t.Context(), p, train.Config{Epochs: 3, BatchSize: 8, Rate: c.rate})
		if testkit.Must(t, err); !strings.Contains(warnings, phrase) {
			t.Errorf("got the warnings %q, want %q", warnings, phrase)
		}
	}
}

// streamed yields batches of 8, 8 and 1 rows. The last has lost an axis, as a slice does.
func streamed() train.Problem {
	p, x, y := perceptron(triple)
	p.Rows, p.Feed, p.Batches = 0, nil, func(yield func(train.Batch, error) bool) {
		for rows := range slices.Chunk(floats.Span(make([]float64, 17), 0.1, 2), 8) {
			shape := []int{len(rows), 1}[:min(2, len(rows))]
			if !yield(train.Batch{x: dense.Of(rows, shape...), y: dense.Of(floats.ScaleTo(slices.Clone(rows), 3, rows), shape...)}, nil) {
				return
			}
		}
	}
	return p
}

func TestBatchesFromAnIteratorTrainAndResume(t *testing.T) {
	c, whole := train.Config{Epochs: 60, Rate: 0.05}, streamed()
	var planned []int
	whole.Progress = func(p train.Progress) { planned = append(planned, p.Steps) }
	want, err := train.Run(t.Context(), whole, c)
	testkit.Must(t, err)
	testkit.AtMost(t, "the last loss", want[59].Loss, 1e-4)
	testkit.Equal(t, planned[:4], []int{0, 0, 0, 180})

	for _, stopAt := range []int{2, 7} {
		stopped, resumed, stop := streamed(), streamed(), make(chan struct{})
		stopped.Stop, stopped.Progress = stop, func(p train.Progress) {
			if p.Step == stopAt {
				close(stop)
			}
		}
		stopped.Checkpoint = func(state encoding.BinaryMarshaler, _ bool) (err error) {
			resumed.Resume, err = state.MarshalBinary()
			return err
		}
		_, err = train.Run(t.Context(), stopped, c)
		testkit.Must(t, err)
		got, err := train.Run(t.Context(), resumed, c)
		testkit.Must(t, err)
		testkit.Equal(t, got, want)
	}
}

func TestBadBatchesAreNamed(t *testing.T) {
	for phrase, change := range map[string]func(*train.Problem){
		"Rows does not apply with Batches": func(p *train.Problem) { p.Rows = 20 },
		"yields nothing in epoch 1":        func(p *train.Problem) { p.Batches = func(func(train.Batch, error) bool) {} },
		"the disk failed": func(p *train.Problem) {
			p.Batches = func(yield func(train.Batch, error) bool) { yield(nil, errors.New("the disk failed")) }
		},
		"rows for one input": func(p *train.Problem) {
			p.Batches = func(yield func(train.Batch, error) bool) {
				yield(train.Batch{p.Weights[0]: dense.Zeros(tensor.Float64, 1, 6), p.Weights[1]: dense.Zeros(tensor.Float64, 5, 1)}, nil)
			}
		},
		`the batch for "first"`: func(p *train.Problem) {
			p.Batches = func(yield func(train.Batch, error) bool) {
				yield(train.Batch{p.Weights[0]: dense.Zeros(tensor.Float64, 2, 2)}, nil)
			}
		},
	} {
		p := streamed()
		change(&p)
		_, err := train.Run(t.Context(), p, train.Config{})
		testkit.Fails(t, err, phrase)
	}
}

func TestVeryManyRowsAreShuffledInLittleMemory(t *testing.T) {
	p, _ := line()
	seen, enough := map[int]bool{}, errors.New("enough")
	p.Rows, p.Feed = 1e8, func(step int, rows []int) error {
		if seen[rows[0]], seen[rows[1]] = true, true; step == 499 {
			return enough
		}
		return nil
	}
	bytes := testkit.Allocated(func() {
		_, err := train.Run(t.Context(), p, train.Config{BatchSize: 2})
		testkit.Fails(t, err, "enough")
	})
	testkit.AtMost(t, "the bytes", float64(bytes), 4<<20)
	rows := slices.Sorted(maps.Keys(seen))
	testkit.Equal(t, len(rows), 1000)
	testkit.Near(t, "the quartiles", []float64{float64(rows[250]) / 1e8, float64(rows[750]) / 1e8}, []float64{0.25, 0.75}, 0.05)
}
