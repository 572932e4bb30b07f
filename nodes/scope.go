package nodes

import (
	"math/rand/v2"
	"slices"

	"github.com/pkg/errors"
	"github.com/mercer/mercer/internal/dense"
	"github.com/mercer/mercer/internal/ops"
	"github.com/mercer/mercer/internal/replay"
	"gorgonia.org/gorgonia"
	"gorgonia.org/tensor"
)

// A Scope is a graph that layers are being added to. It collects their weights.
type Scope struct {
	graph      *gorgonia.ExprGraph
	training   bool
	seed       uint64
	learnables gorgonia.Nodes
	noise      []*rand.PCG
	// norms return, for each layer, the two factors whose columns' inner products are its weights' squared norms.
	norms []func() (a, b *gorgonia.Node, err error)
	err   error
}

// Training returns a scope whose dropout and batch normalisation follow the machine:
// they train, unless it is in gorgonia.EvalMode. The seed drives dropout.
func Training(g *gorgonia.ExprGraph, seed uint64) *Scope {
	return &Scope{graph: g, training: true, seed: seed}
}

// Inference returns a scope whose layers only ever predict.
func Inference(g *gorgonia.ExprGraph) *Scope { return &Scope{graph: g} }

// Apply adds layers to the graph, one on top of another, and returns the last one's output.
func (s *Scope) Apply(x *gorgonia.Node, layers ...Layer) (*gorgonia.Node, error) {
	if x == nil || x.Graph() != s.graph {
		return nil, errors.New("nodes.Scope: the input is nil, or not in the scope's graph")
	}
	for _, layer := range layers {
		if layer == nil {
			return nil, errors.New("nodes.Scope: a layer is nil")
		}
		out, err := layer.Apply(s, x)
		if s.err != nil {
			err, s.err = s.err, nil
		}
		if err != nil {
			return nil, errors.Wrapf(err, "%T", layer)
		}
		x = out
	}
	return x, nil
}

// Fixed returns a node that shares t's elements. If t is not usable it returns nil, and [Scope.Apply] says why.
func (s *Scope) Fixed(name string, t *tensor.Dense) *gorgonia.Node {
	own, err := dense.Contiguous(t)
	switch {
	case t == nil:
		s.err = errors.Errorf("it has no %s: call Start first", name)
	case err != nil:
		s.err = errors.Wrap(err, name)
	case own != t:
		s.err = errors.Errorf("%s is a view or is transposed: materialise it", name)
	default:
		return replay.Variable(s.graph, name, t)
	}
	return nil
}

// Learn is [Scope.Fixed] for a tensor that training should change.
func (s *Scope) Learn(name string, t *tensor.Dense) *gorgonia.Node {
	n := s.Fixed(name, t)
	if n != nil {
		s.learnables = append(s.learnables, n)
	}
	return n
}

// LearnPenalized is [Scope.Learn] for weights whose Euclidean norm counts in [Scope.Penalty].
func (s *Scope) LearnPenalized(name string, t *tensor.Dense) *gorgonia.Node {
	n := s.Learn(name, t)
	s.norms = append(s.norms, func() (a, b *gorgonia.Node, err error) { return n, n, nil })
	return n
}

// Learnables returns the nodes to give to gorgonia.Grad and to the solver.
func (s *Scope) Learnables() gorgonia.Nodes { return slices.Clone(s.learnables) }

// Penalty returns the sum, over the layers' output units, of ‖w‖² if squared and otherwise of ‖w‖.
// For an [Expansion] that is the norm in the kernel's space: ‖w‖² = αᵀ·K(C, C)·α.
func (s *Scope) Penalty(squared bool) (*gorgonia.Node, error) {
	if len(s.norms) == 0 {
		return nil, errors.New("nodes.Scope: no layer has weights to penalise")
	}
	terms := make(gorgonia.Nodes, len(s.norms))
	for i, factors := range s.norms {
		a, b, err := factors()
		if err != nil {
			return nil, err
		}
		if terms[i], err = ops.Norms(a, b, !squared); err != nil {
			return nil, err
		}
	}
	return ops.WeightedSum(slices.Repeat([]float64{1}, len(terms)), terms...)
}

// Reseed restarts dropout's random numbers, so that a step can be repeated.
func (s *Scope) Reseed(seed uint64) {
	for i, source := range s.noise {
		source.Seed(seed, uint64(i))
	}
}

func (s *Scope) newNoise() *rand.PCG {
	s.noise = append(s.noise, rand.NewPCG(s.seed, uint64(len(s.noise))))
	return s.noise[len(s.noise)-1]
}
