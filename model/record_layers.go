package model

import (
	"fmt"
	"math"
	"reflect"

	"github.com/pkg/errors"
	"github.com/mercer/mercer/nodes"
	"github.com/mercer/mercer/setting"
)

// A layerRecord is a nodes.Description without its tensors. The four fields that most layers have are
// stored by themselves, under their names; any others of their kinds go in the maps.
type layerRecord struct {
	Type     string             `json:"type"`
	Name     string             `json:"name,omitempty"` // of a user's type
	Kernel   *kernelRecord      `json:"kernel,omitempty"`
	Window   *windowRecord      `json:"window,omitempty"`
	Free     bool               `json:"free,omitempty"`
	Settings map[string]float64 `json:"settings,omitempty"`
	Layers   []layerRecord      `json:"layers,omitempty"`

	Texts   map[string]string        `json:"texts,omitempty"`
	Lists   map[string][]int         `json:"lists,omitempty"`
	Kernels map[string]*kernelRecord `json:"kernels,omitempty"`
	Windows map[string]*windowRecord `json:"windows,omitempty"`
	Parts   map[string][]layerRecord `json:"parts,omitempty"`
}

type windowRecord struct {
	Size     [2]int `json:"size"`
	Pad      [2]int `json:"pad"`
	Stride   [2]int `json:"stride"`
	Dilation [2]int `json:"dilation"`
}

// custom is the type of a user's own layer or kernel, which therefore cannot clash with a later built-in one.
const custom = "custom"

// partPath returns the prefix of the tensors of the layers in one field.
func partPath(path, field string) string {
	if field == "layers" {
		return path
	}
	return path + "." + field
}

func (e encoder) layers(layers []nodes.Layer, path string) ([]layerRecord, error) {
	records := make([]layerRecord, len(layers))
	for i, layer := range layers {
		d := nodes.Describe(layer)
		if d.Type == "" {
			return nil, errors.Errorf("a %T cannot be saved: give it a method Describe that names a type of its own", layer)
		}
		var err error
		if records[i], err = e.description(d, fmt.Sprint(path, ".", i)); err != nil {
			return nil, setting.InType(err, layer)
		}
		if blank := nodes.Blank(d.Type); blank == nil || reflect.TypeOf(valueOf(blank)) != reflect.TypeOf(valueOf(layer)) {
			records[i].Type, records[i].Name = custom, d.Type
		}
	}
	return records, nil
}

// valueOf returns a pointer to a list of layers, such as a nodes.Sequence, as the list.
func valueOf(layer nodes.Layer) nodes.Layer {
	if v := reflect.ValueOf(layer); v.Kind() == reflect.Pointer && v.Elem().Kind() == reflect.Slice {
		if list, ok := reflect.TypeAssert[nodes.Layer](v.Elem()); ok {
			return list
		}
	}
	return layer
}

func (e encoder) description(d nodes.Description, path string) (r layerRecord, err error) {
	r = layerRecord{
		Type: d.Type, Kernels: map[string]*kernelRecord{}, Windows: map[string]*windowRecord{}, Parts: map[string][]layerRecord{},
	}
	r.Texts, r.Lists = valuesOf(d.Texts), valuesOf(d.Lists)
	if r.Settings, err = settingsOf(d); err != nil {
		return r, err
	}
	for name, t := range d.Tensors {
		if *t != nil {
			e.tensors[path+"."+name] = *t
		}
	}
	for name, w := range d.Windows {
		r.Windows[name] = (*windowRecord)(w)
	}
	for name, k := range d.Kernels {
		if r.Kernels[name], err = e.kernel(*k, path+"."+name); err != nil {
			return r, err
		}
	}
	for name, layers := range partsOf(d) {
		if r.Parts[name], err = e.layers(layers, partPath(path, name)); err != nil {
			return r, err
		}
	}
	r.Kernel, r.Window, r.Layers = take(r.Kernels, "kernel"), take(r.Windows, "window"), take(r.Parts, "layers")
	if d.Bools["free"] != nil {
		r.Free = take(r.Settings, "free") != 0
	}
	return r, nil
}

func valuesOf[V any](fields map[string]*V) map[string]V {
	values := map[string]V{}
	for name, value := range fields {
		if !reflect.ValueOf(*value).IsZero() {
			values[name] = *value
		}
	}
	return values
}

