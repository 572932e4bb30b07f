package skcn

import (
	"cmp"
	"context"

	"github.com/pkg/errors"
	"github.com/mercer/mercer/dataset"
	"github.com/mercer/mercer/internal/plan/recipe"
	"github.com/mercer/mercer/kernel"
	"github.com/mercer/mercer/layerwise"
	"github.com/mercer/mercer/model"
	"github.com/mercer/mercer/nodes"
	"github.com/mercer/mercer/setting"
	"github.com/mercer/mercer/train"
)

// A Form is an architecture.
type Form string

// The forms. Homogeneous, RFF and CNN are made of pairs of 3×3 convolutions. But RFF and CNN have the paper's blocks
// where a setting speaks of those: Channels, LRN, HiddenLoss or, for RFF, Kernel or Centers. The zero value is
// Parametric where Channels, LRN, HiddenLoss or Kernel is set, and otherwise Homogeneous.
const (
	// Homogeneous has pairs of nodes.HomogeneousConv, each followed by batch normalisation, and no activation.
	Homogeneous Form = "homogeneous"

	Parametric Form = "param"  // P-SKCN: blocks of kernel convolution, pooling and normalisation, with no activation
	RFF        Form = "rff"    // RFF-SKCN: Fourier features of each patch, whose frequencies are learnt in pairs
	CNN        Form = "cnn"    // ordinary convolutions and ReLU
	KLeNet     Form = "klenet" // LeNet-5 with kernel machines as its output layer
	LeNet      Form = "lenet"  // LeNet-5
)

// Config describes a convolutional network. Its zero value is the default.
type Config struct {
	Form Form
	// Width is the number of channels in the first pair. Each later pair has twice as many.
	// 0 is 32, or 16 for fewer than 2000 images.
	Width int
	// Augment alters the training images. Greedy training then runs its frozen blocks again for each batch.
	Augment *nodes.Augment
	// Channels has the number of channels in each of the paper's 1 to 4 blocks, whose windows are 5×5, 5×5, 3×3 and 3×3.
	// Nil is 32 and 64, or with colour images 32, 64 and 64; for RFF, half as many.
	Channels []int
	// Kernel is that of the convolutions, or of a kLeNet-5's output layer. Nil is (x·f + 1)², whose offset is learnt,
	// for the parametric form; a Gaussian whose σ follows each layer's patches for RFF; and a Gaussian with σ = 1 for kLeNet-5.
	// On decorrelated images the offset starts at 3, and σ is 2.5 times as wide in the first block and 1.5 times in the others.
	Kernel kernel.Kernel
	// Centers is the number of fixed features in one of the paper's blocks (0 is 256), or of centres in a kLeNet-5's output layer (0 is 200).
	Centers int
	// Dropout is the rate before the classifier. 0 is 0.25, but none after pairs; a negative rate is none.
	Dropout float64
	// LRN normalises the blocks by local response, as the paper does, and not by batch.
	LRN bool
	// Raw leaves out the nodes.Decorrelate through which the blocks otherwise see images of 2 to 16 channels.
	Raw bool

	// Method is layerwise.Backprop by default, and for kLeNet-5 layerwise.Greedy: a pair, a block,
	// or all of LeNet below its output, at a time.
	Method layerwise.Method
	// HiddenLoss is nodes.Alignment by default. Pairs are by default scored by a small classifier instead; see layerwise.Stage.Head.
	HiddenLoss nodes.HiddenLoss
	OutputLoss layerwise.OutputLoss
	// Train is for each stage; a kLeNet-5's output layer takes only a Solver of your own, with its Rate and Schedule.
	// The paper's schedule is train.Staircase(0.9, 1000).
	Train   train.Config
	Penalty float64 // on the weights' norms, as OutputLoss says; 0 or a negative value is none

	layerwise.Options
}

// Fit trains a convolutional network on images, (rows, channels, height, width), which it standardises by channel.
// If they are too few to hold some out, the default form's probabilities are calibrated by cross-validation.
func Fit(ctx context.Context, data *dataset.Set, c Config) (_ *model.Model, err error) {
	defer func() { err = setting.InCall(err, "skcn") }()
	if c.Form == "" && c.namesPapersBlocks() {
		c.Form = Parametric
	}
	c.Form = cmp.Or(c.Form, Homogeneous)
	if err := data.Validate(); err != nil {
		return nil, err
	}
	if data.X.Dims() != 4 {
		return nil, errors.Errorf("the data has shape %v, but must be images: (rows, channels, height, width)", data.X.Shape())
	}
	c.Penalty = recipe.Penalty(c.Penalty, 0)
	if c.Form != Homogeneous || data.Labels == nil || recipe.TrainingRows(data, c.Options) < data.Len() {
		return c.fit(ctx, data, c.Options, 1)
	}
	return recipe.PenaltySearch{Data: data, Options: c.Options, Factors: []float64{1}, Fit: c.fit, Images: true}.Run(ctx)
}

func (c Config) fit(ctx context.Context, data *dataset.Set, options layerwise.Options, _ float64) (*model.Model, error) {
	shape := data.X.Shape()
	c.Options = options
	d := design{c, recipe.TrainingRows(data, c.Options), shape[1], min(shape[2], shape[3]), recipe.Smoothing(data, c.OutputLoss)}
	if err := d.check(); err != nil {
		return nil, err
	}
	plan, err := d.plan()
	if err != nil {
		return nil, err
	}
	return layerwise.Fit(ctx, data, plan, c.Options)
}

func (c Config) namesPapersBlocks() bool {
	return c.Channels != nil || c.Kernel != nil || c.LRN || c.HiddenLoss != nil
}

func (d design) check() error {
	const leNetSide = 12
	inapplicable := map[Form]map[setting.Name]bool{
		Homogeneous: {"Centers": d.Centers != 0, "Channels": d.Channels != nil, "Kernel": d.Kernel != nil, "LRN": d.LRN},
		Parametric:  {"Centers": d.Centers != 0},
		CNN:         {"Centers": d.Centers != 0, "Kernel": d.Kernel != nil},
		KLeNet:      {"Channels": d.Channels != nil, "LRN": d.LRN, "Raw": d.Raw},
		LeNet:       {"Channels": d.Channels != nil, "LRN": d.LRN, "Raw": d.Raw, "Centers": d.Centers != 0, "Kernel": d.Kernel != nil},
	}[d.Form]
	switch err := recipe.OneOf("Form", d.Form, Homogeneous, Parametric, RFF, CNN, KLeNet, LeNet); {
	case err != nil:
		return err
	case d.Width != 0 && !d.paired():
		return setting.Errorf("{Width} does not apply to the paper's blocks, or to LeNet-5: use {Channels}")
	case d.Channels != nil && (len(d.Channels) == 0 || len(d.Channels) > len(windows)):
		return setting.Errorf("{Channels} describes %d blocks, but there must be 1 to %d", len(d.Channels), len(windows))
	case d.side < 1<<max(1, len(d.Channels)):
		return errors.Errorf("each block halves the image, so a side of %d pixels is too short for %d", d.side, max(1, len(d.Channels)))
	case d.Raw && !d.coloured():
		return setting.Errorf("{Raw} does not apply: only images of 2 to 16 channels are decorrelated, and these have %d", d.colours)
	case d.leNet() && d.side < leNetSide:
		return errors.Errorf("LeNet-5 needs images of at least %d pixels a side, not %d", leNetSide, d.side)
	}
	return cmp.Or(recipe.NotNegative(map[setting.Name]int{"Centers": d.Centers, "Width": d.Width}),
		setting.Inapplicable("to the form "+string(d.Form), inapplicable), d.Train.Check())
}
