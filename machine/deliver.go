package machine

import (
	"github.com/pkg/errors"
	"github.com/mercer/mercer/internal/engine/dense"
	"github.com/mercer/mercer/internal/graph/op"
	"github.com/mercer/mercer/internal/graph/replay"
	"gorgonia.org/gorgonia"
)

// A delivery puts a result where the tape machine would leave it.
type delivery func(elements []byte) error

func copyFor(n *gorgonia.Node, elements []byte) gorgonia.Value {
	return op.ValueOver(n.Dtype(), dense.CloneBytes(elements), n.Shape())
}

func toOutput(n *gorgonia.Node) delivery {
	return func(elements []byte) error {
		if n.IsVar() {
			return nil
		}
		return gorgonia.UnsafeLet(n, copyFor(n, elements))
	}
}

// toRead writes over the value that is there, as gorgonia.Read does.
func toRead(n *gorgonia.Node, into *gorgonia.Value) delivery {
	return func(elements []byte) error {
		if *into == nil {
			*into = copyFor(n, elements)
			return nil
		}
		_, err := gorgonia.Copy(*into, op.ValueOver(n.Dtype(), elements, n.Shape()))
		return errors.Wrapf(err, "reading %s", replay.Describe(n))
	}
}

// toVariable is gorgonia.Set.
func toVariable(n *gorgonia.Node) delivery {
	return func(elements []byte) error {
		return replay.Fill(n, dense.Over(n.Dtype(), dense.CloneBytes(elements), dense.AtLeastVector(n.Shape())...))
	}
}

// toGradient gives a weight a gradient of its own, as gorgonia.BindDualValues does, and adds to that.
func toGradient(w *gorgonia.Node) delivery {
	return func(elements []byte) error {
		if replay.Gradient(w) == nil {
			gorgonia.WithGrad(op.ValueOver(w.Dtype(), dense.Bytes(len(elements)), w.Value().Shape()))(w)
		}
		return errors.Wrapf(op.AddToGradient(w, elements), "the gradient of %q", w.Name())
	}
}
