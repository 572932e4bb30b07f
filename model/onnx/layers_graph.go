package onnx

import (
	"math"

	"github.com/pkg/errors"
	"github.com/mercer/mercer/internal/engine/dense"
	"github.com/mercer/mercer/internal/graph/op"
	"github.com/mercer/mercer/nodes"
	"gorgonia.org/tensor"
)

// exportGraph adds each step in turn. It follows the shapes that they have in a batch of one row.
func exportGraph(l layer, x value) (_ value, err error) {
	values, shapes := []value{x}, []tensor.Shape{dense.Batch(1, l.in)}
	for i, part := range l.Inner() {
		d := nodes.Describe(part)
		in, from := dense.Pick(values, *d.Lists["inputs"]), dense.Pick(shapes, *d.Lists["inputs"])
		var shape []int
		switch t, inner := *d.Tensors["value"], *d.Layer["layer"]; {
		case t != nil:
			x, shape = l.weights(rowMajor(t), t.Shape()...), t.Shape()
		case inner != nil:
			x, shape, err = l.apply(inner, in[0], from[0][1:])
			shape = dense.Batch(from[0][0], shape)
		default:
			form := op.Form{Kind: *d.Texts["op"], Ints: *d.Lists["ints"], Numbers: []float64{*d.Floats["number"]}}
			x = l.primitive(form, values[0], in, from[0])
			shape, err = form.ForBatch(1, from[0]).Shape(from)
		}
		if err != nil {
			return "", errors.Wrapf(err, "step %d", i)
		}
		values, shapes = append(values, x), append(shapes, shape)
	}
	return x, nil
}

// namesakes holds ONNX's names for the primitives that it has too, for doubles.
var namesakes = map[string]string{
	op.KindAdd: "Add", op.KindSubtract: "Sub", op.KindMultiply: "Mul", "divide": "Div", "power": "Pow", "least": "Min", "greatest": "Max",
	"abs": "Abs", "floor": "Floor", "sin": "Sin", "exp": "Exp", "ln": "Log", "sqrt": "Sqrt", "neg": "Neg", "inv": "Reciprocal",
	"tanh": "Tanh", "sigmoid": "Sigmoid",
}

var comparisons = map[string]string{
	"less": "Less", "greater": "Greater", "at_most": "LessOrEqual", "at_least": "GreaterOrEqual", "equal": "Equal",
}

// primitive adds a step's op, whose first input has some shape. The first axis of batch counts the rows.
func (g *graph) primitive(f op.Form, batch value, in []value, shape []int) value {
	withAxis := func(name string) value { return g.node("", name, in, intAttribute("axis", f.Ints[0])) }
	switch x := in[0]; f.Kind {
	case op.KindReshape:
		return g.reshape(x, f.Ints...)
	case op.KindBroadcast:
		rows := g.node("", "Shape", []value{batch}, intAttribute("end", 1))
		return g.op("Expand", x, g.node("", "Concat", []value{rows, g.list(f.Ints...)}, intAttribute("axis", 0)))
	case op.KindTranspose:
		return g.transpose(x, f.Ints...)
	case op.KindSlice:
		return g.op("Slice", x, g.list(f.Ints[1]), g.list(f.Ints[1]+f.Ints[2]*f.Ints[3]), g.list(f.Ints[0]), g.list(f.Ints[3]))
	case op.KindConcat:
		return withAxis("Concat")
	case op.KindGather:
		in[1] = g.cast(in[1], typeInt64)
		return withAxis("Gather")
	case op.KindSum:
		return g.op("ReduceSum", x, g.list(f.Ints...))
	case op.KindMean:
		return g.node("", "ReduceMean", in, intsAttribute("axes", f.Ints...))
	case op.KindMax:
		return g.node("", "ReduceMax", in, intsAttribute("axes", f.Ints...))
	case op.KindSoftmax:
		return withAxis("Softmax")
	case op.KindLogSoftmax:
		return withAxis("LogSoftmax")
	case op.KindMatMul:
		// ONNX Runtime 1.16 would fuse a MatMul with any Transpose before it, into an operator that it lacks for doubles.
		equation := []string{"...ij,", "...ji,"}[f.Ints[0]] + []string{"...jk", "...kj"}[f.Ints[1]] + "->...ik"
		return g.node("", "Einsum", in, stringAttribute("equation", equation))
	case op.KindMaxPool, op.KindAveragePool:
		return g.pool(x, f, shape)
	case op.KindRectify:
		return g.op("Add", g.op("Relu", x), g.times(g.op("Min", x, g.scalar(0)), f.Numbers[0]))
	}
	return g.function(f.Kind, in...)
}

// function adds one that works element by element.
func (g *graph) function(kind string, in ...value) value {
	switch x := in[0]; kind {
	case "unequal":
		return g.cast(g.op("Not", g.op("Equal", in...)), typeDouble)
	case "sign":
		return g.op("Where", g.op("Less", x, g.scalar(0)), g.scalar(-1), g.scalar(1))
	case "ceil":
		return g.op("Neg", g.op("Floor", g.op("Neg", x)))
	case "cos":
		return g.op("Sin", g.plus(x, math.Pi/2))
	case "expm1":
		return g.plus(g.op("Exp", x), -1)
	case "log2":
		return g.times(g.op("Log", x), 1/math.Ln2)
	case "log1p":
		return g.op("Log", g.plus(x, 1))
	case "cube":
		return g.op("Mul", x, g.op("Mul", x, x))
	case "invSqrt":
		return g.op("Reciprocal", g.op("Sqrt", x))
	case "softplus":
		return g.op("Add", g.op("Relu", x), g.function("log1p", g.op("Exp", g.op("Neg", g.op("Abs", x)))))
	}
	if name := comparisons[kind]; name != "" {
		return g.cast(g.op(name, in...), typeDouble)
	}
	return g.op(namesakes[kind], in...)
}

// pool pads the last two axes in turn, gathers the windows along each, and reduces those. ONNX Runtime's own AveragePool is for floats.
func (g *graph) pool(x value, f op.Form, shape []int) value {
	p, reduce, padding := f.Pooling(shape), "ReduceMean", 0.0
	if f.Kind == op.KindMaxPool {
		reduce, padding = "ReduceMax", math.Inf(-1)
	}
	for i := range 2 {
		axis, pads := len(shape)-2+i, make([]int, 2*len(shape))
		pads[axis], pads[len(shape)+axis] = p.Pad[i], max(0, (p.Positions[i]-1)*p.Stride[i]+p.Size[i]-p.Pad[i]-shape[axis])
		x = g.windows(g.op("Pad", x, g.list(pads...), g.scalar(padding)), axis, p.Positions[i], p.Size[i], p.Stride[i], 1)
		x = g.node("", reduce, []value{x}, intsAttribute("axes", axis+1), intAttribute("keepdims", 0))
	}
	return x
}
