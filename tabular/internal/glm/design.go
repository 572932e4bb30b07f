package glm

import (
	"cmp"

	"github.com/mercer/mercer/internal/engine/compute"
	"github.com/mercer/mercer/internal/engine/device"
	"github.com/mercer/mercer/internal/engine/linalg"
	"github.com/mercer/mercer/internal/engine/simd"
	"github.com/mercer/mercer/kernel"
)

// Points are some rows as a kernel machine sees them.
type Points struct{ Radial, Linear matrix }

// Rows are a table's. Each function returns that part of the points of some of them.
type Rows struct {
	Len            int
	Radial, Linear func(from, to int) (matrix, error)
}

// A Design is the matrix of a kernel, plus a linear one, between a table's rows and some centres.
// The linear kernel stays factored, as the rows' linear features.
type Design struct {
	centers Points
	sets    [][]int // the rows that each centre is the mean of
	rows    Rows
	proceed func() error

	radial device.Gram[float32]
	linear matrix // of the first rows, as far as filled
	filled int
	gram   matrix // among the centres
	// inverse solves in gram.
	inverse linalg.Cholesky[float32]
	gemm    compute.Gemm[float32]
}

// CacheBytes returns the size of a cache that holds a whole matrix.
func CacheBytes(rows, centers, linear int) int64 {
	return int64(simd.Size[float32]() * (device.CacheSize(rows, centers) + device.CacheSize(rows, linear)))
}

// NewDesign keeps as much in cache as fits, which changes no result. proceed is asked often, and its error ends the work.
// The design must be closed.
func NewDesign(on device.Device, k kernel.Kernel, centers Points, sets [][]int, rows Rows, cache []float32, proceed func() error) (*Design, error) {
	const jitter = 1e-4 // centres may coincide
	m, split := len(sets), min(len(cache), device.CacheSize(rows.Len, centers.Linear.Cols))
	linear := device.Cache(cache[:split], centers.Linear.Cols)
	radial, err := device.NewGram(on, k, centers.Radial, cache[split:])
	if err != nil {
		return nil, err
	}
	d := &Design{centers: centers, sets: sets, rows: rows, proceed: proceed, radial: radial, linear: linear, gram: zeros(m, m)}
	if err := radial.Block(d.gram, device.RowsOf(centers.Radial)); err != nil {
		return d, err
	}
	d.gemm.Multiply(d.gram, 1, centers.Linear.N(), centers.Linear.T(), 1)
	for i := range m {
		d.gram.Row(i)[i] *= 1 + jitter
	}
	d.inverse.Continue = proceed
	return d, d.inverse.FactorCopy(d.gram, 0)
}

// Close frees what a design, which may be nil, has on its device.
func (d *Design) Close() {
	if d != nil {
		d.radial.Close()
	}
}

// eachRadial visits the rows in blocks, for the kernel.
func (d *Design) eachRadial(visit func(x device.Rows[float32]) error) error {
	for x := range device.Pass(d.radial, d.rows.Len, d.rows.Radial) {
		if err := cmp.Or(d.proceed(), visit(x)); err != nil {
			return err
		}
	}
	return nil
}

// eachLinear visits the linear features in blocks.
func (d *Design) eachLinear(visit func(first int, features matrix)) error {
	const height = 4096
	for first := 0; first < d.rows.Len; first += height {
		end := min(first+height, d.rows.Len)
		if end <= d.filled {
			visit(first, d.linear.Band(first, end-first))
			continue
		}
		features, err := d.rows.Linear(first, end)
		if err = cmp.Or(err, d.proceed()); err != nil {
			return err
		}
		if visit(first, features); end <= d.linear.Rows {
			simd.For[float32]().Copy(d.linear.Band(first, end-first), features)
			d.filled = end
		}
	}
	return nil
}

// addTimes adds the matrix times alpha to scores.
func (d *Design) addTimes(scores, alpha matrix) error {
	var buffer []float32
	err := d.eachRadial(func(x device.Rows[float32]) error {
		part := simd.Reuse(&buffer, x.Len, alpha.Cols)
		err := d.radial.Times(part, x, alpha)
		simd.Accumulate(x.Of(scores).Data, part.Data)
		return err
	})
	if err != nil {
		return err
	}
	slopes := compute.Product(d.centers.Linear.T(), alpha.N())
	return d.eachLinear(func(first int, features matrix) {
		d.gemm.Multiply(scores.Band(first, features.Rows), 1, features.N(), slopes.N(), 1)
	})
}

// backward sets dst to the transpose of the matrix, times b.
func (d *Design) backward(dst, b matrix) error {
	slopes, part := zeros(d.linear.Cols, b.Cols), zeros(dst.Rows, dst.Cols)
	err := d.eachLinear(func(first int, features matrix) {
		d.gemm.Multiply(slopes, 1, features.T(), b.Band(first, features.Rows).N(), 1)
	})
	if err != nil {
		return err
	}
	d.gemm.Multiply(dst, 1, d.centers.Linear.N(), slopes.N(), 0)
	return d.eachRadial(func(x device.Rows[float32]) error {
		err := d.radial.TransposeTimes(part, x, x.Of(b))
		simd.Accumulate(dst.Data, part.Data)
		return err
	})
}

// Unexplained returns the mean variance that the kernel gives the first rows, and that the centres cannot express.
// To a fit on those centres it is noise.
func (d *Design) Unexplained(k kernel.Kernel) (float64, error) {
	const sample = 256
	r, n := simd.For[float32](), min(sample, d.rows.Len)
	radial, radialErr := d.rows.Radial(0, n)
	linear, linearErr := d.rows.Linear(0, n)
	if err := cmp.Or(radialErr, linearErr); err != nil {
		return 0, err
	}
	across, solved := compute.Gram(k, d.centers.Radial, radial), zeros(len(d.sets), n)
	d.gemm.Multiply(across, 1, d.centers.Linear.N(), linear.T(), 1)
	d.inverse.Solve(solved, across)
	own := compute.Gram(k, radial.Band(0, 1), radial.Band(0, 1)).Data[0]
	return float64(max(0, own+(r.Dot(linear.Data, linear.Data)-r.Dot(across.Data, solved.Data))/float32(n))), nil
}
