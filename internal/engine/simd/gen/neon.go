package main

import (
	"bytes"
	"fmt"
	"math"
	"math/bits"

	"github.com/mmcloughlin/avo/gotypes"
)

// neon emits arm64 assembly as text. Go's assembler lacks most floating-point
// vector instructions, so those are written as encoded words.
type neon struct {
	target
	out       bytes.Buffer
	symbol    string
	signature *gotypes.Signature
}

// addressRegister holds computed addresses, just past the registers that routines use.
const addressRegister = 15

func (*neon) sets() []instructionSet {
	return []instructionSet{{name: "neon", bytes: 16, vectors: 32, integers: addressRegister, tileVectors: 4}}
}

func (n *neon) text() ([]byte, error) {
	return append([]byte("#include \"textflag.h\"\n"), n.out.Bytes()...), nil
}

func (n *neon) line(instruction string) { n.out.WriteString("\t" + instruction + "\n") }

func (n *neon) arrangement() string { return choose(n.target, "S4", "D2") }
func (n *neon) moveFloat() string   { return choose(n.target, "FMOVS", "FMOVD") }

func (n *neon) begin(t target, symbol, signature string) {
	parsed, err := gotypes.ParseSignature("func" + signature)
	if err != nil {
		panic(err)
	}
	n.target, n.symbol, n.signature = t, symbol, parsed
	fmt.Fprintf(&n.out, "\n// func %s%s\nTEXT ·%s(SB), NOSPLIT, $0-%d\n", symbol, signature, symbol, parsed.Bytes())
}

func (n *neon) end(constants []float64) {
	n.line("RET")
	if len(constants) == 0 {
		return
	}
	n.out.WriteString("\n")
	for i, c := range constants {
		word := choose(n.target, uint64(math.Float32bits(float32(c))), math.Float64bits(c))
		fmt.Fprintf(&n.out, "DATA %sTable<>+%d(SB)/%d, $%#x\n", n.symbol, i*n.size, n.size, word)
	}
	fmt.Fprintf(&n.out, "GLOBL %sTable<>(SB), RODATA|NOPTR, $%d\n", n.symbol, len(constants)*n.size)
}

func (n *neon) loadTable(dst integer) { n.line(fmt.Sprintf("MOVD $%sTable<>(SB), R%d", n.symbol, dst)) }

func (n *neon) param(name string) string { return slot(n.signature.Params().Lookup(name)).Asm() }

func (n *neon) loadArg(dst integer, name string) {
	n.line(fmt.Sprintf("MOVD %s, R%d", n.param(name), dst))
}

func (n *neon) splatArg(dst vector, name string) {
	n.line(fmt.Sprintf("%s %s, F%d", n.moveFloat(), n.param(name), dst))
	n.line(fmt.Sprintf("VDUP V%d.%s[0], V%d.%s", dst, n.arrangement()[:1], dst, n.arrangement()))
}

func (n *neon) storeResult(src vector) {
	n.line(fmt.Sprintf("%s F%d, %s", n.moveFloat(), src, slot(n.signature.Results().At(0)).Asm()))
}

func (n *neon) label(name string) { n.out.WriteString(name + ":\n") }
func (n *neon) jump(label string) { n.line("B " + label) }

func (n *neon) jumpIfLess(r integer, bound int, label string) {
	n.line(fmt.Sprintf("CMP $%d, R%d", bound, r))
	n.line("BLT " + label)
}

func (n *neon) jumpUnlessLess(r integer, bound int, label string) {
	n.line(fmt.Sprintf("CMP $%d, R%d", bound, r))
	n.line("BGE " + label)
}

func (n *neon) prefetchFar(a address) { n.line(fmt.Sprintf("PRFM %s, PLDL2KEEP", n.memory(a))) }
func (n *neon) prefetch(a address)    { n.line(fmt.Sprintf("PRFM %s, PLDL1KEEP", n.memory(a))) }

func (n *neon) loadInt(dst integer, a address) { n.line(fmt.Sprintf("MOVD %s, R%d", n.memory(a), dst)) }
func (n *neon) copyInt(dst, src integer)       { n.line(fmt.Sprintf("MOVD R%d, R%d", src, dst)) }
func (n *neon) addInt(dst, src integer)        { n.line(fmt.Sprintf("ADD R%d, R%d", src, dst)) }
func (n *neon) addConst(dst integer, c int)    { n.line(fmt.Sprintf("ADD $%d, R%d", c, dst)) }

