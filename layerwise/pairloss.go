package layerwise

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/pkg/errors"
	"github.com/mercer/mercer/internal/engine/compute"
	"github.com/mercer/mercer/internal/engine/dense"
	"github.com/mercer/mercer/internal/engine/simd"
	"github.com/mercer/mercer/internal/graph/op"
	"github.com/mercer/mercer/internal/graph/replay"
	"github.com/mercer/mercer/internal/halt"
	"github.com/mercer/mercer/model"
	"github.com/mercer/mercer/nodes"
	"github.com/mercer/mercer/train"
	"gonum.org/v1/gonum/floats"
	"gorgonia.org/gorgonia"
	"gorgonia.org/tensor"
)

// pairObjective is alignment over the elements of the Gram matrix that are marked.
type pairObjective struct {
	*markedPairs
	kernel scoring
	// The mean kernel values of the two kinds of pair when last judged, as fractions of the kernel's peak.
	same, different float64
}

// train trains a part under the next layer's kernel.
func (m *markedPairs) train(ctx context.Context, p *part, next scoring, c train.Config, penalty float64) (model.Stage, error) {
	o := &pairObjective{markedPairs: m, kernel: next}
	result, err := m.session.train(ctx, m.twinned(p), o, c, penalty)
	result.Kernel = next.Kernel
	if err != nil || halt.Asked(m.session.Stop) {
		return result, err
	}
	return result, o.diagnose()
}

func (o *pairObjective) diagnose() error {
	const slight = 1e-3
	switch {
	case o.different > 1-slight:
		return errors.Wrap(ErrCollapsed, "every pair of rows looks alike: "+
			"raise the learning rate or the epochs, or lower the penalty or the next layer's sigma")
	case o.same < slight:
		return errors.Wrap(ErrCollapsed, "every pair of rows is far apart: "+
			"lower the learning rate or raise the next layer's sigma")
	}
	return nil
}

func (o *pairObjective) targets(some []int) *tensor.Dense { return o.session.targetsOf(some, nil) }

// selfShare is the weight of the pairs of a row with itself, against that of the pairs marked the same. They do the work
// of a Gram matrix's diagonal: alignment is blind to scale, so without them every value would sink towards 0.
const selfShare = 0.01

// selfMark returns the one mark that stands for the pairs of a row with itself, among this many others.
func (o *pairObjective) selfMark(pairs int) float64 {
	return math.Sqrt(selfShare * float64(pairs) * floats.Sum(o.session.targets) / float64(len(o.pairs)))
}

func (o *pairObjective) cost(output, marks *gorgonia.Node) (*gorgonia.Node, bool, error) {
	values, err := o.between(output)
	if err != nil {
		return nil, false, err
	}
	self := o.selfMark(marks.Shape()[0])
	values, valuesErr := followedBy(values, "self value", self*o.kernel.peak)
	marks, marksErr := followedBy(marks, "self mark", self)
	if err := cmp.Or(valuesErr, marksErr); err != nil {
		return nil, false, err
	}
	loss, err := op.MatrixLoss("Alignment", compute.Misalignment, values, marks)
	return loss, true, err
}

// between returns a column of each pair's kernel value. It is the diagonal of a Gram matrix, which any kernel can give.
func (o *pairObjective) between(output *gorgonia.Node) (*gorgonia.Node, error) {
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

func (o *pairObjective) judge(ctx context.Context, outputs *source, result *model.Stage) (score, noise float64, err error) {
	judged := o.session.judged()
	values, err := o.values(ctx, outputs, judged)
	if err != nil {
		return 0, 0, err
	}
	marks := dense.Float64s(o.targets(judged))
	ofSame, same := floats.Dot(values, marks), floats.Sum(marks)
	// A kind of pair that the sample lacks gives NaN, which diagnose lets pass.
	o.same = ofSame / same / o.kernel.peak
	o.different = (floats.Sum(values) - ofSame) / (float64(len(marks)) - same) / o.kernel.peak
	self := o.selfMark(len(marks))
	result.Alignment = cosine(append(values, self*o.kernel.peak), append(marks, self))
	result.Loss = 1 - result.Alignment
	return result.Loss, result.Loss / 100, nil
}

// values returns the kernel between the outputs for the two rows of each of some pairs.
func (o *pairObjective) values(ctx context.Context, outputs *source, judged []int) (values []float64, err error) {
	const pairsAtOnce = 64
	gramOf := gramFunc(ctx, o.kernel.Kernel)
	for some := range slices.Chunk(judged, pairsAtOnce) {
		hidden, err := outputs.sample(ctx, rowsOf(o.pairs, some))
		if err != nil {
			return nil, err
		}
		if dense.FirstNonFinite(hidden) >= 0 {
			return nil, errors.Wrap(train.ErrDiverged, "its outputs are not finite (lower the learning rate)")
		}
		rows := simd.Dense(dense.Float64s(hidden), 2*len(some), dense.RowSize(hidden))
		gram, err := gramOf(rows, rows)
		if err != nil {
			return nil, err
		}
		for i := range some {
			values = append(values, gram.Row(2 * i)[2*i+1])
		}
	}
	return values, nil
}

// cosine is 0 for a vector of zeros, which has no direction.
func cosine(a, b []float64) float64 {
	return floats.Dot(a, b) / cmp.Or(math.Sqrt(floats.Dot(a, a)*floats.Dot(b, b)), 1)
}
