package simd

import "math"

// plain is the Go twin of the assembly.
type plain[T Float] struct{}

func (plain[T]) Name() string  { return "go" }
func (plain[T]) Lanes() int    { return 1 }
func (plain[T]) TileCols() int { return 64 }

func (r plain[T]) Products(c Matrix[T], a Factor[T], b Matrix[T], keep bool, batch Batch) {
	for i := range batch.Count {
		if i > 0 {
			c.Data, a.Data, b.Data = c.Data[batch.C:], a.Data[batch.A:], b.Data[batch.B:]
		}
		r.Product(c, a, b, keep)
	}
}

func (plain[T]) Product(c Matrix[T], a Factor[T], b Matrix[T], keep bool) {
	var sums [64]T
	rowStep, colStep := a.steps()
	for i := range c.Rows {
		for col := 0; col < c.Cols; col += len(sums) {
			dst := c.Row(i)[col:min(c.Cols, col+len(sums))]
			out, b := sums[:len(dst)], b.Sub(0, col, b.Rows, len(dst))
			clear(out)
			k := 0
			for ; k+4 <= b.Rows; k += 4 {
				at := a.Data[i*rowStep+k*colStep:]
				a0, a1, a2, a3 := at[0], at[colStep], at[2*colStep], at[3*colStep]
				b0, b1, b2, b3 := b.Row(k)[:len(out)], b.Row(k + 1)[:len(out)], b.Row(k + 2)[:len(out)], b.Row(k + 3)[:len(out)]
				for j := range out {
					out[j] += a0*b0[j] + a1*b1[j] + a2*b2[j] + a3*b3[j]
				}
			}
			for ; k < b.Rows; k++ {
				factor := a.Data[i*rowStep+k*colStep]
				for j, v := range b.Row(k) {
					out[j] += factor * v
				}
			}
			for j := 0; keep && j < len(out); j++ {
				out[j] += dst[j]
			}
			copy(dst, out)
		}
	}
}

func (plain[T]) Transpose(dst, src Matrix[T]) {
	for i := range src.Rows {
		for j, v := range src.Row(i) {
			dst.Data[j*dst.Stride+i] = v
		}
	}
}

func (plain[T]) Copy(dst, src Matrix[T]) {
	for i := range src.Rows {
		copy(dst.Row(i), src.Row(i))
	}
}

func (plain[T]) Add(dst, src Matrix[T]) {
	for i := range src.Rows {
		out := dst.Row(i)
		for j, v := range src.Row(i) {
			out[j] += v
		}
	}
}

func (plain[T]) Gather(packed Matrix[T], image []T, t Taps) {
	for i, offset := range t.Offsets {
		for line := range t.Lines {
			values, pixels := packed.Data[i*packed.Stride+line*t.Across:][:t.Across], image[offset+line*t.LineStep:]
			for x := range values {
				values[x] = pixels[x*t.PixelStep]
			}
		}
	}
}

func (plain[T]) Scatter(packed Matrix[T], image []T, t Taps) {
	for i, offset := range t.Offsets {
		for line := range t.Lines {
			values, pixels := packed.Data[i*packed.Stride+line*t.Across:][:t.Across], image[offset+line*t.LineStep:]
			for x, v := range values {
				pixels[x*t.PixelStep] += v
			}
		}
	}
}

func (plain[T]) Center(dst, src Matrix[T], origin, norms []T) {
	for i := range src.Rows {
		out, norm := dst.Row(i), float64(norms[i])
		for j, v := range src.Row(i) {
			out[j] = v - origin[j]
			norm += float64(out[j]) * float64(out[j])
		}
		norms[i] = T(norm)
	}
}

func (plain[T]) Distances(s Matrix[T], rowNorms, colNorms, near []T, tolerance T) {
	for i := range s.Rows {
		near[i] = 0
		row := s.Row(i)
		for j, dot := range row {
			norms := rowNorms[i] + colNorms[j]
			if r2 := norms - 2*dot; r2 > tolerance*norms {
				row[j] = r2
			} else {
				row[j] = 0
				near[i]++
			}
		}
	}
}

