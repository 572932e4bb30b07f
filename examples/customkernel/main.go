// Customkernel trains a kMLP with a kernel and a hidden loss that the library does not have.
package main

import (
	"context"
	"fmt"
	"log"

	"github.com/mercer/mercer/dataset/pendigits"
	"github.com/mercer/mercer/kernel"
	"github.com/mercer/mercer/kmlp"
	"github.com/mercer/mercer/nodes"
	"github.com/mercer/mercer/train"
	"gorgonia.org/gorgonia"
)

// Cauchy is the kernel 1 / (1 + r²/Sigma²).
type Cauchy struct{ Sigma float64 }

// Radial says that At takes r², and not x·y.
func (Cauchy) Radial() bool { return true }

// At returns the kernel and its derivative by r².
func (k Cauchy) At(r2 float64) (value, slope float64) {
	value = 1 / (1 + r2/(k.Sigma*k.Sigma))
	return value, -value * value / (k.Sigma * k.Sigma)
}

// quartic is mean (G − G*)⁴, which minds the worst pairs most.
func quartic(k kernel.Kernel, hidden *gorgonia.Node, ideal nodes.Ideal) (*gorgonia.Node, error) {
	must := gorgonia.Must
	miss := must(gorgonia.Sub(must(nodes.Gram(k, hidden, hidden)), must(ideal.Matrix())))
	return gorgonia.Mean(must(gorgonia.Square(must(gorgonia.Square(miss)))))
}

func main() {
	ctx := context.Background()
	data, test, err := pendigits.Load()
	if err != nil {
		log.Fatal(err)
	}
	m, err := kmlp.Fit(ctx, data, kmlp.Config{
		Kernel: Cauchy{Sigma: 4}, HiddenLoss: quartic, Centers: 100, UpperCenters: 50,
		Train: train.Config{Epochs: 3, BatchSize: 64}, OutputTrain: train.Config{Epochs: 5},
	})
	if err != nil {
		log.Fatal(err)
	}
	wrong, err := m.Evaluate(ctx, test)
	if err != nil {
		log.Fatal(err)
	}
	// Once saved, this model loads with model.Load(path, Cauchy{Sigma: 4}).
	fmt.Printf("%.1f%% test error\n", 100*wrong)
}
