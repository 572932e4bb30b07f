// Solvers trains one kMLP with each of several solvers.
package main

import (
	"context"
	"fmt"
	"log"

	"github.com/mercer/mercer/dataset/pendigits"
	"github.com/mercer/mercer/kmlp"
	"github.com/mercer/mercer/train"
	"gorgonia.org/gorgonia"
)

func main() {
	ctx := context.Background()
	data, test, err := pendigits.Load()
	if err != nil {
		log.Fatal(err)
	}
	for _, settings := range []train.Config{
		// A Rate is lowered by the schedule as training goes on.
		{Solver: func() gorgonia.Solver { return gorgonia.NewMomentum() }, Rate: 5},
		{Solver: func() gorgonia.Solver { return &train.Adam{WeightDecay: 0.001} }, Rate: 0.05},
		// Without one, the solver keeps its own.
		{Solver: func() gorgonia.Solver { return gorgonia.NewRMSPropSolver(gorgonia.WithLearnRate(0.01)) }},
	} {
		settings.Epochs = 4
		m, err := kmlp.Fit(ctx, data, kmlp.Config{Centers: 100, Width: 10, UpperCenters: 50, Train: settings, OutputTrain: train.Config{Epochs: 4}})
		if err != nil {
			log.Fatal(err)
		}
		wrong, err := m.Evaluate(ctx, test)
		if err != nil {
			log.Fatal(err)
		}
		fmt.Printf("%T: %.1f%% test error\n", settings.Solver(), 100*wrong)
	}
}
