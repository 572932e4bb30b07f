package calibrate

import "gonum.org/v1/gonum/optimize"

// minimize lowers a smooth cost by L-BFGS, changing x in place, until a few steps gain less than enough together.
// cost is given a gradient of zeros to fill.
func minimize(x []float64, cost func(x, gradient []float64) float64, enough float64) {
	// gonum asks for the gradient just after the value at the same point, and one pass gives both.
	gradient := make([]float64, len(x))
	problem := optimize.Problem{
		Func: func(x []float64) float64 {
			clear(gradient)
			return cost(x, gradient)
		},
		Grad: func(dst, _ []float64) { copy(dst, gradient) },
	}
	// Evaluations are bounded too, since one line search can go on for ever.
	settings := &optimize.Settings{
		MajorIterations: 150, FuncEvaluations: 1000, Converger: &optimize.FunctionConverge{Absolute: enough, Iterations: 5},
	}
	// An error means that rounding hides any further gain. The result still has the best point.
	if best, _ := optimize.Minimize(problem, x, settings, &optimize.LBFGS{Linesearcher: &optimize.MoreThuente{}}); best != nil {
		copy(x, best.X)
	}
}
