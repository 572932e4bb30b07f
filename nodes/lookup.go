package nodes

import (
	"github.com/mercer/mercer/internal/graph/op"
	"gorgonia.org/gorgonia"
	"gorgonia.org/tensor"
)

func init() { register(&Lookup{}) }

// Lookup is a table of cells. A row gets the sum of the Values of every cell j for which
//
//	Low[j] ≤ x[Source[j]] < High[j]
//
// So it holds a step function of each number, or a value for each category. Cells of one feature that follow each other
// upwards are searched by bisection, so thousands cost little. You give the cells, and they are not trained.
type Lookup struct {
	weightless

	Source    *tensor.Dense // (cells), whole numbers from 0
	Low, High *tensor.Dense // (cells)
	Values    *tensor.Dense // (cells, outputs)
}

// Describe implements [Describer].
func (l *Lookup) Describe(f *Fields) {
	f.Type("lookup")
	f.Tensor("source", &l.Source)
	f.Tensor("low", &l.Low)
	f.Tensor("high", &l.High)
	f.Tensor("values", &l.Values)
}

// Apply implements [Layer].
func (l *Lookup) Apply(s *Scope, x *gorgonia.Node) (*gorgonia.Node, error) {
	values := s.Fixed("values", l.Values)
	return applyIntervals("Lookup", s, x, Ramps{Source: l.Source, Low: l.Low, High: l.High}, func(x, source, low, high *gorgonia.Node) (*gorgonia.Node, error) {
		c := check("Lookup")
		c.Operand("x", x, 2)
		c.Same("Source has %d elements", source.Shape()[0], "Values has %d rows", c.Operand("Values", values, 2)[0])
		return c.Then(func() (*gorgonia.Node, error) { return op.Lookup(x, source, low, high, values) })
	})
}
