package dataset

import (
	"math"

	"github.com/mercer/mercer/internal/privacy"
)

// Range takes in the values that training saw. Its ends are rounded outwards, since each would be one row's value.
type Range struct {
	Low  float64 `json:"low"`
	High float64 `json:"high"`
}

// rangeOf returns nil if no value is finite.
func rangeOf[T float32 | float64](values []T) *Range {
	low, high := T(math.Inf(1)), T(math.Inf(-1))
	for _, value := range values {
		if value < low && isFinite(value) {
			low = value
		}
		if value > high && isFinite(value) {
			high = value
		}
	}
	if low > high {
		return nil
	}
	return &Range{Low: float64(low), High: float64(high)}
}

// roundRange rounds that of a time in days, unless it is shorter.
func (c *Column) roundRange() {
	const day = 24 * 60 * 60
	if r, unit := c.Range, 1.0; r != nil {
		if c.Kind == KindTime && r.High-r.Low > 2*day {
			unit = day
		}
		low, high := privacy.RoundOutwards(r.Low/unit, r.High/unit)
		r.Low, r.High = low*unit, high*unit
	}
}

// IsFar reports whether a value lies outside the range by more than half its width. Nothing is far from a nil range.
func (r *Range) IsFar(value float64) bool {
	if r == nil {
		return false
	}
	const rounding = 1e-6 // of float32, which matters where training's values were all the same
	margin := r.High/2 - r.Low/2 + rounding*r.size()
	return value < r.Low-margin || value > r.High+margin
}

func (r *Range) size() float64 { return max(math.Abs(r.Low), math.Abs(r.High)) }

// admits reports whether a value is of the range's order of magnitude.
// That tells apart two readings of a number, which differ a hundredfold or more.
func (r *Range) admits(value float64) bool {
	const slack = 3
	smallest := max(0, r.Low, -r.High)
	return smallest/slack <= math.Abs(value) && math.Abs(value) <= slack*r.size()
}

func (r *Range) isValid() bool {
	return r == nil || isFinite(r.Low) && isFinite(r.High) && r.Low <= r.High
}

func isFinite[T float32 | float64](value T) bool { return value*0 == 0 }
