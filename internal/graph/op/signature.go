package op

import (
	"hash"
	"hash/fnv"
	"io"

	"github.com/chewxy/hm"
	"gorgonia.org/gorgonia"
	"gorgonia.org/tensor"
)

// signature is the part of gorgonia.Op that describes a node.
type signature struct {
	name   string
	key    string    // tells apart ops that must not be merged
	types  []hm.Type // of the inputs, then of the result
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

func tensorType(dt tensor.Dtype, shape tensor.Shape) hm.Type {
	if len(shape) == 0 {
		return dt
	}
	return gorgonia.TensorType{Dims: len(shape), Of: dt}
}

// typeOf prefers a node's own type, since Gorgonia lets a vector have the shape (n, 1).
func typeOf(in Operand) hm.Type {
	if n, ok := in.(*gorgonia.Node); ok {
		return n.Type()
	}
	return tensorType(in.Dtype(), in.Shape())
}
