// Package simd holds the innermost loops: the product's register tile and the
// maps that follow it. Each exists as generated assembly and as a plain Go twin.
package simd

import (
	"math"
	"unsafe"
)

//go:generate go -C gen run . ..

// Float is an element type.
type Float interface{ float32 | float64 }

// Size returns the bytes in one T.
func Size[T Float]() int { return int(unsafe.Sizeof(T(0))) }

// Taps describes image patches. Element (line·Across + x) of packed row i is
// the pixel at Offsets[i] + line·LineStep + x·PixelStep. Offsets must ascend from 0 or more.
type Taps struct {
	Offsets             []int
	Lines, Across       int
	LineStep, PixelStep int
}

// Squares describes the 2×2 squares along two lines of pixels. A pixel is Depth elements, which are pooled
// each by itself, and the second line starts Down elements after the first.
type Squares struct{ Count, Depth, Down int }

// corner returns the offset of a square's pixel from its first.
func (s Squares) corner(place int) int { return place%2*s.Depth + place/2*s.Down }

// Matern describes value = (1 + V1·s + V2·s²)·e⁻ˢ and slope = (S0 + S1·s + Inverse/s)·e⁻ˢ,
// where s = Scale·√x. At s = 0 the term Inverse/s is left out.
type Matern[T Float] struct{ Scale, V1, V2, S0, S1, Inverse T }

// Adam holds the coefficients of one step: w = Shrink·w + Step·mean/(√square + Epsilon).
type Adam[T Float] struct{ Beta1, Beta2, Step, Epsilon, Shrink T }

// A Batch is some products of one shape. C, A and B are the elements from one's matrices to the next one's.
type Batch struct{ Count, C, A, B int }

// Routines is one implementation of the loops. The maps may work in place.
//
// A routine gives an element the same bits wherever it lies in a run of whole vectors.
// Elements past the last whole vector may round differently, and are slower.
type Routines[T Float] interface {
	// Name names the instruction set.
	Name() string
	// Lanes is the number of elements in a vector.
	Lanes() int
	// TileCols is how many columns of a product are summed in registers at once.
	TileCols() int

	// Product sets c = a·b, or adds a·b to c if keep is set. That gives the same bits as adding it afterwards.
	Product(c Matrix[T], a Factor[T], b Matrix[T], keep bool)
	// Products is Product for each of a batch, of which the first is given.
	Products(c Matrix[T], a Factor[T], b Matrix[T], keep bool, batch Batch)
	// Transpose sets dst = srcᵀ.
	Transpose(dst, src Matrix[T])
	// Copy sets dst = src.
	Copy(dst, src Matrix[T])
	// Add adds src to dst.
	Add(dst, src Matrix[T])
	// Gather copies pixels of image to the rows of packed.
	Gather(packed Matrix[T], image []T, taps Taps)
	// Scatter adds the rows of packed to the pixels of image.
	Scatter(packed Matrix[T], image []T, taps Taps)
	// Center sets each row of dst to that of src less origin, and adds its squared norm to norms.
	Center(dst, src Matrix[T], origin, norms []T)
	// Distances turns the inner products s into squared distances. Where the result is not above
	// tolerance·(rowNorms[i] + colNorms[j]), cancellation has spoilt it: it is set to 0 and counted in near[i].
	Distances(s Matrix[T], rowNorms, colNorms, near []T, tolerance T)
	// Weigh multiplies w by factor·slope, which has w's stride, elementwise.
	// It stores the result's row sums, and adds its column sums to colSums.
	Weigh(w Matrix[T], slope, rowSums, colSums []T, factor T)

	// Dot returns x·y.
	Dot(x, y []T) T
	// Combine sets dst = a·x + b·y.
	Combine(dst []T, a T, x []T, b T, y []T)
	// Multiply sets dst = x ⊙ y.
	Multiply(dst, x, y []T)
	// Affine sets dst = (x − shift)·scale + bias.
	Affine(dst, x []T, shift, scale, bias T)
	// Gate copies src to dst where x is positive or NaN, and zeroes the rest.
	Gate(dst, src, x []T)
	// Adam updates the running mean and mean square of grad, moves w, and zeroes grad. It flushes what is negligible to zero.
	Adam(w, grad, mean, square []T, c Adam[T])
	// Unpack makes the upper and the lower half of each element's bits into the upper half of an element of high and of low.
	Unpack(high, low, src []T)

	// Gaussian sets value = exp(scale·src), for exponents up to 0.
	Gaussian(value, src []T, scale T)
	// Matern evaluates m.
	Matern(value, slope, src []T, m Matern[T])
	// Power sets value = baseᵈ and slope = baseᵈ⁻¹, where base = scale·src + offset.
	Power(value, slope, src []T, scale, offset T, degree int)
	// Cos sets value = amplitude·cos(src).
	Cos(value, src []T, amplitude T)
	// SinCos sets value = amplitude·cos(src) and slope = amplitude·sin(src).
	SinCos(value, slope, src []T, amplitude T)

	// Homogeneous sets slope = (src + ℓ)/ℓ and value = (src + ℓ)·slope. The rows of src follow one another,
	// and each has an ℓ in lengths and its reciprocal in inverses.
	Homogeneous(value, slope, src, lengths, inverses []T)
	// Pool sets value to the largest of values in each square, slope to the element of slopes at its place, and winner
	// to that place, from 0 to 3 in reading order. A tie goes to the first.
	Pool(value, slope, winner, values, slopes []T, s Squares)
	// Unpool puts each element of src at its winner's place in dst, and zeros at the square's other three.
	Unpool(dst, src, winner []T, s Squares)

	// Spin does nothing but multiply-adds, and returns how many. It measures the processor's peak.
	Spin(rounds int) int
}

// floor is the exponent below which an exponential is flushed to zero. The square of
// what is kept is still a normal number, because denormals slow some processors a hundredfold.
func floor[T Float]() T {
	if Size[T]() == 4 {
		return -43
	}
	return -350
}

// negligible returns the least gradient and mean square that Adam keeps. An idle weight's moments would decay to denormals.
func negligible[T Float]() (gradient, square T) {
	if Size[T]() == 4 {
		return 0x1p-56, 0x1p-124
	}
	return T(math.Ldexp(1, -500)), T(math.Ldexp(1, -1020))
}

// paths lists implementations, the fastest first.
type paths struct {
	single []Routines[float32]
	double []Routines[float64]
}

func plainPaths() paths {
	return paths{[]Routines[float32]{plain[float32]{}}, []Routines[float64]{plain[float64]{}}}
}

var enabled = detect()

// For returns the fastest routines that this processor can run.
func For[T Float]() Routines[T] {
	if r, ok := enabled.single[0].(Routines[T]); ok {
		return r
	}
	return enabled.double[0].(Routines[T])
}
