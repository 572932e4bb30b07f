package train

import (
	"testing"

	"github.com/mercer/mercer/internal/dev/testkit"
	"github.com/mercer/mercer/internal/engine/dense"
	"gorgonia.org/gorgonia"
	"gorgonia.org/tensor"
)

func TestAdderAgreesWithGorgonia(t *testing.T) {
	for name, options := range map[string]func(spare *tensor.Dense) []tensor.FuncOpt{
		"safe":     func(*tensor.Dense) []tensor.FuncOpt { return nil },
		"in place": func(*tensor.Dense) []tensor.FuncOpt { return []tensor.FuncOpt{tensor.UseUnsafe()} },
		"reusing":  func(spare *tensor.Dense) []tensor.FuncOpt { return []tensor.FuncOpt{tensor.WithReuse(spare)} },
		"adding":   func(spare *tensor.Dense) []tensor.FuncOpt { return []tensor.FuncOpt{tensor.WithIncr(spare)} },
	} {
		for _, dt := range []tensor.Dtype{tensor.Float32, tensor.Float64} {
			for _, transposed := range []bool{false, true} {
				// outcome is the sum, and what is left in each tensor.
				outcome := func(e tensor.Adder) (all []float64) {
					a, b := dense.From(dt, []float64{1, 2, 3, 4}, 2, 2), dense.From(dt, []float64{10, 20, 30, 40}, 2, 2)
					spare := dense.From(dt, []float64{100, 200, 300, 400}, 2, 2)
					if transposed {
						testkit.Must(t, b.T())
					}
					sum, err := e.Add(a, b, options(spare)...)
					testkit.Must(t, err)
					for _, held := range []*tensor.Dense{sum.(*tensor.Dense), a, b, spare} {
						all = append(all, dense.Float64s(held)...)
					}
					return all
				}
				testkit.Near(t, name, outcome(adder{}), outcome(gorgonia.StandardEngine{}), 0)
			}
		}
	}
}
