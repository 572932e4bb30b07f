package nodes

import (
	"math/rand/v2"

	"github.com/pkg/errors"
	"github.com/mercer/mercer/internal/replay"
	"gorgonia.org/gorgonia"
	"gorgonia.org/tensor"
)

// A Layer owns its weights, and adds itself to any number of graphs, which then share them.
// Backpropagation, layer-wise training and prediction all build from this one definition.
type Layer interface {
	// Start fills in the weights that are still nil, and fixes a nil or kernel.Relative
	// kernel, from a sample of the layer's input. The sample's rows should be in random order.
	Start(sample *tensor.Dense, rng *rand.Rand) error
	// Apply adds the layer's nodes to a scope. Call it through [Scope.Apply].
	Apply(s *Scope, x *gorgonia.Node) (*gorgonia.Node, error)
}

// Sequence is a layer made of layers, each on top of the one before.
type Sequence []Layer

// Start starts each layer from what those before it make of the sample.
func (q Sequence) Start(sample *tensor.Dense, rng *rand.Rand) error {
	sample, err := checkSample(sample)
	if err != nil {
		return err
	}
	for i, layer := range q {
		if layer == nil {
			return errors.New("a layer is nil")
		}
		if err := layer.Start(sample, rng); err != nil {
			return errors.Wrapf(err, "%T", layer)
		}
		if i == len(q)-1 {
			break
		}
		if sample, err = evaluate(layer, sample); err != nil {
			return err
		}
	}
	return nil
}

// Apply implements [Layer].
func (q Sequence) Apply(s *Scope, x *gorgonia.Node) (*gorgonia.Node, error) { return s.Apply(x, q...) }

// evaluate returns a layer's output for x.
func evaluate(layer Layer, x *tensor.Dense) (*tensor.Dense, error) {
	var program *replay.Program
	err := replay.Build(func() error {
		g := gorgonia.NewGraph()
		in := replay.Variable(g, "x", x)
		out, err := Inference(g).Apply(in, layer)
		if err == nil {
			program, err = replay.Compile(gorgonia.Nodes{in}, gorgonia.Nodes{out}, nil)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	outputs, err := program.Run(x)
	if err != nil {
		return nil, err
	}
	return outputs[0], nil
}
