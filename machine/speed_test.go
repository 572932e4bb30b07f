package machine_test

import (
	"math"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/mercer/mercer/dataset"
	"github.com/mercer/mercer/internal/dev/stock"
	"github.com/mercer/mercer/internal/dev/testkit"
	"github.com/mercer/mercer/internal/engine/dense"
	"gorgonia.org/gorgonia"
	"gorgonia.org/tensor"
)

func noiseSet(shape ...int) *dataset.Set {
	values, rng := make([]float32, dense.Size(shape)), rand.New(rand.NewPCG(1, 1))
	for i := range values {
		values[i] = rng.Float32()
	}
	return &dataset.Set{X: dense.Of(values, shape...)}
}

// BenchmarkTape times a step of some stock networks, with its solver's, on the tape machine and on ours. Each one's best counts.
func BenchmarkTape(b *testing.B) {
	for _, c := range []struct {
		name  string
		shape []int
		build func(*stock.Network) *stock.Network
	}{
		{"convnet", []int{100, 1, 28, 28}, (*stock.Network).Convnet},
		{"residual", []int{32, 3, 32, 32}, func(n *stock.Network) *stock.Network {
			n.Conv(16).Norm().ReLU().Residual().Strided(32).Norm().ReLU().Residual().Strided(64).Norm().ReLU().Residual()
			n.Top = must(gorgonia.Mean(must(gorgonia.Reshape(n.Top, tensor.Shape{32, 64, 64})), 2))
			return n
		}},
		{"small-residual", []int{16, 1, 14, 14}, func(n *stock.Network) *stock.Network { return n.Conv(8).Norm().ReLU().Residual().Residual().Pool() }},
		{"perceptron", []int{100, 784}, func(n *stock.Network) *stock.Network { return n.Dense(300).Bias().ReLU().Dense(100).Bias().ReLU() }},
		{"tiny-perceptron", []int{8, 4}, func(n *stock.Network) *stock.Network { return n.Dense(8).Bias().ReLU() }},
	} {
		b.Run(c.name, func(b *testing.B) {
			var steps [2]func() error
			for i := range steps {
				var err error
				steps[i], err = c.build(stock.New(noiseSet(c.shape...), c.shape[0], 1)).Dense(10).Stepper(gorgonia.NewRMSPropSolver(), i == 1)
				testkit.Must(b, err)
			}
			best := [2]float64{math.Inf(1), math.Inf(1)}
			for b.Loop() {
				for i, step := range steps {
					for range 3 {
						start := time.Now()
						testkit.Must(b, step())
						best[i] = min(best[i], time.Since(start).Seconds())
					}
				}
			}
			b.ReportMetric(1e3*best[0], "ours-ms")
			b.ReportMetric(1e3*best[1], "tape-ms")
			b.ReportMetric(best[1]/best[0], "tape/ours")
		})
	}
}
