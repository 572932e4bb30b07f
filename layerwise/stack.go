package layerwise

import (
	"cmp"
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/pkg/errors"
	"github.com/mercer/mercer/dataset"
	"github.com/mercer/mercer/internal/engine/dense"
	"github.com/mercer/mercer/internal/graph/forward"
	"github.com/mercer/mercer/kernel"
	"github.com/mercer/mercer/model"
	"github.com/mercer/mercer/nodes"
	"github.com/mercer/mercer/train"
	"gorgonia.org/tensor"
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
	// solved by least squares, for classes on one-hot targets: exactly where every row is a centre, and otherwise by
	// conjugate gradients. Penalty must be positive; 0.1 over the number of rows is usual. A Count of 0 is as many
	// rows as Memory allows.
	Solve bool
}

// A Stack is a network that grows upwards. What has been pushed on it is frozen, and its output
// is cached. It computes in the data's precision, and serves one goroutine.
type Stack struct {
	session *session
	layers  []nodes.Layer
	stages  []model.Stage
	fixed   int // how many of the layers came before any training
	base    *source
	top     *source
	replay  *replayed // nil until a frozen stage augments its images

	// standIns has one for each split layer that has been trained, under the layer's weights.
	standIns map[*tensor.Dense]*standIn
	latest   *features       // the only ones that stay cached, for a stage that is tried again with other settings
	finished [][]nodes.Layer // of each model that Output has returned
}

// NewStack returns an empty stack over data. It must be closed.
func NewStack(data *dataset.Set, options Options) (*Stack, error) {
	if err := data.Validate(); err != nil {
		return nil, err
	}
	s, err := newSession(data, dense.Precision(data.X), options)
	if err != nil {
		return nil, err
	}
	return &Stack{session: s, base: s.input, top: s.input, standIns: map[*tensor.Dense]*standIn{}}, nil
}

// Close frees the stack's caches. The models that it returned live on.
func (s *Stack) Close() {
	s.session.close()
	s.top, s.latest = nil, nil
}

func (s *Stack) check() error {
	if s.top == nil {
		return errors.New("the stack is closed")
	}
	return nil
}

// Prepare pushes layers that are fitted to the training rows and not trained, such as nodes.Standardize.
func (s *Stack) Prepare(ctx context.Context, layers ...nodes.Layer) error {
	if err := s.check(); err != nil || len(layers) == 0 {
		return err
	}
	sample, err := s.session.survey(ctx, s.top)
	if err != nil {
		return err
	}
	if err := nodes.Sequence(layers).Start(sample, rand.New(rand.NewPCG(s.session.Seed, uint64(len(s.layers))))); err != nil {
		return err
	}
	network, err := forward.Frozen(layers, s.top.dtype, s.top.shape)
	if err != nil {
		return err
	}
	s.top, s.layers = through(network, s.top), append(s.layers, layers...)
	if s.replay != nil {
		s.replay.push(layers)
	}
	if len(s.stages) == 0 {
		s.base, s.fixed = s.top, len(s.layers)
	}
	return nil
}

// Hidden trains a stage so that its Gram matrix under next nears the ideal one, and pushes it.
//
// next is the following layer's kernel, and must be bounded. Nil is a Gaussian with σ half the median distance between the
// stage's first outputs; the result holds it resolved. A nil loss is nodes.Alignment. nodes.SRS1 and nodes.SRS2 collapse
// from a cold start, so they follow a third as many epochs of alignment, at a quarter of the rate.
// A stage with a Head does not use next, and one whose Head predicts the labels does not use loss.
func (s *Stack) Hidden(ctx context.Context, stage Stage, next kernel.Kernel, loss nodes.HiddenLoss) (model.Stage, error) {
	byLabels := func(ctx context.Context, p *part, k scoring, c train.Config, penalty float64) (model.Stage, error) {
		return s.session.trainHidden(ctx, p, k, loss, c, penalty)
	}
	return s.hidden(ctx, stage, next, s.session, byLabels)
}

