package nodes_test

import (
	"fmt"
	"testing"

	"github.com/mercer/mercer/internal/dev/testkit"
	"github.com/mercer/mercer/internal/engine/dense"
	"github.com/mercer/mercer/internal/graph/replay"
	"github.com/mercer/mercer/kernel"
	"github.com/mercer/mercer/nodes"
	"gorgonia.org/gorgonia"
	"gorgonia.org/tensor"
)

func ExampleGram() {
	g := gorgonia.NewGraph()
	x := gorgonia.NodeFromAny(g, tensor.New(tensor.WithShape(2, 1), tensor.WithBacking([]float64{0, 1})), gorgonia.WithName("x"))
	gram := gorgonia.Must(nodes.Gram(kernel.Gaussian{Sigma: 1}, x, x))
	if err := gorgonia.NewTapeMachine(g).RunAll(); err != nil {
		panic(err)
	}
	fmt.Printf("%.5f\n", gram.Value().Data())
	// Output: [1.00000 0.60653 0.60653 1.00000]
}

func TestGradientsBesideStockOps(t *testing.T) {
	must, k := gorgonia.Must, kernel.Gaussian{Sigma: 3}
	// Each takes (2, 2, 4, 4) to something, and may use a second node of that shape.
	for name, stock := range map[string]func(x, other *gorgonia.Node) *gorgonia.Node{
		"Add": func(x, other *gorgonia.Node) *gorgonia.Node { return must(gorgonia.Add(x, other)) },
		"Rectify": func(x, other *gorgonia.Node) *gorgonia.Node {
			return must(gorgonia.Rectify(must(gorgonia.Sub(x, other))))
		},
		"Reshape then Add": func(x, other *gorgonia.Node) *gorgonia.Node {
			flat := tensor.Shape{2, 32}
			return must(gorgonia.Reshape(must(gorgonia.Add(must(gorgonia.Reshape(x, flat)), must(gorgonia.Reshape(other, flat)))), x.Shape()))
		},
		"BatchNorm": func(x, other *gorgonia.Node) *gorgonia.Node {
			out, _, _, _, err := gorgonia.BatchNorm(x, other, other, 0.9, 1e-5)
			return must(out, err)
		},
		"MaxPool2D": func(x, other *gorgonia.Node) *gorgonia.Node {
			return must(gorgonia.MaxPool2D(must(gorgonia.Add(x, other)), tensor.Shape{3, 3}, []int{1, 1}, []int{1, 1}))
		},
	} {
		t.Run(name, func(t *testing.T) {
			rng := seeded(1)
			image := func() *tensor.Dense { return random(rng, 1, 2, 2, 4, 4) }
			for _, s := range []setup{exact, single} {
				checkGradients(t, s, rng, func(in gorgonia.Nodes) (*gorgonia.Node, error) {
					return stock(must(nodes.Conv2d(k, stock(in[0], in[1]), in[2], tensor.Shape{3, 3}, []int{1, 1}, nil, nil)), in[3]), nil
				}, image(), image(), random(rng, 1, 2, 2, 3, 3), image())
			}
		})
	}
}

func TestOneOutputFeedsTwoConsumers(t *testing.T) {
	eachSetup(t, func(t *testing.T, s setup) {
		rng, must := seeded(1), gorgonia.Must
		checkGradients(t, s, rng, func(in gorgonia.Nodes) (*gorgonia.Node, error) {
			gram := must(nodes.Gram(kernel.Matern32{Sigma: 2}, in[0], in[1]))
			return gorgonia.Add(must(gorgonia.Square(gram)), must(nodes.Expand(kernel.Gaussian{Sigma: 1}, gram, gram, gram)))
		}, random(rng, 1, 5, 3), random(rng, 1, 5, 3))
	})
}

// closure is a user's kernel whose settings cannot be seen from outside.
type closure func(float64) (float64, float64)

func (closure) Radial() bool                          { return false }
func (c closure) At(t float64) (value, slope float64) { return c(t) }

