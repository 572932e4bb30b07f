package layerwise

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/pkg/errors"
	"github.com/mercer/mercer/dataset"
	"github.com/mercer/mercer/internal/engine/dense"
	"github.com/mercer/mercer/internal/graph/replay"
	"github.com/mercer/mercer/internal/graph/term"
	"github.com/mercer/mercer/internal/task"
	"github.com/mercer/mercer/kernel"
	"github.com/mercer/mercer/layerwise/internal/objective"
	"github.com/mercer/mercer/layerwise/internal/rows"
	"github.com/mercer/mercer/layerwise/internal/subgraph"
	"github.com/mercer/mercer/layerwise/internal/trainer"
	"github.com/mercer/mercer/model"
	"github.com/mercer/mercer/nodes"
	"github.com/mercer/mercer/setting"
	"github.com/mercer/mercer/train"
	"gorgonia.org/gorgonia"
	"gorgonia.org/tensor"
)

// A Graph is a network of your own, and where to cut it. Its batch size is that of Input.
type Graph struct {
	Input *gorgonia.Node
	// MoreInputs are any others that change from row to row. A row of the data holds Input's values, then each of theirs.
	MoreInputs gorgonia.Nodes
	// Output is (batch, classes or targets). For two classes it may be one column, the second's, and one column may be a vector.
	// For classes, a final gorgonia.SoftMax or gorgonia.Sigmoid is looked through.
	Output *gorgonia.Node
	// Weights are the variables to train. Any others keep their values.
	Weights gorgonia.Nodes
	// Cuts end the hidden parts, from the input up. A part holds the nodes needed to compute its cut, except
	// those in earlier parts. For conv1 → conv2 → dense, cuts at conv1 and conv2 give three parts.
	Cuts []Cut

	Train   train.Config // for every part
	Penalty float64      // on the Euclidean norms of each part's weights

	HiddenLoss nodes.HiddenLoss // nil is nodes.Alignment
	OutputLoss OutputLoss
}

// A Cut is where a part of a graph ends.
type Cut struct {
	Node *gorgonia.Node
	// More are any other nodes that the cut crosses, such as a skip connection's. Their rows are scored beside Node's.
	More gorgonia.Nodes
	// Kernel scores the node's flattened rows. Where a kernel layer follows, give its kernel.
	// Nil is a Gaussian with σ half the median distance between the node's first values.
	Kernel kernel.Kernel
}

func (c Cut) nodes() gorgonia.Nodes { return append(gorgonia.Nodes{c.Node}, c.More...) }

// TrainGraph trains each part of a graph in turn, with the rest frozen, and leaves the weights in the graph's own variables.
//
// Each part is copied into a graph of its own, so no gradient is computed for what is frozen, and the original's nodes and
// modes are left alone. Frozen parts run in inference mode, once for each row if their outputs fit in Memory.
// Regression targets are used as they are, since the graph is yours to run.
func TrainGraph(ctx context.Context, data *dataset.Set, g Graph, options Options) ([]model.Stage, error) {
	if err := cmp.Or(data.Validate(), g.check(), g.Train.Check()); err != nil {
		return nil, err
	}
	if err := g.checkRows(dense.RowShape(data.X)); err != nil {
		return nil, err
	}
	s, err := newStack(data, g.Input.Dtype(), options, "")
	if err != nil {
		return nil, err
	}
	defer s.Close()
	t := s.trainer
	output, err := objective.NewOutput(t.Data, objective.Loss(g.OutputLoss), 0)
	if err != nil {
		return nil, err
	}
	if output.AllowsOneLogit = true; g.OutputLoss == SRS {
		return nil, setting.Errorf("{OutputLoss} %q does not apply to a graph of your own, since it adds a layer", SRS)
	}
	parts := subgraph.New(t.Input, g.inputs(), g.Output, g.Weights)
	var stages []model.Stage
	for i, cut := range append(slices.Clone(g.Cuts), Cut{Node: g.scores(t.Classes != nil)}) {
		name, began := fmt.Sprint("part ", i+1), time.Now()
		var result model.Stage
		if p := parts.Part(name, cut.nodes()); i == len(g.Cuts) {
			t.Scaling = task.Scaling{}
			result, err = t.Train(ctx, p, output, g.Train, g.Penalty)
		} else if result, err = g.trainHidden(ctx, t, p, cut.Kernel); err == nil {
			err = parts.Freeze(cut.nodes(), func(values *rows.Source) (*rows.Source, error) { return s.budget.Cache(ctx, name, values, t.Stop) })
		}
		if err != nil {
			return stages, errors.Wrapf(err, "%s, which ends at %s", name, replay.Describe(cut.Node))
		}
		result.Duration = time.Since(began)
		stages = append(stages, result)
	}
	return stages, nil
}

