package pairs

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/mercer/mercer/internal/engine/dense"
	"github.com/mercer/mercer/internal/engine/simd"
	"github.com/mercer/mercer/internal/graph/forward"
	"github.com/mercer/mercer/internal/graph/op"
	"github.com/mercer/mercer/internal/graph/replay"
	"github.com/mercer/mercer/internal/metrics"
	"github.com/mercer/mercer/layerwise/internal/objective"
	"github.com/mercer/mercer/layerwise/internal/rows"
	"github.com/mercer/mercer/layerwise/internal/trainer"
	"github.com/mercer/mercer/model"
	"github.com/mercer/mercer/nodes"
	"github.com/mercer/mercer/train"
	"gonum.org/v1/gonum/floats"
	"gorgonia.org/gorgonia"
	"gorgonia.org/tensor"
)

// alignment is that of the elements of the Gram matrix that are labelled.
type alignment struct {
	data   *rows.Data
	pairs  []Pair
	kernel objective.Kernel
	// The mean kernel values of the two kinds of pair when last validated, as fractions of the kernel's peak.
	same, different float64
}

// Train trains a part under the next layer's kernel.
func (t *Trainer) Train(ctx context.Context, p *trainer.Part, next objective.Kernel, c train.Config, penalty float64) (model.Stage, error) {
	const slight = 1e-3
	o := &alignment{data: t.examples.Data, pairs: t.pairs, kernel: next}
	result, err := t.examples.Train(ctx, t.siamese(p), o, c, penalty)
	switch result.Kernel = next.Kernel; {
	case err != nil || t.examples.Stopped():
	case o.different > 1-slight:
		err = objective.ErrAlike()
	case o.same < slight:
		err = objective.ErrApart()
	}
	return result, err
}

func (o *alignment) Traits() trainer.Traits {
	return trainer.Traits{Pairwise: true, Fingerprint: trainer.KernelFingerprint(o.kernel.Kernel)}
}

func (o *alignment) Targets(some []int) *tensor.Dense {
	return o.data.Tensor(o.data.Encoded(some))
}

// selfShare is the weight of the pairs of a row with itself, against that of the pairs marked the same. They do the work
// of a Gram matrix's diagonal: alignment is blind to scale, so without them every value would sink towards 0.
const selfShare = 0.01

// selfMark returns the one mark that stands for the pairs of a row with itself, among this many others.
func (o *alignment) selfMark(pairs int) float64 {
	return math.Sqrt(selfShare * float64(pairs) * floats.Sum(o.data.Targets) / float64(len(o.pairs)))
}

func (o *alignment) Loss(output, marks *gorgonia.Node) (*gorgonia.Node, error) {
	values, err := o.between(output)
	if err != nil {
		return nil, err
	}
	self := o.selfMark(marks.Shape()[0])
	values, valuesErr := followedBy(values, "self value", self*o.kernel.Peak)
	marks, marksErr := followedBy(marks, "self mark", self)
	if err := cmp.Or(valuesErr, marksErr); err != nil {
		return nil, err
	}
	return op.Alignment.OfMatrices(values, marks)
}

// between returns a column of each pair's kernel value. It is the diagonal of a Gram matrix, which any kernel can give.
func (o *alignment) between(output *gorgonia.Node) (*gorgonia.Node, error) {
	n := output.Shape()[0] / 2
	var even, odd, diagonal []int
	for i := range n {
		even, odd, diagonal = append(even, 2*i), append(odd, 2*i+1), append(diagonal, i*n+i)
	}
	a, aErr := op.Select(output, even)
	b, bErr := op.Select(output, odd)
	if err := cmp.Or(aErr, bErr); err != nil {
		return nil, err
	}
	gram, err := nodes.Gram(o.kernel.Kernel, a, b)
	if err != nil {
		return nil, err
	}
	column, err := op.Reshape(gram, n*n, 1)
	if err != nil {
		return nil, err
	}
	return op.Select(column, diagonal)
}

// followedBy returns a column, and then one more value, as a row.
func followedBy(column *gorgonia.Node, name string, value float64) (*gorgonia.Node, error) {
	row, err := op.Reshape(column, 1, column.Shape()[0])
	if err != nil {
		return nil, err
	}
	return op.Concat(row, replay.Variable(column.Graph(), name, dense.From(column.Dtype(), []float64{value}, 1, 1)))
}

func (o *alignment) Validate(ctx context.Context, outputs *rows.Source, result *model.Stage) (score, noise float64, err error) {
	scored := o.data.Scored()
	values, err := o.values(ctx, outputs, scored)
	if err != nil {
		return 0, 0, err
	}
	marks := o.data.Encoded(scored)
	ofSame, same := floats.Dot(values, marks), floats.Sum(marks)
	// A kind of pair that the sample lacks gives NaN, which Train lets pass.
	o.same = ofSame / same / o.kernel.Peak
	o.different = (floats.Sum(values) - ofSame) / (float64(len(marks)) - same) / o.kernel.Peak
	self := o.selfMark(len(marks))
	result.Alignment = metrics.Alignment(append(values, self*o.kernel.Peak), append(marks, self))
	result.Loss = 1 - result.Alignment
	return result.Loss, result.Loss / 100, nil
}

// values returns the kernel between the outputs for the two rows of each of some pairs.
func (o *alignment) values(ctx context.Context, outputs *rows.Source, scored []int) (values []float64, err error) {
	const pairsAtOnce = 64
	gramOf := forward.Gram(ctx, o.kernel.Kernel)
	for some := range slices.Chunk(scored, pairsAtOnce) {
		hidden, err := objective.Finite(outputs.Gather(ctx, rowsOf(o.pairs, some)))
		if err != nil {
			return nil, err
		}
		points := simd.Dense(hidden, 2*len(some), dense.Size(outputs.Shape))
		gram, err := gramOf(points, points)
		if err != nil {
			return nil, err
		}
		for i := range some {
			values = append(values, gram.Row(2 * i)[2*i+1])
		}
	}
	return values, nil
}
