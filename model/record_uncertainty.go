package model

import (
	"slices"

	"github.com/pkg/errors"
	"github.com/mercer/mercer/dataset"
	"github.com/mercer/mercer/internal/engine/dense"
	"gonum.org/v1/gonum/mat"
)

// The names of the tensors that hold a Spec's Ranges and Calibration. Each is a matrix of float64.
// The names are the format, and never change.
const (
	rangesTensor  = "ranges"
	axesTensor    = "calibration.axes"
	anchorsTensor = "calibration.anchors"
	sizesTensor   = "calibration.misses"
	scoresTensor  = "calibration.scores"
)

type calibrationRecord struct {
	Reach float64 `json:"reach"`
}

func (e encoder) ranges(ranges []dataset.Range) {
	var bounds []float64
	for _, r := range ranges {
		bounds = append(bounds, r.Low, r.High)
	}
	if bounds != nil {
		e.tensors[rangesTensor] = dense.Of(bounds, len(ranges), 2)
	}
}

func (d decoder) ranges() (ranges []dataset.Range) {
	if t := d.tensors[rangesTensor]; t != nil {
		for bounds := dense.Float64s(t); len(bounds) >= 2; bounds = bounds[2:] {
			ranges = append(ranges, dataset.Range{Low: bounds[0], High: bounds[1]})
		}
	}
	return ranges
}

func (e encoder) calibration(c *Calibration) *calibrationRecord {
	if c == nil {
		return nil
	}
	m := c.expected
	e.tensors[axesTensor] = dense.Of(slices.Concat(m.mean, m.gain), 2, len(m.mean))
	e.tensors[anchorsTensor], e.tensors[sizesTensor] = tensorOf(m.anchors), tensorOf(m.sizes)
	e.tensors[scoresTensor] = tensorOf(c.scores)
	return &calibrationRecord{m.reach}
}

func (d decoder) calibration(r *calibrationRecord) (*Calibration, error) {
	if r == nil {
		return nil, nil
	}
	found := map[string]*mat.Dense{}
	for _, name := range []string{axesTensor, anchorsTensor, sizesTensor, scoresTensor} {
		if t := d.tensors[name]; t == nil || dense.FirstNonFinite(t) >= 0 {
			return nil, errors.Errorf("the file is corrupted: the tensor %s is absent or not finite", name)
		}
		found[name] = matrixOf(d.tensors[name])
	}
	if rows, _ := found[axesTensor].Dims(); rows != 2 || !(r.Reach > 0) {
		return nil, errors.New("the file is corrupted: its calibration lacks its axes or its reach")
	}
	m := &residualScale{
		mean: found[axesTensor].RawRowView(0), gain: found[axesTensor].RawRowView(1),
		sizes: found[sizesTensor], reach: r.Reach,
	}
	m.setAnchors(found[anchorsTensor])
	return &Calibration{m, found[scoresTensor]}, nil
}

// fits reports whether the calibration is that of a regression of this size.
func (c *Calibration) fits(features, targets int) bool {
	if c.expected == nil {
		return false
	}
	anchors, axes := c.expected.anchors.Dims()
	sizeRows, sizeCols := c.expected.sizes.Dims()
	scoreRows, _ := c.scores.Dims()
	return axes == features+targets && len(c.expected.mean) == axes && sizeCols == anchors &&
		sizeRows == targets && scoreRows == targets
}