func (n *neon) addArg(dst integer, name string) {
	n.loadArg(addressRegister, name)
	n.addInt(dst, addressRegister)
}

func (n *neon) addScaled(dst, src integer, scale int) {
	n.line(fmt.Sprintf("ADD R%d<<%d, R%d, R%d", src, bits.TrailingZeros(uint(scale)), dst, dst))
}

// indexed returns a register that holds the address, less its offset.
func (n *neon) indexed(a address) integer {
	if a.scale == 0 {
		return a.base
	}
	n.line(fmt.Sprintf("ADD R%d<<%d, R%d, R%d", a.index, bits.TrailingZeros(uint(a.scale)), a.base, addressRegister))
	return addressRegister
}

func (n *neon) memory(a address) string { return fmt.Sprintf("%d(R%d)", a.offset, n.indexed(a)) }

func (n *neon) load(dst vector, a address)  { n.line(fmt.Sprintf("FMOVQ %s, F%d", n.memory(a), dst)) }
func (n *neon) store(a address, src vector) { n.line(fmt.Sprintf("FMOVQ F%d, %s", src, n.memory(a))) }

func (n *neon) loadSegment(dst vector, _ int, a address) { n.load(dst, a) }

func (n *neon) storeLane(a address, src vector) {
	n.line(fmt.Sprintf("%s F%d, %s", n.moveFloat(), src, n.memory(a)))
}

func (n *neon) splat(dst vector, a address) {
	base := n.indexed(a)
	if a.offset != 0 {
		n.line(fmt.Sprintf("ADD $%d, R%d, R%d", a.offset, base, addressRegister))
		base = addressRegister
	}
	n.line(fmt.Sprintf("VLD1R (R%d), [V%d.%s]", base, dst, n.arrangement()))
}

// An opcode is an instruction on four single-precision lanes, with its register fields at zero.
type opcode struct {
	name    string
	bits    uint32
	bitwise bool // the same in both precisions
}

var neonOpcodes = map[operation]opcode{
	add: {"FADD", 0x4e20d400, false}, sub: {"FSUB", 0x4ea0d400, false},
	mul: {"FMUL", 0x6e20dc00, false}, div: {"FDIV", 0x6e20fc00, false},
	maximum: {"FMAX", 0x4e20f400, false}, minimum: {"FMIN", 0x4ea0f400, false},
	mulAdd: {"FMLA", 0x4e20cc00, false}, greater: {"FCMGT", 0x6ea0e400, false},
	zipLow: {"ZIP1", 0x4e803800, false}, zipHigh: {"ZIP2", 0x4e807800, false},
	and: {"AND", 0x4e201c00, true}, andNot: {"BIC", 0x4e601c00, true}, xor: {"EOR", 0x6e201c00, true},
}

func (n *neon) encode(op opcode, dst vector, sources ...vector) {
	word, comment := op.bits|uint32(dst), fmt.Sprintf("%s V%d", op.name, dst)
	if n.size == 8 && !op.bitwise {
		word |= 1 << 22
	}
	for i, v := range sources {
		word |= uint32(v) << []int{5, 16}[i]
		comment += fmt.Sprintf(", V%d", v)
	}
	n.line(fmt.Sprintf("WORD $%#08x // %s", word, comment))
}

func (n *neon) apply(op operation, dst, a, b vector) {
	if op == horner { // NEON's multiply-add can only overwrite its summand
		n.apply(mul, dst, dst, a)
		n.apply(add, dst, dst, b)
		return
	}
	n.encode(neonOpcodes[op], dst, a, b)
}

func (n *neon) sqrt(dst, src vector) { n.encode(opcode{name: "FSQRT", bits: 0x6ea1f800}, dst, src) }

func (n *neon) shiftLeft(dst, src vector, by int) {
	n.line(fmt.Sprintf("VSHL $%d, V%d.%s, V%d.%s", by, src, n.arrangement(), dst, n.arrangement()))
}

func (n *neon) sumLanes(v, _ vector) {
	for width := n.lanes(); width > 1; width /= 2 {
		n.encode(opcode{name: "FADDP", bits: 0x6e20d400}, v, v, v)
	}
}
