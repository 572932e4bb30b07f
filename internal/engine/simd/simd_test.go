package simd

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/mercer/mercer/internal/dev/testkit"
	"pgregory.net/rapid"
)

// inputs makes the same guarded buffers each time that it is built from one seed, and remembers them.
type inputs[T Float] struct {
	t                 *rapid.T
	rng               *rand.Rand
	rows, cols, depth int
	buffers           [][]T
}

func (in *inputs[T]) slice(n int, low, high float64) []T {
	s := guarded[T](in.t, n)
	for i := range s {
		s[i] = T(low + (high-low)*in.rng.Float64())
	}
	in.buffers = append(in.buffers, s)
	return s
}

func (in *inputs[T]) vector() []T { return in.slice(in.cols, -1, 1) }

func (in *inputs[T]) matrix(rows, cols int) Matrix[T] {
	stride := cols + in.rng.IntN(3)
	return Matrix[T]{in.slice((rows-1)*stride+cols, -1, 1), rows, cols, stride}
}

func (in *inputs[T]) patches() (Matrix[T], []T, Taps) {
	t := Taps{Offsets: []int{0, 1, 5}, Lines: in.depth, Across: in.cols, LineStep: in.cols + 2, PixelStep: 1 + in.rng.IntN(4)/3}
	return in.matrix(3, t.Lines*t.Across), in.slice(6+(t.Lines-1)*t.LineStep+(t.Across-1)*t.PixelStep, -1, 1), t
}

// squares are squared distances, some of them awkward.
func (in *inputs[T]) squares() []T {
	s := in.slice(in.cols, 0, 30)
	for _, awkward := range []float64{0, 1e30, math.Inf(1), math.NaN()} {
		s[in.rng.IntN(len(s))] = T(awkward)
	}
	return s
}

func calls[T Float]() map[string]func(Routines[T], *inputs[T]) {
	return map[string]func(Routines[T], *inputs[T]){
		"Product": func(r Routines[T], in *inputs[T]) {
			a := in.matrix(in.rows, in.depth).N()
			if in.rng.IntN(2) == 0 {
				a = in.matrix(in.depth, in.rows).T()
			}
			r.Product(in.matrix(in.rows, in.cols), a, in.matrix(in.depth, in.cols), in.rng.IntN(2) == 0)
		},
		"Products": func(r Routines[T], in *inputs[T]) {
			c, a, b := in.matrix(3*in.rows, in.cols), in.matrix(in.rows, in.depth), in.matrix(in.depth+2, in.cols)
			c.Rows, b.Rows = in.rows, in.depth
			r.Products(c, a.N(), b, in.rng.IntN(2) == 0, Batch{Count: 3, C: in.rows * c.Stride, B: b.Stride})
		},
		"Center": func(r Routines[T], in *inputs[T]) {
			r.Center(in.matrix(in.rows, in.cols), in.matrix(in.rows, in.cols), in.vector(), in.slice(in.rows, 0, 1))
		},
		"Unpack": func(r Routines[T], in *inputs[T]) { r.Unpack(in.vector(), in.vector(), in.vector()) },
		"Transpose": func(r Routines[T], in *inputs[T]) {
			r.Transpose(in.matrix(in.cols, in.rows), in.matrix(in.rows, in.cols))
		},
		"Copy":    func(r Routines[T], in *inputs[T]) { r.Copy(in.matrix(in.rows, in.cols), in.matrix(in.rows, in.cols)) },
		"Add":     func(r Routines[T], in *inputs[T]) { r.Add(in.matrix(in.rows, in.cols), in.matrix(in.rows, in.cols)) },
		"Gather":  func(r Routines[T], in *inputs[T]) { r.Gather(in.patches()) },
		"Scatter": func(r Routines[T], in *inputs[T]) { r.Scatter(in.patches()) },
		"Distances": func(r Routines[T], in *inputs[T]) {
			r.Distances(in.matrix(in.rows, in.cols), in.slice(in.rows, 0, 1), in.squares(), in.slice(in.rows, 0, 1), 0.25)
		},
		"Weigh": func(r Routines[T], in *inputs[T]) {
			w := in.matrix(in.rows, in.cols)
			r.Weigh(w, in.slice(len(w.Data), -1, 1), in.slice(in.rows, -1, 1), in.vector(), -0.3)
		},
		"Dot":      func(r Routines[T], in *inputs[T]) { in.vector()[0] = r.Dot(in.vector(), in.vector()) },
		"Combine":  func(r Routines[T], in *inputs[T]) { r.Combine(in.vector(), 2, in.vector(), -0.7, in.vector()) },
		"Multiply": func(r Routines[T], in *inputs[T]) { r.Multiply(in.vector(), in.vector(), in.vector()) },
		"Affine":   func(r Routines[T], in *inputs[T]) { r.Affine(in.vector(), in.vector(), 0.3, -2, 0.7) },
		"Gate": func(r Routines[T], in *inputs[T]) {
			x := in.squares()
			for i := 0; i < len(x); i += 3 {
				x[i] = -x[i]
			}
			r.Gate(in.vector(), in.vector(), x)
		},
		"Adam": func(r Routines[T], in *inputs[T]) {
			r.Adam(in.vector(), in.vector(), in.vector(), in.slice(in.cols, 0, 1), Adam[T]{0.9, 0.99, -0.1, 0.01, 0.98})
		},
		"Gaussian": func(r Routines[T], in *inputs[T]) { r.Gaussian(in.vector(), in.squares(), -0.2) },
		"Matern": func(r Routines[T], in *inputs[T]) {
			r.Matern(in.vector(), in.vector(), in.squares(), Matern[T]{0.8, 1, 0.3, -0.5, -0.2, -0.4})
		},
		"Power": func(r Routines[T], in *inputs[T]) {
			r.Power(in.vector(), in.vector(), in.vector(), 0.5, 1, 1+in.rows%5)
		},
		"Homogeneous": func(r Routines[T], in *inputs[T]) {
			all := func() []T { return in.slice(in.rows*in.cols, -1, 1) }
			r.Homogeneous(all(), all(), all(), in.slice(in.rows, 0, 1), in.slice(in.rows, 0, 1))
		},
		"Pool and Unpool": func(r Routines[T], in *inputs[T]) {
			s := Squares{Count: in.depth, Depth: in.cols, Down: (2*in.depth + in.rows%2) * in.cols}
			pooled := func() []T { return in.slice(s.Count*s.Depth, -1, 1) }
			whole := func() []T { return in.slice(s.Down+2*s.Count*s.Depth, -3, 3) }
			winner, values := pooled(), whole()
			for i, v := range values {
				values[i] = T(int(v)) // so that there are ties
			}
			r.Pool(pooled(), pooled(), winner, values, whole(), s)
			r.Unpool(whole(), pooled(), winner, s)
		},
		"Cos": func(r Routines[T], in *inputs[T]) { r.Cos(in.vector(), in.slice(in.cols, -1e5, 1e5), 0.9) },
		"SinCos": func(r Routines[T], in *inputs[T]) {
			r.SinCos(in.vector(), in.vector(), in.slice(in.cols, -99, 99), 0.9)
		},
	}
}

