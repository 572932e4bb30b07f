// Package program runs terms in order, on memory that it plans once. That costs a small part of a Gorgonia machine's overhead.
package program

import (
	"github.com/pkg/errors"
	"github.com/mercer/mercer/internal/engine/dense"
	"github.com/mercer/mercer/internal/engine/device"
	"github.com/mercer/mercer/internal/graph/op"
	"github.com/mercer/mercer/internal/graph/replay"
	"github.com/mercer/mercer/internal/graph/term"
	"gorgonia.org/gorgonia"
	"gorgonia.org/tensor"
)

// A Program serves one goroutine.
type Program struct {
	// Device takes the products of kernels whose centres are constants. Nil is the processor.
	Device device.Device

	inputs, outputs []*term.Term
	slots           map[*term.Term]*slot
	steps           []*step
}

// Compile prepares to compute some nodes from others, in inference mode. The graph keeps its values, its modes and its statistics.
// Passing constants promises that no variable will change again.
func Compile(inputs, outputs gorgonia.Nodes, constants *op.Constants) *Program {
	r := term.NewReader(term.Measuring)
	var given []*term.Term
	for _, n := range inputs {
		given = append(given, r.Input(n))
	}
	roots := r.Read(outputs...)
	term.Fuse(roots...)
	return New(given, roots, constants)
}

// New prepares to compute some terms from others, in the order given.
func New(inputs, outputs []*term.Term, constants *op.Constants) *Program {
	b := builder{&Program{inputs: inputs, outputs: outputs, slots: map[*term.Term]*slot{}}, constants, map[*term.Term]*op.Runner{}, map[*term.Term]*step{}}
	for _, t := range inputs {
		b.slots[t] = &slot{}
	}
	for _, t := range term.Below(outputs...) {
		b.add(t)
	}
	for _, t := range outputs {
		b.slots[t].lastUse = len(b.steps)
	}
	allocate(b.steps)
	return b.Program
}

// Execute computes the outputs.
func (p *Program) Execute(inputs ...*tensor.Dense) error {
	return replay.Recover(func() (err error) {
		for i, t := range p.inputs {
			if p.slots[t].raw, err = op.Elements(inputs[i], t.Dtype(), t.Shape()); err != nil {
				return errors.Wrapf(err, "the input %q", t.Node.Name())
			}
		}
		for _, s := range p.steps {
			if err := s.execute(); err != nil {
				return err
			}
		}
		return nil
	})
}

// Elements returns those of an output, which last until the next run.
func (p *Program) Elements(output int) []byte { return p.slots[p.outputs[output]].raw }

// Run is [Program.Execute], and returns the outputs, a scalar as a tensor of one element. They last until the next run.
func (p *Program) Run(inputs ...*tensor.Dense) (outputs []*tensor.Dense, err error) {
	if err := p.Execute(inputs...); err != nil {
		return nil, err
	}
	for i, t := range p.outputs {
		outputs = append(outputs, dense.Over(t.Dtype(), p.Elements(i), dense.AtLeastVector(t.Shape())...))
	}
	return outputs, nil
}
