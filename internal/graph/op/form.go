package op

import (
	"slices"

	"github.com/pkg/errors"
	"github.com/mercer/mercer/internal/engine/dense"
	"github.com/mercer/mercer/internal/engine/elementwise"
	"gorgonia.org/gorgonia"
	"gorgonia.org/tensor"
)

// A Form says what an op computes, as plain data. If its Kind is that of a primitive, it is all that it takes to make the op.
type Form struct {
	Kind    string
	Ints    []int
	Numbers []float64
}

// The kinds of primitive, besides the functions in elementwise.Unaries and Binaries. Model files hold these names.
// A function of two inputs takes them at one rank, and broadcasts any axis of length 1.
const (
	KindReshape     = "reshape"      // Ints is the new shape
	KindBroadcast   = "broadcast"    // Ints is the new shape
	KindTranspose   = "transpose"    // Ints is the order of the axes
	KindSlice       = "slice"        // Ints is the axis, the start, the count and the step
	KindConcat      = "concat"       // Ints is the axis
	KindGather      = "gather"       // Ints is the axis, which the axes of the second input's indices replace
	KindSum         = "sum"          // Ints is the axes, which stay, with length 1
	KindMean        = "mean"         // likewise
	KindMax         = "max"          // likewise
	KindSoftmax     = "softmax"      // Ints is the axis
	KindLogSoftmax  = "log_softmax"  // likewise
	KindMatMul      = "matmul"       // of the last two axes; Ints has, for each input, 1 if it is transposed
	KindMaxPool     = "max_pool"     // of the last two axes; Ints is the pairs of a conv.Pooling
	KindAveragePool = "average_pool" // likewise
	KindRectify     = "rectify"      // Numbers is the slope below 0
	KindAdd         = "add"
	KindSubtract    = "subtract"
	KindMultiply    = "multiply"
)

// The kinds of the other ops that a saved graph can hold.
const (
	KindLinear      = "Linear"
	KindAffine      = "Affine"
	KindWeightedSum = "WeightedSum"
	KindNorm        = "BatchNorm"
	KindLRN         = "LRN"
	KindUnskew      = "Unskew"
	KindRamps       = "Ramps"
	KindLookup      = "Lookup"
	KindCalendar    = "Calendar"
	KindPatches     = "Patches"
	KindSphere      = "OntoSphere"
	KindExplained   = "Explained"
	KindWhere       = "Where"
	KindNoise       = "Noise"
	KindAlteration  = "Alteration" // any op that changes its input only in training
)

// Primitive returns the form of a primitive.
func Primitive(kind string, ints ...int) Form { return Form{Kind: kind, Ints: slices.Clone(ints)} }

// Rectifier returns the form of max(x, 0) + leak·min(x, 0).
func Rectifier(leak float64) Form { return Form{Kind: KindRectify, Numbers: []float64{leak}} }

// A primitive is a kind of op that takes inputs of any rank.
type primitive struct {
	inputs int // or 0 for any number
	// shape returns the result's. It panics if the form does not suit the inputs.
	shape   func(f Form, in []tensor.Shape) tensor.Shape
	single  constructor[float32, Form]
	double  constructor[float64, Form]
	targets int
}