func (plain[T]) Weigh(w Matrix[T], slope, rowSums, colSums []T, factor T) {
	for i := range w.Rows {
		var sum T
		row := w.Row(i)
		for j := range row {
			row[j] *= factor * slope[i*w.Stride+j]
			sum += row[j]
			colSums[j] += row[j]
		}
		rowSums[i] = sum
	}
}

func (plain[T]) Dot(x, y []T) T {
	var sum float64
	for i, v := range x {
		sum += float64(v) * float64(y[i])
	}
	return T(sum)
}

func (plain[T]) Combine(dst []T, a T, x []T, b T, y []T) {
	for i := range dst {
		dst[i] = a*x[i] + b*y[i]
	}
}

func (plain[T]) Multiply(dst, x, y []T) {
	for i := range dst {
		dst[i] = x[i] * y[i]
	}
}

func (plain[T]) Affine(dst, x []T, shift, scale, bias T) {
	dst = dst[:len(x)]
	for i, v := range x {
		dst[i] = (v-shift)*scale + bias
	}
}

func (plain[T]) Gate(dst, src, x []T) {
	for i, v := range x {
		choices, open := [2]T{0, src[i]}, 1 // an index, because a branch here cannot be predicted
		if v <= 0 {
			open = 0
		}
		dst[i] = choices[open]
	}
}

func (plain[T]) Adam(w, grad, mean, square []T, c Adam[T]) {
	least, leastSquare := negligible[T]()
	for i, g := range grad {
		g = flushed(g, least)
		mean[i] = flushed(c.Beta1*mean[i]+(1-c.Beta1)*g, least)
		square[i] = flushed(c.Beta2*square[i]+(1-c.Beta2)*g*g, leastSquare)
		w[i] = c.Shrink*w[i] + c.Step*mean[i]/(T(math.Sqrt(float64(square[i])))+c.Epsilon)
		grad[i] = 0
	}
}

func flushed[T Float](v, least T) T {
	if -least < v && v < least {
		return 0
	}
	return v
}

func (plain[T]) Unpack(high, low, src []T) {
	for i, v := range src {
		if Size[T]() == 4 {
			bits := math.Float32bits(float32(v))
			high[i], low[i] = T(math.Float32frombits(bits>>16<<16)), T(math.Float32frombits(bits<<16))
		} else {
			bits := math.Float64bits(float64(v))
			high[i], low[i] = T(math.Float64frombits(bits>>32<<32)), T(math.Float64frombits(bits<<32))
		}
	}
}

func (plain[T]) Gaussian(value, src []T, scale T) {
	for i, x := range src {
		if x *= scale; x < floor[T]() {
			value[i] = 0
		} else {
			value[i] = T(math.Exp(float64(x)))
		}
	}
}

func (plain[T]) Matern(value, slope, src []T, m Matern[T]) {
	for i, x := range src {
		s := m.Scale * T(math.Sqrt(float64(x)))
		if -s < floor[T]() {
			value[i], slope[i] = 0, 0
			continue
		}
		e, factor := T(math.Exp(float64(-s))), m.S0+m.S1*s
		if s > 0 {
			factor += m.Inverse / s
		}
		value[i], slope[i] = (1+(m.V1+m.V2*s)*s)*e, factor*e
	}
}

func (plain[T]) Power(value, slope, src []T, scale, offset T, degree int) {
	for i, x := range src {
		base, product := scale*x+offset, T(1)
		for range degree - 1 {
			product *= base
		}
		value[i], slope[i] = product*base, product
	}
}

func (plain[T]) Cos(value, src []T, amplitude T) {
	for i, x := range src {
		value[i] = amplitude * T(math.Cos(float64(x)))
	}
}

func (plain[T]) SinCos(value, slope, src []T, amplitude T) {
	for i, x := range src {
		sin, cos := math.Sincos(float64(x))
		value[i], slope[i] = amplitude*T(cos), amplitude*T(sin)
	}
}

func (plain[T]) Spin(rounds int) int {
	var a, b, c, d T
	for i := range rounds {
		x := T(i & 1)
		a, b, c, d = a+x*b, b+x*c, c+x*d, d+x*a
	}
	return 4*rounds + int(a+b+c+d) // the sums are zero; using them keeps the loop
}
