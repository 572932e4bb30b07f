package model

import (
	"fmt"

	"github.com/nlpodyssey/safetensors"
	"github.com/pkg/errors"
	"github.com/mercer/mercer/internal/dense"
	"github.com/mercer/mercer/kernel"
	"github.com/mercer/mercer/nodes"
	"gorgonia.org/tensor"
)

type layerRecord struct {
	Type     string             `json:"type"`
	Kernel   *kernelRecord      `json:"kernel,omitempty"`
	Window   *windowRecord      `json:"window,omitempty"`
	Free     bool               `json:"free,omitempty"`
	Settings map[string]float64 `json:"settings,omitempty"`
	Layers   []layerRecord      `json:"layers,omitempty"`
}

type windowRecord struct {
	Size     [2]int `json:"size"`
	Pad      [2]int `json:"pad"`
	Stride   [2]int `json:"stride"`
	Dilation [2]int `json:"dilation"`
}

type (
	counts  map[string]*int
	numbers map[string]*float64
	weights map[string]**tensor.Dense
)

// fields points at what a layer holds, under the names that the file uses. Saving and loading both go through it.
type fields struct {
	name    string
	kernel  *kernel.Kernel
	window  *nodes.Window
	free    *bool
	counts  counts
	numbers numbers
	weights weights
}

func blankLayers() []nodes.Layer {
	return []nodes.Layer{
		&nodes.Expansion{}, &nodes.Units{}, &nodes.Fourier{}, &nodes.Dense{}, &nodes.Conv{}, &nodes.FourierConv{},
		&nodes.Standardize{}, &nodes.Unskew{}, &nodes.Decorrelate{}, &nodes.Scale{}, &nodes.BatchNorm{}, &nodes.LRN{},
		&nodes.MaxPool{}, &nodes.Dropout{}, &nodes.ReLU{}, &nodes.Tanh{},
	}
}

func fieldsOf(layer nodes.Layer) fields {
	switch l := layer.(type) {
	case *nodes.Expansion:
		return fields{
			name: "expansion", kernel: &l.Kernel, free: &l.Free, counts: counts{"width": &l.Width, "count": &l.Count},
			numbers: numbers{"spread": &l.Spread}, weights: weights{"centers": &l.Centers, "alpha": &l.Alpha, "bias": &l.Bias},
		}
	case *nodes.Units:
		return fields{name: "units", kernel: &l.Kernel, counts: counts{"width": &l.Width}, weights: weights{"centers": &l.Centers}}
	case *nodes.Fourier:
		return fields{
			name: "fourier", kernel: &l.Kernel, counts: counts{"width": &l.Width, "features": &l.Features},
			numbers: numbers{"spread": &l.Spread}, weights: weights{"omega": &l.Omega, "phase": &l.Phase, "weights": &l.Weights, "bias": &l.Bias},
		}
	case *nodes.Dense:
		return fields{name: "dense", counts: counts{"width": &l.Width}, numbers: numbers{"spread": &l.Spread}, weights: weights{"weights": &l.Weights, "bias": &l.Bias}}
	case *nodes.Conv:
		return fields{name: "conv", kernel: &l.Kernel, window: &l.Window, counts: counts{"channels": &l.Channels}, weights: weights{"filters": &l.Filters, "bias": &l.Bias}}
	case *nodes.FourierConv:
		return fields{
			name: "fourier_conv", kernel: &l.Kernel, window: &l.Window, counts: counts{"channels": &l.Channels, "features": &l.Features},
			weights: weights{"omega": &l.Omega, "phase": &l.Phase, "weights": &l.Weights, "bias": &l.Bias},
		}
	case *nodes.Standardize:
		return fields{name: "standardize", weights: weights{"mean": &l.Mean, "gain": &l.Gain}}
	case *nodes.Unskew:
		return fields{name: "unskew", weights: weights{"power": &l.Power}}
	case *nodes.Decorrelate:
		return fields{name: "decorrelate", weights: weights{"filters": &l.Filters}}
	case *nodes.Scale:
		return fields{name: "scale", weights: weights{"gain": &l.Gain}}
	case *nodes.BatchNorm:
		return fields{name: "batch_norm", weights: weights{"mean": &l.Mean, "variance": &l.Variance}}
	case *nodes.LRN:
		return fields{name: "lrn", counts: counts{"radius": &l.Radius}, numbers: numbers{"bias": &l.Bias, "alpha": &l.Alpha, "beta": &l.Beta}}
	case *nodes.MaxPool:
		return fields{name: "max_pool", counts: counts{"size": &l.Size}}
	case *nodes.Dropout:
		return fields{name: "dropout", numbers: numbers{"rate": &l.Rate}}
	case *nodes.ReLU:
		return fields{name: "relu"}
	case *nodes.Tanh:
		return fields{name: "tanh"}
	}
	return fields{}
}

