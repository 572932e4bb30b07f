package nodes_test

import (
	"math"
	"slices"
	"testing"

	"github.com/mercer/mercer/internal/dev/testkit"
	"github.com/mercer/mercer/internal/engine/dense"
	"github.com/mercer/mercer/internal/graph/replay"
	"github.com/mercer/mercer/kernel"
	"github.com/mercer/mercer/nodes"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gorgonia.org/gorgonia"
	"gorgonia.org/tensor"
)

// periodic is Π exp(−sin²(xᵢ − yᵢ)), which is no function of r² or x·y.
type periodic struct{ kernel.General }

func (periodic) Between(x, y, slope []float64) float64 {
	var sum float64
	for i := range x {
		sum += math.Pow(math.Sin(x[i]-y[i]), 2)
	}
	value := math.Exp(-sum)
	for i := range slope {
		slope[i] = -value * math.Sin(2*(x[i]-y[i]))
	}
	return value
}

// between evaluates a kernel by its definition.
func between(k kernel.Kernel, x, y []float64) (value float64) {
	switch k := k.(type) {
	case kernel.Sum:
		for _, part := range k {
			value += between(part, x, y)
		}
		return value
	case kernel.Product:
		value = 1
		for _, part := range k {
			value *= between(part, x, y)
		}
		return value
	case kernel.Scaled:
		return k.Factor * between(k.Kernel, x, y)
	case kernel.Stretched:
		shrunk := func(v []float64) []float64 { return floats.ScaleTo(make([]float64, len(v)), 1/k.Length, v) }
		return between(k.Kernel, shrunk(x), shrunk(y))
	case *nodes.LearntBandwidth:
		return between(kernel.Stretched{Kernel: k.Kernel, Length: math.Exp(dense.Float64s(k.LogLength)[0])}, x, y)
	case kernel.Pairwise:
		return k.Between(x, y, nil)
	}
	if k.Radial() {
		value, _ = k.At(math.Pow(floats.Distance(x, y, 2), 2))
	} else {
		value, _ = k.At(floats.Dot(x, y))
	}
	return value
}

func combined(dt tensor.Dtype) map[string]kernel.Kernel {
	gaussian, square := kernel.Gaussian{Sigma: 2}, kernel.Polynomial{Scale: 0.3, Offset: 1, Degree: 2}
	return map[string]kernel.Kernel{
		"radial sum":     kernel.Sum{gaussian, kernel.Scaled{Kernel: kernel.Matern32{Sigma: 1}, Factor: 0.3}},
		"radial product": kernel.Product{gaussian, kernel.Stretched{Kernel: cauchy{}, Length: 3}, kernel.Matern52{Sigma: 4}},
		"inner products": kernel.Sum{kernel.Linear{}, kernel.Product{square, kernel.Stretched{Kernel: kernel.Linear{}, Length: 2}}},
		"mixed sum":      kernel.Sum{gaussian, kernel.Linear{}},
		"mixed product":  kernel.Scaled{Kernel: kernel.Product{square, gaussian}, Factor: 2},
		"pairwise":       periodic{},
		"nested":         kernel.Sum{kernel.Stretched{Kernel: periodic{}, Length: 2}, kernel.Product{periodic{}, gaussian}},
		"learnt":         &nodes.LearntBandwidth{Kernel: gaussian, LogLength: dense.From(dt, []float64{0.5}, 1)},
	}
}

func TestCombinedKernelsMatchTheirDefinitions(t *testing.T) {
	for name := range combined(tensor.Float64) {
		t.Run(name, func(t *testing.T) {
			rng := seeded(1)
			x, y, alpha := random(rng, 1, 19, 4), random(rng, 1, 5, 4), random(rng, 1, 5, 2)
			var want []float64
			for row := range slices.Chunk(dense.Float64s(x), 4) {
				for other := range slices.Chunk(dense.Float64s(y), 4) {
					want = append(want, between(combined(tensor.Float64)[name], row, other))
				}
			}
			k := func(in gorgonia.Nodes) kernel.Kernel { return combined(in[0].Dtype())[name] }
			gram := func(in gorgonia.Nodes) (*gorgonia.Node, error) { return nodes.Gram(k(in), in[0], in[1]) }
			expand := func(in gorgonia.Nodes) (*gorgonia.Node, error) { return nodes.Expand(k(in), in[0], in[1], in[2]) }
			// Each image is one patch, so the convolution is the Gram matrix.
			image, filters := dense.Of(dense.Float64s(x), 19, 2, 2, 1), dense.Of(dense.Float64s(y), 5, 2, 2, 1)
			conv := func(in gorgonia.Nodes) (*gorgonia.Node, error) {
				return nodes.Conv2d(k(in), in[0], in[1], tensor.Shape{2, 1}, nil, nil, nil)
			}
			var product mat.Dense
			product.Mul(mat.NewDense(19, 5, want), mat.NewDense(5, 2, dense.Float64s(alpha)))
			eachSetup(t, func(t *testing.T, s setup) {
				testkit.Near(t, "the Gram matrix", s.value(t, gram, x, y), want, s.tolerance())
				testkit.Near(t, "the convolution", s.value(t, conv, image, filters), want, s.tolerance())
				testkit.Near(t, "the expansion", s.value(t, expand, x, y, alpha), product.RawMatrix().Data, s.tolerance())
				checkGradients(t, s, rng, expand, x, y, alpha)
				checkGradients(t, s, rng, conv, random(rng, 1, 2, 2, 3, 2), filters)
			})
		})
	}
}

