package nodes_test

import (
	"fmt"
	"log"
	"math/rand/v2"

	"github.com/mercer/mercer/kernel"
	"github.com/mercer/mercer/nodes"
	"gorgonia.org/gorgonia"
	"gorgonia.org/tensor"
)

// A kernel layer goes on top of a stock Gorgonia network, which keeps its own solver and loop.
func ExampleAttach() {
	exclusiveOr := tensor.New(tensor.WithShape(4, 2), tensor.WithBacking([]float64{0, 0, 0, 1, 1, 0, 1, 1}))
	answers := tensor.New(tensor.WithShape(4, 1), tensor.WithBacking([]float64{0, 1, 1, 0}))
	start := tensor.New(tensor.WithShape(2, 3), tensor.WithBacking([]float64{1, -0.5, 0.2, 0.3, 1, -0.8}))

	g := gorgonia.NewGraph()
	x := gorgonia.NodeFromAny(g, exclusiveOr, gorgonia.WithName("x"))
	y := gorgonia.NodeFromAny(g, answers, gorgonia.WithName("y"))
	w := gorgonia.NodeFromAny(g, start, gorgonia.WithName("w"))
	hidden := gorgonia.Must(gorgonia.Tanh(gorgonia.Must(gorgonia.Mul(x, w))))

	// The layer takes its centres from what hidden computes for the sample.
	out, weights, err := nodes.Attach(&nodes.Expansion{Width: 1}, hidden, x, exclusiveOr, 1)
	if err != nil {
		log.Fatal(err)
	}
	weights = append(weights, w)

	cost := gorgonia.Must(nodes.SquaredError(out, y))
	if _, err := gorgonia.Grad(cost, weights...); err != nil {
		log.Fatal(err)
	}
	machine := gorgonia.NewTapeMachine(g, gorgonia.BindDualValues(weights...))
	solver := gorgonia.NewAdamSolver(gorgonia.WithLearnRate(0.02))
	for range 300 {
		machine.Reset()
		if err := machine.RunAll(); err != nil {
			log.Fatal(err)
		}
		if err := solver.Step(gorgonia.NodesToValueGrads(weights)); err != nil {
			log.Fatal(err)
		}
	}
	fmt.Printf("mean squared error: %.2f\n", cost.Value().Data())
	// Output: mean squared error: 0.00
}

// shifted is a layer of one's own: it adds a learnt offset to each feature.
type shifted struct{ Offset *tensor.Dense }

// Start makes the weights that are still nil. This offset starts by moving the sample's first row to zero.
func (l *shifted) Start(sample *tensor.Dense, _ *rand.Rand) error {
	if l.Offset != nil {
		return nil
	}
	first, err := sample.Slice(gorgonia.S(0))
	if err != nil {
		return err
	}
	offset, err := tensor.Neg(first.Materialize())
	if err != nil {
		return err
	}
	l.Offset = offset.(*tensor.Dense)
	return l.Offset.Reshape(1, sample.Shape()[1])
}

// Apply declares the weights to the scope, and builds on x with any of Gorgonia's ops.
func (l *shifted) Apply(s *nodes.Scope, x *gorgonia.Node) (*gorgonia.Node, error) {
	return gorgonia.BroadcastAdd(x, s.Learn("offset", l.Offset), nil, []byte{0})
}

// A layer of your own needs only Start and Apply. To save it in a model, give it Describe too: see [Describer].
func ExampleLayer() {
	rows := tensor.New(tensor.WithShape(3, 2), tensor.WithBacking([]float64{10, 20, 11, 19, 13, 25}))
	network := nodes.Sequence{&shifted{}, &nodes.ReLU{}}
	if err := network.Start(rows, rand.New(rand.NewPCG(1, 0))); err != nil {
		log.Fatal(err)
	}

	g := gorgonia.NewGraph()
	scope := nodes.Training(g, 1)
	out, err := scope.Apply(gorgonia.NodeFromAny(g, rows, gorgonia.WithName("x")), network)
	if err != nil {
		log.Fatal(err)
	}
	if err := gorgonia.NewTapeMachine(g).RunAll(); err != nil {
		log.Fatal(err)
	}
	fmt.Println(out.Value().Data())
	fmt.Println("weights to train:", len(scope.Learnables()))
	// Output:
	// [0 0 1 0 3 5]
	// weights to train: 1
}

// Layers own their weights, so a second graph, of any batch size, can predict with them. Dropout is off there.
func ExampleInference() {
	layers := []nodes.Layer{&nodes.Dropout{Rate: 0.5}, &nodes.Units{
		Kernel:  kernel.Gaussian{Sigma: 1},
		Centers: tensor.New(tensor.WithShape(2, 2), tensor.WithBacking([]float64{1, 1, 1, 2})),
	}}
	g := gorgonia.NewGraph()
	row := tensor.New(tensor.WithShape(1, 2), tensor.WithBacking([]float64{1, 1}))
	out, err := nodes.Inference(g).Apply(gorgonia.NodeFromAny(g, row, gorgonia.WithName("x")), layers...)
	if err != nil {
		log.Fatal(err)
	}
	if err := gorgonia.NewTapeMachine(g).RunAll(); err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%.3f\n", out.Value().Data())
	// Output: [1.000 0.607]
}