func TestOpsThatDifferOnlyInSettingsStayApart(t *testing.T) {
	times := func(factor float64) kernel.Kernel {
		return closure(func(t float64) (float64, float64) { return factor * t, factor })
	}
	for _, pair := range [][2]kernel.Kernel{
		{times(3), times(2)},
		{kernel.Polynomial{Scale: 3, Degree: 1}, kernel.Polynomial{Scale: 2, Degree: 1}},
	} {
		got := exact.value(t, func(in gorgonia.Nodes) (*gorgonia.Node, error) {
			return gorgonia.Sub(gorgonia.Must(gramOf(pair[0])(in)), gorgonia.Must(gramOf(pair[1])(in)))
		}, dense.Of([]float64{1, 2}, 2, 1))
		testkit.Near(t, "the difference", got, []float64{1, 2, 2, 4}, 1e-15)
	}
}

func TestAPanickingKernelIsAnError(t *testing.T) {
	_, out := exact.graph(t, gramOf(closure(func(float64) (float64, float64) { panic("oops") })), []*tensor.Dense{random(seeded(1), 1, 600, 9)})
	testkit.Fails(t, gorgonia.NewTapeMachine(out.Graph()).RunAll(), "Gram", "oops")
}

func TestViewsAndTransposedValues(t *testing.T) {
	plain := dense.Of([]float64{1, 2, 3, 4, 5, 6}, 2, 3)
	transposed := dense.Of([]float64{1, 4, 2, 5, 3, 6}, 3, 2)
	testkit.Must(t, transposed.T())
	view, err := dense.Of([]float64{9, 1, 2, 3, 9, 4, 5, 6}, 2, 4).Slice(nil, gorgonia.S(1, 4))
	testkit.Must(t, err)
	columnMajor := tensor.New(tensor.WithShape(2, 3), tensor.AsFortran([]float64{1, 2, 3, 4, 5, 6}))
	in, out := exact.graph(t, gramOf(kernel.Linear{}), []*tensor.Dense{plain})
	machine := gorgonia.NewTapeMachine(out.Graph())
	for _, value := range []gorgonia.Value{transposed, view, columnMajor} {
		testkit.Must(t, gorgonia.Let(in[0], value))
		machine.Reset()
		testkit.Must(t, machine.RunAll())
		testkit.Near(t, "x·xᵀ", elements(t, out.Value()), []float64{14, 32, 32, 77}, 0)
	}
}

func TestRepeatedRunsFollowTheirInputs(t *testing.T) {
	rng, k := seeded(1), kernel.Gaussian{Sigma: 8}
	cost := func(in gorgonia.Nodes) (*gorgonia.Node, error) { return squared(nodes.Expand(k, in[0], in[1], in[2])) }
	draw := func() []*tensor.Dense {
		return []*tensor.Dense{random(rng, 1, 9, 50), random(rng, 1, 7, 50), random(rng, 1, 7, 2)}
	}
	for _, lisp := range []bool{false, true} {
		in, out := exact.graph(t, cost, draw())
		var machine gorgonia.VM
		if !lisp {
			_, err := gorgonia.Grad(out, in...)
			testkit.Must(t, err)
			machine = gorgonia.NewTapeMachine(out.Graph(), gorgonia.BindDualValues(in...))
		}
		for range 3 {
			inputs := draw()
			for i, n := range in {
				testkit.Must(t, gorgonia.Let(n, dense.Clone(inputs[i])))
			}
			if lisp {
				machine = gorgonia.NewLispMachine(out.Graph()) // its Reset does not rewind it
			} else {
				machine.Reset()
			}
			testkit.Must(t, machine.RunAll())
			for i, want := range exact.gradients(t, cost, []float64{1}, inputs...) {
				grad, err := in[i].Grad()
				testkit.Must(t, err)
				testkit.Near(t, fmt.Sprint("gradient, Lisp machine ", lisp), elements(t, grad), want, 1e-12)
				gorgonia.ZeroValue(grad)
			}
		}
	}
}

func TestAWarmStepAllocatesNoTensor(t *testing.T) {
	if testing.Short() {
		t.Skip("runs the benchmarks' full sizes")
	}
	for _, c := range peerCases {
		if c.name == "stock-convnet" { // whose stock solver allocates
			continue
		}
		step := c.step(t)
		step()
		step()
		testkit.WarmAllocation(t, "bytes allocated by "+c.name, step, 64<<10)
	}
}

