package nodes_test

import (
	"fmt"
	"math"
	"runtime"
	"slices"
	"testing"

	"github.com/mercer/mercer/internal/dev/testkit"
	"github.com/mercer/mercer/internal/engine/compute"
	"github.com/mercer/mercer/internal/engine/dense"
	"github.com/mercer/mercer/internal/graph/op"
	"github.com/mercer/mercer/internal/graph/replay"
	"github.com/mercer/mercer/kernel"
	"github.com/mercer/mercer/nodes"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gorgonia.org/gorgonia"
	"gorgonia.org/tensor"
	"pgregory.net/rapid"
)

// Sizes are 1, primes, and those around the edge of a vector, a strip, a piece and a tile.
var (
	counts = rapid.SampledFrom([]int{1, 2, 5, 6, 7, 8, 9, 15, 16, 17, 31, 47, 63, 64, 65, 95, 96, 97, 127, 128, 129, 193, 257})
	widths = rapid.SampledFrom([]int{1, 2, 3, 5, 6, 7, 8, 9, 15, 16, 17, 47, 48, 49})
)

func asMatrix(t *tensor.Dense) *mat.Dense {
	return mat.NewDense(dense.Len(t), dense.RowSize(t), dense.Float64s(t))
}

func directGram(k kernel.Kernel, x, y *mat.Dense) *mat.Dense {
	gram := mat.NewDense(x.RawMatrix().Rows, y.RawMatrix().Rows, nil)
	gram.Apply(func(i, j int, _ float64) float64 {
		t := floats.Dot(x.RawRowView(i), y.RawRowView(j))
		if k.Radial() {
			t = math.Pow(floats.Distance(x.RawRowView(i), y.RawRowView(j), 2), 2)
		}
		value, _ := k.At(t)
		return value
	}, gram)
	return gram
}

func directFeatures(x *mat.Dense, omega, phase *tensor.Dense) *mat.Dense {
	z, phases := times(x, asMatrix(omega)), dense.Float64s(phase)
	z.Apply(func(_, j int, v float64) float64 { return math.Sqrt(2/float64(len(phases))) * math.Cos(v+phases[j]) }, z)
	return z
}

func times(a, b *mat.Dense) *mat.Dense {
	var product mat.Dense
	product.Mul(a, b)
	return &product
}

func TestDenseOpsMatchTheirFormulas(t *testing.T) {
	testkit.Check(t, func(t *rapid.T) {
		n, m, d, p := counts.Draw(t, "n"), counts.Draw(t, "m"), widths.Draw(t, "d"), widths.Draw(t, "p")
		checkDenseOp(t, n, m, d, p)
	})
}

// Long rows take a backward pass of their own, in sections of about 512 rows.
func TestDenseOpsOnLongRowsMatchTheirFormulas(t *testing.T) {
	testkit.Check(t, func(t *rapid.T) {
		n, m := rapid.SampledFrom([]int{1, 17, 97, 600}).Draw(t, "n"), rapid.SampledFrom([]int{1, 7, 100}).Draw(t, "m")
		checkDenseOp(t, n, m, rapid.SampledFrom([]int{256, 275}).Draw(t, "d"), widths.Draw(t, "p"))
	})
}

