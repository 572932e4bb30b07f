package layerwise

import (
	"cmp"
	"context"
	"fmt"
	"reflect"
	"slices"
	"time"

	"github.com/pkg/errors"
	"github.com/mercer/mercer/dataset"
	"github.com/mercer/mercer/internal/engine/dense"
	"github.com/mercer/mercer/internal/graph/replay"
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

// A Cut is a node at which a part of a graph ends.
type Cut struct {
	Node *gorgonia.Node
	// Kernel scores the node's flattened rows. Where a kernel layer follows, give its kernel.
	// Nil is a Gaussian with σ half the median distance between the node's first values.
	Kernel kernel.Kernel
}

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
		p, err := parts.Part(name, cut.Node)
		switch {
		case err != nil:
		case i == len(g.Cuts):
			t.Scaling = task.Scaling{}
			result, err = t.Train(ctx, p, output, g.Train, g.Penalty)
		default:
			if result, err = g.trainHidden(ctx, t, p, cut.Kernel); err == nil {
				err = parts.Freeze(cut.Node, func(values *rows.Source) (*rows.Source, error) { return s.budget.Cache(ctx, name, values, t.Stop) })
			}
		}
		if err != nil {
			return stages, errors.Wrapf(err, "%s, which ends at %s", name, describeNode(cut.Node))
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

// describeNode keeps a node's name short: that of an op spells out all that it is computed from.
func describeNode(n *gorgonia.Node) string { return fmt.Sprintf("%.60q %v", n.Name(), n.Shape()) }

// scores returns a classifier's output before it becomes probabilities, which the loss computes more accurately.
func (g Graph) scores(classes bool) *gorgonia.Node {
	o := g.Output.Op()
	if classes && o != nil && (reflect.TypeOf(o).String() == "*gorgonia.softmaxOp" || o.String() == "sigmoid") {
		return replay.Children(g.Output)[0]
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
		return errors.Errorf("the input %s must be a batch of float32 or float64 rows", describeNode(g.Input))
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
			return errors.Errorf("the weight %s must be a variable with a value, that the output is computed from", describeNode(w))
		}
	}
	for _, n := range replay.Below(g.inputs().Contains, g.Output) {
		if n.IsVar() && n.Value() == nil && !g.inputs().Contains(n) {
			return setting.Errorf("the variable %s has no value: if it is an input, list it in {MoreInputs}", describeNode(n))
		}
	}
	var earlier gorgonia.Nodes
	for i, cut := range append(slices.Clone(g.Cuts), Cut{Node: g.Output}) {
		n, what := cut.Node, fmt.Sprint("cut ", i+1)
		if i == len(g.Cuts) {
			what = "the output"
		}
		switch {
		case n == nil:
			return errors.Errorf("%s is nil", what)
		case !path.Contains(n) || !slices.ContainsFunc(replay.Below(nil, n), g.inputs().Contains):
			return errors.Errorf("%s, %s, is not on the path from the input to the output", what, describeNode(n))
		case replay.Below(nil, earlier...).Contains(n):
			return errors.Errorf("%s, %s, is not above the cuts before it: list them from the input up", what, describeNode(n))
		case n.Dims() < 1 || n.Shape()[0] != batch:
			return errors.Errorf("%s, %s, must have a row for each of the batch's %d", what, describeNode(n), batch)
		}
		earlier = append(earlier, n)
	}
	return nil
}
