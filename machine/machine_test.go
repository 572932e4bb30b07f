package machine_test

import (
	"cmp"
	"hash"
	"math"
	"runtime"
	"slices"
	"testing"

	"github.com/mercer/mercer/internal/dev/stock"
	"github.com/mercer/mercer/internal/dev/testkit"
	"github.com/mercer/mercer/internal/engine/dense"
	"github.com/mercer/mercer/machine"
	"github.com/mercer/mercer/train"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"
	"gorgonia.org/gorgonia"
	"gorgonia.org/tensor"
)

func variable(g *gorgonia.ExprGraph, name string, elements []float64, shape ...int) *gorgonia.Node {
	return gorgonia.NodeFromAny(g, dense.Of(slices.Clone(elements), shape...), gorgonia.WithName(name))
}

func counting(g *gorgonia.ExprGraph, shape ...int) *gorgonia.Node {
	return variable(g, "x", floats.Span(make([]float64, dense.Size(shape)), 1, float64(dense.Size(shape))), shape...)
}

func TestOpsThatGorgoniaGetsWrongAreRight(t *testing.T) {
	type function = func(*gorgonia.Node) (*gorgonia.Node, error)
	for name, c := range map[string]struct {
		shape       []int
		f           function
		value, grad []float64 // the gradient is that of the value's sum
	}{
		"AveragePool2D": {[]int{1, 1, 2, 3}, func(x *gorgonia.Node) (*gorgonia.Node, error) {
			return gorgonia.AveragePool2D(x, tensor.Shape{2, 2}, []int{0, 0}, []int{1, 1})
		}, []float64{3, 4}, []float64{0.25, 0.5, 0.25, 0.25, 0.5, 0.25}},
		"Sum": {[]int{2, 1, 3, 2}, func(x *gorgonia.Node) (*gorgonia.Node, error) { return gorgonia.Sum(x, 2) },
			[]float64{9, 12, 27, 30}, slices.Repeat([]float64{1}, 12)},
		"Max": {[]int{2, 1, 3, 2}, func(x *gorgonia.Node) (*gorgonia.Node, error) { return gorgonia.Max(x, 2) },
			[]float64{5, 6, 11, 12}, []float64{0, 0, 0, 0, 1, 1, 0, 0, 0, 0, 1, 1}},
		"SoftMax": {[]int{2, 2}, func(x *gorgonia.Node) (*gorgonia.Node, error) {
			return gorgonia.Log(must(gorgonia.SoftMax(must(gorgonia.Mul(x, gorgonia.NewConstant(1000.0))))))
		}, []float64{-1000, 0, -1000, 0}, []float64{1000, -1000, 1000, -1000}},
		"Log2":        {[]int{2}, gorgonia.Log2, []float64{0, 1}, []float64{1 / math.Ln2, 0.5 / math.Ln2}},
		"InverseSqrt": {[]int{2}, gorgonia.InverseSqrt, []float64{1, math.Sqrt2 / 2}, []float64{-0.5, -math.Sqrt2 / 8}},
		"OuterProd": {[]int{2}, func(x *gorgonia.Node) (*gorgonia.Node, error) { return gorgonia.OuterProd(x, must(gorgonia.Square(x))) },
			[]float64{1, 4, 2, 8}, []float64{11, 17}},
	} {
		x := counting(gorgonia.NewGraph(), c.shape...)
		out := must(c.f(x))
		run(t, newMachine(t, gorgonia.Nodes{must(gorgonia.Sum(out)), out}, gorgonia.Nodes{x}))
		near(t, name, values(t, out.Value()), c.value, 1e-12)
		near(t, "the gradient of "+name, gradient(t, x), c.grad, 1e-12)
	}
}

func TestRectifyPassesTheGradientAtZeroAsOnTheTapeMachine(t *testing.T) {
	x := variable(gorgonia.NewGraph(), "x", slices.Repeat([]float64{-1, 0, 1}, 11), 33)
	run(t, newMachine(t, gorgonia.Nodes{must(gorgonia.Sum(must(gorgonia.Rectify(x))))}, gorgonia.Nodes{x}))
	testkit.Equal(t, gradient(t, x), slices.Repeat([]float64{0, 1, 1}, 11))
}

func TestAGraphThatGorgoniaHasRewrittenIsReadRightly(t *testing.T) {
	g := gorgonia.NewGraph()
	x, targets := counting(g, 2), variable(g, "targets", []float64{1, 0}, 2)
	shifted := must(gorgonia.Add(must(gorgonia.Square(x)), gorgonia.NewConstant(1.0)))
	loss := must(gorgonia.BinaryXent(must(gorgonia.Sigmoid(must(gorgonia.Log(shifted)))), targets))
	run(t, newMachine(t, gorgonia.Nodes{must(gorgonia.Sum(loss)), loss}, gorgonia.Nodes{x}))
	near(t, "the loss", values(t, loss.Value()), []float64{math.Log(1.5), math.Log(6)}, 1e-6)
	near(t, "the gradient", gradient(t, x), []float64{-1.0 / 3, 2.0 / 3}, 1e-6)
}

