// Package scope is the inside of a nodes.Scope, which the packages that train need and users do not.
// A *nodes.Scope converts to a *State.
package scope

import (
	"math/rand/v2"
	"slices"

	"github.com/pkg/errors"
	"github.com/mercer/mercer/internal/engine/dense"
	"github.com/mercer/mercer/internal/graph/op"
	"github.com/mercer/mercer/internal/graph/replay"
	"github.com/mercer/mercer/kernel"
	"gorgonia.org/gorgonia"
	"gorgonia.org/tensor"
)

// State is what layers have declared in one graph.
type State struct {
	// KernelInputs, if it is set, gets the input of each layer, under the field that holds its kernel.
	KernelInputs map[*kernel.Kernel]*gorgonia.Node
	// Mirrored, if a trainer fills it, says which rows of the batch an augmentation mirrors, in place of chance.
	Mirrored []bool

	graph    *gorgonia.ExprGraph
	training bool
	seed     uint64
	noise    []*rand.PCG

	// variables holds those of any scope among the graph's first so many nodes, under their first bytes.
	variables map[*byte]*gorgonia.Node
	scanned   int

	declared   map[*tensor.Dense]*gorgonia.Node
	inputs     map[*tensor.Dense]*gorgonia.Node // of each layer that can be split, under its weights
	reparams   map[*tensor.Dense]Reparam
	learnables gorgonia.Nodes
	penalized  map[*tensor.Dense]bool
	norms      []Norm
	err        error
}

// These name the variables of an attached expansion that a graph's file of the first release lacks.
const (
	HeadLinear = "expansion_linear"
	HeadGain   = "expansion_gain"
)

// A Norm returns two factors, whose columns' inner products are the squared norms of a layer's units.
type Norm func() (a, b *gorgonia.Node, err error)

// A Reparam computes a tensor from other weights.
type Reparam struct {
	Build func() (*gorgonia.Node, error)
	// Penalized says that those other weights bear the tensor's penalty.
	Penalized bool
}

// New returns an empty state.
func New(g *gorgonia.ExprGraph, training bool, seed uint64) *State {
	return &State{
		graph: g, training: training, seed: seed, penalized: map[*tensor.Dense]bool{},
		declared: map[*tensor.Dense]*gorgonia.Node{}, inputs: map[*tensor.Dense]*gorgonia.Node{},
		reparams: map[*tensor.Dense]Reparam{}, variables: map[*byte]*gorgonia.Node{},
	}
}

// Graph returns the graph that is being built.
func (s *State) Graph() *gorgonia.ExprGraph { return s.graph }

// Training reports whether the graph is for training.
func (s *State) Training() bool { return s.training }

// Substitute makes a layer that declares t, however deep it lies, get a reparameterisation of it.
func (s *State) Substitute(t *tensor.Dense, reparam Reparam) {
	s.reparams[t], s.penalized[t] = reparam, reparam.Penalized
}

// NoteInput notes the input of the layer whose linear map has these weights.
func (s *State) NoteInput(weights *tensor.Dense, input *gorgonia.Node) { s.inputs[weights] = input }

// InputOf returns what was last noted for these weights, or nil.
func (s *State) InputOf(weights *tensor.Dense) *gorgonia.Node { return s.inputs[weights] }

// Learns reports whether t was declared as a weight to train.
func (s *State) Learns(t *tensor.Dense) bool { return s.learnables.Contains(s.declared[t]) }

// Declare returns the one node for t. After a failure it returns nil, and [State.TakeError] says why.
func (s *State) Declare(name string, t *tensor.Dense, learn bool) *gorgonia.Node {
	reparam, replaced := s.reparams[t]
	if _, known := s.declared[t]; !known {
		build := func() (*gorgonia.Node, error) { return s.variable(name, t) }
		if replaced {
			build = reparam.Build
		}
		n, err := build()
		if err != nil {
			s.err = err
			return nil
		}
		s.declared[t] = n
	}
	n := s.declared[t]
	if learn && !replaced {
		s.Learn(n)
	}
	return n
}

func (s *State) variable(name string, t *tensor.Dense) (*gorgonia.Node, error) {
	switch own, err := dense.Contiguous(t); {
	case t == nil:
		return nil, errors.Errorf("it has no %s: call Start first", name)
	case err != nil:
		return nil, errors.Wrap(err, name)
	case own != t:
		return nil, errors.Errorf("%s is a view or is transposed: materialise it", name)
	}
	// With two nodes over one memory, a solver would step each by its own part of the gradient.
	for _, n := range s.graph.AllNodes()[min(s.scanned, len(s.graph.AllNodes())):] {
		if first := replay.Memory(n); first != nil {
			s.variables[first] = n
		}
	}
	s.scanned = len(s.graph.AllNodes())
	if n := s.variables[&t.Raw[0]]; n != nil && n.Dtype() == t.Dtype() && slices.Equal(n.Shape(), t.Shape()) {
		return n, nil
	}
	return replay.Variable(s.graph, name, t), nil
}

// TakeError returns, and forgets, the reason why a declaration failed.
func (s *State) TakeError() (err error) {
	err, s.err = s.err, nil
	return err
}

// Learn adds a variable to those to train.
func (s *State) Learn(n *gorgonia.Node) {
	if !s.learnables.Contains(n) {
		s.learnables = append(s.learnables, n)
	}
}

// Learnables returns the variables to train.
func (s *State) Learnables() gorgonia.Nodes { return slices.Clone(s.learnables) }

// Penalize adds the norm of t to the penalty, once. A nil t is a weight that has no tensor.
func (s *State) Penalize(t *tensor.Dense, norm Norm) {
	if t == nil || !s.penalized[t] {
		s.penalized[t], s.norms = true, append(s.norms, norm)
	}
}

// Euclidean is the ordinary norm of a node.
func Euclidean(n *gorgonia.Node) Norm {
	return func() (a, b *gorgonia.Node, err error) { return n, n, nil }
}

// Penalty returns the sum of the units' norms, or of their squares.
func (s *State) Penalty(squared bool) (*gorgonia.Node, error) {
	if len(s.norms) == 0 {
		return nil, errors.New("nodes.Scope: no layer has weights to penalise")
	}
	terms := make(gorgonia.Nodes, len(s.norms))
	for i, factors := range s.norms {
		a, b, err := factors()
		if err != nil {
			return nil, err
		}
		if terms[i], err = op.Norms(a, b, !squared); err != nil {
			return nil, err
		}
	}
	return op.Sum(terms...)
}

// Rand returns a further source of random numbers, which [State.Reseed] restarts.
func (s *State) Rand() *rand.Rand {
	s.noise = append(s.noise, rand.NewPCG(s.seed, uint64(len(s.noise))))
	return rand.New(s.noise[len(s.noise)-1])
}

// Reseed restarts every source.
func (s *State) Reseed(seed uint64) {
	for i, source := range s.noise {
		source.Seed(seed, uint64(i))
	}
}
