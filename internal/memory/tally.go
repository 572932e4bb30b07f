package memory

import (
	"cmp"

	"github.com/mercer/mercer/internal/engine/dense"
	"github.com/mercer/mercer/nodes"
)

// A tally counts the values that some layers will hold, from their descriptions and before they are started.
type tally struct {
	Run
	fixed, learnt float64 // in tensors
	perRow        float64 // that the trained layers make of one row
	perFrozenRow  float64 // and that the frozen ones do
	widest        float64 // in one row, at any layer
	standardizes  bool
}

// A shape is that of one row: a table's has one position.
type shape struct{ channels, positions float64 }

func (s shape) size() float64 { return s.channels * s.positions }

func (r Run) tally() *tally {
	row := shape{float64(r.RowShape[0]), float64(dense.Size(r.RowShape[1:]))}
	t := &tally{Run: r, perRow: row.size(), widest: row.size()}
	for _, layer := range r.Layers[:r.Frozen] {
		row = t.add(layer, row)
	}
	t.perFrozenRow, t.perRow = t.perRow-row.size(), row.size()
	for _, layer := range r.Layers[r.Frozen:] {
		row = t.add(layer, row)
	}
	return t
}

// add counts a layer, and returns the shape of its output. One whose sizes it cannot tell is taken to keep the shape.
func (t *tally) add(layer nodes.Layer, in shape) shape {
	d, out := nodes.Describe(layer), in
	switch {
	case d.Ints["width"] != nil:
		out = shape{cmp.Or(number(d, "width"), float64(t.Outputs)), 1}
		t.addMap(d, in.size(), out.channels)
	case d.Ints["channels"] != nil && d.Windows["window"] != nil:
		w := d.Windows["window"]
		out = shape{number(d, "channels"), in.positions / float64(max(1, w.Stride[0])*max(1, w.Stride[1]))}
		t.addMap(d, in.channels*float64(w.Size[0]*w.Size[1]), out.channels)
	case d.Type == "standardize":
		t.standardizes = true
	case d.Type == "max_pool" || d.Type == "average_pool":
		out.positions /= max(1, number(d, "size")*number(d, "size"))
	case d.Type == "global_pool":
		out.positions = 1
	case d.Type == "parallel":
		out = shape{0, 1}
		for _, branch := range d.Inner() {
			side := t.add(branch, in)
			out = shape{out.channels + side.channels, side.positions}
		}
	default:
		for _, inner := range d.Inner() {
			out = t.add(inner, out)
		}
	}
	t.perRow, t.widest = t.perRow+out.size(), max(t.widest, out.size())
	return out
}

// addMap counts a map from inputs to outputs, which may go by way of centres or random features.
func (t *tally) addMap(d nodes.Description, inputs, outputs float64) {
	features := number(d, "features")
	if d.Ints["count"] != nil {
		features = min(cmp.Or(number(d, "count"), float64(t.Rows)), float64(t.Rows))
	}
	if features == 0 {
		t.learnt += inputs * outputs
		return
	}
	t.learnt, t.widest = t.learnt+features*outputs, max(t.widest, features)
	if free := d.Bools["free"]; free != nil && *free {
		t.learnt += features * inputs
	} else {
		t.fixed += features * inputs
	}
}

// number returns 0 for a field that is absent or negative, which is the layer's to refuse.
func number(d nodes.Description, name string) float64 {
	if value := d.Ints[name]; value != nil {
		return float64(max(0, *value))
	}
	return 0
}