// checkDenseOp draws an op on n rows and m centres of length d, with p outputs if it has weights.
func checkDenseOp(t *rapid.T, n, m, d, p int) {
	k, s, rng := rapid.SampledFrom(kernels).Draw(t, "kernel"), drawSetup(t), drawRand(t)
	spread := 1 / math.Sqrt(float64(d))
	x, y, weights := random(rng, spread, n, d), random(rng, spread, m, d), random(rng, 0.3, m, p)
	omega, phase := random(rng, 1, d, m), random(rng, 2, m)
	gram, features := directGram(k, asMatrix(x), asMatrix(y)), directFeatures(asMatrix(x), omega, phase)
	verify := func(want *mat.Dense, build builder, inputs ...*tensor.Dense) {
		testkit.Near(t, "output", s.value(t, build, inputs...), want.RawMatrix().Data, s.tolerance())
		if _, kinked := k.(kernel.Laplacian); !kinked || d > 2 { // in few dimensions, some pair lies within a step of r = 0
			checkGradients(t, s, rng, build, inputs...)
		}
	}
	switch rapid.IntRange(0, 3).Draw(t, "op") {
	case 0:
		verify(gram, func(in gorgonia.Nodes) (*gorgonia.Node, error) { return nodes.Gram(k, in[0], in[1]) }, x, y)
	case 1:
		verify(times(gram, asMatrix(weights)), func(in gorgonia.Nodes) (*gorgonia.Node, error) {
			return nodes.Expand(k, in[0], in[1], in[2])
		}, x, y, weights)
	case 2:
		verify(features, func(in gorgonia.Nodes) (*gorgonia.Node, error) { return nodes.RFF(in[0], in[1], in[2]) }, x, omega, phase)
	default:
		verify(times(features, asMatrix(weights)), func(in gorgonia.Nodes) (*gorgonia.Node, error) {
			return nodes.RFFExpand(in[0], in[1], in[2], in[3])
		}, x, omega, phase, weights)
	}
}

func TestHiddenLossGradients(t *testing.T) {
	testkit.Check(t, func(t *rapid.T) {
		rng, labels := drawRand(t), make([]int, counts.Draw(t, "n"))
		for i := range labels {
			labels[i] = rng.IntN(3)
		}
		loss := hiddenLosses[rapid.SampledFrom([]string{"srs1", "srs2", "alignment"}).Draw(t, "loss")]
		d := rapid.OneOf(widths, rapid.Just(260)).Draw(t, "d")
		checkGradients(t, drawSetup(t), rng, func(in gorgonia.Nodes) (*gorgonia.Node, error) {
			return loss(kernel.Matern52{Sigma: max(2, float64(d)/25)}, in[0], idealOf(in[0], labels))
		}, random(rng, 0.5, len(labels), d))
	})
}

// The fused losses read half of a symmetric matrix, so the rows here span several tiles. A learnt bandwidth stores it whole.
func TestHiddenLossesOfManyRows(t *testing.T) {
	for _, shape := range [][2]int{{64, 3}, {193, 50}, {530, 3}, {530, 50}, {300, 260}} {
		rng, labels := seeded(1), make([]int, shape[0])
		for i := range labels {
			labels[i] = rng.IntN(3)
		}
		hidden, fused := random(rng, 1, shape[0], shape[1]), kernel.Gaussian{Sigma: math.Sqrt(float64(shape[1]))}
		for name, loss := range hiddenLosses {
			under := func(k kernel.Kernel) builder {
				return func(in gorgonia.Nodes) (*gorgonia.Node, error) { return loss(k, in[0], idealOf(in[0], labels)) }
			}
			stored := &nodes.LearntBandwidth{Kernel: fused, LogLength: dense.Of([]float64{0}, 1)}
			testkit.Near(t, name, exact.value(t, under(fused), hidden), exact.value(t, under(stored), hidden), 1e-12)
			checkGradients(t, exact, rng, under(fused), hidden)
		}
	}
}

func TestOutputLosses(t *testing.T) {
	scores, targets := dense.Of([]float64{0, math.Log(3), 1000, -0.5}, 2, 2), []float64{2, 0, 0, 1}
	for name, c := range map[string]struct {
		loss func(scores, targets *gorgonia.Node) (*gorgonia.Node, error)
		want float64
	}{
		"cross-entropy": {nodes.CrossEntropy, (2*math.Log(4) + 1000.5) / 2},
		"hinge":         {nodes.Hinge, (2*(1+1+math.Log(3)) + 1001 + 1.5) / 2},
		"squared error": {nodes.SquaredError, (4 + math.Pow(math.Log(3), 2) + 1e6 + 2.25) / 4},
	} {
		t.Run(name, func(t *testing.T) {
			eachSetup(t, func(t *testing.T, s setup) {
				build := func(in gorgonia.Nodes) (*gorgonia.Node, error) {
					return c.loss(in[0], replay.Variable(in[0].Graph(), "targets", dense.From(in[0].Dtype(), targets, 2, 2)))
				}
				testkit.Near(t, "loss", s.value(t, build, scores), []float64{c.want}, s.tolerance())
				checkGradients(t, s, seeded(1), build, random(seeded(2), 1, 2, 2))
			})
		})
	}
}

