package main

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/pkg/errors"
	"github.com/mercer/mercer/dataset"
	"github.com/mercer/mercer/internal/plan/recipe"
	"github.com/mercer/mercer/kernel"
	"github.com/mercer/mercer/kmlp"
	"github.com/mercer/mercer/layerwise"
	"github.com/mercer/mercer/model"
	"github.com/mercer/mercer/nodes"
	"github.com/mercer/mercer/skcn"
	"github.com/mercer/mercer/skn"
	"github.com/mercer/mercer/tabular"
	"github.com/mercer/mercer/train"
	"github.com/spf13/pflag"
)

// A modelName is a value of --model.
type modelName string

// The models that take settings of their own. Those named mlp, cnn, klenet and lenet are forms of the last two.
const tabularModel, kmlpModel, sknModel, skcnModel modelName = "tabular", "kmlp", "skn", "skcn"

// polynomial is the one kernel that has a degree.
const polynomial = "polynomial"

// settings are the flags that describe a model.
type settings struct {
	model                              modelName
	method                             layerwise.Method
	outputLoss                         layerwise.OutputLoss
	form, depth, centers               string // each model reads these in its own way
	kernelName, lossName               string
	width, degree                      int
	channels                           []int
	augment                            []string
	bandwidth, penalty, dropout, prune float64
	raw, unskew, learnScales           bool
	train                              train.Config

	kernel     kernel.Kernel
	hiddenLoss nodes.HiddenLoss
	flags      *pflag.FlagSet
	// papers names the flags that describe one of the papers' models: all but --model.
	papers []string
}

func (s *settings) addFlags(all *pflag.FlagSet) {
	s.flags = all
	all.StringVar((*string)(&s.model), "model", "", "tabular, kmlp, skn or mlp; for images also skcn, cnn, klenet or lenet\n"+
		"(default: tabular for a table and skcn for images, unless a flag describes a kmlp)")
	flags := pflag.NewFlagSet("", pflag.ContinueOnError)
	flags.StringVar(&s.form, "form", "", "kmlp: fast, param or rff; skn: np, param or rff; skcn: homogeneous, param or rff (default: the first)")
	flags.StringVar((*string)(&s.method), "method", "", "layerwise, backprop or finetune (default: layerwise for kmlp and klenet, else backprop)")
	flags.StringVar(&s.depth, "depth", "", "`N` hidden layers; for kmlp also 0 or auto")
	flags.IntVar(&s.width, "width", 0, "`N` units in a hidden layer, or channels in the first pair of convolutions")
	flags.IntSliceVar(&s.channels, "channels", nil, "`N,…` channels in each of the paper's convolution blocks")
	flags.StringSliceVar(&s.augment, "augment", nil, "alter the training images at random: flip, shift, or flip,shift")
	flags.StringVar(&s.centers, "centers", "", "`N` centres or random features; for kmlp also all")
	flags.StringVar(&s.kernelName, "kernel", "", strings.Join(kernel.Names(), ", "))
	flags.Float64Var(&s.bandwidth, "bandwidth", 0, "sigma, as a multiple of the median distance between rows")
	flags.IntVar(&s.degree, "degree", 2, "of the polynomial kernel")
	flags.StringVar(&s.lossName, "hidden-loss", "", "alignment, plain-srs1 or plain-srs2;\n"+
		"or srs1 or srs2, which start with alignment")
	flags.StringVar((*string)(&s.outputLoss), "output-loss", "", "cross-entropy, hinge or srs")
	flags.Float64Var(&s.penalty, "penalty", 0, "on the weights' norms")
	flags.Float64Var(&s.dropout, "dropout", 0, "the dropout rate")
	flags.BoolVar(&s.raw, "raw", false, "do not standardise a table's features; for skcn and cnn, do not decorrelate colour images")
	flags.BoolVar(&s.unskew, "unskew", false, "draw in the long tails of a table's features")
	flags.BoolVar(&s.learnScales, "learn-scales", false, "learn a scale for each feature")
	flags.Float64Var(&s.prune, "prune", 0, "kmlp: keep the fewest centres that raise the validation error by at most `MARGIN`, such as 0.002")
	flags.IntVar(&s.train.Epochs, "epochs", 0, "`N` passes over the rows")
	flags.IntVar(&s.train.BatchSize, "batch", 0, "`N` rows in a batch")
	flags.Float64Var(&s.train.Rate, "rate", 0, "the learning rate")
	flags.Float64Var(&s.train.WeightDecay, "weight-decay", 0, "each step shrinks the weights by this times the learning rate")
	s.papers = namesOf(flags)
	all.AddFlagSet(flags)
}

