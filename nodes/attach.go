package nodes

import (
	"math/rand/v2"

	"github.com/pkg/errors"
	"github.com/mercer/mercer/internal/dense"
	"github.com/mercer/mercer/internal/replay"
	"gorgonia.org/gorgonia"
	"gorgonia.org/tensor"
)

// Attach puts a layer on top of a node of your own graph, and returns its output and the nodes to train.
//
// It first starts the layer from what below computes when sample, of any number of rows, is fed to input. Without
// that, a Gaussian layer's centres lie far from the activations, so it puts out zeros and never learns.
// The graph runs in inference mode for this, and is left as it was.
func Attach(layer Layer, below, input *gorgonia.Node, sample *tensor.Dense, seed uint64) (out *gorgonia.Node, learnables gorgonia.Nodes, err error) {
	rng := rand.New(rand.NewPCG(seed, 0))
	activations, err := activate(below, input, sample, rng)
	if err == nil {
		err = Sequence{layer}.Start(activations, rng)
	}
	if err != nil {
		return nil, nil, errors.Wrap(err, "nodes.Attach")
	}
	scope := Training(below.Graph(), seed)
	if out, err = scope.Apply(below, layer); err != nil {
		return nil, nil, errors.Wrap(err, "nodes.Attach")
	}
	return out, scope.Learnables(), nil
}

// activate returns below's values for the sample's rows, shuffled.
func activate(below, input *gorgonia.Node, sample *tensor.Dense, rng *rand.Rand) (*tensor.Dense, error) {
	c := check("Attach")
	in, out := c.batch("input", input), c.batch("below", below)
	c.same("input has %d rows", in[0], "below has %d", out[0])
	if c.err != nil {
		return nil, c.err
	}
	sample, err := checkSample(sample)
	switch {
	case err != nil:
		return nil, err
	case !replay.Below(nil, below).Contains(input):
		return nil, errors.Errorf("%q is not computed from the input %q", below.Name(), input.Name())
	case dense.RowSize(sample) != dense.Size(in[1:]):
		return nil, errors.Errorf("the sample has shape %v but the input has %v", sample.Shape(), input.Shape())
	}
	program, err := replay.Compile(gorgonia.Nodes{input}, gorgonia.Nodes{below}, nil)
	if err != nil {
		return nil, err
	}
	sample = dense.As(input.Dtype(), dense.Select(sample, rng.Perm(dense.Len(sample))))
	activations := dense.Zeros(below.Dtype(), dense.Batch(dense.Len(sample), out[1:])...)
	batch := dense.Zeros(input.Dtype(), in...)
	for rest, results := sample.Raw, activations.Raw; len(rest) > 0; {
		rest = rest[copy(batch.Raw, rest):]
		values, err := program.Run(batch)
		if err != nil {
			return nil, err
		}
		results = results[copy(results, values[0].Raw):]
	}
	return activations, nil
}
