package layerwise_test

import (
	"hash"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/chewxy/hm"
	"github.com/mercer/mercer/dataset"
	"github.com/mercer/mercer/internal/dev/stock"
	"github.com/mercer/mercer/internal/dev/testkit"
	"github.com/mercer/mercer/internal/dev/testkit/toy"
	"github.com/mercer/mercer/internal/engine/dense"
	"github.com/mercer/mercer/internal/graph/replay"
	"github.com/mercer/mercer/kernel"
	"github.com/mercer/mercer/layerwise"
	"github.com/mercer/mercer/nodes"
	"github.com/mercer/mercer/train"
	"gonum.org/v1/gonum/floats"
	"gorgonia.org/gorgonia"
	"gorgonia.org/tensor"
)

const batch = 30

// probe is an identity op that counts its runs, and how often it is differentiated.
type probe struct {
	runs, gradients *int
}

func (probe) Arity() int            { return 1 }
func (probe) Type() hm.Type         { return hm.NewFnType(hm.TypeVariable('a'), hm.TypeVariable('a')) }
func (probe) ReturnsPtr() bool      { return false }
func (probe) CallsExtern() bool     { return false }
func (probe) OverwritesInput() int  { return -1 }
func (probe) WriteHash(h hash.Hash) { h.Write([]byte("probe")) }
func (probe) Hashcode() uint32      { return 1 }
func (probe) String() string        { return "probe" }
func (probe) DiffWRT(int) []bool    { return []bool{true} }

func (probe) InferShape(in ...gorgonia.DimSizer) (tensor.Shape, error) {
	return in[0].(tensor.Shape).Clone(), nil
}

func (p probe) Do(in ...gorgonia.Value) (gorgonia.Value, error) {
	*p.runs++
	return gorgonia.CloneValue(in[0])
}

func (p probe) SymDiff(_ gorgonia.Nodes, _, grad *gorgonia.Node) (gorgonia.Nodes, error) {
	*p.gradients++
	return gorgonia.Nodes{grad}, nil
}

// userNet is a branching convnet of stock ops: its second part and its output both read the first.
type userNet struct {
	layerwise.Graph
	norm            *gorgonia.BatchNormOp
	runs, gradients int
}

func newUserNet() *userNet {
	must, g, rng, n := gorgonia.Must, gorgonia.NewGraph(), rand.New(rand.NewPCG(1, 0)), &userNet{}
	weight := func(mean, deviation float64, shape ...int) *gorgonia.Node {
		values := make([]float64, dense.Size(shape))
		for i := range values {
			values[i] = mean + deviation*rng.NormFloat64()
		}
		n.Weights = append(n.Weights, replay.Variable(g, "w", dense.From(tensor.Float32, values, shape...)))
		return n.Weights[len(n.Weights)-1]
	}
	n.Input = replay.Variable(g, "x", dense.Zeros(tensor.Float32, batch, 1, 6, 6))
	x := must(gorgonia.Conv2d(n.Input, weight(0, 0.3, 6, 1, 3, 3), tensor.Shape{3, 3}, []int{0, 0}, []int{1, 1}, []int{1, 1}))
	x, _, _, norm, err := gorgonia.BatchNorm(must(gorgonia.ApplyOp(probe{&n.runs, &n.gradients}, x)), weight(1, 0, 1, 6, 1, 1), weight(0, 0, 1, 6, 1, 1), 0.1, 1e-5)
	x = must(gorgonia.MaxPool2D(must(gorgonia.Rectify(must(x, err))), tensor.Shape{4, 4}, []int{0, 0}, []int{4, 4}))
	first := must(gorgonia.Dropout(must(gorgonia.Reshape(x, tensor.Shape{batch, 6})), 0.1))
	second := must(gorgonia.Tanh(must(gorgonia.Mul(first, weight(0, 0.3, 6, 6)))))
	n.Output = must(gorgonia.SoftMax(must(gorgonia.Add(must(gorgonia.Mul(second, weight(0, 0.1, 6, 3))), must(gorgonia.Mul(first, weight(0, 0.1, 6, 3)))))))
	n.Cuts, n.norm, n.Train = []layerwise.Cut{{Node: first}, {Node: second}}, norm, train.Config{Epochs: 8, Rate: 0.05}
	return n
}

// firstPart returns the values of the first part's weights and statistics.
func (n *userNet) firstPart() (values []float64) {
	mean, variance := n.norm.Stats()
	for _, v := range []gorgonia.Value{n.Weights[0].Value(), n.Weights[1].Value(), n.Weights[2].Value(), mean, variance} {
		values = append(values, dense.Float64s(v.(*tensor.Dense))...)
	}
	return values
}

