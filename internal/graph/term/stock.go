package term

import (
	"reflect"
	"slices"
	"strings"

	"github.com/mercer/mercer/internal/engine/compute"
	"github.com/mercer/mercer/internal/engine/dense"
	"github.com/mercer/mercer/internal/graph/op"
	"github.com/mercer/mercer/internal/graph/replay"
	"gorgonia.org/gorgonia"
	"gorgonia.org/tensor"
)

// A stockOp is one of Gorgonia's. Most of their types are not exported, so their settings are read by reflection.
type stockOp struct {
	name   string // of its type; empty for any other op
	fields reflect.Value
}

func stockOf(n *gorgonia.Node) stockOp {
	if v := reflect.Indirect(reflect.ValueOf(n.Op())); v.IsValid() && v.Type().PkgPath() == reflect.TypeFor[gorgonia.Node]().PkgPath() {
		return stockOp{v.Type().Name(), v}
	}
	return stockOp{}
}

func (s stockOp) int(field string) int       { return int(s.fields.FieldByName(field).Int()) }
func (s stockOp) float(field string) float64 { return s.fields.FieldByName(field).Float() }
func (s stockOp) pair(a, b string) [2]int    { return [2]int{s.int(a), s.int(b)} }

// flag returns the function that reads a switch as it then stands.
func (s stockOp) flag(field string) func() bool { return s.fields.FieldByName(field).Bool }

func (s stockOp) ints(field string) (values []int) {
	for _, v := range s.fields.FieldByName(field).Seq2() {
		values = append(values, int(v.Int()))
	}
	return values
}

// ReadInto returns where a node of gorgonia.Read puts its value. For any other node it returns nil.
func ReadInto(n *gorgonia.Node) *gorgonia.Value {
	if s := stockOf(n); s.name == "readOp" {
		return (*gorgonia.Value)(s.fields.FieldByName("into").UnsafePointer())
	}
	return nil
}

// IsSet reports whether a node is one of gorgonia.Set.
func IsSet(n *gorgonia.Node) bool { return stockOf(n).name == "letOp" }

// NeedsForwardPass reports whether a node is part of a gradient, and reads what its op kept when it last ran.
func NeedsForwardPass(n *gorgonia.Node) bool {
	keeps := []string{"maxPoolDiffOp", "avgPoolDiffOp", "dropoutDiffOp", "batchnormDiffOp", "groupNormDiffOp"}
	return op.IsGradient(n.Op()) || slices.Contains(keeps, stockOf(n).name)
}

// Logits returns the node beneath a final gorgonia.Sigmoid, or a SoftMax or LogSoftMax along the last axis, and otherwise the node itself.
func Logits(n *gorgonia.Node) *gorgonia.Node {
	if s := stockOf(n); s.name == "softmaxOp" && s.softmaxAxis(n.Shape()) == n.Dims()-1 || s.name == "elemUnaryOp" && n.Op().String() == "sigmoid" {
		return replay.Children(n)[0]
	}
	return n
}

// pairwiseKinds holds our name for each of Gorgonia's signs.
var pairwiseKinds = map[string]string{
	"+": op.KindAdd, "-": op.KindSubtract, "⊙": op.KindMultiply, "÷": "divide", "^": "power",
	"<": "less", ">": "greater", "<=": "at_most", ">=": "at_least", "==": "equal", "!=": "unequal",
	"minBetween": "least", "maxBetween": "greatest",
}

// stock returns a stock node's elements, in any shape, or nil if it does not know the op.
func (r *Reader) stock(n *gorgonia.Node, args []*Term) *Term {
	s := stockOf(n)
	if s.name == "" || args == nil {
		return nil
	}
	x, shape := args[0], n.Shape()
	switch s.name {
	case "Iop", "reshapeOp":
		return x
	case "sizeOp":
		return x.Number(float64(x.shape[s.int("axis")]))
	case "elemUnaryOp":
		return function(n.Op().String(), x)
	case "elemBinOp":
		return pairwise(pairwiseKinds[strings.Fields(n.Op().String())[0]], shape, x, args[1])
	case "minBetween", "maxBetween":
		return pairwise(pairwiseKinds[s.name], shape, x, args[1])
	case "linAlgBinOp":
		return product(strings.Fields(n.Op().String())[1], x, args[1], s.flag("transA")(), s.flag("transB")())
	case "tensordotOp":
		return contraction(x, args[1], s.ints("aAxes"), s.ints("bAxes"))
	case "sumOp":
		return Apply(op.Primitive(op.KindSum, s.ints("along")...), x)
	case "maxOp":
		return Apply(op.Primitive(op.KindMax, s.ints("along")...), x)
	case "softmaxOp":
		kind := op.KindSoftmax
		if s.flag("isLog")() {
			kind = op.KindLogSoftmax
		}
		return Apply(op.Primitive(kind, s.softmaxAxis(shape)), x)
	case "dropoutOp", "BatchNormOp":
		return r.modal(n, x)
	case "dtConvOp":
		if x.dtype == tensor.Int {
			return r.floats(x, n)
		}
	}
	if t := r.arrangement(n, args); t != nil {
		return t
	}
	return imageOp(s, x, shape)
}

