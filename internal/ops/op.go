// Package ops makes Gorgonia ops of the algorithms in package compute. It deals in
// shapes and tensors only, and trusts package nodes to have checked them.
//
// Every op is an [Op] around a function with a forward and a backward pass. Its gradient is one
// backward node, which computes all that is wanted at once, and a node for each input that picks from it.
package ops

import (
	"fmt"
	"hash"
	"hash/fnv"
	"io"

	"github.com/chewxy/hm"
	"github.com/pkg/errors"
	"github.com/mercer/mercer/internal/compute"
	"gorgonia.org/gorgonia"
	"gorgonia.org/tensor"
)

// A function is the part of an op that is its own. It must write its results in full, and
// its backward pass must not read its output, which stock ops may have overwritten.
type function[T compute.Float] interface {
	forward(op *Op, in [][]T, out []T)
	// backward fills each of grads that is not nil.
	backward(in [][]T, upstream []T, grads [][]T)
}

// signature is the part of gorgonia.Op that describes a node.
type signature struct {
	name   string
	key    string // tells apart ops that must not be merged
	types  []hm.Type
	result tensor.Shape
}

func (s *signature) Arity() int            { return len(s.types) - 1 }
func (s *signature) ReturnsPtr() bool      { return false }
func (s *signature) CallsExtern() bool     { return false }
func (s *signature) OverwritesInput() int  { return -1 }
func (s *signature) String() string        { return s.name }
func (s *signature) WriteHash(h hash.Hash) { _, _ = io.WriteString(h, s.name+s.key) }

func (s *signature) Type() hm.Type { return hm.NewFnType(s.types...) }

func (s *signature) InferShape(...gorgonia.DimSizer) (tensor.Shape, error) {
	return s.result.Clone(), nil
}

func (s *signature) Hashcode() uint32 {
	h := fnv.New32a()
	s.WriteHash(h)
	return h.Sum32()
}

func newSignature(name, key string, inputs gorgonia.Nodes, resultType hm.Type, result tensor.Shape) signature {
	s := signature{name: name, key: key, result: result}
	for _, in := range inputs {
		s.types = append(s.types, in.Type())
	}
	s.types = append(s.types, resultType)
	return s
}

// Op is a differentiable op. It owns its output, which lasts until it runs again.
type Op struct {
	signature
	shapes     []tensor.Shape
	variables  int // how many inputs, from the first, have a gradient
	statistics []*tensor.Dense

	newEngine func() engine
	engine    engine

	training, pinned bool
	differentiated   bool
	constants        *Constants
	lisp             *backwardOp
}

// A definition is what an op of any kind is made from.
type definition[S any] struct {
	name       string
	settings   S
	single     func(S) function[float32]
	double     func(S) function[float64]
	targets    int // how many inputs, from the last, have no gradient
	mode       Mode
	statistics []*tensor.Dense
}

// A Mode says whether dropout and batch normalisation behave as in training.
type Mode int

// The modes.
const (
	FollowMachine Mode = iota // training, unless the machine is in EvalMode
	Inference
)

func (d definition[S]) apply(result tensor.Shape, inputs ...*gorgonia.Node) (*gorgonia.Node, error) {
	dt := inputs[0].Dtype()
	var resultType hm.Type = dt
	if len(result) > 0 {
		resultType = gorgonia.TensorType{Dims: len(result), Of: dt}
	}
	op := &Op{
		signature:  newSignature(d.name, fmt.Sprintf("%#v %d", d.settings, d.mode), inputs, resultType, result),
		variables:  len(inputs) - d.targets,
		training:   d.mode != Inference,
		pinned:     d.mode == Inference,
		statistics: d.statistics,
	}
	for _, in := range inputs {
		op.shapes = append(op.shapes, in.Shape())
	}
	op.newEngine = func() engine {
		if dt == tensor.Float32 {
			return &typedEngine[float32]{function: d.single(d.settings), dtype: dt}
		}
		return &typedEngine[float64]{function: d.double(d.settings), dtype: dt}
	}
	op.engine = op.newEngine()
	return gorgonia.ApplyOp(op, inputs...)
}

// Fresh returns the same op with buffers of its own, for another graph.
func (op *Op) Fresh(mode Mode) *Op {
	pinned := op.pinned || mode == Inference
	return &Op{
		signature: op.signature, shapes: op.shapes, variables: op.variables, statistics: op.statistics,
		newEngine: op.newEngine, engine: op.newEngine(), training: !pinned, pinned: pinned,
	}
}

// Statistics returns the tensors that the op changes in training.
func (op *Op) Statistics() []*tensor.Dense { return op.statistics }

// SetTraining implements gorgonia.TrainModeOp.
func (op *Op) SetTraining(training bool) error {
	op.training = training && !op.pinned
	return nil
}

// Do runs the forward pass.
func (op *Op) Do(inputs ...gorgonia.Value) (_ gorgonia.Value, err error) {
	defer op.explain(&err)
	return op.engine.forward(op, inputs)
}

// explain names the op in an error. A panic, as from a user's kernel, would end the process on the machine's goroutine.
func (op *Op) explain(err *error) {
	if cause := recover(); cause != nil {
		*err = errors.Errorf("panic: %v", cause)
	}
	*err = errors.Wrap(*err, op.name)
}

// DiffWRT implements gorgonia.SDOp.
func (op *Op) DiffWRT(inputs int) []bool {
	wrt := make([]bool, inputs)
	for i := range op.variables {
		wrt[i] = true
	}
	return wrt
}
