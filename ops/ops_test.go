package ops_test

import (
	"fmt"
	"math"
	"testing"

	"github.com/mercer/mercer/internal/dev/testkit"
	"github.com/mercer/mercer/internal/engine/dense"
	"github.com/mercer/mercer/internal/graph/replay"
	"github.com/mercer/mercer/kernel"
	"github.com/mercer/mercer/nodes"
	"github.com/mercer/mercer/ops"
	"gorgonia.org/gorgonia"
	"gorgonia.org/tensor"
)

func ExampleGram() {
	x := tensor.New(tensor.WithShape(2, 1), tensor.WithBacking([]float64{0, 1}))
	gram, err := ops.Gram(kernel.Gaussian{Sigma: 1}, x, x)
	if err != nil {
		panic(err)
	}
	value, err := gram.Do(x, x) // or gorgonia.ApplyOp, on nodes
	fmt.Printf("%.5f %v\n", value.Data(), err)
	// Output: [1.00000 0.60653 0.60653 1.00000] <nil>
}

// sine is sin(x)·gain, element by element.
type sine[T float32 | float64] struct{}

func (sine[T]) Forward(in [][]T, out []T) {
	for i, x := range in[0] {
		out[i] = T(math.Sin(float64(x))) * in[1][i]
	}
}

func (sine[T]) Backward(in [][]T, upstream []T, grads [][]T) {
	for i := range grads[0] {
		grads[0][i] += upstream[i] * T(math.Cos(float64(in[0][i]))) * in[1][i]
	}
}

var sineOp = ops.Definition{
	Name: "sine", Fixed: 1,
	Float32: func([]tensor.Shape) ops.Function[float32] { return sine[float32]{} },
	Float64: func([]tensor.Shape) ops.Function[float64] { return sine[float64]{} },
}

func ExampleDefinition() {
	g := gorgonia.NewGraph()
	x := gorgonia.NodeFromAny(g, tensor.New(tensor.WithBacking([]float32{0, math.Pi})), gorgonia.WithName("x"))
	gain := gorgonia.NodeFromAny(g, tensor.New(tensor.WithBacking([]float32{2, 3})), gorgonia.WithName("gain"))
	grads, err := gorgonia.Grad(gorgonia.Must(gorgonia.Sum(gorgonia.Must(sineOp.Apply(x, gain)))), x)
	if err != nil {
		panic(err)
	}
	err = gorgonia.NewTapeMachine(g).RunAll()
	fmt.Println(grads[0].Value().Data(), err)
	// Output: [2 -3] <nil>
}

func TestAnOpOfOnesOwnOnBothMachinesAndDtypes(t *testing.T) {
	for _, dt := range []tensor.Dtype{tensor.Float32, tensor.Float64} {
		for _, lisp := range []bool{false, true} {
			g := gorgonia.NewGraph()
			x := replay.Variable(g, "x", dense.From(dt, []float64{0, 1, 2}, 3))
			cost := gorgonia.Must(gorgonia.Sum(gorgonia.Must(sineOp.Apply(x, replay.Variable(g, "gain", dense.From(dt, []float64{1, 2, 3}, 3))))))
			var machine gorgonia.VM
			if lisp {
				machine = gorgonia.NewLispMachine(g)
			} else {
				_, err := gorgonia.Grad(cost, x)
				testkit.Must(t, err)
				machine = gorgonia.NewTapeMachine(g)
				testkit.Must(t, machine.RunAll()) // the second run must not add to the first
				machine.Reset()
			}
			testkit.Must(t, machine.RunAll())
			grad, err := x.Grad()
			testkit.Must(t, err)
			testkit.Near(t, "the gradient", dense.Float64s(grad.(*tensor.Dense)), []float64{1, 2 * math.Cos(1), 3 * math.Cos(2)}, 1e-6)
		}
	}
}

func TestEachOpComputesWhatItsNodeDoes(t *testing.T) {
	g, k, window := gorgonia.NewGraph(), kernel.Matern32{Sigma: 2}, tensor.Shape{2, 1}
	n := func(shape ...int) *gorgonia.Node {
		values := make([]float64, dense.Size(shape))
		for i := range values {
			values[i] = math.Sin(float64(i + 7*len(g.AllNodes())))
		}
		return replay.Variable(g, "n", dense.Of(values, shape...))
	}
	x, y, omega, phase, weights, image, filters := n(4, 2), n(3, 2), n(2, 3), n(3), n(3, 5), n(2, 1, 3, 3), n(4, 1, 2, 1)
	made := func(o gorgonia.Op, err error) gorgonia.Op {
		testkit.Must(t, err)
		return o
	}
	must := gorgonia.Must
	for want, o := range map[*gorgonia.Node]gorgonia.Op{
		must(nodes.Gram(k, x, y)):                                                  made(ops.Gram(k, x, y)),
		must(nodes.Expand(k, x, y, weights)):                                       made(ops.Expand(k, x, y, weights)),
		must(nodes.RFF(x, omega, phase)):                                           made(ops.RFF(x, omega, phase)),
		must(nodes.RFFExpand(x, omega, phase, weights)):                            made(ops.RFFExpand(x, omega, phase, weights)),
		must(nodes.Conv2d(k, image, filters, window, nil, nil, nil)):               made(ops.Conv2d(k, image, filters, window, nil, nil, nil)),
		must(nodes.RFFConv2d(image, omega, phase, weights, window, nil, nil, nil)): made(ops.RFFConv2d(image, omega, phase, weights, window, nil, nil, nil)),
	} {
		var values []gorgonia.Value
		for _, child := range replay.Children(want) {
			values = append(values, child.Value())
		}
		got, err := o.Do(values...)
		testkit.Must(t, err)
		testkit.Must(t, gorgonia.NewTapeMachine(g).RunAll())
		testkit.Near(t, o.String(), dense.Float64s(got.(*tensor.Dense)), dense.Float64s(want.Value().(*tensor.Dense)), 0)
	}
}

func TestBadOperandsNameTheCause(t *testing.T) {
	g, k := gorgonia.NewGraph(), kernel.Gaussian{Sigma: 1}
	n := func(shape ...int) *gorgonia.Node {
		return replay.Variable(g, "n", dense.Zeros(tensor.Float32, shape...))
	}
	fails := func(_ gorgonia.Op, err error) error { return err }
	gram, err := ops.Gram(k, n(2, 3), n(4, 3))
	testkit.Must(t, err)
	_, misapplied := gorgonia.ApplyOp(gram, n(3, 2), n(4, 3))
	single := sineOp
	single.Float32 = nil
	for phrase, err := range map[string]error{
		"ops.Gram: x has 3 columns but y has 2":           fails(ops.Gram(k, n(2, 3), n(4, 2))),
		"y is nil":                                        fails(ops.Gram(k, n(2, 3), (*tensor.Dense)(nil))),
		"use nodes.Expand":                                fails(ops.Expand(kernel.Sum{k, kernel.Linear{}}, n(2, 3), n(4, 3), n(4, 1))),
		"made for an input 1 of shape (2, 3)":             misapplied,
		"sine: input 1 has shape (2) but input 2 has (3)": fails(sineOp.Op(n(2), n(3))),
		"sine is not defined for float32":                 fails(single.Op(n(2), n(2))),
		"at least 1 input":                                fails(sineOp.Op()),
	} {
		testkit.Fails(t, err, phrase)
	}
}
