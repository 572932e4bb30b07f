package dataset

import (
	"math"
	"time"

	"github.com/mercer/mercer/dataset/internal/infer"
	"github.com/mercer/mercer/dataset/internal/option"
)

// durations is the coding of a duration as seconds, and of a time of day as those since midnight.
type durations struct{}

func (durations) fit(_ *reader, col *Column, c *infer.Cells) error {
	col.Clock, col.Range = string(c.Clock), rangeOf(c.Values)
	col.fitScale(c.Values)
	return c.CheckNumbers("its other values are durations or times of day: correct it, or use %s, %s or %s",
		option.Missing, option.Categorical, option.Ignore)
}

func (durations) encode(r *reader, col *Column, c *infer.Cells, x []float32, stride int) error {
	if err := c.Parse().CheckNumbers("in training it held durations or times of day: write it as they were, or as 18:30:00 or 1h30m"); err != nil {
		return err
	}
	return r.encodeQuantities(col, c, x, stride)
}

func (durations) describe(col *Column, features []float64) string {
	if seconds := col.Value(features[0]); math.Abs(seconds) < math.MaxInt32 {
		return time.Duration(seconds * float64(time.Second)).Round(time.Millisecond).String()
	}
	return numbers{}.describe(col, features) + "s"
}
