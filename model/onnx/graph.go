package onnx

import (
	"encoding/binary"
	"fmt"

	"github.com/mercer/mercer/dataset"
	"github.com/mercer/mercer/internal/engine/dense"
	"gorgonia.org/tensor"
)

// A value names a tensor in the graph. Unless it holds indices or comes from outside, it is of doubles.
type value string

// A graph is an ONNX graph that is being written.
type graph struct {
	body    message
	dtype   tensor.Dtype // the model's
	outputs []string
	taken   map[value]bool // names that the user chose
	values  int
	count   value // of the rows that were given
}

func newGraph(dtype tensor.Dtype, outputs []string, columns []dataset.Column) *graph {
	g := &graph{dtype: dtype, outputs: outputs, taken: map[value]bool{}}
	for _, column := range columns {
		g.taken[value(column.Name)] = true
	}
	return g
}

func (g *graph) newValue(hint string) value {
	for {
		g.values++
		if name := value(fmt.Sprint(hint, "_", g.values)); !g.taken[name] {
			return name
		}
	}
}

func (g *graph) input(name string, element elementType, rowShape ...int) value {
	g.body = g.body.bytes(graphInput, batchMessage(value(name), element, rowShape))
	return value(name)
}

// atLeastOne gives a batch that has no rows one of zeros, since runtimes fail on some products of none.
func (g *graph) atLeastOne(x value, rowShape []int) value {
	g.count = g.op("Slice", g.op("Shape", x), g.list(0), g.list(1))
	lacking := g.cast(g.op("Equal", g.count, g.list(0)), typeInt64)
	zeros := g.op("Expand", g.scalar(0), g.node("", "Concat", []value{lacking, g.list(rowShape...)}, intAttribute("axis", 0)))
	return g.node("", "Concat", []value{x, zeros}, intAttribute("axis", 0))
}

// finish makes x one of the graph's outputs, without any such row.
func (g *graph) finish(output, x value, element elementType, width int) {
	x = g.op("Slice", x, g.list(0), g.count, g.list(0))
	g.body = g.body.bytes(graphNode, nodeMessage("", "Identity", []value{x}, output, nil)).
		bytes(graphOutput, batchMessage(output, element, []int{width}))
}

func (g *graph) node(domain, op string, inputs []value, attributes ...attribute) value {
	output := g.newValue(op)
	g.body = g.body.bytes(graphNode, nodeMessage(domain, op, inputs, output, attributes))
	return output
}

// op applies a standard operator that needs no attributes.
func (g *graph) op(name string, inputs ...value) value { return g.node("", name, inputs) }

func (g *graph) constant(element elementType, shape []int, elements []byte) value {
	name := g.newValue("constant")
	g.body = g.body.bytes(graphInitializer, tensorMessage(name, element, shape, elements))
	return name
}

// weights stores t, under the given shape, in the model's own precision. The runtime widens it once, as it loads.
func (g *graph) weights(t *tensor.Dense, shape ...int) value {
	return g.cast(g.constant(g.element(), shape, t.Raw), typeDouble)
}

// element returns the model's precision.
func (g *graph) element() elementType {
	if g.dtype == tensor.Float64 {
		return typeDouble
	}
	return typeFloat
}

func (g *graph) doubles(numbers []float64) value {
	return g.constant(typeDouble, []int{len(numbers)}, dense.Of(numbers, len(numbers)).Raw)
}

func (g *graph) scalar(number float64) value { return g.doubles([]float64{number}) }

func (g *graph) indices(numbers []int, shape ...int) value {
	var elements []byte
	for _, number := range numbers {
		elements = binary.LittleEndian.AppendUint64(elements, uint64(number))
	}
	return g.constant(typeInt64, shape, elements)
}

func (g *graph) list(numbers ...int) value { return g.indices(numbers, len(numbers)) }

func (g *graph) plus(x value, number float64) value  { return g.op("Add", x, g.scalar(number)) }
func (g *graph) times(x value, number float64) value { return g.op("Mul", x, g.scalar(number)) }

func (g *graph) cast(x value, to elementType) value {
	return g.node("", "Cast", []value{x}, intAttribute("to", int(to)))
}

// reshape cuts x into rows of the given shape, however many that makes.
func (g *graph) reshape(x value, rowShape ...int) value {
	return g.op("Reshape", x, g.list(dense.Batch(-1, rowShape)...))
}

func (g *graph) transpose(x value, axes ...int) value {
	return g.node("", "Transpose", []value{x}, intsAttribute("perm", axes...))
}

// concat joins values along their second axis.
func (g *graph) concat(parts []value) value {
	return g.node("", "Concat", parts, intAttribute("axis", 1))
}

// gather takes some columns of a matrix.
func (g *graph) gather(x value, columns ...int) value {
	return g.node("", "Gather", []value{x, g.list(columns...)}, intAttribute("axis", 1))
}

// reduce applies an operator, such as ReduceMean, along the second axis.
func (g *graph) reduce(op string, x value) value {
	return g.node("", op, []value{x}, intsAttribute("axes", 1))
}
