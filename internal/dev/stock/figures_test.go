package stock_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/mercer/mercer/dataset"
	"github.com/mercer/mercer/internal/dev/stock"
	"github.com/mercer/mercer/internal/dev/testkit"
	"github.com/mercer/mercer/train"
)

// These benchmarks make the tables of docs/graphs.md. They report errors, and their times mean nothing.

// idxSets reads the training images of the folder that an environment variable names, and the first 3000 test images.
func idxSets(b *testing.B, variable string) (data, test *dataset.Set) {
	folder := os.Getenv(variable)
	if folder == "" {
		b.Skipf("set %s to a folder of MNIST's or Fashion-MNIST's files", variable)
	}
	read := func(name string) *dataset.Set {
		stem := filepath.Join(folder, name)
		set, _, err := dataset.Read(stem+"-images-idx3-ubyte.gz", dataset.Options{LabelFile: stem + "-labels-idx1-ubyte.gz"})
		testkit.Must(b, err)
		return set
	}
	return read("train"), first(read("t10k"), 3000)
}

func BenchmarkHeads(b *testing.B) {
	data, test := idxSets(b, "IDX_FOLDER")
	for name, body := range map[string]step{
		"convnet":    (*stock.Network).Convnet,
		"perceptron": func(n *stock.Network) *stock.Network { return n.Dense(256).Norm().ReLU().Dense(128).Norm().ReLU() },
	} {
		c := contest{data: data, test: test, body: body, batch: 50, steps: map[string]int{"convnet": 120, "perceptron": 600}[name]}
		for solverName, solver := range everySolver {
			b.Run(name+"/"+solverName, func(b *testing.B) {
				b.ReportMetric(c.meanError(b, (*stock.Network).DenseHead, solver, 10), "dense-%")
				b.ReportMetric(c.meanError(b, (*stock.Network).KernelHead, solver, 10), "kernel-%")
			})
		}
	}
}

func BenchmarkGreedy(b *testing.B) {
	data, test := idxSets(b, "IDX_FOLDER")
	whole, greedy := residualErrors(b, first(data, 4000), test, 12, train.Config{Epochs: 3, Rate: 0.01})
	b.ReportMetric(whole, "backprop-%")
	b.ReportMetric(greedy, "greedy-%")
}
