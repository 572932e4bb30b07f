package nodes

import (
	"math/rand/v2"

	"github.com/pkg/errors"
	"github.com/mercer/mercer/internal/graph/op"
	"github.com/mercer/mercer/internal/graph/scope"
	"github.com/mercer/mercer/setting"
	"gorgonia.org/gorgonia"
	"gorgonia.org/tensor"
)

// A Scope is a graph that layers are being added to. It collects their weights.
type Scope scope.State

// Training returns a scope whose dropout, noise and batch normalisation follow the machine:
// they train, unless it is in gorgonia.EvalMode. The seed drives all that is random.
func Training(g *gorgonia.ExprGraph, seed uint64) *Scope { return (*Scope)(scope.New(g, true, seed)) }

// Inference returns a scope whose layers only ever predict.
func Inference(g *gorgonia.ExprGraph) *Scope { return (*Scope)(scope.New(g, false, 0)) }

func (s *Scope) state() *scope.State { return (*scope.State)(s) }

// Apply adds layers to the graph, one on top of another, and returns the last one's output.
func (s *Scope) Apply(x *gorgonia.Node, layers ...Layer) (*gorgonia.Node, error) {
	if x == nil || x.Graph() != s.state().Graph() {
		return nil, errors.New("nodes.Scope: the input is nil, or not in the scope's graph")
	}
	for len(layers) > 0 {
		layer := layers[0]
		if layer == nil {
			return nil, errors.New("nodes.Scope: a layer is nil")
		}
		if splitter, ok := layer.(Splitter); ok {
			if _, linear := splitter.Split(); linear != nil {
				s.state().NoteInput(linear.Weights, x)
			}
		}
		if inputs := s.state().KernelInputs; inputs != nil {
			inputs[Describe(layer).Kernels["kernel"]] = x
		}
		out, applied, err := s.applyFirst(x, layers)
		if cause := s.state().TakeError(); cause != nil {
			err = cause
		}
		if err != nil {
			return nil, setting.InType(err, layer)
		}
		x, layers = out, layers[applied:]
	}
	return x, nil
}

// Fixed returns a node that shares t's elements. If t is not usable it returns nil, and [Scope.Apply] says why.
// A tensor has one node in a graph, so layers that hold the same tensor share a weight.
func (s *Scope) Fixed(name string, t *tensor.Dense) *gorgonia.Node {
	return s.state().Declare(name, t, false)
}

// Learn is [Scope.Fixed] for a tensor that training should change.
func (s *Scope) Learn(name string, t *tensor.Dense) *gorgonia.Node {
	return s.state().Declare(name, t, true)
}

// LearnPenalized is [Scope.Learn] for weights whose Euclidean norm counts in [Scope.Penalty].
func (s *Scope) LearnPenalized(name string, t *tensor.Dense) *gorgonia.Node {
	n := s.Learn(name, t)
	s.state().Penalize(t, scope.Euclidean(n))
	return n
}

// Learnables returns the nodes to give to gorgonia.Grad and to the solver.
func (s *Scope) Learnables() gorgonia.Nodes { return s.state().Learnables() }

// Penalty returns the sum, over the layers' output units, of ‖w‖² if squared and otherwise of ‖w‖.
// For an [Expansion] that is the norm in the kernel's space: ‖w‖² = αᵀ·K(C, C)·α.
func (s *Scope) Penalty(squared bool) (*gorgonia.Node, error) { return s.state().Penalty(squared) }

// Training reports whether the scope is for training, and not for inference.
func (s *Scope) Training() bool { return s.state().Training() }

// Noise returns a node of x's shape that holds new standard normal numbers at each run.
// In an inference scope, or on a machine in gorgonia.EvalMode, it holds zeros.
func (s *Scope) Noise(x *gorgonia.Node) (*gorgonia.Node, error) {
	c := check("Scope.Noise")
	c.Operand("x", x, 0)
	return c.Then(func() (*gorgonia.Node, error) { return op.Noise(x, s.Rand(), s.mode()) })
}

// Rand returns seeded random numbers for an op of your own to draw on as it runs.
func (s *Scope) Rand() *rand.Rand { return s.state().Rand() }

// Reseed restarts all the scope's random numbers, so that a step can be repeated.
func (s *Scope) Reseed(seed uint64) { s.state().Reseed(seed) }

func (s *Scope) mode() op.Mode {
	if s.Training() {
		return op.FollowMachine
	}
	return op.Inference
}

func check(function string) *op.Checker { return &op.Checker{Function: "nodes." + function} }
