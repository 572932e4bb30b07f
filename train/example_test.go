package train_test

import (
	"context"
	"fmt"
	"log"

	"github.com/mercer/mercer/nodes"
	"github.com/mercer/mercer/train"
	"gorgonia.org/gorgonia"
	"gorgonia.org/tensor"
)

// Run trains any graph. This one fits the line y = 2x + 1, two rows at a time.
func ExampleRun_ownGraph() {
	const batch = 2
	xs, ys := []float64{-2, -1, 0, 1, 2, 3}, []float64{-3, -1, 1, 3, 5, 7}

	g := gorgonia.NewGraph()
	matrix := func(name string, rows, cols int) *gorgonia.Node {
		zeros := tensor.New(tensor.WithShape(rows, cols), tensor.Of(tensor.Float64))
		return gorgonia.NodeFromAny(g, zeros, gorgonia.WithName(name))
	}
	x, y, w := matrix("x", batch, 2), matrix("y", batch, 1), matrix("w", 2, 1)
	cost := gorgonia.Must(nodes.SquaredError(gorgonia.Must(gorgonia.Mul(x, w)), y))

	// Run chooses the rows of each step, and Feed puts them in the inputs.
	feed := func(_ int, rows []int) error {
		var inputs, targets []float64
		for _, row := range rows {
			inputs, targets = append(inputs, xs[row], 1), append(targets, ys[row])
		}
		if err := gorgonia.Let(x, tensor.New(tensor.WithShape(batch, 2), tensor.WithBacking(inputs))); err != nil {
			return err
		}
		return gorgonia.Let(y, tensor.New(tensor.WithShape(batch, 1), tensor.WithBacking(targets)))
	}
	problem := train.Problem{Cost: cost, Weights: gorgonia.Nodes{w}, Rows: len(xs), Feed: feed}
	if _, err := train.Run(context.Background(), problem, train.Config{Epochs: 80, BatchSize: batch, Rate: 0.1}); err != nil {
		log.Fatal(err)
	}
	fmt.Printf("slope and intercept: %.2f\n", w.Value().Data())
	// Output: slope and intercept: [2.00 1.00]
}

// The rate rises over the first fifth of ten steps, and then falls.
func ExampleCosine() {
	var factors []float64
	for step := range 10 {
		factors = append(factors, train.Cosine(0.2)(step, 10))
	}
	fmt.Printf("%.2f\n", factors)
	// Output: [0.50 1.00 1.00 0.96 0.85 0.69 0.50 0.31 0.15 0.04]
}