type tensorTable map[string]safetensors.TensorView

func (t tensorTable) add(name string, weights *tensor.Dense) (err error) {
	var shape []uint64
	for _, n := range weights.Shape() {
		shape = append(shape, uint64(n))
	}
	dtype := safetensors.F32
	if weights.Dtype() == tensor.Float64 {
		dtype = safetensors.F64
	}
	t[name], err = safetensors.NewTensorView(dtype, shape, weights.Raw)
	return errors.Wrap(err, name)
}

func encodeLayers(layers []nodes.Layer, path string, tensors tensorTable) ([]layerRecord, error) {
	records := make([]layerRecord, len(layers))
	for i, layer := range layers {
		var err error
		if records[i], err = encodeLayer(layer, fmt.Sprint(path, ".", i), tensors); err != nil {
			return nil, err
		}
	}
	return records, nil
}

func encodeLayer(layer nodes.Layer, path string, tensors tensorTable) (r layerRecord, err error) {
	switch l := layer.(type) {
	case nodes.Sequence:
		r.Type = "sequence"
		r.Layers, err = encodeLayers(l, path, tensors)
		return r, err
	case nodes.Parallel:
		r.Type = "parallel"
		r.Layers, err = encodeLayers(l, path, tensors)
		return r, err
	}
	f := fieldsOf(layer)
	if f.name == "" {
		return r, errors.Errorf("a %T cannot be saved: only the layers of package nodes can", layer)
	}
	r = layerRecord{Type: f.name, Window: (*windowRecord)(f.window), Free: f.free != nil && *f.free, Settings: map[string]float64{}}
	if f.kernel != nil {
		r.Kernel = encodeKernel(*f.kernel)
	}
	for name, count := range f.counts {
		r.Settings[name] = float64(*count)
	}
	for name, number := range f.numbers {
		r.Settings[name] = *number
	}
	for name, t := range f.weights {
		if *t != nil && err == nil {
			err = tensors.add(path+"."+name, *t)
		}
	}
	return r, err
}

type decoder struct {
	tensors safetensors.SafeTensors
	kernels []kernel.Kernel
}

func (d decoder) layers(records []layerRecord, path string) ([]nodes.Layer, error) {
	layers := make([]nodes.Layer, len(records))
	for i, r := range records {
		var err error
		if layers[i], err = d.layer(r, fmt.Sprint(path, ".", i)); err != nil {
			return nil, err
		}
	}
	return layers, nil
}

func (d decoder) layer(r layerRecord, path string) (nodes.Layer, error) {
	switch children, err := d.layers(r.Layers, path); r.Type {
	case "sequence":
		return nodes.Sequence(children), err
	case "parallel":
		return nodes.Parallel(children), err
	}
	for _, layer := range blankLayers() {
		if f := fieldsOf(layer); f.name == r.Type {
			return layer, d.fill(f, r, path)
		}
	}
	return nil, errors.Errorf("the layer type %q is unknown: update mercer", r.Type)
}

func (d decoder) fill(f fields, r layerRecord, path string) (err error) {
	if f.window != nil && r.Window != nil {
		*f.window = nodes.Window(*r.Window)
	}
	if f.free != nil {
		*f.free = r.Free
	}
	for name, count := range f.counts {
		*count = int(r.Settings[name])
	}
	for name, number := range f.numbers {
		*number = r.Settings[name]
	}
	for name, t := range f.weights {
		if *t, err = d.tensor(path + "." + name); err != nil {
			return err
		}
	}
	if f.kernel != nil {
		*f.kernel, err = d.kernel(r.Kernel)
	}
	return err
}

// tensor returns nil for a name that the file lacks. The layer says so if it needs it.
func (d decoder) tensor(name string) (*tensor.Dense, error) {
	view, ok := d.tensors.Tensor(name)
	if !ok {
		return nil, nil
	}
	dtype, known := map[safetensors.DType]tensor.Dtype{safetensors.F32: tensor.Float32, safetensors.F64: tensor.Float64}[view.DType()]
	if !known || len(view.Shape()) == 0 || len(view.Data()) == 0 {
		return nil, errors.Errorf("the tensor %s is empty or does not hold floats", name)
	}
	var shape []int
	for _, n := range view.Shape() {
		shape = append(shape, int(n))
	}
	t := dense.Zeros(dtype, shape...)
	copy(t.Raw, view.Data())
	return t, nil
}
