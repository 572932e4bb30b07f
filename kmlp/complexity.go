package kmlp

import (
	"math"

	"github.com/pkg/errors"
	"github.com/mercer/mercer/internal/engine/dense"
	"github.com/mercer/mercer/kernel"
	"github.com/mercer/mercer/model"
	"github.com/mercer/mercer/nodes"
	"github.com/mercer/mercer/setting"
	"gonum.org/v1/gonum/mat"
)

// Complexity returns the factor of Duan et al.'s Proposition 3.2: the Gaussian complexity of one
// output of the network is at most this many times that of a first-layer unit. It is
//
//	2·d₁ · ∏ Aᵢ·Lᵢ·dᵢ, over the layers i from 2 up,
//
// where dᵢ is a layer's width (1 for the last), Aᵢ its units' largest ‖α‖₁, and Lᵢ its kernel's Lipschitz constant.
func Complexity(m *model.Model) (float64, error) {
	if m == nil {
		return 0, errors.New("kmlp.Complexity: the model is nil")
	}
	_, layers, err := expansions(m)
	if err != nil {
		return 0, setting.InCall(err, "kmlp.Complexity")
	}
	bound := 2.0
	for i, layer := range layers[1:] {
		if !kernel.Fused(layer.Kernel) || !layer.Kernel.Radial() {
			return 0, errors.Errorf("kmlp.Complexity: layer %d's kernel, a %T, has no Lipschitz constant that holds for all centres", i+2, layer.Kernel)
		}
		alpha := mat.NewDense(dense.Len(layer.Alpha), dense.RowSize(layer.Alpha), dense.Float64s(layer.Alpha))
		bound *= float64(dense.RowSize(layers[i].Alpha)) * alpha.Norm(1) * lipschitz(layer.Kernel)
	}
	return bound, nil
}

// lipschitz returns the steepest slope of a radial kernel in r, which is 2r·f′(r²). It scans r, so any kernel will do.
func lipschitz(k kernel.Kernel) (steepest float64) {
	for r := 1e-15; r < 1e15; r *= 1.001 {
		if _, slope := k.At(r * r); math.Abs(2*r*slope) > steepest {
			steepest = math.Abs(2 * r * slope)
		}
	}
	return steepest
}

// expansions returns how many of a kMLP's layers prepare its input, and its kernel layers.
func expansions(m *model.Model) (prepared int, layers []*nodes.Expansion, err error) {
	for _, layer := range m.Spec().Layers {
		expansion, ok := layer.(*nodes.Expansion)
		switch {
		case ok:
			layers = append(layers, expansion)
		case layers == nil:
			prepared++
		default:
			return 0, nil, errors.Errorf("the model is not a kMLP with centres: it has a %T among its kernel layers", layer)
		}
	}
	if layers == nil {
		return 0, nil, errors.New("the model is not a kMLP with centres: it has no nodes.Expansion")
	}
	return prepared, layers, nil
}
