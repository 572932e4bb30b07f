package ridge

import (
	"cmp"
	"math"

	"github.com/mercer/mercer/internal/engine/compute"
	"github.com/mercer/mercer/internal/engine/linalg"
	"github.com/mercer/mercer/internal/engine/simd"
)

const (
	// chunk is how many rows of the design matrix exist at once.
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

	centers  simd.Matrix[T]
	driver   *compute.Pairs[T]
	design   simd.Matrix[T]
	cholesky linalg.Cholesky[float64]
	gemm     compute.Gemm[T]
}

// State is all that a step changes, with a row for each output. Setting it resumes a descent.
type State struct {
	Value, Residual, Direction simd.Matrix[float64]
	Steps                      int
	// Gain is by how much the last step lowered the objective, and Objective what is left of that.
	Gain, Objective float64
}

// Run steps until it is done. It calls stepped after each step.
func (d *Descent[T]) Run(centers simd.Matrix[T], stepped func() error) error {
	err := d.start(centers)
	for err == nil && !d.done() {
		if err = d.step(); err == nil {
			err = stepped()
		}
	}
	return err
}

// start factors the preconditioner.
func (d *Descent[T]) start(centers simd.Matrix[T]) error {
	d.centers, d.cholesky.Continue = centers, d.Continue
	d.driver, d.design = compute.NewPairs(d.Kernel, d.centers, d.centers), simd.Zeros[T](chunk, d.centers.Rows)
	return d.cholesky.Factor(d.centers.Rows, d.estimate)
}

// rows returns some rows of the design matrix, which last until the next call.
func (d *Descent[T]) rows(from, to int) (simd.Matrix[T], error) {
	points, err := d.Read(from, to)
	if err = cmp.Or(err, d.Continue()); err != nil {
		return d.design, err
	}
	return d.kernelRows(points), nil
}

func (d *Descent[T]) kernelRows(points simd.Matrix[T]) simd.Matrix[T] {
	design := d.design.Band(0, points.Rows)
	d.driver.Source = &compute.Rows[T]{Matrix: points}
	d.driver.Forward(compute.Into(design), false)
	return design
}

// estimate writes the preconditioner. That squares the kernel matrix, which only float64 has the digits for.
func (d *Descent[T]) estimate(normal simd.Matrix[float64]) error {
	var gemm compute.Gemm[float64]
	n, m := d.Targets.Rows, d.centers.Rows
	affordable := int(min(float64(n)/20, 2*sampleWork/float64(m)/float64(m)))
	sample, wide := min(n, max(sampled*m, affordable)), simd.Zeros[float64](chunk, m)
	for from := 0; from < m; from += chunk {
		simd.Convert(normal.Band(from, min(chunk, m-from)), d.kernelRows(d.centers.Band(from, min(chunk, m-from))))
	}
	normal.Scale(d.Ridge)
	for from := 0; from < sample; from += chunk {
		design, err := d.rows(from, min(sample, from+chunk))
		if err != nil {
			return err
		}
		for i := range design.Rows {
			root, out := math.Sqrt(d.Weights[from+i]), wide.Row(i)
			for j, value := range design.Row(i) {
				out[j] = root * float64(value)
			}
		}
		some := wide.Band(0, design.Rows)
		gemm.AddLower(normal, float64(n)/float64(sample), some.T(), some.N())
	}
	// K(C, C) has only T's digits. This much more on the diagonal hardly slows the descent, and spares a second factorisation.
	for j := range normal.Rows {
		normal.Row(j)[j] = (1+1e-10)*normal.Row(j)[j] + d.Ridge*jitter
	}
	return nil
}

// pass returns the transpose of AᵀW·U. For each chunk of rows, fill sets those of U.
func (d *Descent[T]) pass(fill func(u, design simd.Matrix[T], from int)) (simd.Matrix[float64], error) {
	n, outputs := d.Targets.Rows, d.Targets.Cols
	total, part, buffer := simd.Zeros[float64](outputs, d.centers.Rows), simd.Zeros[T](outputs, d.centers.Rows), make([]T, outputs*chunk)
	for from := 0; from < n; from += chunk {
		d.Progress(d.Steps*n+from, mostSteps*n)
		design, err := d.rows(from, min(n, from+chunk))
		if err != nil {
			return total, err
		}
		u := simd.Dense(buffer, design.Rows, outputs)
		fill(u, design, from)
		for i := range u.Rows {
			simd.For[T]().Affine(u.Row(i), u.Row(i), 0, T(d.Weights[from+i]), 0)
		}
		d.gemm.Multiply(part, 1, u.T(), design.N(), 0)
		for at, value := range part.Data {
			total.Data[at] += float64(value)
		}
	}
	return total, nil
}

// begin sets the state to that of a solution of zero.
func (d *Descent[T]) begin() error {
	var objective float64
	residual, err := d.pass(func(u, _ simd.Matrix[T], from int) {
		simd.For[T]().Copy(u, d.Targets.Band(from, u.Rows))
		for i := range u.Rows {
			objective += d.Weights[from+i] * float64(simd.For[T]().Dot(u.Row(i), u.Row(i)))
		}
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
	product, err := d.pass(func(u, design simd.Matrix[T], _ int) {
		d.gemm.Multiply(u, 1, design.N(), direction.N(), 0)
	})
	if err != nil {
		return product, err
	}
	penalty := simd.CopyAs[T](direction)
	d.driver.Source = &compute.Rows[T]{Matrix: d.centers}
	d.driver.Forward(compute.Expand(penalty, direction), false)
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