func (g Graph) trainHidden(ctx context.Context, t trainer.Trainer, p *trainer.Part, next kernel.Kernel) (model.Stage, error) {
	k, err := objective.NewKernel(ctx, t.Data, p, next)
	if err != nil {
		return model.Stage{}, err
	}
	return objective.TrainHidden(ctx, t, p, k, g.HiddenLoss, g.Train, g.Penalty)
}

// scores returns a classifier's output before it becomes probabilities, which the loss computes more accurately.
func (g Graph) scores(classes bool) *gorgonia.Node {
	if classes {
		return term.Logits(g.Output)
	}
	return g.Output
}

func (g Graph) inputs() gorgonia.Nodes { return append(gorgonia.Nodes{g.Input}, g.MoreInputs...) }

func (g Graph) checkRows(rowShape []int) error {
	var shapes []tensor.Shape
	size := 0
	for _, input := range g.inputs() {
		shapes, size = append(shapes, input.Shape()), size+dense.Size(input.Shape()[1:])
	}
	if size != dense.Size(rowShape) {
		return errors.Errorf("the inputs, of shapes %v, take %d values of each row, but the data's rows have shape %v", shapes, size, rowShape)
	}
	return nil
}

func (g Graph) check() error {
	if g.Input == nil || g.Output == nil || len(g.Weights) == 0 || slices.Contains(g.Weights, nil) {
		return setting.Errorf("a Graph needs an {Input}, an {Output} and {Weights}, none of them nil")
	}
	if g.Input.Dims() < 2 || !dense.IsFloat(g.Input.Dtype()) {
		return errors.Errorf("the input %s must be a batch of float32 or float64 rows", replay.Describe(g.Input))
	}
	batch := g.Input.Shape()[0]
	for _, input := range g.MoreInputs {
		if input == nil || input.Dims() < 1 || input.Shape()[0] != batch || input.Dtype() != g.Input.Dtype() {
			return setting.Errorf("each of {MoreInputs} must be a batch of %d rows of %v, as {Input} is", batch, g.Input.Dtype())
		}
	}
	if g.Train.BatchSize != 0 && g.Train.BatchSize != batch {
		return setting.Errorf("{BatchSize} is %d, but the graph's is fixed at %d", g.Train.BatchSize, batch)
	}
	if g.HiddenLoss != nil && len(g.Cuts) == 0 {
		return setting.Errorf("{HiddenLoss} does not apply: there are no Cuts")
	}
	path := replay.Below(nil, g.Output)
	for _, w := range g.Weights {
		if !w.IsVar() || w.Value() == nil || !path.Contains(w) {
			return errors.Errorf("the weight %s must be a variable with a value, that the output is computed from", replay.Describe(w))
		}
	}
	for _, n := range replay.Below(g.inputs().Contains, g.Output) {
		if n.IsVar() && n.Value() == nil && !g.inputs().Contains(n) {
			return setting.Errorf("the variable %s has no value: if it is an input, list it in {MoreInputs}", replay.Describe(n))
		}
	}
	return g.checkCuts(path)
}

func (g Graph) checkCuts(path gorgonia.Nodes) error {
	var frozen gorgonia.Nodes
	batch, varies := g.Input.Shape()[0], replay.Above(path, g.inputs()...)
	for i, cut := range append(slices.Clone(g.Cuts), Cut{Node: g.Output}) {
		what := fmt.Sprint("cut ", i+1)
		if i == len(g.Cuts) {
			what = "the output"
		}
		for _, n := range cut.nodes() {
			switch {
			case n == nil:
				return errors.Errorf("%s is nil", what)
			case !varies[n]:
				return errors.Errorf("%s, %s, is not on the path from the input to the output", what, replay.Describe(n))
			case n.Dims() < 1 || n.Shape()[0] != batch:
				return errors.Errorf("%s, %s, must have a row for each of the batch's %d", what, replay.Describe(n), batch)
			}
		}
		// A skip connection may start in an earlier part, so one new node is enough.
		if !slices.ContainsFunc(cut.nodes(), func(n *gorgonia.Node) bool { return !frozen.Contains(n) }) {
			return errors.Errorf("%s, %s, is not above the cuts before it: list them from the input up", what, replay.Describe(cut.Node))
		}
		frozen = append(frozen, replay.Below(nil, cut.nodes()...)...)
	}
	return nil
}