func take[V any](fields map[string]V, name string) V {
	defer delete(fields, name)
	return fields[name]
}

func settingsOf(d nodes.Description) (map[string]float64, error) {
	settings := map[string]float64{}
	for name, value := range d.Ints {
		if settings[name] = float64(*value); math.Abs(settings[name]) >= 1<<53 {
			return nil, errors.Errorf("%s is %d, and a saved whole number must lie within ±2⁵³", name, *value)
		}
	}
	for name, value := range d.Floats {
		settings[name] = *value
	}
	for name, value := range d.Bools {
		settings[name] = map[bool]float64{true: 1}[*value]
	}
	if len(settings) != len(d.Ints)+len(d.Floats)+len(d.Bools) {
		return nil, errors.New("two of its settings have the same name")
	}
	return settings, nil
}

// partsOf returns the layers in each field. A field of one layer is a list of one, or of none.
func partsOf(d nodes.Description) map[string][]nodes.Layer {
	parts := map[string][]nodes.Layer{}
	for name, layers := range d.Layers {
		parts[name] = *layers
	}
	for name, layer := range d.Layer {
		if *layer != nil {
			parts[name] = []nodes.Layer{*layer}
		}
	}
	return parts
}

func (d decoder) layers(records []layerRecord, path string) (layers []nodes.Layer, err error) {
	for i, r := range records {
		layer, err := d.blank(r)
		if err == nil {
			err = d.fill(nodes.Describe(layer), r, fmt.Sprint(path, ".", i))
		}
		if err != nil {
			return nil, err
		}
		layers = append(layers, valueOf(layer))
	}
	return layers, nil
}

func (d decoder) blank(r layerRecord) (nodes.Layer, error) {
	if r.Type != custom {
		if layer := nodes.Blank(r.Type); layer != nil {
			return layer, nil
		}
		return nil, errors.Errorf("the layer type %q is unknown: update mercer", r.Type)
	}
	for _, maker := range d.Layers {
		if layer := maker(); nodes.Describe(layer).Type == r.Name {
			if reflect.TypeOf(layer).Kind() != reflect.Pointer {
				return nil, errors.Errorf("a %T cannot be loaded: its method Describe needs a pointer receiver", layer)
			}
			return layer, nil
		}
	}
	return nil, errors.Errorf("the model has a layer of its author's own, of type %q: load it with a model.Loader that makes one", r.Name)
}

// field returns a field of a record, which may be stored by itself.
func field[V any](fields map[string]V, name, apart string, value V) V {
	if name == apart {
		return value
	}
	return fields[name]
}

// fill leaves nil a tensor that the file lacks. The layer says so if it needs it.
func (d decoder) fill(into nodes.Description, r layerRecord, path string) (err error) {
	for name, value := range into.Ints {
		*value = int(r.Settings[name])
	}
	for name, value := range into.Floats {
		*value = r.Settings[name]
	}
	for name, value := range into.Bools {
		*value = r.Settings[name] != 0 || name == "free" && r.Free
	}
	for name, value := range into.Texts {
		*value = r.Texts[name]
	}
	for name, values := range into.Lists {
		*values = r.Lists[name]
	}
	for name, t := range into.Tensors {
		*t = d.tensors[path+"."+name]
	}
	for name, w := range into.Windows {
		if saved := field(r.Windows, name, "window", r.Window); saved != nil {
			*w = nodes.Window(*saved)
		}
	}
	for name, k := range into.Kernels {
		if *k, err = d.kernel(field(r.Kernels, name, "kernel", r.Kernel), path+"."+name); err != nil {
			return err
		}
	}
	return d.fillParts(into, r, path)
}

func (d decoder) fillParts(into nodes.Description, r layerRecord, path string) (err error) {
	part := func(name string) ([]nodes.Layer, error) {
		return d.layers(field(r.Parts, name, "layers", r.Layers), partPath(path, name))
	}
	for name, layers := range into.Layers {
		if *layers, err = part(name); err != nil {
			return err
		}
	}
	for name, layer := range into.Layer {
		found, err := part(name)
		if err != nil {
			return err
		}
		*layer = append(found, nil)[0]
	}
	return nil
}
