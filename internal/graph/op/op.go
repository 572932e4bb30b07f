// Package op makes Gorgonia ops of the algorithms under internal/engine. Packages ops and nodes are its public faces.
//
// Every op is an [Op] around a function with a forward and a backward pass. Its gradient is one
// backward node, which computes all that is wanted at once, and a node for each input that picks from it.
package op

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"

	"github.com/chewxy/hm"
	"github.com/pkg/errors"
	"github.com/mercer/mercer/internal/engine/compute"
	"github.com/mercer/mercer/internal/engine/device"
	"github.com/mercer/mercer/internal/engine/simd"
	"github.com/mercer/mercer/internal/graph/mirror"
	"gorgonia.org/gorgonia"
	"gorgonia.org/tensor"
)

// A function is the part of an op that is its own. It must write its results in full, and its backward
// pass must not read its output, which stock ops may have overwritten. An optional input that is absent is nil.
type function[T simd.Float] struct {
	forward func(p pass, in [][]T, out []T)
	// backward follows a forward pass on the same inputs, and fills each of grads that is not nil. At least one is not.
	backward func(in [][]T, upstream []T, grads [][]T)
}

// unary returns a function of one input that is the same in training and in inference.
func unary[T simd.Float](forward func(out, x []T), backward func(grad, x, upstream []T)) function[T] {
	return function[T]{
		func(_ pass, in [][]T, out []T) { forward(out, in[0]) },
		func(in [][]T, upstream []T, grads [][]T) { backward(grads[0], in[0], upstream) },
	}
}

// withTranspose is [unary] for a backward pass that does not read the input, such as that of a linear map.
func withTranspose[T simd.Float](forward, transpose func(dst, src []T)) function[T] {
	return unary(forward, func(grad, _, upstream []T) { transpose(grad, upstream) })
}

// A constructor makes a function, with buffers of its own, for inputs of some shapes and for an op's settings.
type constructor[T simd.Float, S any] func(shapes []tensor.Shape, settings S) function[T]

// none is the settings of an op that has none.
type none struct{}

// A pass is the circumstances of one forward pass.
type pass struct {
	training, backwardFollows bool
	constants                 *Constants    // set if every input but the first keeps its value for good
	device                    device.Device // for the products of constant centres; nil is the processor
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
	form      Form // the op's name is its Kind, unless this has one
	targets   int  // how many inputs, from the last, have no gradient
	mode      Mode
	norm      *Norm          // of a batch normalisation
	window    compute.Window // of Patches
	noisy     bool           // a second forward pass might give another result
	final     bool           // asking for its gradient is an error
	warmStart bool           // see PairLoss
}

// A definition is what an op of any kind is made from.
type definition[S any] struct {
	name     string
	settings S
	single   constructor[float32, S]
	double   constructor[float64, S]
	traits
}

// define names a kind of op, and gives its function in each precision.
func define[S any](name string, settings S, single constructor[float32, S], double constructor[float64, S]) definition[S] {
	return definition[S]{name: name, settings: settings, single: single, double: double}
}

func (d definition[S]) with(t traits) definition[S] {
	d.traits = t
	return d
}

// op returns the op for inputs of these shapes, without those that are nil. An empty result is a scalar.
func (d definition[S]) op(result tensor.Shape, inputs ...Operand) *Op {
	b := &blueprint{traits: d.traits, dtype: inputs[0].Dtype()}
	b.form.Kind = cmp.Or(b.form.Kind, d.name)
	var types []hm.Type
	shapes := make([]tensor.Shape, len(inputs))
	for i, in := range inputs {
		if isNil(in) {
			continue
		}
		shapes[i] = in.Shape().Clone()
		b.shapes, b.places, types = append(b.shapes, shapes[i]), append(b.places, i), append(types, typeOf(in))
		if i < len(inputs)-d.targets {
			b.variables++
		}
	}
	// Inside a struct, a pointer among the settings is printed as its address.
	key := fmt.Sprintf("%#v %v %v %d", struct{ settings S }{d.settings}, b.places, b.shapes, d.mode)
	b.signature = signature{d.name, key, append(types, tensorType(b.dtype, result)), result}
	b.arity = len(inputs)
	b.newEngine = func() engine {
		if b.dtype == tensor.Float32 {
			return newEngine(d.single(shapes, d.settings), b.arity)
		}
		return newEngine(d.double(shapes, d.settings), b.arity)
	}
	return b.Fresh()
}

// apply adds the op to its inputs' graph.
func (d definition[S]) apply(result tensor.Shape, inputs ...*gorgonia.Node) (*gorgonia.Node, error) {
	operands := Operands(inputs)
	return d.op(result, operands...).applyTo(operands...)
}

// applyTo adds the op to the graph of the operands that it was made for, which must be nodes.
func (o *Op) applyTo(operands ...Operand) (*gorgonia.Node, error) {
	var inputs gorgonia.Nodes
	for _, place := range o.places {
		inputs = append(inputs, operands[place].(*gorgonia.Node))
	}
	return gorgonia.ApplyOp(o, inputs...)
}

func isNil(x Operand) bool {
	return mirror.Nil(reflect.ValueOf(x))
}

// A blueprint is the part of an [Op] that running it does not change.
type blueprint struct {
	signature
	traits
	dtype     tensor.Dtype
	shapes    []tensor.Shape
	places    []int // of each input among the function's, which include those that are absent
	arity     int   // of the function
	variables int   // how many inputs, from the first, have a gradient
	newEngine func() engine
	pairs     *Pairs // of a kernel op
}

// Fresh returns the same op for another graph.
func (b *blueprint) Fresh() *Op { return &Op{blueprint: *b, training: b.mode != Inference} }

// Become makes the op compute what another does, in the place of its own node. It must not be running.
func (o *Op) Become(other *Op) {
	name, key := o.name, o.key // which the graph has hashed
	o.blueprint, o.workspaces = other.blueprint, nil
	o.name, o.key = name, key
	o.revision++
}

// Suits reports whether the op was made for inputs of these shapes.
func (o *Op) Suits(inputs []Operand) bool {
	return slices.EqualFunc(o.shapes, inputs, func(shape tensor.Shape, in Operand) bool { return slices.Equal(shape, in.Shape()) })
}

// Revision counts the calls of [Op.Become].
func (o *Op) Revision() int { return o.revision }

// Form returns what the op computes.
func (o *Op) Form() Form { return o.form }

// Result returns the shape of its value.
func (o *Op) Result() tensor.Shape { return o.result }

// Norm returns the settings of a batch normalisation, or nil.
func (o *Op) Norm() *Norm { return o.norm }

// Window returns that of [Patches].
func (o *Op) Window() compute.Window { return o.window }

// Spread puts a node's children, or what stands for them, in their places among the function's inputs. Those that are absent are zero.
func Spread[T any](o *Op, children []T) []T {
	inputs := make([]T, o.arity)
	for i, place := range o.places {
		inputs[place] = children[i]
	}
	return inputs
}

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

// Differentiable reports whether the argument at a place in the order of [Spread] has a gradient, if the op has any.
func (o *Op) Differentiable(place int) bool { return slices.Contains(o.places[:o.variables], place) }

// CheckGradient returns an error for an op that has none at all.
func (o *Op) CheckGradient() error {
	if o.final {
		return errors.Errorf("%s has no gradient", o.name)
	}
	return nil
}

// DiffWRT implements gorgonia.SDOp.
func (o *Op) DiffWRT(inputs int) []bool {
	wrt := make([]bool, inputs)
	for i := range o.variables {
		wrt[i] = true
	}
	return wrt
}
