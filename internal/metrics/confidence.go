package metrics

import (
	"math"

	"gonum.org/v1/gonum/stat/distuv"
)

// z is the standard errors to either end of a 95% confidence interval.
const z = 1.959964

// A mean is a weighted mean, with the sums that its standard error needs.
type mean struct {
	sum, weight float64
	squared     [3]float64 // Σ w²·xⁱ
}

func (m *mean) add(x, weight float64) {
	m.sum, m.weight = m.sum+weight*x, m.weight+weight
	m.squared[0] += weight * weight
	m.squared[1] += weight * weight * x
	m.squared[2] += weight * weight * x * x
}

func (m *mean) value() float64 { return m.sum / m.weight }

// variance is that of the value, if the rows are independent.
func (m *mean) variance() float64 {
	v := m.value()
	return max(0, m.squared[2]-2*v*m.squared[1]+v*v*m.squared[0]) / (m.weight * m.weight)
}

// rows returns how many rows of equal weight would tell as much, by Kish's formula.
func (m *mean) rows() float64 { return m.weight * m.weight / m.squared[0] }

// ofShare returns the confidence interval of a mean of zeros and ones, whose variance is inflated by a design effect.
func (m *mean) ofShare(effect float64) []float64 {
	return wilson(m.value(), m.variance(), m.rows(), effect)
}

// ofPositive returns that of a mean of losses. They are skewed, so it is found on a logarithmic scale.
func (m *mean) ofPositive(effect float64) []float64 {
	factor := math.Exp(z * math.Sqrt(effect*m.variance()) / m.value())
	return []float64{m.value() / factor, m.value() * factor}
}

// wilson returns Wilson's interval for a share, as of so many rows as would give its variance, or else of the given rows.
func wilson(share, variance, rows, effect float64) []float64 {
	if variance > 1e-18 && share > 0 && share < 1 {
		rows = share * (1 - share) / variance
	}
	k := z * z * effect / rows
	centre, radius := (share+k/2)/(1+k), math.Sqrt(k*max(0, share*(1-share))+k*k/4)/(1+k)
	return []float64{max(0, centre-radius), min(1, centre+radius)}
}

// designEffect returns how many times the variance of a mean exceeds that of independent rows, given its sums over
// blocks of rows that go together. A few blocks tell that only roughly, which Student's t allows for.
func designEffect(m *mean, blocks []bin) float64 {
	n := float64(len(blocks))
	if n < 2 || !(m.variance() > 0) {
		return 1
	}
	var variance float64
	for _, b := range blocks {
		variance += math.Pow((b.sum-m.value()*b.weight)/m.weight, 2) * n / (n - 1)
	}
	t := distuv.StudentsT{Sigma: 1, Nu: n - 1}.Quantile(0.975)
	return max(1, variance*t*t/(z*z)/m.variance())
}