// A hiddenTrainer trains a part so that its output suits a scoring kernel.
type hiddenTrainer func(ctx context.Context, p *part, k scoring, c train.Config, penalty float64) (model.Stage, error)

// hidden trains a stage and pushes it. The default epochs count the rows of examples, which may be pairs.
func (s *Stack) hidden(
	ctx context.Context, stage Stage, next kernel.Kernel, examples *session, fit hiddenTrainer,
) (_ model.Stage, err error) {
	name, began := fmt.Sprint("layer ", len(s.stages)+1), time.Now()
	defer func() { err = errors.Wrap(err, name) }()
	headed, predicts, err := s.session.withHead(stage)
	switch {
	case err != nil:
		return model.Stage{}, err
	case predicts && examples != s.session:
		return model.Stage{}, errors.New("pairs have no labels for its Head to predict: give the last layer a Width")
	case predicts:
		fit = s.session.predictLabels(stage.Smoothing)
	case stage.Head != nil:
		next = nil // which suits the stage's own output, and not the head's
	}
	spread := hiddenSpread(next)
	if predicts {
		spread = outputSpread
	}
	b, p, err := s.begin(ctx, name, s.top, headed, spread)
	if err != nil {
		return model.Stage{}, err
	}
	var scorer scoring
	if !predicts {
		if scorer, err = s.session.scoringKernel(ctx, p, next); err != nil {
			return model.Stage{}, err
		}
	}
	sigma, _ := kernel.Sigma(scorer.Kernel)
	result, err := fit(ctx, p, scorer, examples.suit(stage.Train, b, hiddenRate*cmp.Or(sigma, 1)), stage.Penalty)
	if err != nil {
		return result, err
	}
	b.fold()
	if err := s.push(ctx, b, p, stage); err != nil {
		return result, err
	}
	result.Layers, result.Headed, result.Duration = len(s.layers), stage.Head != nil, time.Since(began)
	s.stages = append(s.stages, result)
	return result, nil
}

func (s *Stack) begin(ctx context.Context, name string, below *source, stage Stage, spread func(width int) float64) (*block, *part, error) {
	run := s.session.runOf(s.layersUnder(below), stage.Layers, stage.Train)
	if err := cmp.Or(s.check(), stage.Train.Check(), s.session.afford(run)); err != nil {
		return nil, nil, err
	}
	b, err := s.newBlock(ctx, name, below, stage, spread)
	if err != nil {
		return nil, nil, err
	}
	p, err := b.part(name)
	return b, p, err
}

// push freezes a trained block, and caches its output if that fits.
func (s *Stack) push(ctx context.Context, b *block, p *part, stage Stage) error {
	outputs, err := p.output(ctx)
	if err != nil {
		return err
	}
	layers := stage.Layers
	if s.replay == nil && slices.ContainsFunc(opened(layers), augments) {
		s.replay = &replayed{input: s.top}
	}
	cheap := b.cached == nil || b.cached.features.cached != b.cached.features.computed
	var stop <-chan struct{}
	if stage.Head != nil || s.replay != nil || !cheap || !s.session.fits(outputs.rowBytes()) {
		// The folded layers do without the features, whose room the output may then have.
		s.forgetFeatures()
		network, err := forward.Frozen(layers, s.top.dtype, s.top.shape)
		if err != nil {
			return err
		}
		outputs, stop = through(network, s.top), s.session.Stop
	}
	if s.replay != nil {
		s.replay.push(layers)
		s.top, s.layers = outputs, append(s.layers, layers...)
		return nil
	}
	cached, err := s.session.cache(ctx, p.name, outputs, stop)
	if err != nil {
		return err
	}
	s.forgetFeatures()
	if cached != outputs {
		s.top.close()
	}
	s.top, s.layers = cached, append(s.layers, layers...)
	return nil
}

