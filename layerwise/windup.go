package layerwise

import (
	"cmp"
	"time"

	"github.com/mercer/mercer/internal/halt"
	"github.com/mercer/mercer/train"
)

// windUp shortens the training of an output layer that begins after Stop, so that the layers below still make a model.
// It has a few hundred steps, and a few seconds where steps are slow.
func windUp(p *train.Problem, c *train.Config) {
	const steps, patience = 300, 3 * time.Second
	p.Stop, p.Rows = halt.After(patience), min(p.Rows, steps*c.BatchSize)
	c.Epochs = min(cmp.Or(c.Epochs, steps), steps*c.BatchSize/p.Rows)
}