// settle checks the flags that any model may have, and looks up the kernel and the hidden loss.
func (s *settings) settle() error {
	if err := checkPositive(s.flags, "width", "epochs", "batch", "rate", "bandwidth"); err != nil {
		return err
	}
	if !(s.penalty >= 0 && s.dropout >= 0 && s.prune >= 0 && s.train.WeightDecay >= 0) {
		return errors.New("--penalty, --weight-decay, --dropout and --prune must not be negative")
	}
	if s.hiddenLoss = recipe.HiddenLosses()[s.lossName]; s.hiddenLoss == nil && s.lossName != "" {
		names := slices.Sorted(maps.Keys(recipe.HiddenLosses()))
		return errors.Errorf("--hidden-loss is %q, but must be one of %s", s.lossName, strings.Join(names, ", "))
	}
	return s.chooseKernel()
}

// allRows reports whether every row is to be a centre.
func (s *settings) allRows() bool { return s.centers == "all" }

// orNone turns a zero that was asked for into the library's "none".
func (s *settings) orNone(name string, value float64) float64 {
	if s.flags.Changed(name) && value == 0 {
		return -1
	}
	return value
}

// number reads a flag that is a positive number or one of some words.
func number(name, text string, words map[string]int) (int, error) {
	if n, ok := words[text]; ok || text == "" {
		return n, nil
	}
	n, err := strconv.Atoi(text)
	if err != nil || n < 1 {
		return 0, errors.Errorf("--%s is %q, but must be a positive number", name, text)
	}
	return n, nil
}

// chooseKernel leaves the kernel nil, for the library to choose, unless a flag describes it.
func (s *settings) chooseKernel() error {
	name, sigma := cmp.Or(s.kernelName, "gaussian"), cmp.Or(s.bandwidth, 0.5)
	k := kernel.Named(name, sigma, s.degree)
	switch {
	case k == nil:
		return errors.Errorf("--kernel is %q, but must be one of %s", name, strings.Join(kernel.Names(), ", "))
	case name != polynomial && s.flags.Changed("degree"):
		return errors.New("--degree applies only to --kernel polynomial")
	case !k.Radial() && s.flags.Changed("bandwidth"):
		return errors.Errorf("--bandwidth does not apply to --kernel %s", name)
	case s.kernelName != "" || s.bandwidth != 0:
		s.kernel = kernel.Relative{Kernel: k}
	}
	return nil
}

// A trainer trains the model that the flags describe.
type trainer func(context.Context, *dataset.Set, layerwise.Options) (*model.Model, error)

func (s *settings) trainer() (trainer, error) {
	if err := s.settle(); err != nil {
		return nil, err
	}
	s.train.WeightDecay = s.orNone("weight-decay", s.train.WeightDecay)
	switch s.model {
	case "":
		return s.defaultModel()
	case tabularModel:
		return fitTabular, refuse(s.flags, "to --model tabular, which needs no settings", s.papers...)
	case kmlpModel:
		c, err := s.kmlp()
		return s.fitKMLP(c), err
	case sknModel, "mlp":
		return s.skn()
	case skcnModel, "cnn", "klenet", "lenet":
		return s.skcn()
	}
	return nil, errors.Errorf("--model is %q, but must be tabular, kmlp, skn, mlp, skcn, cnn, klenet or lenet",
		s.model)
}

// defaultModel is tabular for a table and skcn for images, unless a flag describes a kMLP.
func (s *settings) defaultModel() (trainer, error) {
	given := slices.DeleteFunc(slices.Clone(s.papers), func(name string) bool { return !s.flags.Changed(name) })
	suitsSKCN := !slices.ContainsFunc(given, func(name string) bool {
		return !slices.Contains([]string{"epochs", "batch", "rate", "weight-decay", "augment", "channels", "dropout"}, name)
	}) || s.flags.Changed("augment") || s.flags.Changed("channels") || s.flags.Changed("dropout")
	c, kmlpErr := s.kmlp()
	if kmlpErr != nil && !suitsSKCN {
		return nil, kmlpErr
	}
	return func(ctx context.Context, data *dataset.Set, options layerwise.Options) (_ *model.Model, err error) {
		const shortestSide = 4
		fit := s.fitKMLP(c)
		switch {
		case data.X.Dims() == 2 && len(given) == 0:
			fit = fitTabular
		case data.X.Dims() == 4 && suitsSKCN && slices.Min(data.X.Shape()[2:]) >= shortestSide:
			s.model = skcnModel
			fit, err = s.skcn()
		default:
			err = kmlpErr
		}
		if err != nil {
			return nil, err
		}
		return fit(ctx, data, options)
	}, nil
}

