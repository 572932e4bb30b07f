package main

// This file describes the routines that follow a convolution whose channels lie side by side.

func homogeneous(p *program) {
	rows, value, slope, src := p.arg("rows"), p.arg("value"), p.arg("slope"), p.arg("src")
	lengths, inverses := p.arg("lengths"), p.arg("inverses")
	p.loop(rows, 1, func() {
		length, inverse := p.group(1), p.group(1)
		p.splat(length[0], at(lengths))
		p.splat(inverse[0], at(inverses))
		p.sweep(p.arg("cols"), 2, []integer{value, slope, src}, func(n int) {
			shifted, ratio := p.read(at(src), n), p.group(n)
			p.do(add, shifted, shifted, length)
			p.do(mul, ratio, shifted, inverse)
			p.write(at(slope), ratio)
			p.do(mul, shifted, shifted, ratio)
			p.write(at(value), shifted)
		})
		p.addConst(lengths, p.size)
		p.addConst(inverses, p.size)
	})
}

// eachSquare sweeps over pooled pixels. It gives body a function that finds the four pixels under one of them.
func eachSquare(p *program, pooled, whole []integer, body func(corners func(integer) [4]address)) {
	right, down := p.arg("right"), p.arg("down")
	both := p.clone(right)
	p.addInt(both, down)
	corners := func(first integer) [4]address {
		return [4]address{at(first), {first, right, 1, 0}, {first, down, 1, 0}, {first, both, 1, 0}}
	}
	p.loop(p.arg("rows"), 1, func() {
		p.sweep(p.arg("cols"), 1, append(pooled, whole...), func(int) { body(corners) })
		for _, pointer := range whole {
			p.addInt(pointer, right)
		}
	})
}

// replace sets dst to rival where mask is set. It spoils rival.
func replace(p *program, dst, rival, mask group) {
	p.do(xor, rival, rival, dst)
	p.do(and, rival, rival, mask)
	p.do(xor, dst, dst, rival)
}

func pool(p *program) {
	p.useConstants()
	places := []group{p.constant(1), p.constant(2), p.constant(3)}
	value, slope, winner := p.arg("value"), p.arg("slope"), p.arg("winner")
	values, slopes := p.arg("values"), p.arg("slopes")
	eachSquare(p, []integer{value, slope, winner}, []integer{values, slopes}, func(corners func(integer) [4]address) {
		best, itsSlope, itsPlace := p.read(at(values), 1), p.read(at(slopes), 1), p.zeros(1)
		for i, place := range places {
			p.scope(func() {
				rival, wins := p.read(corners(values)[i+1], 1), p.group(1)
				p.do(greater, wins, rival, best)
				replace(p, best, rival, wins)
				replace(p, itsSlope, p.read(corners(slopes)[i+1], 1), wins)
				p.do(and, wins, wins, place)
				p.do(maximum, itsPlace, itsPlace, wins)
			})
		}
		p.write(at(value), best)
		p.write(at(slope), itsSlope)
		p.write(at(winner), itsPlace)
	})
}

func unpool(p *program) {
	p.useConstants()
	places := []group{p.constant(0), p.constant(1), p.constant(2)}
	src, winner, dst := p.arg("src"), p.arg("winner"), p.arg("dst")
	eachSquare(p, []integer{src, winner}, []integer{dst}, func(corners func(integer) [4]address) {
		unplaced, winners := p.read(at(src), 1), p.read(at(winner), 1)
		for i, place := range places {
			p.scope(func() {
				later, here := p.group(1), p.group(1)
				p.do(greater, later, winners, place)
				p.do(andNot, here, unplaced, later)
				p.write(corners(dst)[i], here)
				p.do(and, unplaced, unplaced, later)
			})
		}
		p.write(corners(dst)[3], unplaced)
	})
}
