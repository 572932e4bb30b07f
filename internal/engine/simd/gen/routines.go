package main

import "math"

// routines lists what is generated. Counts are in elements and strides in bytes.
// The Go twin in package simd says what each computes.
var routines = []struct {
	name, signature string
	body            func(*program)
}{
	{"strip", "(strips, rows, cols, depth int, a *T, aRow, aCol int, b *T, bRow int, c *T, cRow, keep, lead, pace, walk int)", strip},
	{"transpose", "(rows, cols int, dst *T, dstRow int, src *T, srcRow int, next *T, lead int)", transpose},
	{"copyRows", "(rows, body, last int, dst *T, dstRow int, src *T, srcRow int)", moveRows(false)},
	{"addRows", "(rows, body, last int, dst *T, dstRow int, src *T, srcRow int)", moveRows(true)},
	{"gather", "(taps, rows, body, last int, packed, image *T, offsets *int, tapRow, dstRow, srcRow int)", moveTaps(false)},
	{"scatter", "(taps, rows, body, last int, packed, image *T, offsets *int, tapRow, srcRow, dstRow int)", moveTaps(true)},
	{"center", "(rows, cols int, dst *T, dstRow int, src *T, srcRow int, origin, norms *T)", center},
	{"distances", "(rows, cols int, s *T, sRow int, rowNorms, colNorms, near *T, tolerance T)", distances},
	{"weigh", "(rows, cols int, w, slope *T, wRow int, rowSums, colSums *T, factor T)", weigh},
	{"dot", "(n int, x, y *T) T", dot},
	{"combine", "(n int, dst, x, y *T, a, b T)", combine},
	{"multiply", "(n int, dst, x, y *T)", multiply},
	{"affine", "(n int, dst, x *T, shift, scale, bias T)", affine},
	{"gate", "(n int, dst, src, x *T)", gate},
	{"adam", "(n int, w, grad, mean, square *T, beta1, gain1, beta2, gain2, step, epsilon, shrink, least, leastSquare T)", adam},
	{"unpack", "(n int, high, low, src *T)", unpack},
	{"gaussian", "(n int, value, src *T, scale, floor T)", gaussian},
	{"matern", "(n int, value, slope, src *T, scale, floor, v1, v2, s0, s1, inverse T)", matern},
	{"power", "(n int, value, slope, src *T, steps int, scale, offset T)", power},
	{"cos", "(n int, value, src *T, amplitude T)", waves(false)},
	{"sincos", "(n int, value, slope, src *T, amplitude T)", waves(true)},
	{"homogeneous", "(rows, cols int, value, slope, src, lengths, inverses *T)", homogeneous},
	{"pool", "(rows, cols int, value, slope, winner, values, slopes *T, right, down int)", pool},
	{"unpool", "(rows, cols int, dst, src, winner *T, right, down int)", unpool},
	{"spin", "(n int)", spin},
}

// transpose works on blocks that are one vector high and 128 bits wide. Meanwhile it prefetches as much as it moves, from lead bytes past next.
func transpose(p *program) {
	width := 16 / p.size
	rows, dst, src := p.arg("rows"), p.arg("dst"), p.arg("src")
	dstRow, srcRow := p.arg("dstRow"), p.arg("srcRow")
	ahead := p.arg("next")
	p.addArg(ahead, "lead")
	p.loop(rows, p.lanes(), func() {
		to, corner := p.clone(dst), p.clone(src)
		p.loop(p.arg("cols"), width, func() {
			block, spare, from := p.group(width), p.group(width), p.clone(corner)
			for i := range p.lanes() {
				p.loadSegment(block[i%width], i/width, at(from))
				p.addInt(from, srcRow)
			}
			for line := 0; line < width*p.bytes; line += 64 {
				p.prefetchFar(at(ahead).plus(line))
			}
			p.addConst(ahead, width*p.bytes)
			for round := 1; round < width; round *= 2 {
				for i := range width / 2 {
					p.apply(zipLow, spare[2*i], block[i], block[i+width/2])
					p.apply(zipHigh, spare[2*i+1], block[i], block[i+width/2])
				}
				block, spare = spare, block
			}
			for _, v := range block {
				p.store(at(to), v)
				p.addInt(to, dstRow)
			}
			p.addConst(corner, 16)
		})
		for range p.lanes() {
			p.addInt(src, srcRow)
		}
		p.addConst(dst, p.bytes)
	})
}

// A mover copies or adds rows. It covers a row's ragged end with a vector, at byte offset last, that overlaps
// the one before it. That vector is computed first and stored last, so that no element is added twice.
type mover struct {
	*program
	accumulate           bool
	distant              bool // rows may lie too far apart for the processor to foresee
	dstRow, srcRow, last integer
}

