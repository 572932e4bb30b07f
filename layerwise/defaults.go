package layerwise

import (
	"cmp"
	"math"

	"github.com/mercer/mercer/kernel"
	"github.com/mercer/mercer/layerwise/internal/block"
	"github.com/mercer/mercer/layerwise/internal/trainer"
	"github.com/mercer/mercer/train"
)

// The rates that suit a map of whitened or random features. The usual 0.001 would hardly move it.
const (
	hiddenRate, outputRate, tuningRate = 0.05, 0.2, 0.01
	// mixedRate is the most for a stage that has other weights too.
	mixedRate = 0.01
)

// leavesRate reports whether the user has left the learning rate to us.
func leavesRate(c train.Config) bool { return c.Solver == nil && c.Rate == 0 }

// hiddenSpread starts rows close together under the next kernel, where its gradient is strong.
func hiddenSpread(next kernel.Kernel) func(width int) float64 {
	sigma, _ := kernel.Sigma(next)
	return func(width int) float64 { return 0.3 * cmp.Or(sigma, 1) / math.Sqrt(float64(width)) }
}

// outputSpread starts an output layer at almost zero.
func outputSpread(int) float64 { return 1e-3 }

// withDefaults fills in the rate and the epochs of a stage that has a split layer, if the rate is left to us.
func withDefaults(c train.Config, b *block.Block, rate float64, examples int) train.Config {
	const steps, leastEpochs, mostEpochs = 1000, 10, 200
	if !leavesRate(c) || !b.HasSplit() {
		return c
	}
	if c.Rate = rate; !b.WellScaled() {
		c.Rate = min(rate/10, mixedRate)
	}
	batch := min(cmp.Or(c.BatchSize, trainer.DefaultBatch), examples)
	c.Epochs = cmp.Or(c.Epochs, min(mostEpochs, max(leastEpochs, steps*batch/examples)))
	return c
}
