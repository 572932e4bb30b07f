package extract

import (
	"bytes"
	"fmt"
	"slices"

	"github.com/mercer/mercer/internal/engine/dense"
	"github.com/mercer/mercer/internal/graph/op"
	"github.com/mercer/mercer/internal/graph/term"
	"github.com/mercer/mercer/nodes"
)

// A value is a term that varies, as the steps hold it.
type value struct {
	index int   // among the input and the steps' results
	held  []int // the shape of a row there
	// stride is how far apart the rows begin in the term's elements. Those are (anything, batch, stride).
	stride int
}

// A place is where the batch lies in a shape: along an axis, which is (anything, batch, within). Its axis is −1 for a batch of one.
type place struct{ axis, within int }

const mixes = "mixes the rows of a batch, so it has no value for a row by itself"

func (e *extractor) placeOf(t *term.Term) place {
	stride, suffix := e.value(t).stride, 1
	if e.batch == 1 {
		return place{-1, 1}
	}
	for axis, length := range slices.Backward(t.Shape()) {
		if stride%suffix == 0 && suffix*length%(stride*e.batch) == 0 {
			return place{axis, stride / suffix}
		}
		suffix *= length
	}
	refuse(t, mixes)
	return place{}
}

func (p place) stride(shape []int) int { return p.within * dense.Size(shape[p.axis+1:]) }

// rowShape returns the shape that a term would have in a batch of one.
func (e *extractor) rowShape(shape []int, p place) []int {
	shape = slices.Clone(shape)
	if p.axis >= 0 {
		shape[p.axis] /= e.batch
	}
	return shape
}

func (e *extractor) add(s step) int {
	e.steps = append(e.steps, s)
	return len(e.steps)
}

// shaped returns the index of a value in rows of some shape.
func (e *extractor) shaped(v value, row []int) int {
	if slices.Equal(v.held, row) {
		return v.index
	}
	return e.add(step{inputs: []int{v.index}, form: op.Primitive(op.KindReshape, row...)})
}

// apply adds the layers that make t of x. They take the first axis for their batch, which may have several places for each row.
func (e *extractor) apply(t, x *term.Term, layers []nodes.Layer) value {
	v := e.value(x)
	if kind := nodes.Describe(layers[0]).Type; kind == "relu" || kind == "tanh" {
		v.index = e.add(step{inputs: []int{v.index}, layer: layers[0]})
		return v
	}
	p := e.placeOf(x)
	if p.axis > 0 {
		refuse(t, mixes)
	}
	in, out := e.rowShape(x.Shape(), p), e.rowShape(t.Shape(), p)
	if in[0] > 1 {
		v.index = e.add(step{inputs: []int{v.index}, form: op.Primitive(op.KindReshape, in[1:]...), split: true})
	} else if len(v.held) == 0 || !flattens(layers[0]) {
		v.index = e.shaped(v, in[1:])
	}
	for _, layer := range layers {
		v.index = e.add(step{inputs: []int{v.index}, layer: layer, split: in[0] > 1})
	}
	if v.held, v.stride = out[1:], p.stride(t.Shape()); out[0] > 1 {
		v.index, v.held = e.shaped(v, out), out
	}
	return v
}

func flattens(layer nodes.Layer) bool { return nodes.Describe(layer).Ints["width"] != nil }

// primitive adds the op, with one more axis in front for the rows.
func (e *extractor) primitive(t *term.Term) value {
	var p *place
	for i, arg := range t.Args {
		if e.vary(arg) {
			own := e.follow(t, i, e.placeOf(arg))
			if p != nil && *p != own {
				refuse(t, mixes)
			}
			p = &own
		}
	}
	s, row := step{form: e.forRows(t, *p)}, e.rowShape(t.Shape(), *p)
	for i, arg := range t.Args {
		if e.vary(arg) {
			s.inputs = append(s.inputs, e.shaped(e.value(arg), e.rowShape(arg.Shape(), e.placeOf(arg))))
		} else {
			s.inputs = append(s.inputs, e.constant(t, i, *p))
		}
	}
	return value{e.add(s), row, p.stride(t.Shape())}
}

