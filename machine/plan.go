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
	gradientOf map[*gorgonia.Node]*gorgonia.Node
	// awaited are variables that only a statement needs, and that had no value.
	awaited gorgonia.Nodes
}

func (p *plan) stale() bool {
	return p.reader.Stale() || slices.ContainsFunc(p.awaited, func(n *gorgonia.Node) bool { return n.Value() != nil })
}

func (m *Machine) compile(moving map[*gorgonia.Node]bool) (*plan, error) {
	p := &plan{reader: term.NewReader(term.Inference), gradientOf: m.gradientNodes()}
	if m.trains() {
		p.reader.Mode = term.Training
	}
	p.reader.Noise, p.reader.Moving = rand.New(m.noise), moving
	nodes, err := p.requests(m)
	if err != nil {
		return nil, err
	}
	later := map[*gorgonia.Node]func(*term.Term){}
	for _, n := range replay.Below(p.isGradient, nodes...) {
		if p.isGradient(n) {
			p.reader.Tap(p.gradientOf[n])
			later[p.gradientOf[n]] = p.reader.Later(n)
		}
	}
	p.roots = p.reader.Read(nodes...)
	if term.Fuse(p.roots...); m.trains() {
		err = p.differentiate(m, later)
	}
	if err == nil {
		p.program = program.New(nil, p.roots, nil)
	}
	return p, err
}

// requests returns the nodes whose values are wanted: the outputs, and what the graph's statements take.
func (p *plan) requests(m *Machine) (gorgonia.Nodes, error) {
	nodes, needed := slices.Clone(m.outputs), replay.Below(p.isGradient, m.outputs...)
	if slices.ContainsFunc(needed, p.needsStockPass) {
		return nil, errors.New("an output is computed from a gradient: put that gradient's cost first, and list its variables as weights")
	}
	for _, n := range nodes {
		p.deliveries = append(p.deliveries, toOutput(n))
	}
	for _, statement := range nodes[0].Graph().AllNodes() {
		operands := replay.Children(statement)
		// A machine that only predicts must not take a training step that the user has written with Set.
		sets := term.IsSet(statement) && operands[0].IsVar() && (m.trains() || operands[0].Deriv() == nil)
		if into := term.ReadInto(statement); into != nil && p.canCompute(operands[0], needed) {
			nodes, p.deliveries = append(nodes, operands[0]), append(p.deliveries, toRead(operands[0], into))
		} else if sets && p.canCompute(operands[1], needed) {
			nodes, p.deliveries = append(nodes, operands[1]), append(p.deliveries, toVariable(operands[0]))
		}
	}
	return nodes, nil
}

// differentiate adds the weights' gradients to the results, and hands some nodes' gradients to the functions that wait for them.
func (p *plan) differentiate(m *Machine, later map[*gorgonia.Node]func(*term.Term)) error {
	grads, err := term.Gradients(p.roots[0], p.reader.Read(m.weights...))
	if err != nil {
		return err
	}
	gradient := func(n *gorgonia.Node) *term.Term { return grads[p.reader.Read(n)[0]] }
	for _, w := range m.weights {
		if gradient(w) == nil {
			return errors.Errorf("the cost has no gradient in the weight %s", replay.Describe(w))
		}
		p.roots, p.deliveries = append(p.roots, gradient(w)), append(p.deliveries, toGradient(w))
	}
	for n, set := range later {
		if gradient(n) == nil {
			return errors.Errorf("the gradient of %s cannot be read: it lies inside a fused op", replay.Describe(n))
		}
		set(gradient(n))
	}
	return nil
}

// gradientNodes maps the nodes in which gorgonia.Grad has put the cost's gradients to those that they are the gradients of.
// The machine's own gradients take their place. It is empty if Grad was called for another cost.
func (m *Machine) gradientNodes() map[*gorgonia.Node]*gorgonia.Node {
	of, cost := map[*gorgonia.Node]*gorgonia.Node{}, m.outputs[0]
	isAbove := func(n *gorgonia.Node) bool { return n != cost && replay.Below(nil, n).Contains(cost) }
	if seed := cost.Deriv(); seed == nil || replay.Children(seed) != nil || slices.ContainsFunc(seed.DerivOf(), isAbove) {
		return of
	}
	forward := replay.Below(nil, cost)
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

func (p *plan) isGradient(n *gorgonia.Node) bool { return p.gradientOf[n] != nil }

// needsStockPass reports whether a node is part of some other gradient, and reads what a stock op keeps when it runs.
func (p *plan) needsStockPass(n *gorgonia.Node) bool {
	return !p.isGradient(n) && term.NeedsForwardPass(n)
}

// canCompute reports whether a statement's operand has all that it needs, beyond what the outputs do.
func (p *plan) canCompute(operand *gorgonia.Node, needed gorgonia.Nodes) bool {
	below, before := replay.Below(p.isGradient, operand), len(p.awaited)
	for _, n := range below {
		if n.IsVar() && n.Value() == nil && !needed.Contains(n) {
			p.awaited = append(p.awaited, n)
		}
	}
	return len(p.awaited) == before && !slices.ContainsFunc(below, p.needsStockPass)
}