func TestDropoutIsSeededAndHasItsGradient(t *testing.T) {
	draw := func(first float64) (out, grad, again []float64) {
		x := variable(gorgonia.NewGraph(), "x", append([]float64{first}, slices.Repeat([]float64{1}, 9998)...), 9999)
		dropped := must(gorgonia.Dropout(x, 0.2))
		vm := newMachine(t, gorgonia.Nodes{must(gorgonia.Sum(dropped)), dropped}, gorgonia.Nodes{x})
		run(t, vm)
		kept, grad := dropped.Value(), gradient(t, x)
		run(t, vm)
		return values(t, kept), grad, values(t, dropped.Value())
	}
	out, grad, again := draw(1)
	testkit.Equal(t, grad, out)
	testkit.Equal(t, slices.Max(out), 1.25)
	testkit.Near(t, "the mean", []float64{stat.Mean(out, nil)}, []float64{1}, 0.02)
	same, _, _ := draw(1)
	testkit.Equal(t, same, out)
	if other, _, _ := draw(2); slices.Equal(other[1:], out[1:]) || slices.Equal(again, out) {
		t.Error("other weights, or a second run, drew the same mask")
	}
}

func TestBatchNormKeepsItsStatisticsAndFollowsItsMode(t *testing.T) {
	g := gorgonia.NewGraph()
	x, scale, bias := counting(g, 3, 2), variable(g, "scale", []float64{2, 2}, 1, 2), variable(g, "bias", []float64{1, 1}, 1, 2)
	out, _, _, norm, err := gorgonia.BatchNorm(x, scale, bias, 0.5, 0)
	testkit.Must(t, err)
	out = must(gorgonia.Add(out, x))
	cost := must(gorgonia.Sum(out))
	statistics := func() []float64 {
		mean, variance := norm.Stats()
		return append(values(t, mean), values(t, variance)...)
	}
	run(t, newMachine(t, gorgonia.Nodes{cost}, gorgonia.Nodes{scale}))
	trained := []float64{1.5, 2, 2.5, 2.5}
	testkit.Equal(t, statistics(), trained)

	trainer, want := newMachine(t, gorgonia.Nodes{cost, out}, gorgonia.Nodes{scale}), []float64{2 - 1/math.Sqrt(2.5), 3}
	run(t, newMachine(t, gorgonia.Nodes{must(gorgonia.Dropout(out, 0.5)), out}, nil))
	near(t, "a prediction", values(t, out.Value())[:2], want, 1e-12)
	testkit.Must(t, norm.SetTraining(false))
	run(t, trainer)
	near(t, "the output after SetTraining(false)", values(t, out.Value())[:2], want, 1e-12)
	testkit.Equal(t, statistics(), trained)
}

// doubler is a user's op that works in place, and has a gradient of stock ops.
type doubler struct{ gorgonia.Iop }

func (doubler) String() string        { return "doubler" }
func (doubler) OverwritesInput() int  { return 0 }
func (doubler) DiffWRT(int) []bool    { return []bool{true} }
func (doubler) WriteHash(h hash.Hash) { _, _ = h.Write([]byte("doubler")) }

func (doubler) Do(in ...gorgonia.Value) (gorgonia.Value, error) {
	return tensor.Mul(in[0], 2.0, tensor.UseUnsafe())
}

func (doubler) SymDiff(_ gorgonia.Nodes, _, grad *gorgonia.Node) (gorgonia.Nodes, error) {
	return gorgonia.Nodes{must(gorgonia.Add(grad, grad))}, nil
}

// opaque is a user's op that has no gradient.
type opaque struct{ gorgonia.Iop }

