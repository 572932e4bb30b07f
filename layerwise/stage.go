package layerwise

import (
	"cmp"

	"github.com/mercer/mercer/layerwise/internal/objective"
	"github.com/mercer/mercer/nodes"
	"github.com/mercer/mercer/train"
)

// A Stage is layers that are trained together, with gradients flowing between them as usual.
type Stage struct {
	Layers []nodes.Layer
	// Head applies to a hidden stage, which is then scored by what these layers make of its output. A copy of them is
	// trained with the stage, and thrown away. If the last has a Width of 0, it gets one output for each class or target,
	// and the loss is an output layer's default. A convolution block does much better so than flattened under a kernel.
	Head []nodes.Layer
	// Train has the defaults of train.Run. But where it gives no Solver or Rate and a layer is a nodes.Splitter,
	// the rate is one that suits that layer, and the epochs make about 1000 steps.
	Train train.Config
	// Penalty multiplies the norms of the layers' weights in the objective; see nodes.Scope.Penalty.
	Penalty float64
	// Smoothing applies to an output stage or a Head under CrossEntropy: this share of each label is spread over all classes,
	// so that rows already classified keep shaping the function. The model's temperature undoes it in the probabilities.
	Smoothing float64
	// Ridge applies to a stage that has a nodes.Expansion, which is trained in whitened coordinates unless its centres move
	// with the layers below. Ridge is added to the diagonal of K(C, C) before that is factored.
	// 0 is 1e-4, or 0.1 where the centres or the kernel are learnt; a negative Ridge turns whitening off.
	Ridge float64
	// Solve applies to an output stage that is one nodes.Expansion with a fused kernel. It is then not trained but
	// solved by least squares, for classes on one-hot targets: exactly where Options.Exact makes every row a centre, else by
	// conjugate gradients. Penalty must be positive; 0.1 over the number of rows is usual. A Count of 0 is as many
	// centres as the rows and Memory allow.
	Solve bool
}

// An OutputLoss is what the output layer minimises. The zero value is CrossEntropy for classes and SquaredError for regression.
type OutputLoss string

// The output losses, each with its penalty on the output units' norms.
const (
	CrossEntropy = OutputLoss(objective.CrossEntropy) // plus Penalty·Σ‖w‖²
	Hinge        = OutputLoss(objective.Hinge)        // one class against all, plus Penalty·Σ‖w‖
	SquaredError = OutputLoss(objective.SquaredError) // on standardised targets, plus Penalty·Σ‖w‖²

	// SRS is the output loss of Duan et al.'s Theorem 4.3, plus Penalty·Σ‖w‖². It is the mean of (g − h)² over
	// pairs of rows: h is a Gaussian, with σ = 1, of their outputs, and g is 1 within a class and otherwise 0.
	// The model gains a last nodes.Dense, which picks the class whose mean output is nearest.
	SRS = OutputLoss(objective.SRS)
)

// openWidth points at the Width of the last of some layers, if that is 0 and so left to the number of outputs.
func openWidth(layers []nodes.Layer) (width *int) {
	for inner := range nodes.Walk(layers[max(0, len(layers)-1):]...) {
		width = cmp.Or(nodes.Describe(inner).Ints["width"], width)
	}
	if width == nil || *width != 0 {
		return nil
	}
	return width
}
