package layerwise_test

import (
	"context"
	"fmt"
	"log"
	"math/rand/v2"

	"github.com/mercer/mercer/dataset"
	"github.com/mercer/mercer/dataset/pendigits"
	"github.com/mercer/mercer/kernel"
	"github.com/mercer/mercer/layerwise"
	"github.com/mercer/mercer/nodes"
	"github.com/mercer/mercer/train"
	"gorgonia.org/gorgonia"
	"gorgonia.org/tensor"
)

// A network of stock Gorgonia ops is trained in two parts, with no gradient between them.
func ExampleTrainGraph() {
	data, _, err := pendigits.Load()
	if err != nil {
		log.Fatal(err)
	}
	g, rng := gorgonia.NewGraph(), rand.New(rand.NewPCG(1, 0))
	// Gorgonia's own initialisers are seeded from the clock.
	matrix := func(name string, rows, cols int, deviation float64) *gorgonia.Node {
		values := make([]float32, rows*cols)
		for i := range values {
			values[i] = float32(deviation * rng.NormFloat64())
		}
		t := tensor.New(tensor.WithShape(rows, cols), tensor.WithBacking(values))
		return gorgonia.NodeFromAny(g, t, gorgonia.WithName(name))
	}
	x := gorgonia.NewMatrix(g, tensor.Float32, gorgonia.WithShape(64, 16), gorgonia.WithName("x"))
	w1, w2 := matrix("w1", 16, 32, 0.02), matrix("w2", 32, 10, 0.1)
	hidden := gorgonia.Must(gorgonia.Rectify(gorgonia.Must(gorgonia.Mul(x, w1))))
	scores := gorgonia.Must(gorgonia.Mul(hidden, w2))

	stages, err := layerwise.TrainGraph(context.Background(), data, layerwise.Graph{
		Input: x, Output: scores, Weights: gorgonia.Nodes{w1, w2},
		Cuts:  []layerwise.Cut{{Node: hidden}},
		Train: train.Config{Epochs: 8, Rate: 0.003},
	}, layerwise.Options{})
	if err != nil {
		log.Fatal(err)
	}
	// The trained weights are now in w1 and w2.
	fmt.Println("parts trained:", len(stages))
	fmt.Println("validation error under 15%:", stages[1].Error < 0.15)
	// Output:
	// parts trained: 2
	// validation error under 15%: true
}

// A stack trains a hidden layer once, and then tries two outputs on it.
func ExampleNewStack() {
	ctx := context.Background()
	data, _, err := pendigits.Load()
	if err != nil {
		panic(err)
	}
	stack, err := layerwise.NewStack(data, layerwise.Options{})
	if err != nil {
		panic(err)
	}
	defer stack.Close()
	if err := stack.Prepare(ctx, &nodes.Standardize{}); err != nil {
		panic(err)
	}
	next, short := kernel.Gaussian{Sigma: 1}, train.Config{Epochs: 3}
	hidden := layerwise.Stage{Layers: []nodes.Layer{&nodes.Expansion{Width: 16, Count: 200}}, Train: short}
	if _, err := stack.Hidden(ctx, hidden, next, nodes.Alignment); err != nil {
		panic(err)
	}
	for _, loss := range []layerwise.OutputLoss{layerwise.CrossEntropy, layerwise.Hinge} {
		output := layerwise.Stage{Layers: []nodes.Layer{&nodes.Expansion{Kernel: next, Count: 50}}, Train: short}
		m, err := stack.Output(ctx, output, loss)
		if err != nil {
			panic(err)
		}
		fmt.Println(loss, "has a validation error under 3%:", m.Stages()[1].Error < 0.03)
	}
	// Output:
	// cross-entropy has a validation error under 3%: true
	// hinge has a validation error under 3%: true
}

func ExampleFitPairs() {
	ctx := context.Background()
	data, test, err := pendigits.Load()
	if err != nil {
		log.Fatal(err)
	}
	// The labels stand in for a person who marks pairs, and who names one row of each class.
	var pairs []layerwise.Pair
	var named []int
	latest := map[int]int{}
	for row, label := range data.Labels {
		if alike, seen := latest[label]; seen {
			pairs = append(pairs,
				layerwise.Pair{A: row, B: alike, Same: true},
				layerwise.Pair{A: row, B: row - 1, Same: label == data.Labels[row-1]})
		} else {
			named = append(named, row)
		}
		latest[label] = row
	}

	hidden := []nodes.Layer{&nodes.Expansion{Width: 16, Count: 200}}
	output := []nodes.Layer{&nodes.Expansion{Kernel: kernel.Gaussian{Sigma: 1}, Count: 50}}
	m, err := layerwise.FitPairs(ctx, &dataset.Set{X: data.X}, pairs, data.Select(named), layerwise.Plan{
		Prepare: []nodes.Layer{&nodes.Standardize{}},
		Hidden:  []layerwise.Stage{{Layers: hidden, Train: train.Config{Epochs: 3}}},
		Output:  layerwise.Stage{Layers: output},
	}, layerwise.Options{})
	if err != nil {
		log.Fatal(err)
	}
	wrong, err := m.Evaluate(ctx, test)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(len(named), "labels give a test error under 5%:", wrong < 0.05)
	// Output: 10 labels give a test error under 5%: true
}

// A network that has learnt ten digits is taught odd from even, with 100 rows.
func ExampleBody() {
	ctx := context.Background()
	data, test, err := pendigits.Load()
	if err != nil {
		log.Fatal(err)
	}
	short := train.Config{Epochs: 3}
	hidden := []nodes.Layer{&nodes.Expansion{Width: 16, Count: 200}}
	output := []nodes.Layer{&nodes.Expansion{Kernel: kernel.Gaussian{Sigma: 1}, Count: 50}}
	digits, err := layerwise.Fit(ctx, data, layerwise.Plan{ // or model.Load
		Prepare: []nodes.Layer{&nodes.Standardize{}},
		Hidden:  []layerwise.Stage{{Layers: hidden, Train: short}},
		Output:  layerwise.Stage{Layers: output, Train: short},
	}, layerwise.Options{})
	if err != nil {
		log.Fatal(err)
	}
	parity := &dataset.Set{X: test.X, Classes: []string{"even", "odd"}}
	for _, digit := range test.Labels {
		parity.Labels = append(parity.Labels, digit%2)
	}
	rest, few := parity.Holdout(100, 1)

	body := layerwise.Body{Model: digits}
	score, err := body.Score(ctx, parity.Select(few))
	if err != nil {
		log.Fatal(err)
	}
	m, err := body.Transfer(ctx, parity.Select(few), layerwise.Stage{}, layerwise.Options{})
	if err != nil {
		log.Fatal(err)
	}
	wrong, err := m.Evaluate(ctx, parity.Select(rest))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println("its score is above 0.3:", score > 0.3)
	fmt.Println(m.Classes(), "with an error under 5%:", wrong < 0.05)
	// Output:
	// its score is above 0.3: true
	// [even odd] with an error under 5%: true
}