func TestOtherOpsRunByTheirOwnDo(t *testing.T) {
	x := counting(gorgonia.NewGraph(), 1, 3)
	doubled := must(gorgonia.ApplyOp(doubler{}, x))
	sparse := must(gorgonia.Sparsemax(must(gorgonia.Mul(x, gorgonia.NewConstant(0.5)))))
	larger := must(gorgonia.Gt(doubled, gorgonia.NewConstant(3.0), false))
	cost := must(gorgonia.Sum(must(gorgonia.HadamardProd(doubled, x))))
	vm := newMachine(t, gorgonia.Nodes{cost, sparse, larger}, gorgonia.Nodes{x})
	run(t, vm)
	testkit.Equal(t, vm.Slow(), gorgonia.Nodes{doubled, sparse, larger})
	testkit.Equal(t, values(t, cost.Value()), []float64{28})
	testkit.Equal(t, gradient(t, x), []float64{4, 8, 12})
	testkit.Equal(t, values(t, sparse.Value()), []float64{0, 0.25, 0.75})
	testkit.Equal(t, larger.Value().(*tensor.Dense).Bools(), []bool{false, true, true})

	_, err := machine.New(gorgonia.Nodes{must(gorgonia.Sum(must(gorgonia.ApplyOp(opaque{}, x))))}, gorgonia.Nodes{x})
	testkit.Fails(t, err, `"I" has no gradient`)
}

func TestReadsFireOnceTheyCan(t *testing.T) {
	g := gorgonia.NewGraph()
	x, late := counting(g, 1, 1, 2, 2), gorgonia.NewScalar(g, tensor.Float64, gorgonia.WithName("late"))
	hidden := must(gorgonia.Square(x))
	cost := must(gorgonia.Sum(must(gorgonia.MaxPool2D(must(gorgonia.Rectify(hidden)), tensor.Shape{2, 2}, []int{0, 0}, []int{2, 2}))))
	grads, err := gorgonia.Grad(cost, x)
	testkit.Must(t, err)
	var sum, norm, inner gorgonia.Value
	gorgonia.Read(must(gorgonia.Add(cost, late)), &sum)
	gorgonia.Read(must(gorgonia.Sum(must(gorgonia.Square(grads[0])))), &norm)
	gorgonia.Read(hidden.Deriv(), &inner)

	run(t, newMachine(t, gorgonia.Nodes{hidden}, nil))
	testkit.Equal(t, []gorgonia.Value{sum, norm, inner}, make([]gorgonia.Value, 3))
	vm := newMachine(t, gorgonia.Nodes{cost}, gorgonia.Nodes{x})
	run(t, vm)
	testkit.Equal(t, sum, nil)
	testkit.Equal(t, values(t, norm), []float64{64})
	testkit.Equal(t, values(t, inner), []float64{0, 0, 0, 1})
	testkit.Must(t, gorgonia.Let(late, 0.5))
	run(t, vm)
	testkit.Equal(t, values(t, sum), []float64{16.5})

	_, err = machine.New(grads, nil)
	testkit.Fails(t, err, "put that gradient's cost first")
}

func TestAGradientOfAnotherCostIsThatCosts(t *testing.T) {
	for _, costBeneath := range []bool{true, false} {
		x := counting(gorgonia.NewGraph(), 2)
		cost := must(gorgonia.Sum(must(gorgonia.Square(x))))
		other, want := must(gorgonia.Add(cost, must(gorgonia.Sum(x)))), []float64{3, 5}
		if !costBeneath {
			cost, other, want = other, cost, []float64{2, 4}
		}
		grads, err := gorgonia.Grad(other, x)
		testkit.Must(t, err)
		run(t, newMachine(t, gorgonia.Nodes{cost, grads[0]}, gorgonia.Nodes{x}))
		testkit.Equal(t, values(t, grads[0].Value()), want)
		testkit.Equal(t, floats.Sum(gradient(t, x))+floats.Sum(want), 14)
	}
}

func TestSetTakesAStepOnlyInTraining(t *testing.T) {
	x := counting(gorgonia.NewGraph(), 2)
	cost := must(gorgonia.Sum(must(gorgonia.Square(x))))
	grads, err := gorgonia.Grad(cost, x)
	testkit.Must(t, err)
	set := gorgonia.Set(x, must(gorgonia.Sub(x, must(gorgonia.Mul(grads[0], gorgonia.NewConstant(0.25))))))
	run(t, newMachine(t, gorgonia.Nodes{cost}, nil))
	run(t, newMachine(t, gorgonia.Nodes{cost}, gorgonia.Nodes{x}))
	testkit.Equal(t, values(t, x.Value()), []float64{0.5, 1})
	_, err = machine.New(gorgonia.Nodes{set}, nil)
	testkit.Fails(t, err, "without being listed")
}

func TestASliceThatMovesIsFollowed(t *testing.T) {
	x := counting(gorgonia.NewGraph(), 3, 2)
	row := must(gorgonia.Slice(x, gorgonia.S(0)))
	cost := must(gorgonia.Sum(row))
	vm := newMachine(t, gorgonia.Nodes{cost}, gorgonia.Nodes{x})
	for i, want := range []float64{3, 7, 11} {
		testkit.Must(t, gorgonia.UnsafeLet(row, gorgonia.S(i)))
		run(t, vm)
		testkit.Equal(t, values(t, cost.Value()), []float64{want})
	}
	testkit.Equal(t, gradient(t, x), slices.Repeat([]float64{1}, 6))
}