func (n *userNet) run(t *testing.T, machine gorgonia.VM, data *dataset.Set) (probabilities []float64) {
	testkit.Must(t, gorgonia.Let(n.Input, dense.Clone(data.X)))
	machine.Reset()
	testkit.Must(t, machine.RunAll())
	return dense.Float64s(n.Output.Value().(*tensor.Dense))
}

func TestTrainGraph(t *testing.T) {
	const rows = 5*batch + 7
	n, test := newUserNet(), toy.Strokes(batch, 6, 2)
	machine := gorgonia.NewTapeMachine(n.Input.Graph(), gorgonia.EvalMode())
	untrained, size := n.firstPart(), len(n.Input.Graph().AllNodes())
	var frozen []float64
	var runsInTraining int
	stages, err := layerwise.TrainGraph(t.Context(), toy.Strokes(rows, 6, 1), n.Graph, layerwise.Options{Progress: func(p layerwise.Progress) {
		if p.Stage == "part 1" && p.Epochs == 0 && frozen == nil {
			frozen, runsInTraining = n.firstPart(), n.runs-1
		}
	}})
	testkit.Must(t, err)
	if len(stages) != 3 || stages[1].Alignment < 0.9 || slices.Equal(frozen, untrained) {
		t.Errorf("got %+v", stages)
	}
	if n.runs-runsInTraining != 6 || n.gradients != 1 || len(n.Input.Graph().AllNodes()) != size {
		t.Errorf("the frozen part ran %d times for 6 batches, and was differentiated %d times", n.runs-runsInTraining, n.gradients)
	}

	// The user's machine is still in inference mode: it changes no statistic, and drops nothing out.
	probabilities := n.run(t, machine, test)
	testkit.Near(t, "a second run", n.run(t, machine, test), probabilities, 0)
	testkit.Near(t, "the frozen weights and statistics", n.firstPart(), frozen, 0)
	var wrong float64
	for i, label := range test.Labels {
		if floats.MaxIdx(probabilities[3*i:][:3]) != label {
			wrong++
		}
	}
	testkit.AtMost(t, "the rows that the user's own graph gets wrong", wrong, 1)
}

func TestTrainGraphLeavesATrainingMachineTraining(t *testing.T) {
	n, data := newUserNet(), toy.Strokes(batch, 6, 1)
	machine := gorgonia.NewTapeMachine(n.Input.Graph())
	n.Train.Epochs = 1
	_, err := layerwise.TrainGraph(t.Context(), data, n.Graph, layerwise.Options{Memory: 1})
	testkit.Must(t, err)
	before := n.firstPart()
	if n.run(t, machine, data); slices.Equal(n.firstPart(), before) {
		t.Error("the user's batch normalisation no longer trains")
	}
}

func TestTrainGraphRegressesInTheTargetsOwnUnits(t *testing.T) {
	g, weights := gorgonia.NewGraph(), []float64{0}
	x, w := replay.Variable(g, "x", dense.Zeros(tensor.Float64, 4, 1)), replay.Variable(g, "w", dense.Of(weights, 1, 1))
	data := &dataset.Set{X: dense.Of([]float32{1, 2, 3}, 3, 1), Targets: dense.Of([]float32{5, 10, 15}, 3)}
	_, err := layerwise.TrainGraph(t.Context(), data, layerwise.Graph{
		Input: x, Output: gorgonia.Must(nodes.Gram(kernel.Linear{}, x, w)), Weights: gorgonia.Nodes{w}, Train: train.Config{Epochs: 150, Rate: 0.3},
	}, layerwise.Options{})
	testkit.Must(t, err)
	testkit.Near(t, "the slope", weights, []float64{5}, 0.01)
}

func TestBadGraphsNameTheCause(t *testing.T) {
	for phrase, spoil := range map[string]func(*userNet){
		`cut 2, "aside" (30, 6), is not on the path`: func(n *userNet) {
			n.Cuts[1].Node = gorgonia.Must(gorgonia.Square(n.Cuts[0].Node))
			gorgonia.WithName("aside")(n.Cuts[1].Node)
		},
		"from the input up":     func(n *userNet) { slices.Reverse(n.Cuts) },
		"cut 1 is nil":          func(n *userNet) { n.Cuts[0].Node = nil },
		"fixed at 30":           func(n *userNet) { n.Train.BatchSize = 8 },
		"no weights to train":   func(n *userNet) { n.Weights = n.Weights[3:] },
		"must be a variable":    func(n *userNet) { n.Weights[0] = n.Output },
		"since it adds a layer": func(n *userNet) { n.OutputLoss = layerwise.SRS },
		"needs an Input":        func(n *userNet) { n.Input = nil },
	} {
		n := newUserNet()
		spoil(n)
		_, err := layerwise.TrainGraph(t.Context(), toy.Strokes(batch, 6, 1), n.Graph, layerwise.Options{})
		testkit.Fails(t, err, phrase)
	}
}

