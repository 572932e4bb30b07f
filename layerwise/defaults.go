package layerwise

import (
	"cmp"
	"math"
	"slices"

	"github.com/mercer/mercer/internal/graph/forward"
	"github.com/mercer/mercer/kernel"
	"github.com/mercer/mercer/nodes"
	"github.com/mercer/mercer/train"
	"gorgonia.org/tensor"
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

// suit fills in the rate and the epochs of a stage that has a split layer, if the rate is left to us.
func (s *session) suit(c train.Config, b *block, rate float64) train.Config {
	const steps, leastEpochs, mostEpochs = 1000, 10, 200
	if !leavesRate(c) || b.cached == nil && splits(b.layers...) == nil {
		return c
	}
	if c.Rate = rate; !b.wellScaled() {
		c.Rate = min(rate/10, mixedRate)
	}
	batch := min(cmp.Or(c.BatchSize, defaultBatch), len(s.training))
	c.Epochs = cmp.Or(c.Epochs, min(mostEpochs, max(leastEpochs, steps*batch/len(s.training))))
	return c
}

// wellScaled reports whether every matrix that the block learns is a map of whitened or random features, or its centres.
func (b *block) wellScaled() bool {
	w, err := forward.Wire(b.layers, b.input.dtype, b.input.shape)
	if err != nil {
		return false // training reports it
	}
	scaled := map[*tensor.Dense]bool{}
	if b.cached != nil {
		scaled[b.cached.learnt.Weights] = true
	}
	for _, part := range splits(b.layers...) {
		if part.centers == nil {
			scaled[part.linear.Weights] = true
		} else if slices.ContainsFunc(b.inGraph, func(s *standIn) bool { return s.own.linear.Weights == part.linear.Weights }) {
			scaled[part.linear.Weights], scaled[*part.centers] = true, true
		}
	}
	for _, t := range nodes.Tensors(b.layers...) {
		if w.Learns(*t) && (*t).Dims() > 1 && !scaled[*t] {
			return false
		}
	}
	return true
}
