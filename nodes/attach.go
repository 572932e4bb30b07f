package nodes

import (
	"math/rand/v2"
	"slices"

	"github.com/pkg/errors"
	"github.com/mercer/mercer/internal/engine/dense"
	"github.com/mercer/mercer/internal/graph/op"
	"github.com/mercer/mercer/internal/graph/replay"
	"github.com/mercer/mercer/internal/random"
	"github.com/mercer/mercer/setting"
	"gorgonia.org/gorgonia"
	"gorgonia.org/tensor"
)

// Attach puts a layer on top of a node of your own graph, and returns its output and the nodes to train.
//
// It first starts the layer from what below computes when sample, of any number of rows, is fed to input. Without
// that, a Gaussian layer's centres lie far from the activations, so it puts out zeros and never learns.
// The graph runs without dropout for this, and is left as it was. Any other input must have been given a value.
// A nil sample is noise, which will do for a graph that model.RestoreGraph is about to fill.
//
// If below is computed from weights, which may yet be trained, a radial kernel that is nil or kernel.Relative becomes [Spherical].
// If input and below are vectors, the graph takes one row at a time, and the output is a vector too.
func Attach(layer Layer, below, input *gorgonia.Node, sample *tensor.Dense, seed uint64) (out *gorgonia.Node, learnables gorgonia.Nodes, err error) {
	defer func() { err = setting.InCall(err, "nodes.Attach") }()
	rng := random.New(seed, random.Sample)
	feed, err := newFeed(below, input)
	if err != nil {
		return nil, nil, err
	}
	if sample == nil {
		sample = feed.noise(layer, rng)
	}
	activations, err := feed.run(sample, rng)
	if err != nil {
		return nil, nil, err
	}
	if slices.ContainsFunc(replay.Below(nil, below), func(n *gorgonia.Node) bool { return n.IsVar() && n != input }) {
		for inner := range Walk(layer) {
			if f, ok := inner.(scaleFollower); ok {
				f.followScale()
			}
		}
	}
	if err := (Sequence{layer}).Start(activations, rng); err != nil {
		return nil, nil, err
	}
	scope := Training(below.Graph(), seed)
	apply := func(x *gorgonia.Node) (*gorgonia.Node, error) { return scope.Apply(x, layer) }
	if len(below.Shape()) == 1 && len(input.Shape()) == 1 {
		out, err = overRows(below, apply)
	} else if below, err = asColumn(below); err == nil {
		out, err = apply(below)
	}
	if err != nil {
		return nil, nil, err
	}
	return out, scope.Learnables(), nil
}

// A feed runs the part of a graph between two nodes, which take and give rows of these shapes.
type feed struct {
	below, input *gorgonia.Node
	in, out      []int
}

func newFeed(below, input *gorgonia.Node) (feed, error) {
	var c op.Checker
	in, out := c.Operand("input", input, 0), c.Operand("below", below, 0)
	if len(in) == 1 && len(out) == 1 {
		in, out = []int{1, in[0]}, []int{1, out[0]}
	}
	c.Same("input has %d rows", in[0], "below has %d", out[0])
	c.Require(c.Err != nil || replay.Below(nil, below).Contains(input), func() error {
		return errors.Errorf("%q is not computed from the input %q", below.Name(), input.Name())
	})
	rowShape := func(shape []int) []int { return append(shape, 1)[1:max(2, len(shape))] }
	return feed{below, input, rowShape(in), rowShape(out)}, c.Err
}

// noise returns enough random rows to start a layer from.
func (f feed) noise(layer Layer, rng *rand.Rand) *tensor.Dense {
	rows := 64
	for inner := range Walk(layer) {
		if count := Describe(inner).Ints["count"]; count != nil {
			rows = max(rows, *count)
		}
	}
	values := make([]float64, rows*dense.Size(f.in))
	for i := range values {
		values[i] = rng.Float64()
	}
	return dense.Of(values, dense.Batch(rows, f.in)...)
}

// run returns below's values for the sample's rows, shuffled.
func (f feed) run(sample *tensor.Dense, rng *rand.Rand) (*tensor.Dense, error) {
	sample, err := checkSample(sample)
	if err != nil {
		return nil, err
	}
	if dense.RowSize(sample) != dense.Size(f.in) {
		return nil, errors.Errorf("the sample has shape %v but the input has %v", sample.Shape(), f.input.Shape())
	}
	program, err := replay.Compile(gorgonia.Nodes{f.input}, gorgonia.Nodes{f.below}, nil)
	if err != nil {
		return nil, err
	}
	sample = dense.As(f.input.Dtype(), dense.Select(sample, rng.Perm(dense.Len(sample))))
	activations := dense.Zeros(f.below.Dtype(), dense.Batch(dense.Len(sample), f.out)...)
	for at, results := 0, activations.Raw; len(results) > 0; {
		// The last batch is filled up from the first rows, since batch normalisation may look at all of it.
		batch := dense.Zeros(f.input.Dtype(), f.input.Shape()...)
		for rest := batch.Raw; len(rest) > 0; {
			copied := copy(rest, sample.Raw[at:])
			rest, at = rest[copied:], (at+copied)%len(sample.Raw)
		}
		values, err := program.Run(batch)
		if err != nil {
			return nil, err
		}
		results = results[copy(results, values[0].Raw):]
	}
	return activations, nil
}