var primitives = func() map[string]primitive {
	all := map[string]primitive{
		KindAdd:         {2, zippedShape, newBinary[float32], newBinary[float64], 0},
		KindSubtract:    {2, zippedShape, newBinary[float32], newBinary[float64], 0},
		KindMultiply:    {2, zippedShape, newBinary[float32], newBinary[float64], 0},
		KindRectify:     {1, sameShape, newRectify[float32], newRectify[float64], 0},
		KindReshape:     {1, reshapedShape, newReshape[float32], newReshape[float64], 0},
		KindBroadcast:   {1, broadcastShape, newBroadcast[float32], newBroadcast[float64], 0},
		KindTranspose:   {1, transposedShape, newTranspose[float32], newTranspose[float64], 0},
		KindSlice:       {1, slicedShape, newSlice[float32], newSlice[float64], 0},
		KindConcat:      {0, joinedShape, newConcat[float32], newConcat[float64], 0},
		KindGather:      {2, gatheredShape, newGather[float32], newGather[float64], 1},
		KindSum:         {1, reducedShape, newSum[float32], newSum[float64], 0},
		KindMean:        {1, reducedShape, newSum[float32], newSum[float64], 0},
		KindMax:         {1, reducedShape, newMax[float32], newMax[float64], 0},
		KindSoftmax:     {1, softmaxShape, newSoftmax[float32], newSoftmax[float64], 0},
		KindLogSoftmax:  {1, softmaxShape, newSoftmax[float32], newSoftmax[float64], 0},
		KindMatMul:      {2, productShape, newMatMul[float32], newMatMul[float64], 0},
		KindMaxPool:     {1, pooledShape, newPool[float32], newPool[float64], 0},
		KindAveragePool: {1, pooledShape, newPool[float32], newPool[float64], 0},
	}
	for kind, f := range elementwise.Unaries {
		p := primitive{1, sameShape, newUnary[float32], newUnary[float64], 0}
		if f.Slope == nil {
			p.targets = 1
		}
		all[kind] = p
	}
	for kind, f := range elementwise.Binaries {
		all[kind] = primitive{2, zippedShape, newBinary[float32], newBinary[float64], 2 - len(f.Slopes)}
	}
	return all
}()

// IsPrimitive reports whether [Form.Op] can make the op.
func (f Form) IsPrimitive() bool { return primitives[f.Kind].shape != nil }

// ForBatch completes the form of a step of a saved graph, whose first input has some shape, for a batch of so many rows.
// A step's shapes lack their first axis, and a reshape puts there what is left.
func (f Form) ForBatch(rows int, first tensor.Shape) Form {
	switch f.Kind {
	case KindReshape:
		f.Ints = dense.Batch(dense.Size(first)/max(1, dense.Size(f.Ints)), f.Ints)
	case KindBroadcast:
		f.Ints = dense.Batch(rows, f.Ints)
	}
	return f
}

// Shape returns that of a primitive's result.
func (f Form) Shape(inputs []tensor.Shape) (result tensor.Shape, err error) {
	p, found := primitives[f.Kind]
	if !found {
		return nil, errors.Errorf("the op %q is unknown: update mercer", f.Kind)
	}
	defer func() {
		if recover() != nil {
			err = errors.Errorf("%s %v does not apply to inputs of shapes %v", f.Kind, f.Ints, inputs)
		}
	}()
	require(p.inputs == 0 || p.inputs == len(inputs))
	result = p.shape(f, inputs)
	require(!slices.ContainsFunc(result, func(length int) bool { return length < 1 }))
	return result, nil
}

// Op returns a primitive for some inputs.
func (f Form) Op(inputs ...Operand) (*Op, error) {
	var c Checker
	shapes := c.Inputs(inputs)
	if c.Err != nil {
		return nil, errors.Wrap(c.Err, f.Kind)
	}
	result, err := f.Shape(shapes)
	if err != nil {
		return nil, err
	}
	p := primitives[f.Kind]
	return define(f.Kind, f, p.single, p.double).with(traits{form: f, targets: p.targets}).op(result, inputs...), nil
}

// Apply adds a primitive to its inputs' graph.
func (f Form) Apply(inputs ...*gorgonia.Node) (*gorgonia.Node, error) {
	o, err := f.Op(Operands(inputs)...)
	if err != nil {
		return nil, err
	}
	return gorgonia.ApplyOp(o, inputs...)
}

// Operands returns nodes, or the like, as operands.
func Operands[S ~[]E, E Operand](inputs S) []Operand {
	operands := make([]Operand, len(inputs))
	for i, in := range inputs {
		operands[i] = in
	}
	return operands
}

func require(ok bool) {
	if !ok {
		panic("the form does not suit its inputs")
	}
}

func sameShape(_ Form, in []tensor.Shape) tensor.Shape { return in[0] }

// resized returns a shape with another length along one axis.
func resized(shape tensor.Shape, axis, length int) tensor.Shape {
	shape = slices.Clone(shape)
	shape[axis] = length
	return shape
}

// around reads a shape as what precedes an axis, the axis, and what follows it.
func around(shape tensor.Shape, axis int) elementwise.Channels {
	return elementwise.Channels{Count: dense.Size(shape[:axis]), Channels: shape[axis], Positions: dense.Size(shape[axis+1:])}
}
