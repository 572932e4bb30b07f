// Customgraph fits a sine wave with nodes.Expand, in an ordinary Gorgonia graph with its own training loop.
package main

import (
	"fmt"
	"log"
	"math"

	"github.com/mercer/mercer/kernel"
	"github.com/mercer/mercer/nodes"
	"gonum.org/v1/gonum/floats"
	"gorgonia.org/gorgonia"
	"gorgonia.org/tensor"
)

func main() {
	g := gorgonia.NewGraph()
	column := func(name string, values []float64) *gorgonia.Node {
		return gorgonia.NodeFromAny(g, tensor.New(tensor.WithShape(len(values), 1), tensor.WithBacking(values)), gorgonia.WithName(name))
	}
	xs, ys := floats.Span(make([]float64, 100), -3, 3), make([]float64, 100)
	for i, x := range xs {
		ys[i] = math.Sin(2 * x)
	}
	centers, alpha := column("centers", floats.Span(make([]float64, 8), -3, 3)), column("alpha", make([]float64, 8))

	fit := gorgonia.Must(nodes.Expand(kernel.Gaussian{Sigma: 0.7}, column("x", xs), centers, alpha))
	cost := gorgonia.Must(nodes.SquaredError(fit, column("y", ys)))

	weights := gorgonia.Nodes{centers, alpha}
	if _, err := gorgonia.Grad(cost, weights...); err != nil {
		log.Fatal(err)
	}
	machine := gorgonia.NewTapeMachine(g, gorgonia.BindDualValues(weights...))
	solver := gorgonia.NewAdamSolver(gorgonia.WithLearnRate(0.03))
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
}
