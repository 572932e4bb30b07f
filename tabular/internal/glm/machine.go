package glm

import (
	"github.com/mercer/mercer/internal/engine/linalg"
	"github.com/mercer/mercer/internal/engine/simd"
)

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
	return m.addTimes(scores, alpha)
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
		m.masses[k] = m.massesOf(at.curvature.Sub(0, k*width, m.rows.Len, width))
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
