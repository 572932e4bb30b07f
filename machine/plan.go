package machine

import (
	"math/rand/v2"
	"slices"

	"github.com/pkg/errors"
	"github.com/mercer/mercer/internal/graph/program"
	"github.com/mercer/mercer/internal/graph/replay"
	"github.com/mercer/mercer/internal/graph/term"
	"gorgonia.org/gorgonia"
)

// A plan is what a machine computes, and where each result goes.
type plan struct {
	reader     *term.Reader
	roots      []*term.Term
	deliveries []delivery // one for each root
	program    *program.Program
	// awaited are variables that only a Read needs, and that had no value.
	awaited gorgonia.Nodes
}

func (p *plan) stale() bool {
	return p.reader.Stale() || slices.ContainsFunc(p.awaited, func(n *gorgonia.Node) bool { return n.Value() != nil })
}

func (m *Machine) compile(moving map[*gorgonia.Node]bool) (*plan, error) {
	p := &plan{reader: term.NewReader(term.Inference)}
	if m.trains() {
		p.reader.Mode = term.Training
	}
	p.reader.Noise, p.reader.Moving = rand.New(m.noise), moving
	gradientOf := m.gradientNodes()
	isGradient := func(n *gorgonia.Node) bool { return gradientOf[n] != nil }
	nodes := slices.Clone(m.outputs)
	for _, n := range m.outputs {
		p.deliveries = append(p.deliveries, toOutput(n))
	}
	needed := replay.Below(isGradient, nodes...)
	if slices.ContainsFunc(needed, func(n *gorgonia.Node) bool { return !isGradient(n) && term.NeedsForwardPass(n) }) {
		return nil, errors.New("an output is computed from a gradient: put that gradient's cost first, and list its variables as weights")
	}
	for _, read := range nodes[0].Graph().AllNodes() {
		if into := term.ReadInto(read); into != nil && p.canRead(read, needed, isGradient) {
			n := replay.Children(read)[0]
			nodes, p.deliveries = append(nodes, n), append(p.deliveries, toRead(n, into))
		}
	}
	later := map[*gorgonia.Node]func(*term.Term){}
	for _, n := range replay.Below(isGradient, nodes...) {
		if isGradient(n) {
			p.reader.Tap(gradientOf[n])
			later[n] = p.reader.Later(n)
		}
	}
	p.roots = p.reader.Read(nodes...)
	term.Fuse(p.roots...)
	if m.trains() {
		grads, err := term.Gradients(p.roots[0], p.reader.Read(m.weights...))
		if err != nil {
			return nil, err
		}
		gradient := func(n *gorgonia.Node) *term.Term { return grads[p.reader.Read(n)[0]] }
		for _, w := range m.weights {
			if gradient(w) == nil {
				return nil, errors.Errorf("the cost has no gradient in the weight %s", replay.Describe(w))
			}
			p.roots, p.deliveries = append(p.roots, gradient(w)), append(p.deliveries, toGradient(w))
		}
		for n, set := range later {
			if gradient(gradientOf[n]) == nil {
				return nil, errors.Errorf("the gradient of %s cannot be read: it lies inside a fused op", replay.Describe(gradientOf[n]))
			}
			set(gradient(gradientOf[n]))
		}
	}
	p.program = program.New(nil, p.roots, nil)
	return p, nil
}

// gradientNodes maps the nodes in which gorgonia.Grad has put the cost's gradients to those that they are the gradients of.
// The machine's own gradients take their place.
func (m *Machine) gradientNodes() map[*gorgonia.Node]*gorgonia.Node {
	of, forward := map[*gorgonia.Node]*gorgonia.Node{}, replay.Below(nil, m.outputs[0])
	trained := replay.Above(forward, m.weights...)
	for _, n := range forward {
		if trained[n] && n.Deriv() != nil && replay.Children(n.Deriv()) != nil {
			of[n.Deriv()] = n
		}
	}
	for _, n := range forward {
		delete(of, n)
	}
	return of
}

// canRead reports whether a Read can fire. One that is of another cost's gradient, or of an input that has no value, cannot.
func (p *plan) canRead(read *gorgonia.Node, needed gorgonia.Nodes, isGradient func(*gorgonia.Node) bool) bool {
	can := true
	for _, n := range replay.Below(isGradient, read) {
		switch {
		case isGradient(n) || needed.Contains(n):
		case n.IsVar() && n.Value() == nil:
			can, p.awaited = false, append(p.awaited, n)
		case term.NeedsForwardPass(n) || n.DerivOf() != nil && replay.Children(n) != nil:
			can = false
		}
	}
	return can
}
