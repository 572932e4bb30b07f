package nodes_test

import (
	"encoding/json"
	"fmt"
	"os"
	"testing"

	"github.com/mercer/mercer/internal/dev/testkit"
	"github.com/mercer/mercer/internal/engine/dense"
	"github.com/mercer/mercer/internal/graph/replay"
	"github.com/mercer/mercer/kernel"
	"github.com/mercer/mercer/nodes"
	"gorgonia.org/gorgonia"
	"gorgonia.org/tensor"
)

type goldenTensor struct {
	Shape []int
	Data  []float64
}

// A goldenCase holds values and gradients from PyTorch's autograd in float64.
type goldenCase struct {
	Op     string
	Params struct {
		Kernel                                  string
		Sigma, Scale, Offset, Bias, Alpha, Beta float64
		Degree, Radius                          int
		Pad, Stride, Dilation, Size, Labels     []int
	}
	Inputs, Grads    map[string]goldenTensor
	Output, Upstream goldenTensor
}

// idealOf returns the ideal for labels below 3.
func idealOf(like *gorgonia.Node, labels []int) nodes.Ideal {
	oneHot := make([]float64, 3*len(labels))
	for i, label := range labels {
		oneHot[3*i+label] = 1
	}
	return nodes.Ideal{Targets: replay.Variable(like.Graph(), "labels", dense.From(like.Dtype(), oneHot, len(labels), 3))}
}

var hiddenLosses = map[string]nodes.HiddenLoss{
	"srs1": nodes.SRS1, "srs2": nodes.SRS2, "alignment": nodes.Alignment,
	"plain-srs1": nodes.PlainSRS1, "plain-srs2": nodes.PlainSRS2,
}

func (c goldenCase) build(in gorgonia.Nodes) (*gorgonia.Node, error) {
	p := c.Params
	k := map[string]kernel.Kernel{
		"gaussian": kernel.Gaussian{Sigma: p.Sigma}, "laplacian": kernel.Laplacian{Sigma: p.Sigma},
		"matern32": kernel.Matern32{Sigma: p.Sigma}, "matern52": kernel.Matern52{Sigma: p.Sigma},
		"polynomial": kernel.Polynomial{Scale: p.Scale, Offset: p.Offset, Degree: p.Degree}, "linear": kernel.Linear{},
	}[p.Kernel]
	switch c.Op {
	case "gram", "selfgram":
		return nodes.Gram(k, in[0], in[len(in)-1])
	case "expand":
		return nodes.Expand(k, in[0], in[1], in[2])
	case "paired":
		return nodes.Paired(k, in[0], in[1])
	case "batchgram":
		return nodes.BatchGram(k, in[0], in[1])
	case "variance":
		return nodes.Variance(k, in[0], in[1], 0.1)
	case "mmd":
		return nodes.MMD(k, in[0], in[1])
	case "hsic":
		return nodes.HSIC(k, kernel.Gaussian{Sigma: 1.7}, in[0], in[1])
	case "conv":
		return nodes.Conv2d(k, in[0], in[1], in[1].Shape()[2:], p.Pad, p.Stride, p.Dilation)
	case "rff":
		return nodes.RFF(in[0], in[1], in[2])
	case "rffconv":
		return nodes.RFFConv2d(in[0], in[1], in[2], in[3], p.Size, p.Pad, p.Stride, p.Dilation)
	case "lrn":
		return nodes.Inference(in[0].Graph()).Apply(in[0], &nodes.LRN{Radius: p.Radius, Bias: p.Bias, Alpha: p.Alpha, Beta: p.Beta})
	}
	return hiddenLosses[c.Op](k, in[0], idealOf(in[0], p.Labels))
}

func TestGolden(t *testing.T) {
	var cases []goldenCase
	for _, path := range []string{"testdata/golden.json", "testdata/tools.json"} {
		text, err := os.ReadFile(path)
		testkit.Must(t, err)
		var some []goldenCase
		testkit.Must(t, json.Unmarshal(text, &some))
		cases = append(cases, some...)
	}
	if len(cases) != 52 {
		t.Fatalf("read %d cases", len(cases))
	}
	for _, c := range cases {
		if c.Op == "srs1" || c.Op == "srs2" {
			c.Op = "plain-" + c.Op
			cases = append(cases, c)
		}
	}
	for _, c := range cases {
		var inputs []*tensor.Dense
		var grads [][]float64
		for _, name := range []string{"x", "image", "y", "centers", "filters", "omega", "phase", "alpha", "weights"} {
			if input, ok := c.Inputs[name]; ok {
				inputs, grads = append(inputs, dense.Of(input.Data, input.Shape...)), append(grads, c.Grads[name].Data)
			}
		}
		t.Run(c.Op+"/"+c.Params.Kernel, func(t *testing.T) {
			eachSetup(t, func(t *testing.T, s setup) {
				testkit.Near(t, "output", s.value(t, c.build, inputs...), c.Output.Data, s.tolerance())
				for i, got := range s.gradients(t, c.build, c.Upstream.Data, inputs...) {
					testkit.Near(t, fmt.Sprint("gradient ", i), got, grads[i], s.tolerance())
				}
			})
		})
	}
}
