// Package op makes Gorgonia ops of the algorithms in package compute. Packages ops and nodes are its public faces.
//
// Every op is an [Op] around a function with a forward and a backward pass. Its gradient is one
// backward node, which computes all that is wanted at once, and a node for each input that picks from it.
package op

import (
	"fmt"
	"slices"

	"github.com/chewxy/hm"
	"github.com/pkg/errors"
	"github.com/mercer/mercer/internal/engine/simd"
	"gorgonia.org/gorgonia"
	"gorgonia.org/tensor"
)

// A function is the part of an op that is its own. It must write its results in full, and
// its backward pass must not read its output, which stock ops may have overwritten.
type function[T simd.Float] interface {
	forward(p pass, in [][]T, out []T)
	// backward follows a forward pass on the same inputs, and fills each of grads that is not nil.
	backward(in [][]T, upstream []T, grads [][]T)
}

// A pass is the circumstances of one forward pass.
type pass struct {
	training, backwardFollows bool
	constants                 *Constants // set if every input but the first keeps its value for good
}

// An Operand is a node, or a tensor, that an op is made for.
type Operand interface {
	Shape() tensor.Shape
	Dtype() tensor.Dtype
}

// A Mode says whether dropout and batch normalisation behave as in training.
type Mode int

// The modes.
const (
	FollowMachine Mode = iota // training, unless the machine is in EvalMode
	Inference
)

// traits are what sets a kind of op apart, besides its function.
type traits struct {
	targets    int // how many inputs, from the last, have no gradient
	mode       Mode
	statistics []*tensor.Dense // that it changes in training
	noisy      bool            // a second forward pass might give another result
	final      bool            // asking for its gradient is an error
	warmStart  bool            // see PairLoss
}

// A definition is what an op of any kind is made from.
type definition[S any] struct {
	name     string
	settings S
	single   func(S) function[float32]
	double   func(S) function[float64]
	traits
}

// define names a kind of op, and gives its function in each precision.
func define[S any](name string, settings S, single func(S) function[float32], double func(S) function[float64]) definition[S] {
	return definition[S]{name: name, settings: settings, single: single, double: double}
}

func (d definition[S]) with(t traits) definition[S] {
	d.traits = t
	return d
}

// op returns the op for inputs of these shapes. An empty result is a scalar.
func (d definition[S]) op(result tensor.Shape, inputs ...Operand) *Op {
	dt := inputs[0].Dtype()
	var types []hm.Type
	b := blueprint{traits: d.traits, variables: len(inputs) - d.targets}
	for _, in := range inputs {
		b.shapes, types = append(b.shapes, in.Shape().Clone()), append(types, typeOf(in))
	}
	key := fmt.Sprintf("%#v %d", d.settings, d.mode)
	b.signature = signature{d.name, key, append(types, tensorType(dt, result)), result}
	b.newEngine = func() engine {
		if dt == tensor.Float32 {
			return &typedEngine[float32]{function: d.single(d.settings), dtype: dt}
		}
		return &typedEngine[float64]{function: d.double(d.settings), dtype: dt}
	}
	return &Op{blueprint: b, dtype: dt, training: d.mode != Inference}
}

// apply adds the op to its inputs' graph.
func (d definition[S]) apply(result tensor.Shape, inputs ...*gorgonia.Node) (*gorgonia.Node, error) {
	return gorgonia.ApplyOp(d.op(result, Operands(inputs)...), inputs...)
}

// Operands returns nodes as operands.
func Operands(nodes gorgonia.Nodes) []Operand {
	operands := make([]Operand, len(nodes))
	for i, n := range nodes {
		operands[i] = n
	}
	return operands
}

// A blueprint is the part of an [Op] that running it does not change.
type blueprint struct {
	signature
	traits
	shapes    []tensor.Shape
	variables int // how many inputs, from the first, have a gradient
	newEngine func() engine
	kernel    kernelSlot // of an op that evaluates a fused kernel
}

// Fresh returns the same op for another graph.
func (o *Op) Fresh() *Op {
	return &Op{blueprint: o.blueprint, dtype: o.dtype, training: o.mode != Inference}
}

// Private returns the same op for a caller that runs it from one goroutine, and is done with each result before it asks
// for the next. Passing constants promises that every input but the first keeps its value for good.
func (o *Op) Private(mode Mode, constants *Constants) *Op {
	private := o.Fresh()
	private.mode = max(o.mode, mode)
	private.training, private.private, private.constants = private.mode != Inference, true, constants
	return private
}

// Statistics returns the tensors that the op changes in training.
func (o *Op) Statistics() []*tensor.Dense { return o.statistics }

// InferShape refuses inputs of other shapes than the op was made for.
func (o *Op) InferShape(inputs ...gorgonia.DimSizer) (tensor.Shape, error) {
	for i, in := range inputs {
		if shape, ok := in.(tensor.Shape); ok && i < len(o.shapes) && !slices.Equal(shape, o.shapes[i]) {
			return nil, errors.Errorf("%s was made for an input %d of shape %v, not %v", o.name, i+1, o.shapes[i], shape)
		}
	}
	return o.result.Clone(), nil
}

// Do runs the forward pass.
func (o *Op) Do(inputs ...gorgonia.Value) (_ gorgonia.Value, err error) {
	defer o.explain(&err)
	w, p := o.beginForward()
	defer o.release(w)
	return w.forward(o, p, inputs)
}

// A failure is the panic by which a function, which returns nothing, reports values that it cannot work on.
type failure struct{ error }

// explain names the op in an error. A panic, as from a user's kernel, would end the process on the machine's goroutine.
func (o *Op) explain(err *error) {
	switch cause := recover().(type) {
	case nil:
	case failure:
		*err = cause.error
	default:
		*err = errors.Errorf("panic: %v", cause)
	}
	*err = errors.Wrap(*err, o.name)
}

// DiffWRT implements gorgonia.SDOp.
func (o *Op) DiffWRT(inputs int) []bool {
	wrt := make([]bool, inputs)
	for i := range o.variables {
		wrt[i] = true
	}
	return wrt
}
