package kmlp

import (
	"github.com/mercer/mercer/internal/memory"
	"github.com/mercer/mercer/internal/plan/recipe"
)

// checkMemory refuses a network that is too large before the preliminary runs, where layerwise could only after them.
func (d *design) checkMemory() error {
	network := d.network(max(0, d.Depth))
	run := memory.On(d.data, recipe.Preparation(d.data.X.Dims() == 2 && !d.Raw, d.Unskew)...)
	for below, layer := range network.Layers {
		run.Layers = append(run.Layers, network.Stage(below).Layers...)
		run.Batch = max(run.Batch, layer.Train.BatchSize)
	}
	return run.Check(d.Memory)
}