func TestBadArgumentsNameTheCause(t *testing.T) {
	g, k := gorgonia.NewGraph(), kernel.Gaussian{Sigma: 1}
	typed := func(g *gorgonia.ExprGraph, dt tensor.Dtype, shape ...int) *gorgonia.Node {
		return gorgonia.NewTensor(g, dt, len(shape), gorgonia.WithShape(shape...), gorgonia.WithName(fmt.Sprint(dt, shape)))
	}
	n := func(shape ...int) *gorgonia.Node {
		return replay.Variable(g, "n", dense.Zeros(tensor.Float32, shape...))
	}
	fails := func(_ *gorgonia.Node, err error) error { return err }
	conv := func(image, filters *gorgonia.Node, stride, dilation []int) error {
		return fails(nodes.Conv2d(k, image, filters, tensor.Shape{3, 3}, nil, stride, dilation))
	}
	layer := func(l nodes.Layer, x *gorgonia.Node) error { return fails(nodes.Inference(g).Apply(x, l)) }
	for phrase, err := range map[string]error{
		"nodes.Expand: x has 784 columns but centers has 783": fails(nodes.Expand(k, n(2, 784), n(3, 783), n(3, 1))),
		"centers has 3 rows but alpha has 4":                  fails(nodes.Expand(k, n(2, 5), n(3, 5), n(4, 1))),
		"x has dtype float32 but y has float64":               fails(nodes.Gram(k, n(2, 2), typed(g, tensor.Float64, 2, 2))),
		"x has dtype int":                                     fails(nodes.Gram(k, typed(g, tensor.Int, 2, 2), n(2, 2))),
		"y has shape (2), but must have 2 dimensions":         fails(nodes.Gram(k, n(2, 2), n(2))),
		"x is empty":                       fails(nodes.Gram(k, typed(g, tensor.Float32, 0, 2), n(2, 2))),
		"y is nil":                         fails(nodes.Gram(k, n(2, 2), nil)),
		"different graphs":                 fails(nodes.Gram(k, n(2, 2), typed(gorgonia.NewGraph(), tensor.Float32, 2, 2))),
		"Sigma is 0":                       fails(nodes.Gram(kernel.Gaussian{}, n(2, 2), n(2, 2))),
		"the kernel is nil":                fails(nodes.Gram(nil, n(2, 2), n(2, 2))),
		"kernel.Resolve":                   fails(nodes.Gram(kernel.Relative{Kernel: k}, n(2, 2), n(2, 2))),
		"omega is empty":                   fails(nodes.RFF(n(2, 2), typed(g, tensor.Float32, 2, 0), n(1))),
		"phase has 5 elements":             fails(nodes.RFF(n(2, 2), n(2, 4), n(5))),
		"weights has 3 rows":               fails(nodes.RFFExpand(n(2, 2), n(2, 4), n(4), n(3, 1))),
		"the targets have 3":               fails(nodes.Alignment(k, n(2, 2), nodes.Ideal{Targets: n(3, 2)})),
		"scores has 2 columns":             fails(nodes.Hinge(n(2, 2), n(2, 3))),
		"has 2 channels but filters has 3": conv(n(1, 2, 5, 5), n(1, 3, 3, 3), nil, nil),
		"5×3, which is larger than the padded image, 4×4": conv(n(1, 1, 4, 4), n(1, 1, 3, 3), nil, []int{2, 1}),
		"stride is [0 1]":                    conv(n(1, 1, 4, 4), n(1, 1, 3, 3), []int{0, 1}, nil),
		"filters are 2×3":                    conv(n(1, 1, 4, 4), n(1, 1, 2, 3), nil, nil),
		"has 18 values but omega has 9 rows": fails(nodes.RFFConv2d(n(1, 2, 4, 4), n(9, 4), n(4), n(4, 1), tensor.Shape{3, 3}, nil, nil, nil)),
		"call Start first":                   layer(&nodes.Expansion{Kernel: k}, n(2, 2)),
		"Rate is 1":                          layer(&nodes.Dropout{Rate: 1}, n(2, 2)),
		"Size is 3":                          layer(&nodes.MaxPool{Size: 3}, n(1, 1, 2, 2)),
	} {
		testkit.Fails(t, err, phrase)
	}
}
