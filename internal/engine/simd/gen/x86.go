package main

import (
	"bytes"
	"math"

	"github.com/mmcloughlin/avo/attr"
	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/gotypes"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/pass"
	"github.com/mmcloughlin/avo/printer"
	"github.com/mmcloughlin/avo/reg"
)

// x86 emits AVX2 and AVX-512 through avo.
type x86 struct {
	target
	avo    *build.Context
	symbol string
}

var x86Integers = []reg.Register{
	reg.RAX, reg.RBX, reg.RCX, reg.RDX, reg.RSI, reg.RDI, reg.R8, reg.R9, reg.R10, reg.R11, reg.R12, reg.R13, reg.R14,
	reg.R15, // which dynamic linking takes from a routine that has constants; only the product needs it, and that has none
}

func newX86() *x86 { return &x86{avo: build.NewContext()} }

func (*x86) sets() []instructionSet {
	return []instructionSet{
		{name: "avx2", bytes: 32, vectors: 16, integers: len(x86Integers), tileVectors: 2},
		{name: "avx512", bytes: 64, vectors: 32, integers: len(x86Integers), tileVectors: 4},
	}
}

func (x *x86) text() ([]byte, error) {
	file, err := x.avo.Result()
	if err != nil {
		return nil, err
	}
	if err := pass.Compile.Execute(file); err != nil {
		return nil, err
	}
	text, err := printer.NewGoAsm(printer.Config{Name: "gen"}).Print(file)
	_, afterBanner, _ := bytes.Cut(text, []byte("\n\n"))
	return afterBanner, err
}

func (x *x86) wide() bool { return x.bytes == 64 }

// part names the lowest bytes of a vector register.
func part(v vector, bytes int) reg.Register {
	return reg.Vector.Lookup(reg.Index(v), map[int]reg.Spec{16: reg.S128, 32: reg.S256, 64: reg.S512}[bytes])
}

func (x *x86) whole(v vector) reg.Register { return part(v, x.bytes) }

func memory(a address) operand.Mem {
	m := operand.Mem{Base: x86Integers[a.base], Disp: a.offset}
	if a.scale != 0 {
		m.Index, m.Scale = x86Integers[a.index], uint8(a.scale)
	}
	return m
}

func slot(c gotypes.Component) operand.Mem {
	basic, err := c.Resolve()
	if err != nil {
		panic(err)
	}
	return basic.Addr
}

func (x *x86) begin(t target, symbol, signature string) {
	x.target, x.symbol = t, symbol
	x.avo.Function(symbol)
	x.avo.Attributes(attr.NOSPLIT)
	x.avo.SignatureExpr("func" + signature)
}

func (x *x86) end(constants []float64) {
	x.avo.VZEROUPPER()
	x.avo.RET()
	if len(constants) == 0 {
		return
	}
	x.avo.StaticGlobal(x.symbol + "Table")
	x.avo.DataAttributes(attr.RODATA | attr.NOPTR)
	for _, c := range constants {
		x.avo.AppendDatum(choose[operand.Constant](x.target, operand.U32(math.Float32bits(float32(c))), operand.U64(math.Float64bits(c))))
	}
}

func (x *x86) loadTable(dst integer) {
	x.avo.LEAQ(operand.NewDataAddr(operand.NewStaticSymbol(x.symbol+"Table"), 0), x86Integers[dst])
}

func (x *x86) loadArg(dst integer, name string) {
	x.avo.MOVQ(slot(x.avo.Param(name)), x86Integers[dst])
}
func (x *x86) splatArg(dst vector, name string) { x.broadcast(dst, slot(x.avo.Param(name))) }
func (x *x86) storeResult(src vector)           { x.firstLane(slot(x.avo.ReturnIndex(0)), src) }

func (x *x86) label(name string) { x.avo.Label(name) }
func (x *x86) jump(label string) { x.avo.JMP(operand.LabelRef(label)) }

func (x *x86) jumpIfLess(r integer, bound int, label string) {
	x.avo.CMPQ(x86Integers[r], operand.I32(bound))
	x.avo.JL(operand.LabelRef(label))
}

func (x *x86) jumpUnlessLess(r integer, bound int, label string) {
	x.avo.CMPQ(x86Integers[r], operand.I32(bound))
	x.avo.JGE(operand.LabelRef(label))
}

func (x *x86) prefetchFar(a address) { x.avo.PREFETCHT1(memory(a)) }
func (x *x86) prefetch(a address)    { x.avo.PREFETCHT0(memory(a)) }

