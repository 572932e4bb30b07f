package dataset

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/mercer/mercer/internal/privacy"

	"github.com/mercer/mercer/dataset/internal/infer"
	"github.com/mercer/mercer/dataset/internal/lists"
	"github.com/mercer/mercer/dataset/internal/option"
	"github.com/mercer/mercer/setting"
)

// numbers is the coding of a quantity as one feature.
type numbers struct{}

func (numbers) describe(col *Column, features []float64) string {
	return fmt.Sprintf("%.7g", col.Value(features[0]))
}

func (numbers) fit(_ *reader, col *Column, c *infer.Cells) error {
	expected := "its other values are numbers: correct it, or use %s, %s or %s"
	options := []any{option.Missing, option.Categorical, option.Ignore}
	if c.Other > 0 && c.FirstOther == 0 {
		expected, options = expected+"; if the lines above the data are titles, use %s", append(options, option.Skip)
	}
	if err := cmp.Or(c.CheckNumbers(expected, options...), fitNotation(col, c)); err != nil {
		return err
	}
	if col.Range == nil {
		return setting.Errorf("%s has no numbers: leave it out with %s", c.Subject(), option.Ignore)
	}
	col.fitScale(c.Values)
	return nil
}

// fitScale sets the fill, and an offset and unit where float32 needs them.
func (c *Column) fitScale(values []float64) {
	const (
		offsetRatio = 1 << 10 // of size to range, past which fewer than 14 of float32's 24 bits tell values apart
		safeRange   = 1e12    // within which, and its inverse, a square fits in float32 with room to spare
	)
	present := lists.Count(values, isFinite[float64])
	low, high := privacy.RoundOutwards(c.Range.Low, c.Range.High)
	mean := 0.0
	for _, value := range values {
		if isFinite(value) {
			mean += value / float64(present)
		}
	}
	c.Fill = new(max(low, min(mean, high))) // rounding must not take it out of the range
	if low < high && math.Abs(low) > offsetRatio*(high-low) {
		c.Offset = low
	}
	size := max(math.Abs(low-c.Offset), math.Abs(high-c.Offset))
	if size > safeRange || size > 0 && size < 1/safeRange {
		c.Unit = size
	}
	switch c.Gaps = present < len(values); {
	case !c.Gaps:
	case low < high:
		c.moveFill(values, size/cmp.Or(c.Unit, 1))
	case low == 0: // in a column such as "1 or blank", the gaps are all that varies, so they need a value of their own
		*c.Fill = 1
	default:
		*c.Fill = 0
	}
}

// moveFill raises the fill by a step or a few of float32, to a feature that none of the values has.
// It always moves, because a mean such as 2 is a likely value in later rows, and the ONNX export cannot move those.
func (c *Column) moveFill(values []float64, largestFeature float64) {
	const mostSteps = 4
	least := float32(largestFeature / (1 << 24)) // the step above 0 is denormal, which some runtimes take for 0
	for range mostSteps {
		code := math.Nextafter32(c.feature(*c.Fill), math.MaxFloat32)
		if -least < code && code < least {
			code = least
		}
		moved := max(c.Offset+float64(code)*cmp.Or(c.Unit, 1), math.Nextafter(*c.Fill, math.MaxFloat64))
		*c.Fill = min(moved, math.MaxFloat64)
		if code = c.feature(*c.Fill); !slices.ContainsFunc(values, func(v float64) bool { return c.feature(v) == code }) {
			break
		}
	}
}

// GapCode returns the feature that stands for a missing value. No real value is encoded to it.
// ok is false if training had no missing number or time in the column, or the model is too old to say.
func (c Column) GapCode() (code float32, ok bool) {
	if !c.Gaps || c.Fill == nil {
		return 0, false
	}
	return c.feature(*c.Fill), true
}

// feature returns what a value becomes in X.
func (c *Column) feature(value float64) float32 {
	return float32((value - c.Offset) / cmp.Or(c.Unit, 1))
}

func (numbers) encode(r *reader, col *Column, c *infer.Cells, x []float32, stride int) error {
	c.Truths = col.Range != nil && *col.Range == Range{0, 1}
	if err := cmp.Or(r.parseAs(col, c), c.CheckNumbers("in training it held numbers: correct it, or use %s", option.Missing)); err != nil {
		return err
	}
	return r.encodeQuantities(col, c, x, stride)
}

// encodeQuantities takes cells that are parsed.
func (r *reader) encodeQuantities(col *Column, c *infer.Cells, x []float32, stride int) error {
	gapCode, reserved := col.GapCode()
	for i, value := range c.Values {
		switch {
		case col.Range.IsFar(value):
			r.notesOn(c).addFar(col, c, i)
		case !math.IsNaN(value):
		case col.Fill == nil:
			return c.ErrorAt(i, "which is missing, and the model was not trained from a table, so has no value to put there")
		default:
			value = *col.Fill
			r.notesOn(c).missing++
		}
		feature := col.feature(value)
		if reserved && feature == gapCode && !math.IsNaN(c.Values[i]) {
			feature = math.Nextafter32(feature, -math.MaxFloat32)
		}
		if x[i*stride] = feature; !isFinite(feature) {
			return c.ErrorAt(i, "which is too large for float32")
		}
	}
	return nil
}