func newMover(p *program, accumulate, distant bool) mover {
	return mover{p, accumulate, distant, p.arg("dstRow"), p.arg("srcRow"), p.arg("last")}
}

// move advances dst and src.
func (m mover) move(dst, src integer) {
	fetch := func(to, from address) group {
		v := m.read(from, 1)
		if m.accumulate {
			m.do(add, v, v, m.read(to, 1))
		}
		return v
	}
	m.loop(m.arg("rows"), 1, func() {
		end := address{base: dst, index: m.last, scale: 1}
		tail := fetch(end, address{base: src, index: m.last, scale: 1})
		to, from := m.clone(dst), m.clone(src)
		m.sweep(m.arg("body"), 1, []integer{to, from}, func(int) {
			if m.distant {
				m.prefetch(address{base: from, index: m.srcRow, scale: 4})
				m.prefetch(address{base: to, index: m.dstRow, scale: 4})
			}
			m.write(at(to), fetch(at(to), at(from)))
		})
		m.write(end, tail)
		m.addInt(dst, m.dstRow)
		m.addInt(src, m.srcRow)
	})
}

func moveRows(accumulate bool) func(*program) {
	return func(p *program) { newMover(p, accumulate, true).move(p.arg("dst"), p.arg("src")) }
}

// moveTaps moves a block of rows for each tap. Taps follow one another in the packed
// matrix, and lie in the image at the offsets, in elements, that a table gives.
func moveTaps(scatter bool) func(*program) {
	return func(p *program) {
		m, packed, offsets := newMover(p, scatter, false), p.arg("packed"), p.arg("offsets")
		p.loop(p.arg("taps"), 1, func() {
			tap, pixels := p.clone(packed), p.integer()
			p.loadInt(pixels, at(offsets))
			for size := 1; size < p.size; size *= 2 {
				p.addInt(pixels, pixels)
			}
			p.advance("image", pixels)
			if scatter {
				m.move(pixels, tap)
			} else {
				m.move(tap, pixels)
			}
			p.advance("tapRow", packed)
			p.addConst(offsets, 8)
		})
	}
}

func center(p *program) {
	rows, dst, src, norms := p.arg("rows"), p.arg("dst"), p.arg("src"), p.arg("norms")
	p.loop(rows, 1, func() {
		sum := p.zeros(4)
		to, from, origin := p.clone(dst), p.clone(src), p.arg("origin")
		p.sweep(p.arg("cols"), len(sum), []integer{to, from, origin}, func(n int) {
			v := p.read(at(from), n)
			p.do(sub, v, v, p.read(at(origin), n))
			p.write(at(to), v)
			p.do(mulAdd, sum[:n], v, v)
		})
		norm := p.group(1)
		p.splat(norm[0], at(norms))
		p.apply(add, norm[0], norm[0], p.total(sum))
		p.storeLane(at(norms), norm[0])
		p.advance("dstRow", dst)
		p.advance("srcRow", src)
		p.addConst(norms, p.size)
	})
}

func distances(p *program) {
	p.useConstants()
	rows, s, rowNorms, near := p.arg("rows"), p.arg("s"), p.arg("rowNorms"), p.arg("near")
	tolerance, one, minusTwo := p.floatArg("tolerance"), p.constant(1), p.constant(-2)
	p.loop(rows, 1, func() {
		norm, count := p.group(1), p.zeros(2)
		p.splat(norm[0], at(rowNorms))
		entry, colNorms := p.clone(s), p.arg("colNorms")
		p.sweep(p.arg("cols"), 2, []integer{entry, colNorms}, func(n int) {
			r2, trusted := p.read(at(colNorms), n), p.group(n)
			p.do(add, r2, r2, norm)
			p.do(mul, trusted, r2, tolerance)
			p.do(mulAdd, r2, p.read(at(entry), n), minusTwo)
			p.do(greater, trusted, r2, trusted)
			p.do(and, r2, r2, trusted)
			p.write(at(entry), r2)
			p.do(andNot, trusted, one, trusted)
			p.do(add, count[:n], count, trusted)
		})
		p.storeLane(at(near), p.total(count))
		p.advance("sRow", s)
		p.addConst(rowNorms, p.size)
		p.addConst(near, p.size)
	})
}

func weigh(p *program) {
	rows, w, slope, rowSums := p.arg("rows"), p.arg("w"), p.arg("slope"), p.arg("rowSums")
	factor := p.floatArg("factor")
	p.loop(rows, 1, func() {
		sum := p.zeros(2)
		entry, weight, colSums := p.clone(w), p.clone(slope), p.arg("colSums")
		p.sweep(p.arg("cols"), 2, []integer{entry, weight, colSums}, func(n int) {
			v := p.read(at(weight), n)
			p.do(mul, v, v, factor)
			p.do(mul, v, v, p.read(at(entry), n))
			p.write(at(entry), v)
			p.do(add, sum[:n], sum, v)
			p.do(add, v, v, p.read(at(colSums), n))
			p.write(at(colSums), v)
		})
		p.storeLane(at(rowSums), p.total(sum))
		p.advance("wRow", w, slope)
		p.addConst(rowSums, p.size)
	})
}