func (x *x86) loadInt(dst integer, a address) { x.avo.MOVQ(memory(a), x86Integers[dst]) }
func (x *x86) copyInt(dst, src integer)       { x.avo.MOVQ(x86Integers[src], x86Integers[dst]) }
func (x *x86) addInt(dst, src integer)        { x.avo.ADDQ(x86Integers[src], x86Integers[dst]) }
func (x *x86) addConst(dst integer, n int)    { x.avo.ADDQ(operand.I32(n), x86Integers[dst]) }

func (x *x86) addArg(dst integer, name string) {
	x.avo.ADDQ(slot(x.avo.Param(name)), x86Integers[dst])
}

func (x *x86) addScaled(dst, src integer, scale int) {
	x.avo.LEAQ(memory(address{base: dst, index: src, scale: scale}), x86Integers[dst])
}

func (x *x86) load(dst vector, a address)      { x.avo.VMOVUPS(memory(a), x.whole(dst)) }
func (x *x86) store(a address, src vector)     { x.avo.VMOVUPS(x.whole(src), memory(a)) }
func (x *x86) splat(dst vector, a address)     { x.broadcast(dst, memory(a)) }
func (x *x86) storeLane(a address, src vector) { x.firstLane(memory(a), src) }

func (x *x86) broadcast(dst vector, m operand.Mem) {
	choose(x.target, x.avo.VBROADCASTSS, x.avo.VBROADCASTSD)(m, x.whole(dst))
}

func (x *x86) firstLane(m operand.Mem, src vector) {
	choose(x.target, x.avo.VMOVSS, x.avo.VMOVSD)(part(src, 16), m)
}

func (x *x86) loadSegment(dst vector, segment int, a address) {
	switch {
	case segment == 0:
		x.avo.VMOVUPS(memory(a), part(dst, 16))
	case x.wide():
		x.avo.VINSERTF32X4(operand.U8(segment), memory(a), x.whole(dst), x.whole(dst))
	default:
		x.avo.VINSERTF128(operand.U8(segment), memory(a), x.whole(dst), x.whole(dst))
	}
}

func (x *x86) apply(op operation, dst, a, b vector) {
	c := x.avo
	switch op {
	case greater:
		x.compare(dst, a, b)
	case andNot:
		c.VANDNPS(x.whole(a), x.whole(b), x.whole(dst))
	default:
		pair := map[operation][2]func(...operand.Op){
			add: {c.VADDPS, c.VADDPD}, sub: {c.VSUBPS, c.VSUBPD}, mul: {c.VMULPS, c.VMULPD}, div: {c.VDIVPS, c.VDIVPD},
			mulAdd: {c.VFMADD231PS, c.VFMADD231PD}, maximum: {c.VMAXPS, c.VMAXPD}, minimum: {c.VMINPS, c.VMINPD},
			horner: {c.VFMADD213PS, c.VFMADD213PD}, and: {c.VANDPS, c.VANDPD}, xor: {c.VXORPS, c.VXORPD},
			zipLow: {c.VUNPCKLPS, c.VUNPCKLPD}, zipHigh: {c.VUNPCKHPS, c.VUNPCKHPD},
		}[op]
		choose(x.target, pair[0], pair[1])(x.whole(b), x.whole(a), x.whole(dst))
	}
}

func (x *x86) compare(dst, a, b vector) {
	const greaterOrdered = operand.U8(0x1e)
	compare := choose(x.target, x.avo.VCMPPS, x.avo.VCMPPD)
	if !x.wide() {
		compare(greaterOrdered, x.whole(b), x.whole(a), x.whole(dst))
		return
	}
	compare(greaterOrdered, x.whole(b), x.whole(a), reg.K1)
	choose(x.target, x.avo.VPMOVM2D, x.avo.VPMOVM2Q)(reg.K1, x.whole(dst))
}

func (x *x86) sqrt(dst, src vector) {
	choose(x.target, x.avo.VSQRTPS, x.avo.VSQRTPD)(x.whole(src), x.whole(dst))
}

func (x *x86) shiftLeft(dst, src vector, bits int) {
	choose(x.target, x.avo.VPSLLD, x.avo.VPSLLQ)(operand.U8(bits), x.whole(src), x.whole(dst))
}

func (x *x86) sumLanes(v, spare vector) {
	fold := func(bytes int) {
		choose(x.target, x.avo.VADDPS, x.avo.VADDPD)(part(spare, bytes), part(v, bytes), part(v, bytes))
	}
	if x.wide() {
		x.avo.VEXTRACTF64X4(operand.U8(1), part(v, 64), part(spare, 32))
		fold(32)
	}
	x.avo.VEXTRACTF128(operand.U8(1), part(v, 32), part(spare, 16))
	fold(16)
	x.avo.VUNPCKHPD(part(v, 16), part(v, 16), part(spare, 16))
	fold(16)
	if x.size == 4 {
		x.avo.VMOVSHDUP(part(v, 16), part(spare, 16))
		fold(16)
	}
}
