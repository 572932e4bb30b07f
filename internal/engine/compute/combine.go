package compute

import (
	"sync"

	"github.com/mercer/mercer/internal/engine/simd"
	"github.com/mercer/mercer/kernel"
)

// A profile is a map's values at some arguments, and its whole derivative there.
type profile[T simd.Float] struct{ value, slope []T }

// into writes the map of src to p. The values may take the place of src.
func (m Map[T]) into(p profile[T], src []T) {
	if m.Apply == nil {
		copy(p.value, src)
		for i := range p.slope {
			p.slope[i] = 1
		}
		return
	}
	slope, factor := m.Apply(p.value, p.slope, src, true)
	simd.For[T]().Affine(p.slope, slope, 0, factor, 0)
}

// rescaled returns the map t → outer·m(inner·t).
func (m Map[T]) rescaled(inner, outer T) Map[T] {
	r := simd.For[T]()
	return Map[T]{radial: m.radial, Apply: func(value, spare, src []T, _ bool) ([]T, T) {
		r.Affine(value, src, 0, inner, 0)
		m.into(profile[T]{value, spare}, value)
		r.Affine(value, value, 0, outer, 0)
		return spare, inner * outer
	}}
}

// joinMaps returns the map that joins each further part's profile to that of the first.
func joinMaps[T simd.Float](parts []kernel.Kernel, join func(total, part profile[T])) Map[T] {
	var maps []Map[T]
	for _, part := range parts {
		maps = append(maps, KernelMap[T](part))
	}
	scratch := sync.Pool{New: func() any { return new([]T) }} // a map serves many threads
	return Map[T]{radial: maps[0].radial, Apply: func(value, spare, src []T, _ bool) ([]T, T) {
		buffer := scratch.Get().(*[]T)
		defer scratch.Put(buffer)
		rows := simd.Reuse(buffer, 3, len(src))
		arguments, total, part := rows.Row(0), profile[T]{value, spare}, profile[T]{rows.Row(1), rows.Row(2)}
		copy(arguments, src)
		maps[0].into(total, arguments)
		for _, m := range maps[1:] {
			m.into(part, arguments)
			join(total, part)
		}
		return spare, 1
	}}
}

func addMap[T simd.Float](total, part profile[T]) {
	simd.Accumulate(total.value, part.value)
	simd.Accumulate(total.slope, part.slope)
}

// multiplyMap follows the product rule.
func multiplyMap[T simd.Float](total, part profile[T]) {
	simd.Multiply(total.slope, total.slope, part.value)
	simd.Multiply(part.slope, part.slope, total.value)
	simd.Accumulate(total.slope, part.slope)
	simd.Multiply(total.value, total.value, part.value)
}