func TestAConvolutionThatIsNotFusedKeepsItsPositions(t *testing.T) {
	rng, k := seeded(1), kernel.Gaussian{Sigma: 3}
	conv := func(k kernel.Kernel) builder {
		return func(in gorgonia.Nodes) (*gorgonia.Node, error) {
			return nodes.Conv2d(k, in[0], in[1], tensor.Shape{2, 3}, []int{1, 1}, []int{1, 2}, nil)
		}
	}
	image, filters := random(rng, 1, 2, 3, 4, 5), random(rng, 1, 4, 3, 2, 3)
	want := exact.value(t, conv(k), image, filters)
	floats.Add(want, exact.value(t, conv(kernel.Linear{}), image, filters))
	testkit.Near(t, "the sum", exact.value(t, conv(kernel.Sum{k, kernel.Linear{}}), image, filters), want, 1e-12)
}

func TestHiddenLossesTakeAnyKernel(t *testing.T) {
	rng, fused := seeded(1), kernel.Gaussian{Sigma: 2}
	hidden, targets := random(rng, 1, 6, 3), dense.Of([]float64{1, 0, 0, 1, 1, 0, 1, 0, 0, 1, 0, 1}, 6, 2)
	for _, loss := range []nodes.HiddenLoss{nodes.Alignment, nodes.SRS1, nodes.SRS2} {
		under := func(k kernel.Kernel) builder {
			return func(in gorgonia.Nodes) (*gorgonia.Node, error) {
				return loss(k, in[0], nodes.Ideal{Targets: replay.Variable(in[0].Graph(), "targets", targets)})
			}
		}
		same := &nodes.LearntBandwidth{Kernel: fused, LogLength: dense.Of([]float64{0}, 1)}
		testkit.Near(t, "the loss", exact.value(t, under(same), hidden), exact.value(t, under(fused), hidden), 1e-12)
		checkGradients(t, exact, rng, under(periodic{}), hidden)
	}
}

func TestFusedKernelsTakeOneOp(t *testing.T) {
	for name, want := range map[string]int{"radial sum": 1, "radial product": 1, "inner products": 1, "mixed sum": 3} {
		in, out := exact.graph(t, gramOf(combined(tensor.Float64)[name]), []*tensor.Dense{random(seeded(1), 1, 3, 2)})
		if got := len(out.Graph().AllNodes()) - len(in); got != want {
			t.Errorf("%s takes %d ops, want %d", name, got, want)
		}
	}
}

func TestSumsOfUsersKernelsStayApart(t *testing.T) {
	times := func(factor float64) kernel.Kernel {
		return kernel.Sum{kernel.Linear{}, closure(func(t float64) (float64, float64) { return factor * t, factor })}
	}
	got := exact.value(t, func(in gorgonia.Nodes) (*gorgonia.Node, error) {
		return gorgonia.Sub(gorgonia.Must(gramOf(times(3))(in)), gorgonia.Must(gramOf(times(2))(in)))
	}, dense.Of([]float64{1, 2}, 2, 1))
	testkit.Near(t, "the difference", got, []float64{1, 2, 2, 4}, 1e-15)
}

func TestALearntBandwidthHasItsGradient(t *testing.T) {
	rng := seeded(1)
	x, logs := random(rng, 1, 5, 3), random(rng, 0.3, 3)
	k := &nodes.LearntBandwidth{Kernel: kernel.Laplacian{Sigma: 2}, PerFeature: true, LogLength: logs}
	cost := func() (float64, []float64) {
		g := gorgonia.NewGraph()
		s, in := nodes.Training(g, 1), replay.Variable(g, "x", x)
		total := gorgonia.Must(squared(s.Gram(k, in, in)))
		grads, err := gorgonia.Grad(total, s.Learnables()...)
		testkit.Must(t, err)
		testkit.Must(t, gorgonia.NewTapeMachine(g).RunAll())
		return elements(t, total.Value())[0], elements(t, grads[0].Value())
	}
	before, got := cost()
	for i := range got {
		dense.Floats[float64](logs)[i] += 1e-7
		after, _ := cost()
		testkit.Near(t, "the slope", got[i:i+1], []float64{(after - before) / 1e-7}, 1e-5)
		before = after
	}
}

func TestLeaveOneOutMatchesRefitting(t *testing.T) {
	const rows, ridge = 40, 0.2
	rng, k := seeded(1), kernel.Laplacian{Sigma: 2}
	x, y := random(rng, 1, rows, 3), random(rng, 1, rows, 2)
	gram, targets := mat.NewDense(rows, rows, exact.value(t, gramOf(k), x)), mat.NewDense(rows, 2, dense.Float64s(y))
	var want []float64
	for i := range rows {
		// A huge ridge on one row leaves it out.
		system := mat.DenseCopyOf(gram)
		for j := range rows {
			system.Set(j, j, 1+ridge)
		}
		system.Set(i, i, 1e13)
		var alpha, fit mat.Dense
		testkit.Must(t, alpha.Solve(system, targets))
		fit.Mul(gram.Slice(i, i+1, 0, rows), &alpha)
		want = append(want, targets.At(i, 0)-fit.At(0, 0), targets.At(i, 1)-fit.At(0, 1))
	}
	misses := func(k kernel.Kernel) builder {
		return func(in gorgonia.Nodes) (*gorgonia.Node, error) { return nodes.LeaveOneOut(k, in[0], in[1], ridge) }
	}
	for _, s := range []setup{exact, single} {
		testkit.Near(t, "the misses", s.value(t, misses(k), x, y), want, s.tolerance())
	}
	_, out := exact.graph(t, misses(kernel.Polynomial{Scale: 1, Offset: -9, Degree: 1}), []*tensor.Dense{x, y})
	testkit.Fails(t, gorgonia.NewTapeMachine(out.Graph()).RunAll(), "raise the ridge")
}