func matchesTwin[T Float](t *testing.T, r Routines[T], tolerance float64) {
	for name, call := range calls[T]() {
		t.Run(name, func(t *testing.T) {
			testkit.Check(t, func(t *rapid.T) {
				seed := rapid.Uint64().Draw(t, "seed")
				rows, depth := rapid.IntRange(1, 37).Draw(t, "rows"), rapid.IntRange(1, 13).Draw(t, "depth")
				cols := rapid.IntRange(1, 9).Draw(t, "vectors") * r.Lanes()
				if rapid.Bool().Draw(t, "ragged") {
					cols -= rapid.IntRange(0, r.Lanes()-1).Draw(t, "short")
				}
				run := func(r Routines[T]) [][]T {
					in := &inputs[T]{t: t, rng: rand.New(rand.NewPCG(seed, 0)), rows: rows, cols: cols, depth: depth}
					call(r, in)
					return in.buffers
				}
				want := run(plain[T]{})
				for i, got := range run(r) {
					testkit.Near(t, "buffer", got, want[i], tolerance)
				}
			})
		})
	}
}

func TestAssemblyMatchesTwin(t *testing.T) {
	all := enabled
	if len(all.single) == 1 {
		t.Skip("this build has no assembly")
	}
	for i := range len(all.single) - 1 {
		t.Run(all.single[i].Name()+"/float32", func(t *testing.T) { matchesTwin(t, all.single[i], 3e-6) })
		t.Run(all.double[i].Name()+"/float64", func(t *testing.T) { matchesTwin(t, all.double[i], 1e-14) })
	}
}

func TestAnIdleWeightsMomentsAreNeverDenormal(t *testing.T) {
	for _, r := range enabled.single {
		w, grad, mean, square := make([]float32, 35), make([]float32, 35), make([]float32, 35), make([]float32, 35)
		for i := range grad {
			grad[i] = float32(math.Pow(-0.1, float64(i)))
		}
		for step := range 1000 {
			r.Adam(w, grad, mean, square, Adam[float32]{0.9, 0.9, -0.1, 1e-8, 1})
			for _, moment := range slices.Concat(mean, square) {
				if moment != 0 && math.Abs(float64(moment)) < 0x1p-126 {
					t.Fatalf("%s: a moment is %v at step %d", r.Name(), moment, step)
				}
			}
		}
		if !(w[0] < -0.1 && w[1] > 0.1) {
			t.Errorf("%s: the weights moved to %v", r.Name(), w[:2])
		}
	}
}

func TestExponentialIsAccurateDownToItsFloor(t *testing.T) {
	t.Run("float32", func(t *testing.T) { exponentialIsAccurate[float32](t, 4e-7) })
	t.Run("float64", func(t *testing.T) { exponentialIsAccurate[float64](t, 1e-15) })
}

func exponentialIsAccurate[T Float](t *testing.T, tolerance float64) {
	src, value := make([]T, 4096), make([]T, 4096)
	for i := range src {
		src[i] = -floor[T]() * T(i) / T(len(src))
	}
	For[T]().Gaussian(value, src, -1)
	if value[0] != 1 {
		t.Errorf("exp(0) = %v", value[0])
	}
	for i, x := range src {
		if want := math.Exp(-float64(x)); math.Abs(float64(value[i])/want-1) > tolerance {
			t.Fatalf("exp(-%v) = %v, want %v", x, value[i], want)
		}
	}
}

func TestHugeAnglesStayBounded(t *testing.T) {
	src, cos, sin := make([]float32, 32), make([]float32, 32), make([]float32, 32)
	for i := range src {
		src[i] = float32(math.Pow(-10, float64(i+5)))
	}
	For[float32]().SinCos(cos, sin, src, 1)
	for i := range src {
		if norm := cos[i]*cos[i] + sin[i]*sin[i]; !(math.Abs(float64(norm)-1) < 1e-5) {
			t.Errorf("at %v: cos %v, sin %v", src[i], cos[i], sin[i])
		}
	}
}
