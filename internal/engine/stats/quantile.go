// Package stats holds summaries of a sample: quantiles, outliers, skew, k-means and small regressions.
package stats

import "slices"

// Quantile returns the one of some sorted values that has this share of them below it.
func Quantile(sorted []float64, share float64) float64 {
	return sorted[int(share*float64(len(sorted)-1)+0.5)]
}

// Knots returns the distinct quantiles that cut sorted values into at most this many equal parts.
func Knots(sorted []float64, parts int) []float64 {
	knots := make([]float64, parts+1)
	for i := range knots {
		knots[i] = Quantile(sorted, float64(i)/float64(parts))
	}
	return slices.Compact(knots)
}
