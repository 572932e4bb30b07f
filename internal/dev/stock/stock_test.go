package stock_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/mercer/mercer/dataset"
	"github.com/mercer/mercer/dataset/pendigits"
	"github.com/mercer/mercer/internal/dev/stock"
	"github.com/mercer/mercer/internal/dev/testkit"
	"github.com/mercer/mercer/internal/dev/testkit/toy"
	"github.com/mercer/mercer/internal/engine/dense"
	"github.com/mercer/mercer/kernel"
	"github.com/mercer/mercer/nodes"
	"github.com/mercer/mercer/train"
	"gonum.org/v1/gonum/floats"
	"gorgonia.org/gorgonia"
)

const seeds = 3

type step func(*stock.Network) *stock.Network

var solvers = map[string]func() gorgonia.Solver{
	"RMSProp": func() gorgonia.Solver { return gorgonia.NewRMSPropSolver() },
	"Adam":    func() gorgonia.Solver { return gorgonia.NewAdamSolver() },
}

// everySolver adds the other stock solvers that work in float32. At their default rates, they are slow to learn.
var everySolver = map[string]func() gorgonia.Solver{
	"RMSProp": solvers["RMSProp"], "Adam": solvers["Adam"],
	"Momentum": func() gorgonia.Solver { return gorgonia.NewMomentum() },
	"Vanilla":  func() gorgonia.Solver { return gorgonia.NewVanillaSolver() },
	"AdaGrad":  func() gorgonia.Solver { return gorgonia.NewAdaGradSolver() },
}

// A contest is a body, on which heads are trained alike.
type contest struct {
	data, test   *dataset.Set
	body         step
	batch, steps int
}

func (c contest) errorOf(t testing.TB, head step, solver gorgonia.Solver, seed uint64) float64 {
	n := head(c.body(stock.New(c.data, c.batch, seed)))
	testkit.Must(t, n.Train(solver, c.steps))
	wrong, err := n.Error(c.test)
	testkit.Must(t, err)
	return wrong
}

func (c contest) meanError(t testing.TB, head step, solver func() gorgonia.Solver, seeds uint64) (mean float64) {
	for seed := range seeds {
		mean += c.errorOf(t, head, solver(), seed) / float64(seeds)
	}
	return mean
}

func first(set *dataset.Set, count int) *dataset.Set {
	return set.Select(rand.New(rand.NewPCG(0, 0)).Perm(count))
}

// digits returns some of PenDigits, within 0 and 1.
func digits(t *testing.T) (data, test *dataset.Set) {
	data, test, err := pendigits.Load()
	testkit.Must(t, err)
	for _, set := range []*dataset.Set{data, test} {
		set.X = dense.From(set.X.Dtype(), floats.ScaleTo(make([]float64, set.X.Size()), 0.01, dense.Float64s(set.X)), set.X.Shape()...)
	}
	return data, first(test, 1000)
}

// drawn returns pictures, 8 pixels square, of the path that the pen takes through each digit's points.
func drawn(digits *dataset.Set) *dataset.Set {
	const side = 8
	pixels := make([]float32, digits.Len()*side*side)
	for i, points := range slices.Collect(slices.Chunk(dense.Float64s(digits.X), 16)) {
		for along := 0.0; along < 7; along += 0.125 {
			whole, part := math.Modf(along)
			pixel := func(axis int) int {
				from, to := points[2*int(whole)+axis], points[2*int(whole)+2+axis]
				return int(math.Round((side - 1) * (from + part*(to-from))))
			}
			pixels[(i*side+pixel(1))*side+pixel(0)] = 1
		}
	}
	return &dataset.Set{X: dense.Of(pixels, digits.Len(), 1, side, side), Labels: digits.Labels}
}

