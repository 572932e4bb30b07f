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
	"github.com/mercer/mercer/internal/forward"
	"github.com/mercer/mercer/kernel"
	"github.com/mercer/mercer/model"
	"github.com/mercer/mercer/nodes"
	"github.com/mercer/mercer/train"
)

// A Stage is layers that are trained together, with gradients flowing between them as usual.
type Stage struct {
	Layers []nodes.Layer
	Train  train.Config
	// Penalty multiplies the norms of the layers' weights in the objective; see nodes.Scope.Penalty.
	Penalty float64
	// Smoothing applies to an output stage under CrossEntropy: this share of each label is spread over all classes,
	// so that rows already classified keep shaping the function. The model's temperature undoes it in the probabilities.
	Smoothing float64
	// Ridge applies when the first of Layers is a nodes.Expansion, or any of them is one on free centres. Those are trained in whitened coordinates,
	// and Ridge is added to the diagonal of K(C, C) before that is factored. 0 is 1e-4, or 0.1 for free centres; a negative Ridge turns whitening off.
	Ridge float64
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

	centerRows map[*nodes.Expansion][]int
	heads      map[*nodes.Expansion]*head
	whitened   map[*nodes.Expansion]*whitenedExpansion
	latest     *features
}

// NewStack returns an empty stack over data. It must be closed.
func NewStack(data *dataset.Set, options Options) (*Stack, error) {
	if err := data.Validate(); err != nil {
		return nil, err
	}
	s, err := newSession(data, data.X.Dtype(), options)
	if err != nil {
		return nil, err
	}
	return &Stack{
		session: s, base: s.input, top: s.input,
		centerRows: map[*nodes.Expansion][]int{}, heads: map[*nodes.Expansion]*head{}, whitened: map[*nodes.Expansion]*whitenedExpansion{},
	}, nil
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
func (s *Stack) Hidden(ctx context.Context, stage Stage, next kernel.Kernel, loss nodes.HiddenLoss) (_ model.Stage, err error) {
	name, began := fmt.Sprint("layer ", len(s.stages)+1), time.Now()
	defer func() { err = errors.Wrap(err, name) }()
	if stage.Smoothing != 0 {
		return model.Stage{}, errors.New("Smoothing does not apply to a hidden stage")
	}
	b, p, err := s.begin(ctx, name, s.top, stage)
	if err != nil {
		return model.Stage{}, err
	}
	result, err := s.session.trainHidden(ctx, p, next, loss, stage.Train, stage.Penalty)
	if err != nil {
		return result, err
	}
	b.fold()
	if err := s.push(ctx, b, p, stage.Layers); err != nil {
		return result, err
	}
	result.Layers, result.Duration = len(s.layers), time.Since(began)
	s.stages = append(s.stages, result)
	return result, nil
}

func (s *Stack) begin(ctx context.Context, name string, below *source, stage Stage) (*block, *part, error) {
	if err := cmp.Or(s.check(), stage.Train.Check()); err != nil {
		return nil, nil, err
	}
	b, err := s.newBlock(ctx, name, below, stage)
	if err != nil {
		return nil, nil, err
	}
	p, err := b.part(name)
	return b, p, err
}

// push freezes a trained block, and caches its output if that fits.
func (s *Stack) push(ctx context.Context, b *block, p *part, layers []nodes.Layer) error {
	outputs, err := p.output(ctx)
	if err != nil {
		return err
	}
	cheap := b.head == nil || b.head.features.cached != b.head.features.computed
	var stop <-chan struct{}
	if !cheap || !s.session.fits(outputs.rowBytes()) {
		// The folded layers do without the features, whose room the output may then have.
		s.forgetFeatures()
		network, err := forward.Frozen(layers, s.top.dtype, s.top.shape)
		if err != nil {
			return err
		}
		outputs, stop = through(network, s.top), s.session.Stop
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
	name := "output layer"
	if len(s.stages) == 0 {
		name = "network"
	}
	if n := len(stage.Layers); n > 0 {
		if _, width := kernelAndWidth(stage.Layers[n-1]); width != nil && *width == 0 {
			*width = s.session.outputs()
		}
	}
	m, err := s.finish(ctx, name, s.top, stage, loss, s.layers, s.stages, false)
	return m, errors.Wrap(err, name)
}

// FineTune trains all the layers of a model that [Stack.Output] returned at once, by backpropagation, with the settings of
// stage, whose Layers must be nil. With validation data, the result is no worse on it, but for noise. The layers change in
// place, so this closes the stack, and the models that it returned earlier must no longer be used.
func (s *Stack) FineTune(ctx context.Context, m *model.Model, stage Stage, loss OutputLoss) (*model.Model, error) {
	const name = "fine-tuning"
	defer s.Close()
	if m == nil || stage.Layers != nil || len(m.Spec().Layers) <= s.fixed {
		return nil, errors.New(name + " takes a model from this stack, and a stage without layers")
	}
	stage.Layers = m.Spec().Layers[s.fixed:]
	s.forgetFeatures()
	s.session.close()
	m, err := s.finish(ctx, name, s.base, stage, loss, s.layers[:s.fixed], m.Stages(), true)
	return m, errors.Wrap(err, name)
}

// finish trains a stage that ends at the output, above the given layers and after the given stages.
func (s *Stack) finish(ctx context.Context, name string, below *source, stage Stage, loss OutputLoss, layers []nodes.Layer, stages []model.Stage, trained bool) (*model.Model, error) {
	began := time.Now()
	objective, err := s.session.outputObjective(loss)
	if err != nil {
		return nil, err
	}
	if objective.smoothing = stage.Smoothing; stage.Smoothing != 0 && !(stage.Smoothing > 0 && stage.Smoothing < 1 && objective.kind == CrossEntropy) {
		return nil, errors.Errorf("Smoothing is %v, but must lie between 0 and 1, and applies only to cross-entropy", stage.Smoothing)
	}
	b, p, err := s.begin(ctx, name, below, stage)
	if err != nil {
		return nil, err
	}
	p.trained = trained
	result, err := s.session.train(ctx, p, objective, stage.Train, stage.Penalty)
	if err != nil {
		return nil, err
	}
	b.fold()
	layers = slices.Concat(layers, stage.Layers)
	result.Layers, result.Duration = len(layers), time.Since(began)
	return model.New(model.Spec{
		Layers: layers, Shape: s.session.input.shape, Dtype: s.session.input.dtype,
		Classes: slices.Clone(s.session.classes), Temperature: objective.temperature(), TargetMean: s.session.mean, TargetScale: s.session.deviation,
		Schema: s.session.schema, Stages: append(slices.Clone(stages), result),
	})
}

// kernelAndWidth points at the settings that a dense layer has.
func kernelAndWidth(layer nodes.Layer) (*kernel.Kernel, *int) {
	switch l := layer.(type) {
	case *nodes.Expansion:
		return &l.Kernel, &l.Width
	case *nodes.Units:
		return &l.Kernel, &l.Width
	case *nodes.Fourier:
		return &l.Kernel, &l.Width
	case *nodes.Dense:
		return nil, &l.Width
	}
	return nil, nil
}