func dot(p *program) {
	x, y, sum := p.arg("x"), p.arg("y"), p.zeros(4)
	p.sweep(p.arg("n"), len(sum), []integer{x, y}, func(n int) {
		p.do(mulAdd, sum[:n], p.read(at(x), n), p.read(at(y), n))
	})
	p.storeResult(p.total(sum))
}

func combine(p *program) {
	dst, x, y := p.arg("dst"), p.arg("x"), p.arg("y")
	a, b := p.floatArg("a"), p.floatArg("b")
	p.sweep(p.arg("n"), 4, []integer{dst, x, y}, func(n int) {
		v := p.read(at(x), n)
		p.do(mul, v, v, a)
		p.do(mulAdd, v, p.read(at(y), n), b)
		p.write(at(dst), v)
	})
}

func multiply(p *program) {
	dst, x, y := p.arg("dst"), p.arg("x"), p.arg("y")
	p.sweep(p.arg("n"), 4, []integer{dst, x, y}, func(n int) {
		v := p.read(at(x), n)
		p.do(mul, v, v, p.read(at(y), n))
		p.write(at(dst), v)
	})
}

func affine(p *program) {
	dst, x := p.arg("dst"), p.arg("x")
	shift, scale, bias := p.floatArg("shift"), p.floatArg("scale"), p.floatArg("bias")
	p.sweep(p.arg("n"), 4, []integer{dst, x}, func(n int) {
		v := p.read(at(x), n)
		p.do(sub, v, v, shift)
		p.do(mul, v, v, scale)
		p.do(add, v, v, bias)
		p.write(at(dst), v)
	})
}

func gate(p *program) {
	p.useConstants()
	dst, src, x := p.arg("dst"), p.arg("src"), p.arg("x")
	leastPositive := p.constant(choose(p.target, math.SmallestNonzeroFloat32, math.SmallestNonzeroFloat64))
	p.sweep(p.arg("n"), 4, []integer{dst, src, x}, func(n int) {
		closed, v := p.read(at(x), n), p.read(at(src), n)
		p.do(greater, closed, leastPositive, closed)
		p.do(andNot, v, v, closed)
		p.write(at(dst), v)
	})
}

func adam(p *program) {
	w, grad, mean, square := p.arg("w"), p.arg("grad"), p.arg("mean"), p.arg("square")
	p.sweep(p.arg("n"), 2, []integer{w, grad, mean, square}, func(n int) {
		flush := func(v group, least string) {
			p.scope(func() {
				small := p.zeros(n)
				p.do(sub, small, small, v)
				p.do(maximum, small, small, v)
				p.doArg(greater, small, least, small)
				p.do(andNot, v, v, small)
			})
		}
		g := p.read(at(grad), n)
		flush(g, "least")
		average := func(state integer, beta, gain, least string) group {
			v := p.read(at(state), n)
			p.doArg(mul, v, beta, v)
			p.doArg(mulAdd, v, gain, g)
			flush(v, least)
			p.write(at(state), v)
			return v
		}
		m := average(mean, "beta1", "gain1", "least")
		p.do(mul, g, g, g)
		v := average(square, "beta2", "gain2", "leastSquare")
		for _, r := range v {
			p.sqrt(r, r)
		}
		p.doArg(add, v, "epsilon", v)
		p.do(div, m, m, v)
		weight := p.read(at(w), n)
		p.doArg(mul, weight, "shrink", weight)
		p.doArg(mulAdd, weight, "step", m)
		p.write(at(w), weight)
		p.write(at(grad), p.zeros(n))
	})
}

func unpack(p *program) {
	p.useConstants()
	high, low, src := p.arg("high"), p.arg("low"), p.arg("src")
	mask := p.constant(1)
	p.do(greater, mask, mask, p.zeros(1))
	shift(p, mask, 4*p.size)
	p.sweep(p.arg("n"), 4, []integer{high, low, src}, func(n int) {
		v, upper := p.read(at(src), n), p.group(n)
		p.do(and, upper, v, mask)
		p.write(at(high), upper)
		shift(p, v, 4*p.size)
		p.write(at(low), v)
	})
}

// spin does twelve independent multiply-adds n times over, with no memory traffic.
func spin(p *program) {
	sums, zero := p.zeros(12), p.zeros(1)
	p.loop(p.arg("n"), 1, func() { p.do(mulAdd, sums, zero, zero) })
}