// Output trains a last stage on top of the stack, and returns the whole as a model. A last layer of Width 0 gets one
// output for each class or target. The stack stays as it was, so another output or a further hidden stage can be tried; if
// that starts with the same kernel and centres, it reuses their features. On an empty stack this is backpropagation.
func (s *Stack) Output(ctx context.Context, stage Stage, loss OutputLoss) (*model.Model, error) {
	return s.output(ctx, stage, loss, nil)
}

// output is Output for a stack whose layers may come from an earlier model.
func (s *Stack) output(ctx context.Context, stage Stage, loss OutputLoss, earlier *model.Spec) (_ *model.Model, err error) {
	name := "output layer"
	if len(s.stages) == 0 {
		name = "network"
	}
	defer func() { err = errors.Wrap(err, name) }()
	s.session.fillWidth(stage.Layers)
	spec, err := s.finish(ctx, name, s.top, stage, loss, s.layers, nil)
	if err != nil {
		return nil, err
	}
	return s.session.newModel(ctx, spec, earlier)
}

// finish trains a stage that ends at the output, above the given layers. tuned is the model that they all come from, if any.
func (s *Stack) finish(ctx context.Context, name string, below *source, stage Stage, loss OutputLoss, layers []nodes.Layer, tuned *model.Spec) (model.Spec, error) {
	began, stages := time.Now(), s.stages
	objective, err := s.session.outputObjective(loss)
	if err != nil {
		return model.Spec{}, err
	}
	if stage.Head != nil {
		return model.Spec{}, errors.New("Head applies only to a hidden stage")
	}
	if err := objective.setSmoothing(stage.Smoothing); err != nil {
		return model.Spec{}, err
	}
	fit := s.trainOutput
	if stage.Solve {
		fit = s.solveOutput
	}
	result, err := fit(ctx, name, below, stage, objective, tuned != nil)
	if err != nil {
		return model.Spec{}, err
	}
	if tuned != nil {
		stages = tuned.Stages
	}
	layers = slices.Concat(layers, stage.Layers, objective.readout())
	s.finished = append(s.finished, layers)
	result.Layers, result.Readout, result.Duration = len(layers), objective.kind == SRS, time.Since(began)
	spec := model.Spec{
		Layers: layers, Shape: s.session.input.shape, Dtype: s.session.input.dtype, Schema: s.session.schema,
		Classes: slices.Clone(s.session.classes), Stages: append(slices.Clone(stages), result),
	}
	if s.session.mean != nil {
		spec.TargetMean, spec.TargetScale = s.session.mean, s.session.deviation
	}
	// Scores that are no logits always need a temperature.
	// Logits gain by one only if rows were held out to find it on.
	logits := objective.kind == CrossEntropy && objective.smoothing == 0 && !stage.Solve &&
		(tuned == nil || tuned.Temperature == 0)
	if spec.Classes != nil && (!logits || len(s.session.validation) > 0) {
		spec.Temperature = objective.temperature()
	}
	return spec, nil
}

// trainOutput trains a stage that ends at the output. Layers that are trained already take a lower rate.
func (s *Stack) trainOutput(
	ctx context.Context, name string, below *source, stage Stage, o *outputObjective, trained bool,
) (model.Stage, error) {
	b, p, err := s.begin(ctx, name, below, stage, outputSpread)
	if err != nil {
		return model.Stage{}, err
	}
	rate := outputRate
	if trained {
		rate, p.trained = tuningRate, true
	}
	result, err := s.session.train(ctx, p, o, s.session.suit(stage.Train, b, rate), stage.Penalty)
	if err == nil {
		b.fold()
	}
	return result, err
}

// cacheFeatures makes f the latest features.
func (s *Stack) cacheFeatures(ctx context.Context, name string, f *features) (err error) {
	if s.latest == f {
		return nil
	}
	s.forgetFeatures()
	if f.cached, err = s.session.cache(ctx, name, f.computed, s.session.Stop); err == nil {
		s.latest = f
	}
	return err
}

func (s *Stack) forgetFeatures() {
	if s.latest != nil {
		s.latest.cached.close()
		s.latest = nil
	}
}
