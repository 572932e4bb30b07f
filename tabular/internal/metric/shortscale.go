package metric

import (
	"cmp"
	"math"
	"slices"

	"github.com/mercer/mercer/internal/engine/dense"
	"github.com/mercer/mercer/internal/engine/simd"
)

// shortScaleGain returns the gain that resolves a short length scale of the targets along one code, or 0 if they have none.
//
// To a wide kernel, many cycles of a wave look like noise, and no gradient leads to the narrow one that would fit them.
// But they show in the autocorrelation of the rows sorted by the code: neighbours agree, while rows a little further apart do not.
func shortScaleGain(s Sample, code int) float64 {
	const coarse, sure = 24, 4 // the ramps follow what is slower than this part of the rows; standard errors
	n := min(s.Codes.Rows, 8192)
	order := dense.Indices(n)
	value := func(i int) float32 { return s.Codes.Row(order[i])[code] }
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(s.Codes.Row(a)[code], s.Codes.Row(b)[code]) })
	var sorted []float32
	for _, row := range order {
		sorted = append(sorted, s.Targets.Row(row)...)
	}
	autocovariance := func(lag int) float64 {
		shift := lag * s.Targets.Cols
		return float64(simd.For[float32]().Dot(sorted[shift:], sorted[:len(sorted)-shift])) / float64(n-lag)
	}
	// Lag 1 would take pairs of rows that share a value, as those of one household do, for a wave.
	near, far := autocovariance(2), autocovariance(2)
	for lag := 4; lag <= n/coarse; lag *= 2 {
		far = min(far, autocovariance(lag))
	}
	share := (near - far) / autocovariance(0)
	if !(share > sure*math.Sqrt(2/float64(n))) {
		return 0
	}
	lag := 2
	for autocovariance(lag) > (near+far)/2 {
		lag *= 2
	}
	// Over this width half the autocorrelation is lost.
	// The more of the variance lies at that scale, the further apart its ends should lie.
	width := float64(value(3*n/4)-value(n/4)) * float64(2*lag) / float64(n)
	if width == 0 {
		return 0
	}
	return 0.5 * min(1, share) / width
}