type geometry struct{ image, size, pad, stride, dilation []int }

func drawGeometry(t *rapid.T) geometry {
	pair := func(name string, low, high int) []int {
		return rapid.SliceOfN(rapid.IntRange(low, high), 2, 2).Draw(t, name)
	}
	g := geometry{pair("images and channels", 1, 3), pair("size", 1, 4), pair("pad", 0, 2), pair("stride", 1, 3), pair("dilation", 1, 2)}
	if rapid.Bool().Draw(t, "deep enough to fold") {
		g.image[1], g.size[1], g.stride[0] = 16, max(3, g.size[1]), 1
	}
	for axis, extra := range pair("extra", 0, 19) {
		g.image = append(g.image, max(1, (g.size[axis]-1)*g.dilation[axis]+1-2*g.pad[axis])+extra)
	}
	return g
}

func TestLinearConvolutionMatchesGorgonia(t *testing.T) {
	testkit.Check(t, func(t *rapid.T) {
		g, rng := drawGeometry(t), drawRand(t)
		// gorgonia.Conv2d needs two of everything, or its reshapes drop an axis.
		g.image[0], g.image[2], g.image[3] = g.image[0]+1, g.image[2]+3, g.image[3]+3
		image, filters := random(rng, 1, g.image...), random(rng, 1, 1+widths.Draw(t, "filters"), g.image[1], g.size[0], g.size[1])
		ours := func(in gorgonia.Nodes) (*gorgonia.Node, error) {
			return nodes.Conv2d(kernel.Linear{}, in[0], in[1], g.size, g.pad, g.stride, g.dilation)
		}
		stock := func(in gorgonia.Nodes) (*gorgonia.Node, error) {
			return gorgonia.Conv2d(in[0], in[1], g.size, g.pad, g.stride, g.dilation)
		}
		want := exact.value(t, stock, image, filters)
		testkit.Near(t, "output", exact.value(t, ours, image, filters), want, 1e-9)
		upstream := normals(rng, 1, len(want))
		wantGrads := exact.gradients(t, stock, upstream, image, filters)
		for i, got := range exact.gradients(t, ours, upstream, image, filters) {
			testkit.Near(t, "gradient", got, wantGrads[i], 1e-9)
		}
	})
}

func TestConvolutionGradients(t *testing.T) {
	testkit.Check(t, func(t *rapid.T) {
		g, rng, s := drawGeometry(t), drawRand(t), drawSetup(t)
		spread := 0.6 / math.Sqrt(float64(1+g.image[1]))
		image, m := random(rng, spread, g.image...), rapid.SampledFrom([]int{1, 7, 97}).Draw(t, "filters")
		if rapid.Bool().Draw(t, "random features") {
			checkGradients(t, s, rng, func(in gorgonia.Nodes) (*gorgonia.Node, error) {
				return nodes.RFFConv2d(in[0], in[1], in[2], in[3], g.size, g.pad, g.stride, g.dilation)
			}, image, random(rng, 1, g.image[1]*g.size[0]*g.size[1], m), random(rng, 1, m), random(rng, 1, m, 3))
			return
		}
		k := rapid.SampledFrom(kernels[2:]).Draw(t, "kernel")
		checkGradients(t, s, rng, func(in gorgonia.Nodes) (*gorgonia.Node, error) {
			return nodes.Conv2d(k, in[0], in[1], g.size, g.pad, g.stride, g.dilation)
		}, image, random(rng, spread, m, g.image[1], g.size[0], g.size[1]))
	})
}

