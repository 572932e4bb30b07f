package stats

import (
	"math"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"
)

// YeoJohnson returns the power transform of x, whose log(1 + |x|) is given, and the logarithm of its slope.
func YeoJohnson(x, log, power float64) (value, logSlope float64) {
	if x < 0 {
		power = 2 - power
	}
	if value = log; power != 0 {
		value = math.Expm1(power*log) / power
	}
	return math.Copysign(value, x), (power - 1) * log
}

// UnskewingPower returns the power, from −2 to 4, under which standardised values are likeliest to be normal.
// A prior around 1, which changes nothing, keeps it from following the chance skew of a few rows.
func UnskewingPower(values []float64) float64 {
	const priorVariance = 1.0 / 8
	low, high := floats.Min(values), floats.Max(values)
	if floats.Count(func(v float64) bool { return v != low && v != high }, values) == 0 {
		return 1 // any power would only rescale two values
	}
	logs, transformed := make([]float64, len(values)), make([]float64, len(values))
	for i, v := range values {
		logs[i] = math.Log1p(math.Abs(v))
	}
	posterior := func(power float64) float64 {
		sum := -(power - 1) * (power - 1) / (2 * priorVariance)
		for i, v := range values {
			var logSlope float64
			transformed[i], logSlope = YeoJohnson(v, logs[i], power)
			sum += logSlope
		}
		return sum - float64(len(values))/2*math.Log(stat.Variance(transformed, nil))
	}
	// The posterior is concave, so halving steps climb to its peak.
	best, peak := 1.0, posterior(1)
	for step := 2.0; step >= 0.25; step /= 2 {
		for _, power := range []float64{max(-2, best-step), min(4, best+step)} {
			if value := posterior(power); value > peak {
				best, peak = power, value
			}
		}
	}
	return best
}
