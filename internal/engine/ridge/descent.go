package ridge

import (
	"cmp"
	"math"

	"github.com/mercer/mercer/internal/engine/compute"
	"github.com/mercer/mercer/internal/engine/device"
	"github.com/mercer/mercer/internal/engine/linalg"
	"github.com/mercer/mercer/internal/engine/simd"
)

const (
	// chunk is how many rows of the design matrix are added to the preconditioner at once.
	chunk = 256
	// sampled is the fewest rows, for each centre, that the preconditioner is made from. More rows save whole passes,
	// so it takes up to a twentieth of them all, within sampleWork multiply-adds.
	sampled, sampleWork = 2, 5e10
	// jitter is added to the diagonal of K(C, C), since centres may coincide.
	jitter = 1e-4
)

// side returns the side of the largest square of elements of this size that fits some memory.
func side(memory int64, size int) int { return int(math.Sqrt(float64(max(0, memory)) / float64(size))) }

// MostUnknowns returns how many centres a [Descent] can have in this many bytes.
func MostUnknowns(memory int64) int { return side(memory, simd.Size[float64]()) }

// A Descent solves a problem on some centres by conjugate gradients, with one pass over the rows for each step.
//
// The rows of the design matrix A are K(x, C). The system is (AᵀWA + penalty)·v = AᵀWY.
// Its preconditioner is that matrix as a sample of the rows estimates it, as in Falkon (Rudi, Carratino and Rosasco).
type Descent[T simd.Float] struct {
	Problem[T]
	State
	// Continue is asked often, and its error ends the descent. Progress is told how many rows the steps have read and may read.
	Continue func() error
	Progress func(done, most int)
	Device   device.Device // nil is the processor

	centers  device.Rows[T]
	design   device.Gram[T]
	cholesky linalg.Cholesky[float64]
}

// State is all that a step changes, with a row for each output. Setting it resumes a descent.
type State struct {
	Value, Residual, Direction simd.Matrix[float64]
	Steps                      int
	// Gain is by how much the last step lowered the objective, and Objective what is left of that.
	Gain, Objective float64
}

// Run steps until it is done. It calls stepped after each step.
func (d *Descent[T]) Run(centers simd.Matrix[T], stepped func() error) (err error) {
	if d.design, err = device.NewGram(d.Device, d.Kernel, centers, nil); err != nil {
		return err
	}
	defer d.design.Close()
	d.centers, d.cholesky.Continue = device.RowsOf(centers), d.Continue
	err = d.cholesky.Factor(centers.Rows, d.estimate)
	for err == nil && !d.done() {
		if err = d.step(); err == nil {
			err = stepped()
		}
	}
	return err
}

// estimate writes the preconditioner. That squares the kernel matrix, which only float64 has the digits for.
func (d *Descent[T]) estimate(normal simd.Matrix[float64]) error {
	var gemm compute.Gemm[float64]
	n, m := d.Targets.Rows, d.centers.Len
	affordable := int(min(float64(n)/20, 2*sampleWork/float64(m)/float64(m)))
	sample := device.Rows[T]{Len: min(n, max(sampled*m, affordable)), Read: d.Read}
	values, wide := simd.Zeros[T](chunk, m), simd.Zeros[float64](chunk, m)
	widen := func(dst simd.Matrix[float64], x device.Rows[T]) error {
		err := d.design.Block(values.Band(0, x.Len), x)
		simd.Convert(dst, values.Band(0, x.Len))
		return cmp.Or(err, d.Continue())
	}
	for x := range d.centers.Blocks(chunk) {
		if err := widen(normal.Band(x.First, x.Len), x); err != nil {
			return err
		}
	}
	normal.Scale(d.Ridge)
	for x := range sample.Blocks(chunk) {
		some := wide.Band(0, x.Len)
		if err := widen(some, x); err != nil {
			return err
		}
		for i := range some.Rows {
			some.Band(i, 1).Scale(math.Sqrt(d.Weights[x.First+i]))
		}
		gemm.AddLower(normal, float64(n)/float64(sample.Len), some.T(), some.N())
	}
	// K(C, C) has only T's digits. This much more on the diagonal hardly slows the descent, and spares a second factorisation.
	for j := range normal.Rows {
		normal.Row(j)[j] = (1+1e-10)*normal.Row(j)[j] + d.Ridge*jitter
	}
	return nil
}