// follow returns the place in a primitive's result of a batch that has some place in an argument.
func (e *extractor) follow(t *term.Term, arg int, p place) place {
	last, separate := len(t.Args[arg].Shape())-1, true
	switch block := e.batch * p.within; {
	case t.Kind == op.KindGather:
		separate = e.vary(t.Args[0]) != e.vary(t.Args[1]) && (arg == 1 || p.axis != 0)
	case p.axis < 0:
	case t.Kind == op.KindTranspose:
		p.axis = slices.Index(t.Ints, p.axis)
	case t.Kind == op.KindSlice:
		separate = p.axis != t.Ints[0] || t.Ints[1]%block == 0 && t.Ints[2]%block == 0 && t.Ints[3] == 1
	case t.Kind == op.KindMaxPool || t.Kind == op.KindAveragePool:
		separate = p.axis < last-1
	case t.Kind == op.KindMatMul && p.axis >= last-1:
		if t.Ints[arg] == 1 {
			p.axis = 2*last - 1 - p.axis
		}
		separate = p.axis == last-1+arg
	case alongAxes(t.Kind):
		separate = !slices.Contains(t.Ints, p.axis)
	}
	if !separate {
		refuse(t, mixes)
	}
	return p
}

func alongAxes(kind string) bool {
	return slices.Contains([]string{op.KindSum, op.KindMean, op.KindMax, op.KindSoftmax, op.KindLogSoftmax}, kind)
}

// forRows returns a primitive's form as a step holds it.
func (e *extractor) forRows(t *term.Term, p place) op.Form {
	f, axes := t.Form, 0 // how many of Ints, from the first, are axes
	f.Ints = slices.Clone(f.Ints)
	switch {
	case f.Kind == op.KindBroadcast:
		f.Ints = e.rowShape(f.Ints, p)
	case f.Kind == op.KindTranspose:
		f.Ints = dense.Batch(-1, f.Ints)
		axes = len(f.Ints)
	case f.Kind == op.KindSlice:
		if axes = 1; f.Ints[0] == p.axis {
			f.Ints[1], f.Ints[2] = f.Ints[1]/e.batch, f.Ints[2]/e.batch
		}
	case alongAxes(f.Kind) || f.Kind == op.KindConcat || f.Kind == op.KindGather && e.vary(t.Args[0]):
		axes = len(f.Ints)
	}
	for i := range axes {
		f.Ints[i]++
	}
	return f
}

type constantKey struct {
	of     *term.Term
	shape  string
	stride int
}

// constant adds an argument of a primitive that does not vary. If that has a part for each row of the batch, they must all agree.
func (e *extractor) constant(t *term.Term, i int, p place) (index int) {
	arg := t.Args[i]
	shape, stride := arg.Shape(), arg.Size()
	spans := p.axis >= 0 && t.Kind != op.KindGather && shape[p.axis] > 1 && (t.Kind != op.KindMatMul || p.axis < len(shape)-2)
	if spans {
		if shape[p.axis]%(e.batch*p.within) != 0 {
			refuse(t, mixes)
		}
		shape, stride = e.rowShape(shape, p), p.stride(shape)
	}
	row := shape
	if t.Kind != op.KindGather {
		shape = dense.Batch(1, shape)
	}
	key := constantKey{arg.Viewed(), fmt.Sprint(shape), stride}
	if index = e.constants[key]; index == 0 {
		weights := slices.DeleteFunc(term.Below(arg), func(t *term.Term) bool { return !t.Variable() })
		all := e.tensor(arg)
		raw, alike := firstRow(all.Raw, len(all.Raw)/int(all.Dtype().Size())/dense.Size(shape), stride*int(all.Dtype().Size()))
		if !alike {
			refuse(append(weights, arg)[0], "has other values for each row of the batch. A model has one input, and its weights must serve every row: "+
				"give gorgonia.BatchNorm a scale and a bias for each channel, and broadcast any other bias")
		}
		index = e.add(step{value: dense.Over(all.Dtype(), raw, shape...), free: len(weights) > 0 && (t.Kind != op.KindGather || i == 0)})
		e.constants[key] = index
	}
	if t.Kind == op.KindConcat {
		return e.add(step{inputs: []int{index}, form: op.Primitive(op.KindBroadcast, row...)})
	}
	return index
}

// firstRow returns one row of elements that are (anything, rows, stride), and whether all the others are the same.
func firstRow(raw []byte, rows, stride int) (first []byte, alike bool) {
	for block := range slices.Chunk(raw, rows*stride) {
		if !bytes.Equal(block[stride:], block[:len(block)-stride]) {
			return nil, false
		}
		first = append(first, block[:stride]...)
	}
	return dense.CloneBytes(first), true
}
