package nodes

import (
	"math/rand/v2"
	"reflect"

	"github.com/mercer/mercer/internal/graph/program"
	"github.com/mercer/mercer/internal/graph/replay"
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
	// The library holds a mutex meanwhile, so Apply may start built-in layers, but no others, and must not run a model.
	Apply(s *Scope, x *gorgonia.Node) (*gorgonia.Node, error)
}

// A Splitter is a layer that is a linear map of features. Package layerwise then trains it better and faster:
// it computes fixed features only once, and whitens those of a kernel.
//
// A type that embeds a Splitter is not split, since it may do anything around it. The layer inside still is.
type Splitter interface {
	Layer
	// Split returns two layers that together compute what this one does, and that share its tensors.
	// It may return nil for a layer that cannot be split as it is set.
	// Before Start, their tensors are nil. Features with a "kernel" and "centers", as [Units] has, are K(x, centers).
	// If their "sampled" is true, Start took the sample's first rows for centres, which then move with the layers below.
	Split() (features Layer, linear *Dense)
}

// evaluate returns a layer's output for x.
func evaluate(layer Layer, x *tensor.Dense) (*tensor.Dense, error) {
	var p *program.Program
	build := replay.Build
	if isBuiltin(layer) {
		build = replay.Recover // so that a user's layer can start one while it is being applied
	}
	err := build(func() error {
		g := gorgonia.NewGraph()
		in := replay.Variable(g, "x", x)
		out, err := Inference(g).Apply(in, layer)
		if err == nil {
			p = program.Compile(gorgonia.Nodes{in}, gorgonia.Nodes{out}, nil)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	outputs, err := p.Run(x)
	if err != nil {
		return nil, err
	}
	return outputs[0], nil
}

// isBuiltin reports whether applying a layer runs none of the user's code, and so adds no op that needs the mutex.
func isBuiltin(layer Layer) bool {
	for inner := range Walk(layer) {
		if !inThisPackage(reflect.ValueOf(inner)) || !hasBuiltinKernels(Describe(inner)) {
			return false
		}
	}
	return true
}

func hasBuiltinKernels(d Description) bool {
	for _, k := range d.Kernels {
		for _, covariance := range covariances(*k) {
			if !inThisPackage(reflect.ValueOf(covariance)) || !hasBuiltinKernels(describeCovariance(covariance)) {
				return false
			}
		}
	}
	return true
}

func inThisPackage(v reflect.Value) bool {
	return reflect.Indirect(v).Type().PkgPath() == reflect.TypeFor[Dense]().PkgPath()
}
