package model_test

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"

	"github.com/mercer/mercer/internal/dev/testkit"
	"github.com/mercer/mercer/internal/dev/testkit/toy"
	"github.com/mercer/mercer/internal/engine/dense"
	"github.com/mercer/mercer/kernel"
	"github.com/mercer/mercer/model"
	"github.com/mercer/mercer/nodes"
	"gorgonia.org/gorgonia"
	"gorgonia.org/tensor"
)

// gated has one field of each kind that a description can hold.
type gated struct {
	body, spare nodes.Layer
	after       []nodes.Layer
	k           kernel.Kernel
	points      *tensor.Dense
	window      nodes.Window
	count       int
	gain        float64
	on          bool
}

func (l *gated) Describe(f *nodes.Fields) {
	f.Type("dense") // a built-in type's name is no clash
	f.Layer("body", &l.body)
	f.Layer("spare", &l.spare)
	f.Layers("after", &l.after)
	f.Kernel("gate", &l.k)
	f.Tensor("points", &l.points)
	f.Window("view", &l.window)
	f.Int("n", &l.count)
	f.Float("gain", &l.gain)
	f.Bool("on", &l.on)
}

func (l *gated) layers() nodes.Sequence {
	return append(nodes.Sequence{l.body, &nodes.Units{Kernel: l.k, Width: 3, Centers: l.points}}, l.after...)
}

func (l *gated) Start(sample *tensor.Dense, rng *rand.Rand) error {
	return l.layers().Start(sample, rng)
}

func (l *gated) Apply(s *nodes.Scope, x *gorgonia.Node) (*gorgonia.Node, error) {
	return s.Apply(x, l.layers())
}

type minimum struct {
	kernel.General
	floor float64
}

func (k minimum) Between(x, y, _ []float64) float64 { return max(k.floor, min(x[0], y[0])) }

// amplified is a Gaussian times a learnt vector of one element.
type amplified struct {
	kernel.General
	gain *tensor.Dense
}

func (k *amplified) Describe(f *nodes.Fields) {
	f.Type("amplified")
	f.Tensor("gain", &k.gain)
}

func (k *amplified) Start(sample *tensor.Dense, rng *rand.Rand) error {
	k.gain = dense.From(sample.Dtype(), []float64{1 + rng.Float64()}, 1, 1)
	return nil
}

func (k *amplified) Gram(s *nodes.Scope, x, y *gorgonia.Node) (*gorgonia.Node, error) {
	gram := gorgonia.Must(nodes.Gram(kernel.Gaussian{Sigma: 3}, x, y))
	return gorgonia.BroadcastHadamardProd(gram, s.Learn("gain", k.gain), nil, []byte{0, 1})
}

func TestLayersAndKernelsOfOnesOwnAreSaved(t *testing.T) {
	own := &gated{
		body: &nodes.Dense{Width: 2}, after: []nodes.Layer{&nodes.Tanh{}, &nodes.Scale{}}, k: minimum{floor: -1},
		points: dense.Of([]float32{1, 2, 0, 4, -2, 6}, 3, 2), window: nodes.Same(3), count: 7, gain: 0.5, on: true,
	}
	mixed := kernel.Sum{
		kernel.Scaled{Kernel: &nodes.LearntBandwidth{PerFeature: true}, Factor: 2}, &amplified{},
		kernel.Product{kernel.Relative{Kernel: cauchy{2}}, kernel.Linear{}},
	}
	m := started(t, tensor.Float32, own, &nodes.Units{Kernel: mixed, Width: 4})
	loader := model.Loader{
		Kernels: []kernel.Kernel{minimum{floor: 0}, minimum{floor: -1}, cauchy{2}, &amplified{}},
		Layers:  []func() nodes.Describer{func() nodes.Describer { return &gated{} }},
	}
	loaded, err := loader.Parse(contents(t, m))
	testkit.Must(t, err)
	testkit.Near(t, "the predictions", toy.Values(t, loaded, images), toy.Values(t, m, images), 0)
	if !reflect.DeepEqual(loaded.Spec().Layers, m.Spec().Layers) {
		t.Errorf("loaded %+v", loaded.Spec().Layers[0])
	}

	for phrase, lacking := range map[string]model.Loader{
		`of type "dense": load it with a model.Loader`: {Kernels: loader.Kernels},
		"model_test.minimum{General:{} floor:-1}":      {Kernels: loader.Kernels[:1], Layers: loader.Layers},
		`of type "amplified"`:                          {Kernels: loader.Kernels[:3], Layers: loader.Layers},
	} {
		_, err := lacking.Parse(contents(t, m))
		testkit.Fails(t, err, phrase)
	}
}

// rectified inherits an expansion's Describe, which is not true of it.
type rectified struct{ *nodes.Expansion }

func (l rectified) Apply(s *nodes.Scope, x *gorgonia.Node) (*gorgonia.Node, error) {
	return s.Apply(x, l.Expansion, &nodes.ReLU{})
}

func TestALayerIsNotSavedAsTheOneThatItEmbeds(t *testing.T) {
	_, err := started(t, tensor.Float32, rectified{&nodes.Expansion{Width: 2}}).Bytes()
	testkit.Fails(t, err, "model_test.rectified cannot be saved", "Describe")
}

func TestAModelOwnsItsWeights(t *testing.T) {
	given := &nodes.Dense{Width: 4}
	m := started(t, tensor.Float32, rectified{&nodes.Expansion{Width: 2}}, given)
	want := toy.Values(t, m, images)
	for _, weights := range nodes.Tensors(append(m.Spec().Layers, given)...) {
		clear((*weights).Raw)
	}
	testkit.Near(t, "the predictions", toy.Values(t, m, images), want, 0)
}

func TestAFileThatAnotherProgramSavedAgainLoads(t *testing.T) {
	m := everyLayer(t, tensor.Float32)
	file := contents(t, m)
	length := binary.LittleEndian.Uint64(file)
	var header bytes.Buffer
	testkit.Must(t, json.Indent(&header, file[8:8+length], "", " "))
	again := slices.Concat(binary.LittleEndian.AppendUint64(nil, uint64(header.Len())), header.Bytes(), file[8+length:])
	loaded, err := model.Parse(again)
	testkit.Must(t, err)
	testkit.Near(t, "the predictions", toy.Values(t, loaded, images), toy.Values(t, m, images), 0)
}