func TestIntegerInputsPickRows(t *testing.T) {
	g := gorgonia.NewGraph()
	table, tokens := counting(g, 3, 2), gorgonia.NewMatrix(g, tensor.Int, gorgonia.WithShape(2, 2), gorgonia.WithName("tokens"))
	cost := must(gorgonia.Sum(must(gorgonia.ByIndices(table, must(gorgonia.Slice(tokens, nil, gorgonia.S(1))), 0))))
	vm := newMachine(t, gorgonia.Nodes{cost}, gorgonia.Nodes{table})
	testkit.Fails(t, vm.RunAll(), `"tokens" has no value`)
	testkit.Must(t, gorgonia.Let(tokens, tensor.New(tensor.WithShape(2, 2), tensor.WithBacking([]int{0, 2, 1, 2}))))
	run(t, vm)
	testkit.Equal(t, vm.Slow(), nil)
	testkit.Equal(t, gradient(t, table), []float64{0, 0, 0, 0, 2, 2})
	testkit.Must(t, gorgonia.Let(tokens, tensor.New(tensor.WithShape(2, 2), tensor.WithBacking([]int{0, 3, 1, 2}))))
	testkit.Fails(t, vm.RunAll(), "an index is 3")
}

func TestAScalarWeightTrainsUnderStockSolvers(t *testing.T) {
	for _, solver := range []gorgonia.Solver{gorgonia.NewVanillaSolver(), gorgonia.NewAdamSolver(), gorgonia.NewRMSPropSolver(), &train.Adam{}} {
		g := gorgonia.NewGraph()
		x, slope := counting(g, 3), gorgonia.NewScalar(g, tensor.Float64, gorgonia.WithName("slope"), gorgonia.WithValue(0.5))
		cost := must(gorgonia.Mean(must(gorgonia.Square(must(gorgonia.Sub(must(gorgonia.Mul(slope, x)), x))))))
		run(t, newMachine(t, gorgonia.Nodes{cost}, gorgonia.Nodes{slope}))
		near(t, "the gradient", gradient(t, slope), []float64{-14.0 / 3}, 1e-12)
		testkit.Must(t, solver.Step(gorgonia.NodesToValueGrads(gorgonia.Nodes{slope})))
		if got := values(t, slope.Value())[0]; got <= 0.5 {
			t.Errorf("a %T moved the slope from 0.5 to %v", solver, got)
		}
	}
}

func TestTheBitsDoNotDependOnTheThreads(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(0))
	var all [][]float64
	for _, threads := range []int{1, 3} {
		runtime.GOMAXPROCS(threads)
		n := stock.New(noiseSet(32, 3, 24, 24), 32, 1).Conv(16).Norm().ReLU().Dropout(0.1).Bias().Residual().Pool().Dense(10)
		step, err := n.Stepper(gorgonia.NewVanillaSolver(), false)
		testkit.Must(t, cmp.Or(err, step(), step()))
		all = append(all, values(t, n.Weights[0].Value()))
	}
	testkit.Equal(t, all[0], all[1])
}

func TestAWarmStepAllocatesLittle(t *testing.T) {
	n := stock.New(noiseSet(32, 1, 28, 28), 32, 1).Convnet().Dense(10)
	step, err := n.Stepper(&train.Adam{}, false)
	testkit.Must(t, cmp.Or(err, step(), step()))
	warm := func() { testkit.Must(t, step()) }
	testkit.WarmAllocation(t, "a step's bytes", warm, 64<<10)
}

func TestMistakesAreNamed(t *testing.T) {
	g := gorgonia.NewGraph()
	x, unused := counting(g, 3), variable(g, "unused", []float64{1, 2}, 2)
	cost := must(gorgonia.Sum(x))
	for phrase, c := range map[string][2]gorgonia.Nodes{
		"at least one output":                {nil, {x}},
		"no node may be nil":                 {{cost}, {nil}},
		"must be a scalar":                   {{x}, {x}},
		"must be a variable":                 {{cost}, {cost}},
		"in one graph":                       {{cost}, {counting(gorgonia.NewGraph(), 3)}},
		`no gradient in the weight "unused"`: {{cost}, {x, unused}},
	} {
		_, err := machine.New(c[0], c[1])
		testkit.Fails(t, err, "machine.New", phrase)
	}
	vm := newMachine(t, gorgonia.Nodes{cost}, nil)
	testkit.Must(t, vm.Close())
	testkit.Fails(t, vm.RunAll(), "closed")
}