func ExampleExpand() {
	g := gorgonia.NewGraph()
	column := func(name string, values ...float64) *gorgonia.Node {
		t := tensor.New(tensor.WithShape(len(values), 1), tensor.WithBacking(values))
		return gorgonia.NodeFromAny(g, t, gorgonia.WithName(name))
	}
	// A bump at 0, less half a bump at 2.
	out, err := nodes.Expand(kernel.Gaussian{Sigma: 1}, column("x", 0, 1, 2), column("centers", 0, 2), column("alpha", 1, -0.5))
	if err != nil {
		log.Fatal(err)
	}
	if err := gorgonia.NewTapeMachine(g).RunAll(); err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%.3f\n", out.Value().Data())
	// Output: [0.932 0.303 -0.365]
}

// Under a Gaussian kernel, a filter answers 1 where a patch equals it.
func ExampleConv2d() {
	g := gorgonia.NewGraph()
	image := tensor.New(tensor.WithShape(1, 1, 2, 4), tensor.WithBacking([]float64{
		0, 1, 0, 0,
		0, 1, 0, 0,
	}))
	edge := tensor.New(tensor.WithShape(1, 1, 2, 2), tensor.WithBacking([]float64{
		0, 1,
		0, 1,
	}))
	x := gorgonia.NodeFromAny(g, image, gorgonia.WithName("image"))
	filters := gorgonia.NodeFromAny(g, edge, gorgonia.WithName("filters"))
	pad, stride, dilation := []int{0, 0}, []int{1, 1}, []int{1, 1}
	out, err := nodes.Conv2d(kernel.Gaussian{Sigma: 1}, x, filters, tensor.Shape{2, 2}, pad, stride, dilation)
	if err != nil {
		log.Fatal(err)
	}
	if err := gorgonia.NewTapeMachine(g).RunAll(); err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%v %.3f\n", out.Shape(), out.Value().Data())
	// Output: (1, 1, 1, 3) [1.000 0.135 0.368]
}

// The loss is 0 where rows of one class coincide and the classes are far apart.
func ExampleAlignment() {
	for _, hidden := range [][]float64{{0, 0, 9, 9}, {0, 9, 0, 9}} {
		g := gorgonia.NewGraph()
		h := gorgonia.NodeFromAny(g, tensor.New(tensor.WithShape(4, 1), tensor.WithBacking(hidden)), gorgonia.WithName("hidden"))
		oneHot := tensor.New(tensor.WithShape(4, 2), tensor.WithBacking([]float64{1, 0, 1, 0, 0, 1, 0, 1}))
		ideal := nodes.Ideal{Targets: gorgonia.NodeFromAny(g, oneHot, gorgonia.WithName("classes"))}
		loss, err := nodes.Alignment(kernel.Gaussian{Sigma: 1}, h, ideal)
		if err != nil {
			log.Fatal(err)
		}
		if err := gorgonia.NewTapeMachine(g).RunAll(); err != nil {
			log.Fatal(err)
		}
		fmt.Printf("%v: %.2f\n", hidden, loss.Value().Data())
	}
	// Output:
	// [0 0 9 9]: 0.00
	// [0 9 0 9]: 0.50
}

// One feature of frequency 1 and phase 0 is √2·cos(x). Drawn at random, many of them approximate a kernel.
func ExampleRFF() {
	g := gorgonia.NewGraph()
	node := func(name string, values []float64, shape ...int) *gorgonia.Node {
		t := tensor.New(tensor.WithShape(shape...), tensor.WithBacking(values))
		return gorgonia.NodeFromAny(g, t, gorgonia.WithName(name))
	}
	x, omega, phase := node("x", []float64{0, 1}, 2, 1), node("omega", []float64{1}, 1, 1), node("phase", []float64{0}, 1)
	features, err := nodes.RFF(x, omega, phase)
	if err != nil {
		log.Fatal(err)
	}
	if err := gorgonia.NewTapeMachine(g).RunAll(); err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%.3f\n", features.Value().Data())
	// Output: [1.414 0.764]
}

// A layer is started from a sample of its input and added to a graph. The scope lists the weights to train.
func ExampleTraining() {
	sample := tensor.New(tensor.WithShape(4, 2), tensor.WithBacking([]float64{0, 0, 0, 1, 1, 0, 1, 1}))
	layer := &nodes.Expansion{Width: 5, Count: 3}
	if err := layer.Start(sample, rand.New(rand.NewPCG(1, 0))); err != nil {
		log.Fatal(err)
	}
	g := gorgonia.NewGraph()
	scope := nodes.Training(g, 1)
	out, err := scope.Apply(gorgonia.NodeFromAny(g, sample, gorgonia.WithName("x")), layer)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println("output", out.Shape())
	for _, weight := range scope.Learnables() {
		fmt.Println("weight", weight.Shape())
	}
	// Output:
	// output (4, 5)
	// weight (3, 5)
	// weight (5)
}