func TestAKernelHeadIsMoreAccurateThanADenseOne(t *testing.T) {
	data, test := digits(t)
	for name, c := range map[string]contest{
		"convnet": {drawn(data), drawn(test), func(n *stock.Network) *stock.Network {
			return n.Conv(4).ReLU().Pool().Conv(8).ReLU().Pool().Dense(32).ReLU()
		}, 20, 100},
		"perceptron": {data, test, func(n *stock.Network) *stock.Network { return n.Dense(32).ReLU().Dense(32).ReLU() }, 20, 200},
		"normalised": {data, test, func(n *stock.Network) *stock.Network { return n.Dense(32).Norm().ReLU().Dense(32).Norm().ReLU() }, 20, 200},
	} {
		t.Run(name, func(t *testing.T) {
			const noise = 2 // of a gap between the means of three seeds
			var total float64
			for solverName, solver := range everySolver {
				gap := c.meanError(t, (*stock.Network).KernelHead, solver, seeds) - c.meanError(t, (*stock.Network).DenseHead, solver, seeds)
				testkit.AtMost(t, "the kernel head's error less the dense one's, under "+solverName, gap, noise)
				total += gap
			}
			testkit.AtMost(t, "the sum of those gaps", total, 0)
		})
	}
}

// With a fixed σ it learns nothing.
func TestAKernelHeadLearnsAboveDropout(t *testing.T) {
	data, test := digits(t)
	c := contest{drawn(data), drawn(test), func(n *stock.Network) *stock.Network {
		for _, channels := range []int{8, 16, 32} {
			n.Conv(channels).ReLU().Pool().Attach(&nodes.Dropout{Rate: 0.2})
		}
		return n.Dense(64).ReLU().Attach(&nodes.Dropout{Rate: 0.2})
	}, 20, 200}
	for name, solver := range solvers {
		testkit.AtMost(t, "the error under "+name+", where guessing has 90", c.meanError(t, (*stock.Network).KernelHead, solver, seeds), 55)
	}
}

func TestKernelLayersLearnInTheMiddleOfANetwork(t *testing.T) {
	radial := kernel.Relative{Kernel: kernel.Gaussian{Sigma: 0.5}}
	for i, layer := range []nodes.Layer{
		&nodes.Expansion{Width: 16, Count: 50, Free: true}, &nodes.Units{Width: 50}, &nodes.Fourier{Width: 16, Features: 100},
		&nodes.Conv{Channels: 8, Window: nodes.Same(3)}, &nodes.Conv{Kernel: radial, Channels: 8, Window: nodes.Same(3)},
		&nodes.FourierConv{Channels: 8, Features: 32, Window: nodes.Same(3)},
	} {
		for name, solver := range solvers {
			t.Run(fmt.Sprintf("%d %T/%s", i, layer, name), func(t *testing.T) {
				c := contest{toy.Strokes(600, 8, 1), toy.Strokes(200, 8, 2), func(n *stock.Network) *stock.Network {
					return n.Conv(4).ReLU().Pool().Attach(nodes.Clone(layer)).Dense(16).ReLU()
				}, 20, 200}
				wrong := c.errorOf(t, (*stock.Network).DenseHead, solver(), 1)
				testkit.AtMost(t, "the error, where guessing has 67", wrong, 15)
			})
		}
	}
}

// residualErrors returns the mean errors of a residual network, trained whole and greedily.
func residualErrors(t testing.TB, data, test *dataset.Set, channels int, c train.Config) (whole, greedy float64) {
	errorOf := func(seed uint64, parts int) float64 {
		n := stock.New(data, 50, seed).Conv(channels).Norm().ReLU().Pool().Cut().Residual().Pool().Cut().Residual().Cut().DenseHead()
		testkit.Must(t, n.TrainParts(t.Context(), c, n.Cuts[:parts-1]...))
		wrong, err := n.Error(test)
		testkit.Must(t, err)
		return wrong
	}
	for seed := range uint64(seeds) {
		whole, greedy = whole+errorOf(seed, 1)/seeds, greedy+errorOf(seed, 4)/seeds
	}
	return whole, greedy
}

func TestAResidualNetworkTrainsGreedily(t *testing.T) {
	whole, greedy := residualErrors(t, toy.Strokes(300, 8, 1), toy.Strokes(200, 8, 2), 6, train.Config{Epochs: 8, Rate: 0.02})
	testkit.AtMost(t, "the error of backpropagation", whole, 10)
	testkit.AtMost(t, "the error of greedy training", greedy, whole+3)
}
