package glm

import (
	"github.com/mercer/mercer/internal/engine/compute"
	"github.com/mercer/mercer/internal/engine/linalg"
	"github.com/mercer/mercer/internal/engine/simd"
	"github.com/mercer/mercer/kernel"
)

// chunk is how many rows of a design matrix are computed at once.
const chunk = 1024

// Points are some rows as a kernel machine sees them.
type Points struct{ Radial, Linear matrix }

// A Design is the matrix of a kernel, plus a linear one, between a table's rows and some centres.
// The linear kernel stays factored: a row's linear features stand beside its values of the other.
type Design struct {
	centers Points
	sets    [][]int // the rows that each centre is the mean of
	rows    int
	read    func(from, to int) (Points, error)
	proceed func() error

	driver *compute.Pairs[float32]
	gram   matrix // among the centres
	// inverse solves in gram.
	inverse linalg.Cholesky[float32]
	cache   matrix // of the first rows, as far as filled
	filled  int
	spare   matrix
	gemm    compute.Gemm[float32]
}

// strideOf pads a row to an odd number of cache lines, which keeps the rows out of each other's way.
func strideOf(width int) int { return simd.RoundUp(width, 16) | 16 }

// CacheBytes returns the size of a cache that holds a whole matrix, with so many centres and linear features together.
func CacheBytes(rows, width int) int64 { return int64(simd.Size[float32]() * rows * strideOf(width)) }

// NewDesign keeps as many of its rows in cache as fit, which changes no result.
// read returns some of the table's rows. proceed is asked often, and its error ends the work.
func NewDesign(
	k kernel.Kernel, centers Points, sets [][]int, rows int, read func(from, to int) (Points, error), cache []float32, proceed func() error,
) (*Design, error) {
	const jitter = 1e-4 // centres may coincide
	m := len(sets)
	width := m + centers.Linear.Cols
	stride := strideOf(width)
	d := &Design{
		centers: centers, sets: sets, rows: rows, read: read, proceed: proceed,
		driver: compute.NewPairs(k, centers.Radial, centers.Radial), gram: zeros(m, m),
		cache: simd.Dense(cache, len(cache)/stride, stride).Left(width), spare: zeros(min(chunk, rows), stride).Left(width),
	}
	d.driver.Forward(compute.Into(d.gram), false)
	d.gemm.Multiply(d.gram, 1, centers.Linear.N(), centers.Linear.T(), 1)
	for i := range m {
		d.gram.Row(i)[i] *= 1 + jitter
	}
	d.inverse.Continue = proceed
	return d, d.inverse.FactorCopy(d.gram, 0)
}

// each visits the matrix in chunks of rows.
func (d *Design) each(visit func(first int, block matrix)) error {
	for first := 0; first < d.rows; first += chunk {
		if err := d.proceed(); err != nil {
			return err
		}
		n, m := min(chunk, d.rows-first), len(d.sets)
		block, cached := d.spare.Band(0, n), first+n <= d.cache.Rows
		if cached {
			block = d.cache.Band(first, n)
		}
		if first >= d.filled {
			points, err := d.read(first, first+n)
			if err != nil {
				return err
			}
			d.driver.Source = &compute.Rows[float32]{Matrix: points.Radial}
			d.driver.Forward(compute.Into(block), false)
			simd.For[float32]().Copy(block.Sub(0, m, n, points.Linear.Cols), points.Linear)
			if cached {
				d.filled += n
			}
		}
		visit(first, block)
	}
	return nil
}

// Unexplained returns the mean variance that the kernel gives the first rows, and that the centres cannot express.
// To a fit on those centres it is noise.
func (d *Design) Unexplained(k kernel.Kernel) (float64, error) {
	const sample = 256
	points, err := d.read(0, min(sample, d.rows))
	if err != nil {
		return 0, err
	}
	r, n := simd.For[float32](), points.Radial.Rows
	across, solved := compute.Gram(k, d.centers.Radial, points.Radial), zeros(len(d.sets), n)
	d.gemm.Multiply(across, 1, d.centers.Linear.N(), points.Linear.T(), 1)
	d.inverse.Solve(solved, across)
	own := compute.Gram(k, points.Radial.Band(0, 1), points.Radial.Band(0, 1)).Data[0]
	return float64(max(0, own+(r.Dot(points.Linear.Data, points.Linear.Data)-r.Dot(across.Data, solved.Data))/float32(n))), nil
}

