package main

import "math"

// polynomial returns Σ coefficients[i]·xⁱ by Horner's rule.
func polynomial(p *program, x group, coefficients []float64) group {
	result := p.group(len(x))
	last := len(coefficients) - 1
	p.fill(result, coefficients[last])
	for i := last - 1; i >= 0; i-- {
		p.scope(func() { p.do(horner, result, x, p.constant(coefficients[i])) })
	}
	return result
}

// taylor returns sign^i / (first + i·step)! for i below terms.
func taylor(terms, first, step int, sign float64) []float64 {
	coefficients := make([]float64, terms)
	for i := range coefficients {
		coefficients[i] = math.Pow(sign, float64(i)) / math.Gamma(float64(first+i*step+1))
	}
	return coefficients
}

// reduce subtracts the nearest multiple n of a period from x. The period is hi + lo, hi being exact in the
// target's precision. The result holds n + bias in its low bits: adding 1.5·2^mantissa rounds to a whole number.
func reduce(p *program, x group, hi, lo, bias float64) group {
	magic := choose(p.target, 0x1.8p23, 0x1.8p52) + bias
	bits := p.group(len(x))
	p.fill(bits, magic)
	p.doConst(mulAdd, bits, 1/(hi+lo), x)
	p.scope(func() {
		minusN := p.group(len(x))
		p.doConst(sub, minusN, magic, bits)
		p.doConst(mulAdd, x, hi, minusN)
		p.doConst(mulAdd, x, lo, minusN)
	})
	return bits
}

func shift(p *program, g group, bits int) {
	for _, v := range g {
		p.shiftLeft(v, v, bits)
	}
}

// exp replaces x with eˣ. It is right only where the result is a normal number: callers mask the rest.
func exp(p *program, x group) {
	const hi32, hi64 = 0x1.62e43p-1, 0x1.62e42fefa39efp-1
	p.scope(func() {
		scale := reduce(p, x, choose(p.target, hi32, hi64),
			choose(p.target, math.Ln2-hi32, math.Ln2-hi64), choose(p.target, 127.0, 1023))
		shift(p, scale, choose(p.target, 23, 52))
		p.do(mul, x, polynomial(p, x, taylor(choose(p.target, 7, 13), 0, 1, 1)), scale)
	})
}

// below marks the lanes of x that are less than the argument floor.
func below(p *program, x group) group {
	mask := p.group(len(x))
	p.doArg(greater, mask, "floor", x)
	return mask
}

func gaussian(p *program) {
	p.useConstants()
	value, src := p.arg("value"), p.arg("src")
	p.sweep(p.arg("n"), 3, []integer{value, src}, func(n int) {
		x := p.read(at(src), n)
		p.doArg(mul, x, "scale", x)
		vanished := below(p, x)
		exp(p, x)
		p.do(andNot, x, x, vanished)
		p.write(at(value), x)
	})
}

func matern(p *program) {
	p.useConstants()
	value, slope, src := p.arg("value"), p.arg("slope"), p.arg("src")
	p.sweep(p.arg("n"), 2, []integer{value, slope, src}, func(n int) {
		s, e := p.read(at(src), n), p.group(n)
		for _, v := range s {
			p.sqrt(v, v)
		}
		p.doArg(mul, s, "scale", s)
		p.doConst(mul, e, -1, s)
		vanished := below(p, e)
		exp(p, e)
		sum, term := p.group(n), p.group(n)
		finish := func(dst integer) {
			p.do(mul, sum, sum, e)
			p.do(andNot, sum, sum, vanished)
			p.write(at(dst), sum)
		}

		p.doArg(mul, term, "v2", s)
		p.doArg(add, term, "v1", term)
		p.fill(sum, 1)
		p.do(mulAdd, sum, term, s)
		finish(value)

		p.doArg(div, sum, "inverse", s)
		p.do(greater, term, s, p.zeros(1))
		p.do(and, sum, sum, term)
		p.doArg(add, sum, "s0", sum)
		p.doArg(mulAdd, sum, "s1", s)
		finish(slope)
	})
}

func power(p *program) {
	p.useConstants()
	value, slope, src := p.arg("value"), p.arg("slope"), p.arg("src")
	scale, offset := p.floatArg("scale"), p.floatArg("offset")
	p.sweep(p.arg("n"), 4, []integer{value, slope, src}, func(n int) {
		base, product := p.read(at(src), n), p.group(n)
		p.do(mul, base, base, scale)
		p.do(add, base, base, offset)
		p.fill(product, 1)
		p.loop(p.arg("steps"), 1, func() { p.do(mul, product, product, base) })
		p.write(at(slope), product)
		p.do(mul, product, product, base)
		p.write(at(value), product)
	})
}

// waves writes amplitude·cos x, and on request amplitude·sin x. Both change sign with each half turn.
func waves(withSine bool) func(*program) {
	const hi32, hi64 = 0x1.921fb6p1, 0x1.921fb54442d18p1
	return func(p *program) {
		p.useConstants()
		pointers := []integer{p.arg("src"), p.arg("value")}
		if withSine {
			pointers = append(pointers, p.arg("slope"))
		}
		p.sweep(p.arg("n"), 3, pointers, func(n int) {
			x := p.read(at(pointers[0]), n)
			amplitude := reduce(p, x, choose(p.target, hi32, hi64), choose(p.target, math.Pi-hi32, math.Pi-hi64), 0)
			shift(p, amplitude, 8*p.size-1)
			p.doArg(xor, amplitude, "amplitude", amplitude)
			// An angle too large to have a phase left must still give a bounded result.
			p.doConst(maximum, x, -1.7, x)
			p.doConst(minimum, x, 1.7, x)
			square := p.group(n)
			p.do(mul, square, x, x)
			p.do(mul, x, x, amplitude)
			series := func(dst integer, factor group, coefficients []float64) {
				p.scope(func() {
					sum := polynomial(p, square, coefficients)
					p.do(mul, sum, sum, factor)
					p.write(at(dst), sum)
				})
			}
			series(pointers[1], amplitude, taylor(choose(p.target, 7, 11), 0, 2, -1))
			if withSine {
				series(pointers[2], x, taylor(choose(p.target, 6, 11), 1, 2, -1))
			}
		})
	}
}