func fitTabular(ctx context.Context, data *dataset.Set, options layerwise.Options) (*model.Model, error) {
	return tabular.Fit(ctx, data, tabular.Config{Options: options})
}

func (s *settings) kmlp() (kmlp.Config, error) {
	depth, depthErr := number("depth", s.depth, map[string]int{"0": kmlp.NoHidden, "auto": kmlp.AutoDepth})
	centers, centersErr := number("centers", s.centers, map[string]int{"all": kmlp.AllRows})
	return kmlp.Config{
		Form: kmlp.Form(s.form), Depth: depth, Width: s.width, Kernel: s.kernel, Centers: centers,
		Method: s.method, HiddenLoss: s.hiddenLoss, OutputLoss: s.outputLoss,
		Train: s.train, Penalty: s.orNone("penalty", s.penalty), Raw: s.raw, Unskew: s.unskew, LearnScales: s.learnScales,
	}, cmp.Or(depthErr, centersErr, refuse(s.flags, "to --model kmlp", "channels", "augment", "dropout"))
}

func (s *settings) fitKMLP(c kmlp.Config) trainer {
	return func(ctx context.Context, data *dataset.Set, options layerwise.Options) (*model.Model, error) {
		c.Options = options
		hidden := c.Depth != kmlp.NoHidden && (c.Depth != 0 || data.Labels != nil)
		if hidden && c.Method != layerwise.Backprop {
			c.OutputTrain = c.Train
		}
		pruning := s.flags.Changed("prune")
		if pruning && (c.Form == kmlp.RFF || c.Holdout < 0) {
			return nil, errors.New("--prune needs centres and validation rows, so it does not apply to --form rff or --holdout 0")
		}
		if pruning && c.OutputLoss == layerwise.SRS {
			return nil, errors.New("--prune does not apply to --output-loss srs")
		}
		if pruning && recipe.Holdout(c.Options).TrainingRows(data.Len()) == data.Len() {
			c.Holdout = cmp.Or(c.Holdout, max(1, data.Len()/5))
		}
		m, err := kmlp.Fit(ctx, data, c)
		if err != nil || !pruning {
			return m, err
		}
		return kmlp.Prune(ctx, m, data, c, s.prune)
	}
}

// formOf returns --form for the model that has forms, and for the others their own name.
func (s *settings) formOf(model modelName) (string, error) {
	if s.model == model {
		return s.form, nil
	}
	return string(s.model), refuse(s.flags, "to --model "+string(s.model), "form")
}

func (s *settings) skn() (trainer, error) {
	form, formErr := s.formOf(sknModel)
	depth, depthErr := number("depth", s.depth, nil)
	centers, centersErr := number("centers", s.centers, nil)
	return func(ctx context.Context, data *dataset.Set, options layerwise.Options) (*model.Model, error) {
		return skn.Fit(ctx, data, skn.Config{
			Form: skn.Form(form), Depth: depth, Width: s.width, Kernel: s.kernel, Centers: centers, Dropout: s.dropout,
			Method: s.method, HiddenLoss: s.hiddenLoss, OutputLoss: s.outputLoss,
			Train: s.train, Penalty: s.orNone("penalty", s.penalty), Raw: s.raw, Unskew: s.unskew, LearnScales: s.learnScales, Options: options,
		})
	}, cmp.Or(formErr, depthErr, centersErr, s.checkDevice(), refuse(s.flags, "to --model "+string(s.model), "channels", "augment", "prune"))
}

func (s *settings) skcn() (trainer, error) {
	if s.kernelName == polynomial {
		s.kernel = kernel.Polynomial{Scale: 1, Offset: 1, Degree: s.degree} // scaled down by the patch's size, it stalls
	}
	form, formErr := s.formOf(skcnModel)
	centers, centersErr := number("centers", s.centers, nil)
	return func(ctx context.Context, data *dataset.Set, options layerwise.Options) (*model.Model, error) {
		return skcn.Fit(ctx, data, skcn.Config{
			Width: s.width, Augment: s.augmentation(data),
			Form: skcn.Form(form), Channels: s.channels, Kernel: s.kernel, Centers: centers, Dropout: s.orNone("dropout", s.dropout),
			Method: s.method, HiddenLoss: s.hiddenLoss, OutputLoss: s.outputLoss,
			Train: s.train, Penalty: s.penalty, Raw: s.raw, Options: options,
		})
	}, cmp.Or(formErr, centersErr, s.checkAugment(), s.checkDevice(), refuse(s.flags, "to --model "+string(s.model), "depth", "unskew", "learn-scales", "prune"))
}
