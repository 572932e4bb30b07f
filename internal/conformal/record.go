package conformal

import (
	"fmt"
	"slices"

	"github.com/pkg/errors"
	"github.com/mercer/mercer/internal/engine/dense"
	"github.com/mercer/mercer/internal/holdout"
	"gonum.org/v1/gonum/mat"
	"gorgonia.org/tensor"
)

// A Record is a calibration as a model's file holds it, without its tensors. Its JSON names are the format.
type Record struct {
	Reach    float64           `json:"reach"`
	Boundary *holdout.Boundary `json:"boundary,omitempty"`
	Horizon  *Horizon          `json:"horizon,omitempty"`
	Others   []Record          `json:"others,omitempty"` // the parts after the first
}

// tensorNames returns those of a part's axes, anchors, sizes and scores. They are the format too.
func tensorNames(part int) (names []string) {
	prefix := "calibration."
	if part > 0 {
		prefix += fmt.Sprint(part, ".")
	}
	return []string{prefix + "axes", prefix + "anchors", prefix + "misses", prefix + "scores"}
}

// Encode returns a calibration's record, or nil, and adds its tensors to the others.
func Encode(c *Calibration, tensors map[string]*tensor.Dense) *Record {
	if c == nil {
		return nil
	}
	var records []Record
	for i, p := range c.parts {
		m := p.expected
		for k, values := range []*mat.Dense{mat.NewDense(2, len(m.mean), slices.Concat(m.mean, m.gain)), m.anchors, m.sizes, p.scores} {
			tensors[tensorNames(i)[k]] = dense.OfMat(values)
		}
		records = append(records, Record{Reach: m.reach, Boundary: p.boundary, Horizon: p.horizon})
	}
	first := records[0]
	first.Others = records[1:]
	return &first
}

// Decode is the reverse of [Encode].
func Decode(first *Record, tensors map[string]*tensor.Dense) (*Calibration, error) {
	if first == nil {
		return nil, nil
	}
	c := &Calibration{}
	for i, r := range append([]Record{*first}, first.Others...) {
		var found []*mat.Dense
		for _, name := range tensorNames(i) {
			if t := tensors[name]; t == nil || dense.FirstNonFinite(t) >= 0 {
				return nil, errors.Errorf("the file is corrupted: the tensor %s is absent or not finite", name)
			}
			found = append(found, dense.ToMat(tensors[name]))
		}
		if rows, _ := found[0].Dims(); rows != 2 || !(r.Reach > 0) {
			return nil, errors.New("the file is corrupted: its calibration lacks its axes or its reach")
		}
		m := &residualScale{mean: found[0].RawRowView(0), gain: found[0].RawRowView(1), sizes: found[2], reach: r.Reach}
		m.setAnchors(found[1])
		c.parts = append(c.parts, &Part{m, found[3], r.Boundary, r.Horizon})
	}
	return c, nil
}

// Fits reports whether a calibration is that of a regression of this size.
func Fits(c *Calibration, features, targets int) bool {
	for i, p := range c.parts {
		anchors, axes := p.expected.anchors.Dims()
		sizeRows, sizeCols := p.expected.sizes.Dims()
		scoreRows, _ := p.scores.Dims()
		if h := p.horizon; axes != features+targets || len(p.expected.mean) != axes || sizeCols != anchors || sizeRows != targets ||
			scoreRows != targets || i > 0 && (p.boundary == nil || !p.boundary.Fits(features)) ||
			h != nil && (h.Feature < 0 || h.Feature >= features || !(h.Length > 0 && h.Growth >= 0)) {
			return false
		}
	}
	return len(c.parts) > 0
}