// pass returns the transpose of AᵀW·U. For each block of rows, fill sets those of U.
func (d *Descent[T]) pass(fill func(u simd.Matrix[T], x device.Rows[T]) error) (simd.Matrix[float64], error) {
	n, m, outputs := d.Targets.Rows, d.centers.Len, d.Targets.Cols
	total, part := simd.Zeros[float64](outputs, m), simd.Zeros[T](m, outputs)
	var buffer []T
	for x := range device.Pass(d.design, n, d.Read) {
		d.Progress(d.Steps*n+x.First, mostSteps*n)
		u := simd.Reuse(&buffer, x.Len, outputs)
		if err := cmp.Or(fill(u, x), d.Continue()); err != nil {
			return total, err
		}
		for i := range u.Rows {
			u.Band(i, 1).Scale(T(d.Weights[x.First+i]))
		}
		if err := d.design.TransposeTimes(part, x, u); err != nil {
			return total, err
		}
		for j := range m {
			for output, value := range part.Row(j) {
				total.Data[output*m+j] += float64(value)
			}
		}
	}
	return total, nil
}

// begin sets the state to that of a solution of zero.
func (d *Descent[T]) begin() error {
	var objective float64
	residual, err := d.pass(func(u simd.Matrix[T], x device.Rows[T]) error {
		simd.For[T]().Copy(u, x.Of(d.Targets))
		for i := range u.Rows {
			objective += d.Weights[x.First+i] * float64(simd.For[T]().Dot(u.Row(i), u.Row(i)))
		}
		return nil
	})
	if err == nil {
		zero := simd.Zeros[float64](residual.Rows, residual.Cols)
		d.State = State{Value: zero, Residual: residual, Direction: d.precondition(residual), Objective: objective}
	}
	return err
}

func (d *Descent[T]) precondition(residual simd.Matrix[float64]) simd.Matrix[float64] {
	r, columns := simd.For[float64](), simd.Zeros[float64](residual.Cols, residual.Rows)
	r.Transpose(columns, residual)
	d.cholesky.Solve(columns, columns)
	rows := simd.Zeros[float64](residual.Rows, residual.Cols)
	r.Transpose(rows, columns)
	return rows
}

// columns returns the transpose of a part of the state, in the problem's precision.
func columns[T simd.Float](rows simd.Matrix[float64]) simd.Matrix[T] {
	out := simd.Zeros[T](rows.Cols, rows.Rows)
	for at, value := range rows.Data {
		out.Row(at % rows.Cols)[at/rows.Cols] = T(value)
	}
	return out
}

// times returns the system's matrix times the direction.
func (d *Descent[T]) times() (simd.Matrix[float64], error) {
	direction := columns[T](d.Direction)
	product, err := d.pass(func(u simd.Matrix[T], x device.Rows[T]) error { return d.design.Times(u, x, direction) })
	if err != nil {
		return product, err
	}
	penalty := simd.CopyAs[T](direction)
	if err := d.design.Times(penalty, d.centers, direction); err != nil {
		return product, err
	}
	for output := range product.Rows {
		for j, value := range d.Direction.Row(output) {
			product.Row(output)[j] += d.Ridge * (float64(penalty.Row(j)[output]) + jitter*value)
		}
	}
	return product, nil
}

// step takes one step for each output. After an error the state is still whole.
func (d *Descent[T]) step() error {
	if d.Value.Data == nil {
		if err := d.begin(); err != nil {
			return err
		}
	}
	product, err := d.times()
	if err != nil {
		return err
	}
	r, curvatures := simd.For[float64](), make([]float64, product.Rows)
	d.Steps++
	d.Gain = 0
	for output := range product.Rows {
		direction, residual := d.Direction.Row(output), d.Residual.Row(output)
		if curvatures[output] = r.Dot(direction, product.Row(output)); curvatures[output] > 0 {
			length := r.Dot(direction, residual) / curvatures[output]
			d.Gain += length * length * curvatures[output]
			r.Combine(d.Value.Row(output), 1, d.Value.Row(output), length, direction)
			r.Combine(residual, 1, residual, -length, product.Row(output))
		}
	}
	d.Objective -= d.Gain
	next := d.precondition(d.Residual)
	for output, curvature := range curvatures {
		if direction := d.Direction.Row(output); curvature > 0 {
			overlap := r.Dot(next.Row(output), product.Row(output)) / curvature
			r.Combine(direction, 1, next.Row(output), -overlap, direction)
		}
	}
	return nil
}

// mostSteps bounds a descent.
const mostSteps = 20

// done reports whether a further step would gain too little.
func (s State) done() bool {
	const enough = 1e-3
	return s.Steps >= mostSteps || s.Steps > 0 && s.Gain <= enough*s.Objective
}

// Alpha returns the solution after at least one step.
func (d *Descent[T]) Alpha() simd.Matrix[T] { return columns[T](d.Value) }