// The shapes are large enough to be cut into shards of rows and of centres.
func TestThreadsChangeNoBit(t *testing.T) {
	rng, k := seeded(1), kernel.Gaussian{Sigma: 4}
	expand := func(in gorgonia.Nodes) (*gorgonia.Node, error) { return nodes.Expand(k, in[0], in[1], in[2]) }
	conv := func(in gorgonia.Nodes) (*gorgonia.Node, error) {
		return nodes.Conv2d(k, in[0], in[1], []int{3, 3}, []int{1, 1}, nil, nil)
	}
	homogeneous := func(in gorgonia.Nodes) (*gorgonia.Node, error) {
		window := compute.Window{Size: [2]int{3, 3}, Stride: [2]int{1, 1}, Dilation: [2]int{1, 1}}
		return op.Pairs{Kernel: kernel.Linear{}, Window: window, X: in[0], Centers: in[1], Homogeneous: true}.Apply()
	}
	// A picture's gradient is seldom wanted, and the images are then cut across.
	pooled := func(isHomogeneous bool, picture *tensor.Dense) builder {
		return func(in gorgonia.Nodes) (*gorgonia.Node, error) {
			x, size := in[len(in)-1], [2]int(in[0].Shape()[2:])
			if picture != nil {
				x = replay.Variable(x.Graph(), "picture", dense.As(x.Dtype(), picture))
			}
			window := compute.Window{Size: size, Pad: [2]int{1, 2}, Stride: [2]int{1, 1}, Dilation: [2]int{1, 1}}
			return op.Pairs{Kernel: kernel.Linear{}, Window: window, X: x, Centers: in[0], Homogeneous: isHomogeneous, Pooled: true}.Apply()
		}
	}
	alignment := func(in gorgonia.Nodes) (*gorgonia.Node, error) {
		targets := replay.Variable(in[0].Graph(), "targets", dense.As(in[0].Dtype(), random(seeded(2), 1, 500, 2)))
		return nodes.Alignment(k, in[0], nodes.Ideal{Targets: targets, Kernel: k})
	}
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(0))
	for _, c := range []struct {
		build  builder
		inputs []*tensor.Dense
	}{
		{expand, []*tensor.Dense{random(rng, 1, 300, 20), random(rng, 1, 1100, 20), random(rng, 1, 1100, 9)}},
		{expand, []*tensor.Dense{random(rng, 0.5, 900, 50), random(rng, 0.5, 250, 50), random(rng, 1, 250, 3)}},
		{conv, []*tensor.Dense{random(rng, 1, 2, 3, 20, 20), random(rng, 1, 400, 3, 3, 3)}},
		{homogeneous, []*tensor.Dense{random(rng, 1, 37, 6, 18, 18), random(rng, 0.1, 16, 6, 3, 3)}},
		{expand, []*tensor.Dense{random(rng, 0.2, 700, 300), random(rng, 0.2, 250, 300), random(rng, 1, 250, 3)}},
		{alignment, []*tensor.Dense{random(rng, 1, 500, 8)}},
		{homogeneous, []*tensor.Dense{random(rng, 1, 70, 20, 9, 7), random(rng, 0.1, 32, 20, 3, 3)}},
		{pooled(false, nil), []*tensor.Dense{random(rng, 0.1, 6, 3, 5, 5), random(rng, 1, 32, 3, 23, 20)}},
		{pooled(false, random(rng, 1, 32, 3, 23, 20)), []*tensor.Dense{random(rng, 0.1, 6, 3, 5, 5)}},
		{pooled(true, random(rng, 1, 8, 3, 45, 40)), []*tensor.Dense{random(rng, 0.1, 16, 3, 3, 3)}},
	} {
		s := setup{dtype: tensor.Float32}
		checkGradients(t, s, rng, c.build, c.inputs...)
		run := func(threads int) []float64 {
			runtime.GOMAXPROCS(threads)
			out := s.value(t, c.build, c.inputs...)
			return slices.Concat(append(s.gradients(t, c.build, out, c.inputs...), out)...)
		}
		alone := run(1)
		for _, threads := range []int{2, 5, 32} {
			testkit.Near(t, fmt.Sprint("results on ", threads, " threads"), run(threads), alone, 0)
		}
	}
}
