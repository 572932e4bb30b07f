package toy

import (
	"math"

	"github.com/mercer/mercer/train"
	"gorgonia.org/gorgonia"
	"gorgonia.org/tensor"
)

// Solvers returns settings for each of Gorgonia's solvers that works, and for one of a user's own.
func Solvers() map[string]train.Config {
	return map[string]train.Config{
		"Vanilla":  {Solver: func() gorgonia.Solver { return gorgonia.NewVanillaSolver(gorgonia.WithLearnRate(1)) }},
		"Momentum": {Solver: func() gorgonia.Solver { return gorgonia.NewMomentum() }, Rate: 0.2},
		"Adam":     {Solver: func() gorgonia.Solver { return gorgonia.NewAdamSolver() }, Rate: 0.02},
		"RMSProp":  {Solver: func() gorgonia.Solver { return gorgonia.NewRMSPropSolver() }, Rate: 0.005},
		"AdaGrad":  {Solver: func() gorgonia.Solver { return gorgonia.NewAdaGradSolver() }, Rate: 0.2},
		"own":      {Solver: func() gorgonia.Solver { return signDescent{} }},
	}
}

// signDescent, like many a first solver, does not zero the gradients.
type signDescent struct{}

func (signDescent) Step(model []gorgonia.ValueGrad) error {
	for _, node := range model {
		grad, err := node.Grad()
		if err != nil {
			return err
		}
		weights := node.Value().(*tensor.Dense).Float32s()
		for i, g := range grad.(*tensor.Dense).Float32s() {
			weights[i] -= float32(math.Copysign(0.01, float64(g)))
		}
	}
	return nil
}
