package train

import (
	"bytes"
	"cmp"
	"encoding/gob"
	"math"

	"github.com/pkg/errors"
	"github.com/mercer/mercer/internal/engine/dense"
	"github.com/mercer/mercer/internal/engine/elementwise"
	"github.com/mercer/mercer/internal/engine/simd"
	"github.com/mercer/mercer/internal/graph/op"
	"github.com/mercer/mercer/setting"
	"gorgonia.org/gorgonia"
	"gorgonia.org/tensor"
)

// Adam is a gorgonia.Solver that updates weights in place, and allocates only at its first step.
// Its zero value is ready to use. Like Gorgonia's solvers, it knows each weight by its position.
type Adam struct {
	Rate         float64 // 0 is 0.001
	Beta1, Beta2 float64 // 0 is 0.9 and 0.999
	Epsilon      float64 // 0 is 1e-8
	WeightDecay  float64 // each step shrinks the weights by Rate·WeightDecay

	state adamState
}

type adamState struct {
	Steps   int
	Moments [][]byte // for each weight, its running mean and then its running mean square
}

// SetRate changes the learning rate.
func (a *Adam) SetRate(rate float64) { a.Rate = max(rate, math.SmallestNonzeroFloat64) }

// Step moves the weights and zeroes their gradients.
func (a *Adam) Step(model []gorgonia.ValueGrad) error {
	rate, beta1, beta2 := cmp.Or(a.Rate, 1e-3), cmp.Or(a.Beta1, 0.9), cmp.Or(a.Beta2, 0.999)
	if !(rate > 0 && beta1 > 0 && beta1 < 1 && beta2 > 0 && beta2 < 1 && a.Epsilon >= 0 && a.WeightDecay >= 0) {
		return setting.Errorf("train.Adam: no setting may be negative, and {Beta1} and {Beta2} must be below 1")
	}
	if a.state.Moments == nil {
		a.state.Moments = make([][]byte, len(model))
	}
	if len(model) != len(a.state.Moments) {
		return errors.Errorf("train.Adam: got %d weights, but earlier steps had %d", len(model), len(a.state.Moments))
	}
	a.state.Steps++
	steps := float64(a.state.Steps)
	correction := math.Sqrt(1 - math.Pow(beta2, steps))
	c := simd.Adam[float64]{
		Beta1: beta1, Beta2: beta2, Shrink: 1 - rate*a.WeightDecay,
		Step: -rate * correction / (1 - math.Pow(beta1, steps)), Epsilon: cmp.Or(a.Epsilon, 1e-8) * correction,
	}
	for i, node := range model {
		if err := a.move(i, node, c); err != nil {
			return errors.Wrapf(err, "train.Adam: weight %d", i+1)
		}
	}
	return nil
}

func (a *Adam) move(i int, node gorgonia.ValueGrad, c simd.Adam[float64]) error {
	gradValue, err := node.Grad()
	if err != nil {
		return err
	}
	w, err := inPlace(node.Value())
	if err != nil {
		return err
	}
	grad, err := inPlace(gradValue)
	if err != nil {
		return errors.Wrap(err, "its gradient")
	}
	if a.state.Moments[i] == nil {
		a.state.Moments[i] = dense.Zeros(w.Dtype(), 2, w.Size()).Raw
	}
	if len(a.state.Moments[i]) != 2*len(w.Raw) || len(grad.Raw) != len(w.Raw) || grad.Dtype() != w.Dtype() {
		return errors.New("its size or dtype differs from that of its gradient, or of earlier steps")
	}
	if moments := dense.Over(w.Dtype(), a.state.Moments[i], 2, w.Size()); w.Dtype() == tensor.Float32 {
		step[float32](w, grad, moments, c)
	} else {
		step[float64](w, grad, moments, c)
	}
	return nil
}

// inPlace returns a tensor over v's own elements.
func inPlace(v gorgonia.Value) (*tensor.Dense, error) {
	t, err := op.Tensor(v)
	if original, ok := v.(*tensor.Dense); err == nil && ok && t != original {
		return nil, errors.New("a view or a transposed tensor cannot be updated in place: materialise it")
	}
	return t, err
}

func step[T simd.Float](w, grad, moments *tensor.Dense, c simd.Adam[float64]) {
	state := dense.Matrix[T](moments)
	elementwise.Adam(dense.Floats[T](w), dense.Floats[T](grad), state.Row(0), state.Row(1),
		simd.Adam[T]{Beta1: T(c.Beta1), Beta2: T(c.Beta2), Step: T(c.Step), Epsilon: T(c.Epsilon), Shrink: T(c.Shrink)})
}

// MarshalBinary returns the solver's state, without its settings.
func (a *Adam) MarshalBinary() ([]byte, error) { return encode(a.state) }

// UnmarshalBinary restores what MarshalBinary returned.
func (a *Adam) UnmarshalBinary(data []byte) error {
	a.state = adamState{}
	return errors.Wrap(gob.NewDecoder(bytes.NewReader(data)).Decode(&a.state), "train.Adam")
}

func encode[S adamState | state](s S) ([]byte, error) {
	var buffer bytes.Buffer
	err := gob.NewEncoder(&buffer).Encode(s)
	return buffer.Bytes(), errors.WithStack(err)
}