func TestTrainGraphWithTwoInputsAndOneSigmoid(t *testing.T) {
	must, g, data := gorgonia.Must, gorgonia.NewGraph(), toy.Rings(4*batch, 2, 1)
	input := func(name string) *gorgonia.Node {
		return gorgonia.NewMatrix(g, tensor.Float64, gorgonia.WithShape(batch, 1), gorgonia.WithName(name))
	}
	x, y := input("x"), input("y")
	hidden, weights := must(gorgonia.Concat(1, must(gorgonia.Square(x)), must(gorgonia.Square(y)))), []float64{0, 0}
	w, bias := replay.Variable(g, "w", dense.Of(weights, 2)), gorgonia.NewScalar(g, tensor.Float64, gorgonia.WithValue(0.0), gorgonia.WithName("b"))
	graph := layerwise.Graph{
		Input: x, Output: must(gorgonia.Sigmoid(must(gorgonia.Add(must(gorgonia.Mul(hidden, w)), bias)))),
		Weights: gorgonia.Nodes{w, bias}, Train: train.Config{Epochs: 60, Rate: 0.3},
	}
	_, err := layerwise.TrainGraph(t.Context(), data, graph, layerwise.Options{})
	testkit.Fails(t, err, `"y"`, "MoreInputs")
	graph.MoreInputs = gorgonia.Nodes{y}
	stages, err := layerwise.TrainGraph(t.Context(), data, graph, layerwise.Options{})
	testkit.Must(t, err)
	testkit.AtMost(t, "the error", stages[0].Error, 0.02)
	if slices.Min(weights) <= 0 {
		t.Errorf("the outer ring is the second class, but the squares have weights %v", weights)
	}
}

func TestTrainGraphRegressesThroughAFinalSoftmax(t *testing.T) {
	// The targets are the shares of two things, which a softmax of (2x, −2x) gives exactly.
	const rows, batch = 200, 50
	x, shares := make([]float64, rows), make([]float64, 2*rows)
	for i := range x {
		x[i] = float64(i-rows/2) / rows * 2
		shares[2*i] = 1 / (1 + math.Exp(-4*x[i]))
		shares[2*i+1] = 1 - shares[2*i]
	}
	g := gorgonia.NewGraph()
	input := gorgonia.NewMatrix(g, tensor.Float64, gorgonia.WithShape(batch, 1), gorgonia.WithName("x"))
	w := gorgonia.NewMatrix(g, tensor.Float64, gorgonia.WithShape(1, 2), gorgonia.WithName("w"), gorgonia.WithInit(gorgonia.Zeroes()))
	output := gorgonia.Must(gorgonia.SoftMax(gorgonia.Must(gorgonia.Mul(input, w))))
	stages, err := layerwise.TrainGraph(t.Context(), &dataset.Set{X: dense.Of(x, rows, 1), Targets: dense.Of(shares, rows, 2)},
		layerwise.Graph{Input: input, Output: output, Weights: gorgonia.Nodes{w}, Train: train.Config{Epochs: 60, Rate: 0.1}}, layerwise.Options{})
	testkit.Must(t, err)
	testkit.AtMost(t, "the RMSE", stages[0].Error, 0.01)
	testkit.Near(t, "the weights", dense.Float64s(w.Value().(*tensor.Dense)), []float64{2, -2}, 0.05)
}

func TestACutCrossesASkipConnection(t *testing.T) {
	data := toy.Strokes(300, 6, 1)
	n := stock.New(data, batch, 1)
	left := n.Dense(2).Top
	n.Top = n.Input
	right := n.Conv(2).ReLU().Pool().Top
	n.Top = gorgonia.Must(gorgonia.Concat(1, left, n.Dense(4).Top))
	g := layerwise.Graph{Input: n.Input, Output: n.DenseHead().Top, Weights: n.Weights, Train: train.Config{Epochs: 10, Rate: 0.03}}
	g.Cuts = []layerwise.Cut{{Node: right, More: gorgonia.Nodes{left}}}
	values := func(i int) []float64 { return dense.Float64s(n.Weights[i].Value().(*tensor.Dense)) }
	start, atTheCut := [][]float64{values(0), values(1)}, [][]float64(nil)
	stages, err := layerwise.TrainGraph(t.Context(), data, g, layerwise.Options{Progress: func(p layerwise.Progress) {
		if p.Stage == "part 2" && atTheCut == nil {
			atTheCut = [][]float64{values(0), values(1)}
		}
	}})
	testkit.Must(t, err)
	testkit.AtMost(t, "the error", stages[1].Error, 0.1)
	for i := range start {
		if slices.Equal(start[i], atTheCut[i]) || !slices.Equal(atTheCut[i], values(i)) {
			t.Errorf("branch %d was not trained in the first part alone", i)
		}
	}
}
