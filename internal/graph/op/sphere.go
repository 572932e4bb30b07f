package op

import (
	"math"

	"github.com/mercer/mercer/internal/engine/simd"
	"github.com/mercer/mercer/kernel"
	"gorgonia.org/gorgonia"
	"gorgonia.org/tensor"
)

// ManyFeatures is where a row's direction says enough about it.
const ManyFeatures = 16

// SphereGain is the factor on an expansion on the sphere. It is larger for a kernel whose values differ less there.
func SphereGain(k kernel.Kernel) float64 {
	if kernel.Check(k) != nil {
		return 1 // the layer reports it
	}
	same, unrelated := 0.0, 2.0
	peak, _ := k.At(same)
	usual, _ := k.At(unrelated)
	return 4.5 / (peak - usual)
}

// SphereFourierGain is SphereGain for q random features. Each is 1/√q in size, where a kernel value differs
// from its row's mean by about a tenth.
func SphereFourierGain(k kernel.Kernel, q int) float64 {
	return SphereGain(k) * math.Sqrt(float64(q)) / 10
}

type sphereSettings struct {
	rows    int
	centred bool
}

// OntoSphere appends lift to each row of x less origin, and brings the result to length 1.
// With [ManyFeatures] it first takes out the row's own mean. Origin and lift have no gradient.
//
//	x (n, d), origin (d), lift (1) → (n, d + 1)
func OntoSphere(x, origin, lift *gorgonia.Node) (*gorgonia.Node, error) {
	s := sphereSettings{x.Shape()[0], x.Shape()[1] >= ManyFeatures}
	return define("OntoSphere", s, newSphere[float32], newSphere[float64]).
		with(traits{targets: 2}).apply(tensor.Shape{s.rows, x.Shape()[1] + 1}, x, origin, lift)
}

type sphere[T simd.Float] struct {
	sphereSettings
	unit, ones []T
}

func newSphere[T simd.Float](s sphereSettings) function[T] { return &sphere[T]{sphereSettings: s} }

func (s *sphere[T]) centre(row []T) {
	if r := simd.For[T](); s.centred {
		r.Affine(row, row, r.Dot(row, simd.Ones(&s.ones, len(row)))/T(len(row)), 1, 0)
	}
}

// project writes a row's point on the sphere, and returns 1 over the length that it had.
func (s *sphere[T]) project(unit, row, origin []T, lift T) T {
	r := simd.For[T]()
	r.Combine(unit[:len(row)], 1, row, -1, origin)
	s.centre(unit[:len(row)])
	unit[len(row)] = lift
	inverse := T(1 / math.Sqrt(float64(r.Dot(unit, unit))))
	r.Affine(unit, unit, 0, inverse, 0)
	return inverse
}

func (s *sphere[T]) forward(_ pass, in [][]T, out []T) {
	for i := range s.rows {
		s.project(rowsOf(out, s.rows).Row(i), rowsOf(in[0], s.rows).Row(i), in[1], in[2][0])
	}
}

func (s *sphere[T]) backward(in [][]T, upstream []T, grads [][]T) {
	if s.unit == nil {
		s.unit = make([]T, len(in[1])+1)
	}
	r := simd.For[T]()
	for i := range s.rows {
		inverse := s.project(s.unit, rowsOf(in[0], s.rows).Row(i), in[1], in[2][0])
		grad, up := rowsOf(grads[0], s.rows).Row(i), rowsOf(upstream, s.rows).Row(i)
		r.Combine(grad, inverse, up, -inverse*r.Dot(up, s.unit), s.unit)
		s.centre(grad)
	}
}

type centredSettings struct {
	rows int
	gain float64
}

// CentreColumns returns gain times a matrix, less the mean of each of its columns.
func CentreColumns(x *gorgonia.Node, gain float64) (*gorgonia.Node, error) {
	return define("CentreColumns", centredSettings{x.Shape()[0], gain}, newCentred[float32], newCentred[float64]).apply(x.Shape(), x)
}

func newCentred[T simd.Float](s centredSettings) function[T] {
	// The map is its own transpose.
	centre := func(dst, src []T) {
		r, means := simd.For[T](), make([]T, len(src)/s.rows)
		for i := range s.rows {
			r.Combine(means, 1, means, 1/T(s.rows), rowsOf(src, s.rows).Row(i))
		}
		for i := range s.rows {
			r.Combine(rowsOf(dst, s.rows).Row(i), T(s.gain), rowsOf(src, s.rows).Row(i), -T(s.gain), means)
		}
	}
	return unary[T]{func(_ pass, out, x []T) { centre(out, x) }, func(grad, _, upstream []T) { centre(grad, upstream) }}
}
