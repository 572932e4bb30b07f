package nodes

import (
	"math/rand/v2"
	"slices"

	"github.com/pkg/errors"
	"github.com/mercer/mercer/internal/engine/dense"
	"github.com/mercer/mercer/internal/graph/op"
	"github.com/mercer/mercer/internal/graph/program"
	"github.com/mercer/mercer/internal/graph/replay"
	"gorgonia.org/gorgonia"
	"gorgonia.org/tensor"
)

// A feed runs the part of a graph between its inputs and a node.
type feed struct {
	below   *gorgonia.Node
	inputs  gorgonia.Nodes
	samples []*tensor.Dense
	oneRow  bool // the nodes are vectors, and have no axis for the batch
	batch   int
	out     []int // the shape of a row of below
}

func newFeed(below *gorgonia.Node, inputs []Input) (feed, error) {
	var c op.Checker
	out := c.Operand("below", below, 0)
	f := feed{below: below, batch: out[0], out: append(out, 1)[1:max(2, len(out))]}
	for _, in := range inputs {
		c.Require(in.Node != nil, func() error { return errors.New("input is nil") })
		c.Require(c.Err != nil || in.Node.Graph() == below.Graph(), func() error { return errors.New("input and below are in different graphs") })
		c.Require(c.Err != nil || in.Node.Dims() > 0, func() error { return errors.New("input is a scalar, or has no shape") })
		c.Require((in.Sample == nil) == (inputs[0].Sample == nil), func() error { return errors.New("some inputs have a sample, and others have none") })
		f.inputs, f.samples = append(f.inputs, in.Node), append(f.samples, in.Sample)
	}
	if c.Err != nil {
		return f, c.Err
	}
	if f.oneRow = len(out) == 1 && f.inputs[0].Dims() == 1; f.oneRow {
		f.batch, f.out = 1, out
	}
	for _, in := range f.inputs {
		// Indices must be a vector, which then holds one row after another.
		if shape := in.Shape(); len(shape) > 1 || shape[0]%f.batch != 0 {
			c.Same("input has %d rows", shape[0], "below has %d", f.batch)
		}
	}
	c.Require(slices.ContainsFunc(replay.Below(nil, below), f.inputs.Contains), func() error {
		return errors.Errorf("%q is not computed from the input %q", below.Name(), f.inputs[0].Name())
	})
	return f, c.Err
}

// activations returns below's values for the samples' rows, shuffled. With no samples, it returns noise.
func (f feed) activations(layer Layer, rng *rand.Rand) (*tensor.Dense, error) {
	if f.samples[0] == nil {
		return f.noise(layer, rng), nil
	}
	samples := make([]*tensor.Dense, len(f.inputs))
	for i, in := range f.inputs {
		var err error
		if samples[i], err = f.sampleFor(in, f.samples[i]); err != nil {
			return nil, err
		}
		if dense.Len(samples[i]) != dense.Len(samples[0]) {
			return nil, errors.Errorf("the sample of %q has %d rows, but that of %q has %d", f.inputs[0].Name(), dense.Len(samples[0]), in.Name(), dense.Len(samples[i]))
		}
	}
	order := rng.Perm(dense.Len(samples[0]))
	for i := range samples {
		samples[i] = dense.Select(samples[i], order)
	}
	p, batches := program.Compile(f.inputs, gorgonia.Nodes{f.below}, nil), make([]*tensor.Dense, len(samples))
	activations := dense.Zeros(f.below.Dtype(), dense.Batch(len(order), f.out)...)
	for at, results := 0, activations.Raw; len(results) > 0; at += f.batch {
		for i, sample := range samples {
			// The last batch is filled up from the first rows, since batch normalisation may look at all of it.
			batches[i] = dense.Cycle(sample, at, f.batch)
		}
		if err := p.Execute(batches...); err != nil {
			return nil, err
		}
		results = results[copy(results, p.Elements(0)):]
	}
	return activations, nil
}

// sampleFor checks a sample, and returns it in an input's dtype.
func (f feed) sampleFor(input *gorgonia.Node, sample *tensor.Dense) (_ *tensor.Dense, err error) {
	switch {
	case dense.IsFloat(input.Dtype()):
		if sample, err = checkSample(sample); err != nil {
			return nil, err
		}
		sample = dense.As(input.Dtype(), sample)
	case sample.Dtype() != input.Dtype() || sample.Dims() == 0 || len(sample.Raw) == 0:
		return nil, errors.Errorf("the input %q holds %v, so its sample must have rows of that, and not %v %v", input.Name(), input.Dtype(), sample.Dtype(), sample.Shape())
	}
	if f.batch*dense.RowSize(sample) != dense.Size(input.Shape()) {
		return nil, errors.Errorf("the sample has shape %v but the input has %v", sample.Shape(), input.Shape())
	}
	return dense.InRowOrder(sample), nil
}

// noise returns enough random rows to start a layer from.
func (f feed) noise(layer Layer, rng *rand.Rand) *tensor.Dense {
	rows := 64
	for inner := range Walk(layer) {
		if count := Describe(inner).Ints["count"]; count != nil {
			rows = max(rows, *count)
		}
	}
	values := make([]float64, rows*dense.Size(f.out))
	for i := range values {
		values[i] = rng.Float64()
	}
	return dense.From(f.below.Dtype(), values, dense.Batch(rows, f.out)...)
}