func (s stockOp) softmaxAxis(shape tensor.Shape) int {
	if s.int("axis") == -1 && shape.IsColVec() {
		return 0
	}
	return (s.int("axis") + len(shape)) % max(1, len(shape))
}

// modal reads dropout and batch normalisation, which shares its running statistics with the stock op.
func (r *Reader) modal(n *gorgonia.Node, x *Term) (t *Term) {
	s, statistics := stockOf(n), replay.Statistics(gorgonia.Nodes{n})
	if statistics == nil {
		if r.Mode != Training || s.float("probability") == 0 {
			return x
		}
		t = Of(op.Dropout(x, s.float("probability"), r.Noise), x)
		t.Training = s.flag("isTraining")
		return t
	}
	norm, training := op.Norm{Mean: statistics[0], Variance: statistics[1], Epsilon: s.float("epsilon")}, (func() bool)(nil)
	switch r.Mode {
	case Training:
		norm.Momentum, training = s.float("momentum"), s.flag("training")
	case Measuring:
		training = func() bool { return replay.Untrained(statistics) }
	}
	t = Of(norm.Op(x, nil, nil), x, nil, nil)
	t.Training = training
	return t
}

// arrangement reads the ops that only move elements.
func (r *Reader) arrangement(n *gorgonia.Node, args []*Term) *Term {
	s, x, shape := stockOf(n), args[0], n.Shape()
	switch s.name {
	case "transposeOp":
		return transpose(x, s.ints("pattern")...)
	case "concatOp":
		return Apply(op.Primitive(op.KindConcat, s.int("axis")), args...)
	case "repeatOp":
		axis, times := s.int("along"), dense.Size(shape)/x.Size()
		if shape[axis] /= times; shape[axis] > 1 {
			shape, axis = slices.Insert(shape, axis+1, 1), axis+1
		}
		return repeat(x.View(shape...), times, axis)
	case "sliceOp":
		return r.slice(n, x)
	case "byIndicesOp":
		const exact = 1 << 24 // whole numbers in a float32
		if axis := s.int("axis"); x.shape[axis] <= exact {
			return gather(x, r.floats(args[1], x), axis)
		}
	}
	return nil
}

func (r *Reader) slice(n *gorgonia.Node, x *Term) *Term {
	bounds := func() (all [3]int) {
		if s := n.Op().(interface{ IsSlice() tensor.Slice }).IsSlice(); s != nil {
			all = [3]int{s.Start(), s.End(), s.Step()}
		}
		return all
	}
	read, axis := bounds(), stockOf(n).int("along")
	r.changes = append(r.changes, func() bool {
		if bounds() != read {
			r.Moving[n] = true
		}
		return r.Moving[n]
	})
	if count := x.shape[axis] * dense.Size(n.Shape()) / x.Size(); count < x.shape[axis] {
		return Apply(op.Primitive(op.KindSlice, axis, read[0], count, max(1, read[2])), x)
	}
	return x
}

// imageOp reads the ops on images, whose result has the given shape.
func imageOp(s stockOp, x *Term, shape tensor.Shape) *Term {
	switch s.name {
	case "im2colOp":
		return Of(op.Patches(x, compute.Window{
			Size: s.pair("h", "w"), Pad: s.pair("padH", "padW"), Stride: s.pair("strideH", "strideW"), Dilation: s.pair("dilationH", "dilationW"),
		}), x)
	case "maxPoolOp", "avgPoolOp":
		// Where the two sides differ, Gorgonia puts the southern and eastern padding first.
		size, pad, stride := s.pair("h", "w"), s.pair("padSouth", "padEast"), s.pair("strideH", "strideW")
		kind := map[string]string{"maxPoolOp": op.KindMaxPool, "avgPoolOp": op.KindAveragePool}[s.name]
		return Apply(op.Primitive(kind, slices.Concat(size[:], pad[:], stride[:], shape[2:])...), x)
	case "globalAveragePoolOp":
		return Apply(op.Primitive(op.KindMean, 2, 3), x)
	case "upsampleOp":
		return repeat(x.View(shape[0], shape[1], x.shape[2], 1, x.shape[3], 1), s.int("stride")+1, 3, 5)
	case "GroupNormOp":
		mean, groups := op.Primitive(op.KindMean, 2), s.int("numGroups")
		x = x.View(shape[0], groups, dense.Size(shape[1:])/groups)
		x = Do(op.KindSubtract, x, Apply(mean, x))
		variance := Apply(mean, Do(op.KindMultiply, x, x))
		return Do(op.KindMultiply, x, Do("invSqrt", Do(op.KindAdd, variance, x.Number(s.float("epsilon")))))
	}
	return nil
}
