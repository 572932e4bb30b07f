package main

import (
	"fmt"
	"slices"
)

// A group is a value held in several vector registers, which are worked on in
// lockstep to hide latency. A group of one register pairs with a group of any size.
type group []vector

// A program adds registers, constants and loops to an emitter, for one function.
type program struct {
	emitter
	target

	usedIntegers, usedVectors, labels int

	table     integer
	constants []float64
}

func (p *program) function(symbol, signature string, body func(*program)) {
	p.begin(p.target, symbol, signature)
	body(p)
	p.end(p.constants)
}

// scope frees the registers that body takes.
func (p *program) scope(body func()) {
	integers, vectors := p.usedIntegers, p.usedVectors
	body()
	p.usedIntegers, p.usedVectors = integers, vectors
}

func (p *program) integer() integer {
	if p.usedIntegers++; p.usedIntegers > p.integers {
		panic("out of general registers")
	}
	return integer(p.usedIntegers - 1)
}

func (p *program) group(n int) group {
	g := make(group, n)
	for i := range g {
		g[i] = vector(p.usedVectors + i)
	}
	if p.usedVectors += n; p.usedVectors > p.vectors {
		panic("out of vector registers")
	}
	return g
}

func (p *program) zeros(n int) group {
	g := p.group(n)
	p.do(xor, g, g, g)
	return g
}

func (p *program) arg(name string) integer {
	r := p.integer()
	p.loadArg(r, name)
	return r
}

func (p *program) floatArg(name string) group {
	g := p.group(1)
	p.splatArg(g[0], name)
	return g
}

func (p *program) clone(src integer) integer {
	r := p.integer()
	p.copyInt(r, src)
	return r
}

// useConstants must come before any call of fill.
func (p *program) useConstants() {
	p.table = p.integer()
	p.loadTable(p.table)
}

func (p *program) fill(g group, value float64) {
	i := slices.Index(p.constants, value)
	if i < 0 {
		i, p.constants = len(p.constants), append(p.constants, value)
	}
	for _, v := range g {
		p.splat(v, at(p.table).plus(i*p.size))
	}
}

func (p *program) constant(value float64) group {
	g := p.group(1)
	p.fill(g, value)
	return g
}

func (p *program) do(op operation, dst, a, b group) {
	for i, v := range dst {
		p.apply(op, v, a[i%len(a)], b[i%len(b)])
	}
}

func (p *program) doConst(op operation, dst group, a float64, b group) {
	p.scope(func() { p.do(op, dst, p.constant(a), b) })
}

func (p *program) doArg(op operation, dst group, a string, b group) {
	p.scope(func() { p.do(op, dst, p.floatArg(a), b) })
}

func (p *program) read(a address, n int) group {
	g := p.group(n)
	for i, v := range g {
		p.load(v, a.plus(i*p.bytes))
	}
	return g
}

func (p *program) write(a address, g group) {
	for i, v := range g {
		p.store(a.plus(i*p.bytes), v)
	}
}

// total leaves the sum of all of g in the first lane of the register it returns.
func (p *program) total(g group) vector {
	for i := 1; i < len(g); i++ {
		p.apply(add, g[0], g[0], g[i])
	}
	p.scope(func() { p.sumLanes(g[0], p.group(1)[0]) })
	return g[0]
}

func (p *program) newLabel(kind string) string {
	p.labels++
	return fmt.Sprint(kind, p.labels)
}

// loop emits: for ; count >= step; count -= step { body }.
func (p *program) loop(count integer, step int, body func()) {
	top, done := p.newLabel("loop"), p.newLabel("done")
	p.jumpIfLess(count, step, done)
	p.label(top)
	p.scope(body)
	p.addConst(count, -step)
	p.jumpUnlessLess(count, step, top)
	p.label(done)
}

// unlessBelow emits: if r >= bound { body }.
func (p *program) unlessBelow(r integer, bound int, body func()) {
	skip := p.newLabel("skip")
	p.jumpIfLess(r, bound, skip)
	p.scope(body)
	p.label(skip)
}

// sweep runs body over count elements, width vectors at a time and then one at a time, advancing the pointers.
func (p *program) sweep(count integer, width int, pointers []integer, body func(n int)) {
	p.sweepBy(count, slices.Compact([]int{width, 1}), pointers, body)
}

// sweepBy is sweep with each of some widths in turn.
func (p *program) sweepBy(count integer, widths []int, pointers []integer, body func(n int)) {
	for _, n := range widths {
		p.loop(count, n*p.lanes(), func() {
			body(n)
			for _, ptr := range pointers {
				p.addConst(ptr, n*p.bytes)
			}
		})
	}
}

// advance adds the argument named stride to each pointer.
func (p *program) advance(stride string, pointers ...integer) {
	p.scope(func() {
		step := p.arg(stride)
		for _, ptr := range pointers {
			p.addInt(ptr, step)
		}
	})
}

// advanceBy adds the argument named stride to a pointer, up to 15 times.
func (p *program) advanceBy(times int, stride string, pointer integer) {
	p.scope(func() {
		step := p.arg(stride)
		for scale := 1; scale <= times; scale *= 2 {
			if times&scale != 0 {
				p.addScaled(pointer, step, scale)
			}
		}
	})
}
