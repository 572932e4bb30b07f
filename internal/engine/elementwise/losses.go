package elementwise

import (
	"math"
	"slices"

	"github.com/mercer/mercer/internal/engine/simd"
)

// A RowLoss scores one row of outputs against its targets. If grad is not nil, it gets the gradient times scale.
type RowLoss[T simd.Float] func(scores, targets, grad []T, scale float64) float64

// Mean returns the mean loss over the rows. If grad is not nil, it gets the gradient times upstream.
func (loss RowLoss[T]) Mean(scores, targets, grad []T, cols int, upstream T) T {
	rows := float64(len(scores) / cols)
	var sum float64
	for at := 0; at < len(scores); at += cols {
		var row []T
		if grad != nil {
			row = grad[at:][:cols]
		}
		sum += loss(scores[at:][:cols], targets[at:][:cols], row, float64(upstream)/rows)
	}
	return T(sum / rows)
}

// LogSumExp returns log Σ exp(scores), without overflow.
func LogSumExp[T simd.Float](scores []T) float64 {
	top := float64(slices.Max(scores))
	var sum float64
	for _, s := range scores {
		sum += math.Exp(float64(s) - top)
	}
	return top + math.Log(sum)
}

// CrossEntropy is −Σ target·log softmax(score). A lone score is that of a second class, beside a first at 0.
func CrossEntropy[T simd.Float](scores, targets, grad []T, scale float64) (loss float64) {
	if len(scores) == 1 {
		return BinaryCrossEntropy(scores, targets, grad, scale)
	}
	logTotal := LogSumExp(scores)
	var weight float64
	for j, t := range targets {
		if t != 0 {
			weight += float64(t)
			loss += float64(t) * (logTotal - float64(scores[j]))
		}
	}
	for j := range grad {
		// A vanishing probability is dropped before it can become a denormal.
		grad[j] = T(-scale * float64(targets[j]))
		if logP := float64(scores[j]) - logTotal; !(logP < -40) {
			grad[j] += T(scale * weight * math.Exp(logP))
		}
	}
	return loss
}

// BinaryCrossEntropy is the mean of the cross-entropies of several labels, each with a score that is its log-odds.
func BinaryCrossEntropy[T simd.Float](scores, targets, grad []T, scale float64) (loss float64) {
	n := float64(len(scores))
	for j, score := range scores {
		var both [2]T
		loss += CrossEntropy([]T{0, score}, []T{1 - targets[j], targets[j]}, both[:], scale/n) / n
		if grad != nil {
			grad[j] = both[1]
		}
	}
	return loss
}

// Hinge is Σ max(0, 1 ∓ score), one class against all, weighted by the largest target.
func Hinge[T simd.Float](scores, targets, grad []T, scale float64) (loss float64) {
	weight := float64(slices.Max(targets))
	if weight <= 0 {
		weight = 1
	}
	clear(grad)
	for j, s := range scores {
		sign := -1.0
		if targets[j] > 0 {
			sign = 1
		}
		if shortfall := 1 - sign*float64(s); !(shortfall <= 0) {
			loss += weight * shortfall
			if grad != nil {
				grad[j] = T(-scale * weight * sign)
			}
		}
	}
	return loss
}

// SquaredError is the mean of (score − target)².
func SquaredError[T simd.Float](scores, targets, grad []T, scale float64) (loss float64) {
	n := float64(len(scores))
	for j, s := range scores {
		residual := float64(s - targets[j])
		loss += residual * residual / n
		if grad != nil {
			grad[j] = T(2 * scale * residual / n)
		}
	}
	return loss
}

// Norms sums a function of each column's squared norm, aⱼ·bⱼ: the square itself, or with Root its root.
// With b = a that is the Euclidean norm, and with b = K·a the norm in a kernel's space.
type Norms[T simd.Float] struct {
	// Element i belongs to column i/Run mod Cols.
	Cols, Run int
	Root      bool
	roots     []float64
}

// Forward returns the sum.
func (n *Norms[T]) Forward(a, b []T) T {
	if !n.Root {
		return simd.For[T]().Dot(a, b)
	}
	clear(simd.Resize(&n.roots, n.Cols))
	for i := range a {
		n.roots[i/n.Run%n.Cols] += float64(a[i] * b[i])
	}
	var sum float64
	for j, square := range n.roots {
		n.roots[j] = math.Sqrt(max(square, 0))
		sum += n.roots[j]
	}
	return T(sum)
}

// Backward writes the gradient of one factor, given the other. At a norm of zero it is taken as zero.
func (n *Norms[T]) Backward(grad, other []T, upstream T) {
	if !n.Root {
		Scale(grad, other, upstream)
		return
	}
	for i := range grad {
		grad[i] = 0
		if root := n.roots[i/n.Run%n.Cols]; root > 0 {
			grad[i] = upstream * other[i] / T(2*root)
		}
	}
}