// slopes returns what some coefficients of the centres come to on the linear features.
func (d *Design) slopes(alpha matrix) matrix { return compute.Product(d.centers.Linear.T(), alpha.N()) }

// A Machine is the part K(x, C)·α, with the penalty Ridge·αᵀ·K(C, C)·α.
//
// With D the curvature that each centre's rows add up to, the Hessian is close to K·D·K + Ridge·K, where K = K(C, C).
// That is the preconditioner, as in Falkon (Rudi, Carratino and Rosasco).
type Machine struct {
	*Design
	// Ridge may change between runs.
	Ridge float64
	// Fits, if above 1, gives that many a preconditioner each. They need it if they lack whole regions of the rows.
	Fits int

	runs    int
	applied float64 // the ridge that the solver's penalty has
	masses  [][]float32
	factors []linalg.Cholesky[float32] // of K + Ridge·D⁻¹
}

// Len implements [Part].
func (m *Machine) Len() int { return len(m.sets) }

func (m *Machine) forward(scores, penalty, alpha matrix) error {
	m.gemm.Multiply(penalty, float32(m.Ridge), m.gram.N(), alpha.N(), 0)
	both := simd.Dense(append(alpha.Data[:len(alpha.Data):len(alpha.Data)], m.slopes(alpha).Data...), m.spare.Cols, alpha.Cols)
	return m.each(func(first int, block matrix) {
		m.gemm.Multiply(scores.Band(first, block.Rows), 1, block.N(), both.N(), 1)
	})
}

func (m *Machine) backward(gradient, upstream matrix) error {
	both := zeros(m.spare.Cols, gradient.Cols)
	err := m.each(func(first int, block matrix) {
		m.gemm.Multiply(both, 1, block.T(), upstream.Band(first, block.Rows).N(), 1)
	})
	copy(gradient.Data, both.Data)
	m.gemm.Multiply(gradient, 1, m.centers.Linear.N(), both.Band(m.Len(), both.Rows-m.Len()).N(), 1)
	return err
}

func (m *Machine) prepare(at point) error {
	if m.applied > 0 {
		at.penalty.Scale(float32(m.Ridge / m.applied))
	}
	m.applied = m.Ridge
	if m.runs++; m.runs%2 == 0 {
		return nil // a factorisation serves two runs about as well as one
	}
	count := max(1, m.Fits)
	m.masses = make([][]float32, count)
	simd.Resize(&m.factors, count)
	width := at.curvature.Cols / count
	for k := range count {
		m.factors[k].Continue = m.proceed
		m.masses[k] = m.massesOf(at.curvature.Sub(0, k*width, m.rows, width))
		err := m.factors[k].Factor(m.Len(), func(a matrix) error {
			simd.For[float32]().Copy(a, m.gram)
			for i, mass := range m.masses[k] {
				a.Row(i)[i] += float32(m.Ridge) / mass
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// massesOf shares the curvature of all the rows among the centres, as that of their own rows suggests.
func (m *Machine) massesOf(curvature matrix) []float32 {
	ofRows, masses := make([]float64, curvature.Rows), make([]float32, m.Len())
	var all, own float64
	for i := range ofRows {
		for _, value := range curvature.Row(i) {
			ofRows[i] += float64(value) / float64(curvature.Cols)
		}
		all += ofRows[i]
	}
	for c, set := range m.sets {
		for _, row := range set {
			masses[c] += float32(ofRows[row]) / float32(len(set))
		}
		own += float64(masses[c])
	}
	// A centre's own rows may have no curvature while others near it have. But where a fit lacks a whole region, none has.
	const leastShare, leastOfRegion = 0.02, 2e-4
	floor := leastShare * all / float64(len(masses))
	if m.Fits > 1 {
		floor = leastOfRegion * all / float64(len(masses))
	}
	simd.For[float32]().Affine(masses, masses, 0, float32(all/max(own, 1e-9)), float32(floor+1e-6*m.Ridge))
	return masses
}

func (m *Machine) precondition(dst, gradient matrix) {
	m.inverse.Solve(dst, gradient)
	width := dst.Cols / len(m.factors)
	for k, masses := range m.masses {
		own := dst.Sub(0, k*width, dst.Rows, width)
		for i, mass := range masses {
			own.Band(i, 1).Scale(1 / mass)
		}
		m.factors[k].Solve(own, own)
	}
}
