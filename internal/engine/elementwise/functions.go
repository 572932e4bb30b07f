package elementwise

import (
	"math"

	"github.com/mercer/mercer/internal/engine/parallel"
	"github.com/mercer/mercer/internal/engine/simd"
)

// A Unary is a function of one number. Slope gets its argument and its value, and is nil for a step function.
type Unary struct {
	Value func(x float64) float64
	Slope func(x, y float64) float64
}

func sigmoid(x float64) float64 { return 1 / (1 + math.Exp(-x)) }

// sign is 1 at 0, as Gorgonia's is.
func sign(x float64) float64 { return math.Copysign(1, x) }

// Unaries holds Gorgonia's functions of one number, under its names for them.
var Unaries = map[string]Unary{
	"sign": {Value: sign}, "ceil": {Value: math.Ceil}, "floor": {Value: math.Floor},
	"abs":     {math.Abs, func(x, _ float64) float64 { return sign(x) }},
	"sin":     {math.Sin, func(x, _ float64) float64 { return math.Cos(x) }},
	"cos":     {math.Cos, func(x, _ float64) float64 { return -math.Sin(x) }},
	"exp":     {math.Exp, func(_, y float64) float64 { return y }},
	"expm1":   {math.Expm1, func(_, y float64) float64 { return y + 1 }},
	"ln":      {math.Log, func(x, _ float64) float64 { return 1 / x }},
	"log2":    {math.Log2, func(x, _ float64) float64 { return 1 / (x * math.Ln2) }},
	"log1p":   {math.Log1p, func(x, _ float64) float64 { return 1 / (1 + x) }},
	"sqrt":    {math.Sqrt, func(_, y float64) float64 { return 0.5 / y }},
	"tanh":    {math.Tanh, func(_, y float64) float64 { return 1 - y*y }},
	"sigmoid": {sigmoid, func(_, y float64) float64 { return y * (1 - y) }},
	"neg":     {func(x float64) float64 { return -x }, func(_, _ float64) float64 { return -1 }},
	"cube":    {func(x float64) float64 { return x * x * x }, func(x, _ float64) float64 { return 3 * x * x }},
	"inv":     {func(x float64) float64 { return 1 / x }, func(_, y float64) float64 { return -y * y }},
	"invSqrt": {func(x float64) float64 { return 1 / math.Sqrt(x) }, func(_, y float64) float64 { return -y * y * y / 2 }},
	"softplus": {
		func(x float64) float64 { return max(x, 0) + math.Log1p(math.Exp(-math.Abs(x))) },
		func(x, _ float64) float64 { return sigmoid(x) },
	},
}

// Map sets dst = f(x) and, unless they are nil, the slopes there.
func Map[T simd.Float](dst, slopes, x []T, f Unary) {
	parallel.Spans(len(x), 6*parallel.ElementCost, func(from, to int) {
		for i := from; i < to; i++ {
			y := f.Value(float64(x[i]))
			if dst[i] = T(y); slopes != nil {
				slopes[i] = T(f.Slope(float64(x[i]), y))
			}
		}
	})
}

// Squash is [Map] for the sigmoid or, with tanh, the hyperbolic tangent. It takes their exponentials with vector instructions.
func Squash[T simd.Float](dst, slopes, x []T, tanh bool) {
	const small, large = 1.0 / 64, 40 // where 1 − e loses its digits, and where e is flushed to 0
	rate := T(-1)
	if tanh {
		rate = -2
	}
	parallel.Spans(len(x), 2*parallel.ElementCost, func(from, to int) {
		out, x := dst[from:to], x[from:to]
		for i, v := range x {
			out[i] = choose(v < 0, -v, v)
		}
		simd.For[T]().Gaussian(out, out, rate)
		for i, v := range x {
			var y, slope T
			switch e := out[i]; {
			case tanh && v*v < small*small:
				y = v * (1 - v*v*(1.0/3-v*v*(2.0/15-v*v*17/315)))
				slope = 1 - y*y
			case tanh:
				y = choose(v < 0, e-1, 1-e) / (1 + e)
				slope = 1 - y*y
			case v > -large:
				y = choose(v < 0, e, 1) / (1 + e)
				slope = y * (1 - y)
			default:
				y = T(sigmoid(float64(v)))
				slope = y
			}
			if out[i] = y; slopes != nil {
				slopes[from+i] = slope
			}
		}
	})
}

// choose has no branch, which the signs of activations would make unpredictable.
func choose[T simd.Float](first bool, a, b T) T {
	index := 1
	if first {
		index = 0
	}
	return [2]T{a, b}[index]
}

// A Binary is a function of two numbers, and its slope in each. A comparison has no slopes.
type Binary struct {
	Value  func(a, b float64) float64
	Slopes []func(a, b float64) float64
}

func indicator(test func(a, b float64) bool) func(a, b float64) float64 {
	return func(a, b float64) float64 {
		if test(a, b) {
			return 1
		}
		return 0
	}
}

var (
	less    = indicator(func(a, b float64) bool { return a < b })
	greater = indicator(func(a, b float64) bool { return a > b })
	atMost  = indicator(func(a, b float64) bool { return a <= b })
	atLeast = indicator(func(a, b float64) bool { return a >= b })
)

func sloped(value func(a, b float64) float64, slopes ...func(a, b float64) float64) Binary {
	return Binary{value, slopes}
}

// Binaries holds the functions of two numbers that have no vector routine.
var Binaries = map[string]Binary{
	"less": sloped(less), "greater": sloped(greater), "at_most": sloped(atMost), "at_least": sloped(atLeast),
	"equal":   sloped(indicator(func(a, b float64) bool { return a == b })),
	"unequal": sloped(indicator(func(a, b float64) bool { return a != b })),
	"least":   sloped(math.Min, atMost, greater), "greatest": sloped(math.Max, atLeast, less),
	"divide": sloped(
		func(a, b float64) float64 { return a / b },
		func(_, b float64) float64 { return 1 / b },
		func(a, b float64) float64 { return -a / b / b }),
	"power": sloped(math.Pow,
		func(a, b float64) float64 { return b * math.Pow(a, b-1) },
		func(a, b float64) float64 { return math.Pow(a, b) * math.Log(a) }),
}
