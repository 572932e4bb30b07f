package main

import "fmt"

// An instructionSet is a family of vector instructions.
type instructionSet struct {
	name        string
	bytes       int // width of a vector
	vectors     int // number of vector registers
	integers    int // number of general registers that routines may use
	tileVectors int // width of the product's register tile
}

// A target is an instruction set at one precision.
type target struct {
	instructionSet
	size int // bytes in an element
}

func (t target) lanes() int    { return t.bytes / t.size }
func (t target) float() string { return fmt.Sprint("float", 8*t.size) }

// choose returns the first value in single precision and the second in double.
func choose[V any](t target, single, double V) V {
	if t.size == 4 {
		return single
	}
	return double
}

type (
	integer int // a general register
	vector  int // a vector register
)

// An address is base + scale·index + offset, in bytes. A scale of 0 means no index.
type address struct {
	base, index   integer
	scale, offset int
}

func at(base integer) address { return address{base: base} }

func (a address) plus(offset int) address {
	a.offset += offset
	return a
}

// An operation combines two vectors lane by lane.
type operation int

const (
	add operation = iota
	sub
	mul
	div
	mulAdd  // dst += a·b
	horner  // dst = dst·a + b
	maximum // a NaN in b is kept
	minimum // a NaN in b is kept
	greater // all ones where a > b
	and
	andNot // a &^ b
	xor
	zipLow // interleaves the lower halves of each 128-bit segment
	zipHigh
)

// An emitter turns the operations that routines are written in into one architecture's assembly.
type emitter interface {
	sets() []instructionSet
	text() ([]byte, error)

	begin(t target, symbol, signature string)
	// end closes the function and stores its constants, which loadTable points at.
	end(constants []float64)
	loadTable(dst integer)
	loadArg(dst integer, name string)
	splatArg(dst vector, name string)
	storeResult(src vector)

	label(name string)
	jump(label string)
	jumpIfLess(r integer, bound int, label string)
	jumpUnlessLess(r integer, bound int, label string)
	loadInt(dst integer, a address)
	copyInt(dst, src integer)
	addInt(dst, src integer)
	addScaled(dst, src integer, scale int)
	addArg(dst integer, name string)
	addConst(dst integer, n int)

	prefetch(a address)
	// prefetchFar asks for a line in the second-level cache.
	prefetchFar(a address)
	load(dst vector, a address)
	// loadSegment fills one 128-bit segment of dst. Segment 0 comes first.
	loadSegment(dst vector, segment int, a address)
	splat(dst vector, a address)
	store(a address, src vector)
	storeLane(a address, src vector)
	apply(op operation, dst, a, b vector)
	sqrt(dst, src vector)
	shiftLeft(dst, src vector, bits int)
	// sumLanes leaves the sum of v's lanes in its first lane.
	sumLanes(v, spare vector)
}
