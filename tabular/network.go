package tabular

import (
	"slices"

	"github.com/mercer/mercer/internal/engine/compute"
	"github.com/mercer/mercer/internal/engine/dense"
	"github.com/mercer/mercer/internal/engine/simd"
	"github.com/mercer/mercer/nodes"
	"github.com/mercer/mercer/tabular/internal/coding"
	"gorgonia.org/tensor"
)

// gather adds up the members' pieces, each times its member's share, so that a machine or a term has one.
// Where members of both losses count, a piece has the least-squares scores and then the logits.
func (f *fitting) gather(members []*member) (pieces []piece) {
	members = slices.DeleteFunc(slices.Clone(members), func(m *member) bool { return m.share == 0 })
	outputs, width := f.all.Outputs, f.all.Outputs
	if slices.ContainsFunc(members, func(m *member) bool { return m.logistic != members[0].logistic }) {
		width *= 2
	}
	pieces = []piece{{coefficients: zeros(1, width)}}
	for _, m := range members {
		for _, p := range m.pieces {
			at := slices.IndexFunc(pieces, func(other piece) bool { return other.machine == p.machine && other.term == p.term })
			if at < 0 {
				at, pieces = len(pieces), append(pieces, piece{p.machine, p.term, zeros(p.coefficients.Rows, width)})
			}
			own, total := f.widen(p.coefficients, m.logistic), pieces[at].coefficients.Left(outputs)
			if m.logistic {
				total = pieces[at].coefficients.Sub(0, width-outputs, own.Rows, outputs)
			}
			own.Scale(m.share)
			simd.For[float32]().Add(total, own)
		}
	}
	return pieces
}

// network returns the layer that computes the members' blend. shifts are added to their least-squares scores.
func (f *fitting) network(members []*member, shifts []float64) nodes.Layer {
	pieces := f.gather(members)
	bias := pieces[0].coefficients
	for j, shift := range shifts {
		bias.Data[j] += float32(shift)
	}
	if f.leader != nil && !slices.ContainsFunc(pieces, func(p piece) bool { return p.machine != nil }) {
		pieces = append(pieces, piece{machine: f.leader, coefficients: zeros(1, bias.Cols)}) // its metric still finds similar rows
	}
	slopes := zeros(len(f.coding.Codes), bias.Cols)
	var machines, parts []nodes.Layer
	var terms []piece
	for _, p := range pieces[1:] {
		m := p.machine
		if m == nil {
			terms = append(terms, p)
			continue
		}
		own := compute.Product(m.centers.Linear.Band(0, p.coefficients.Rows).T(), p.coefficients.N())
		for k, j := range coding.Used(m.Linear) {
			add(slopes.Band(j, 1), m.Linear[j], own.Band(k, 1))
		}
		projection := zeros(slopes.Rows, m.Projection.Rows)
		simd.For[float32]().Transpose(projection, m.Projection)
		machines = append(machines, nodes.Sequence{f.ofCodes(projection, zeros(1, projection.Cols)), f.expansions(m, p.coefficients)})
	}
	if terms != nil {
		parts = append(parts, f.lookUp(terms))
	}
	return coding.Sum(append(parts, nodes.Sequence{f.coding.Layer, coding.Sum(append(machines, f.ofCodes(slopes, bias))...)})...)
}

// expansions returns the sum of a kernel layer for each level of a machine's pool that its centres reach.
func (f *fitting) expansions(m *machine, alpha matrix) nodes.Layer {
	var levels []nodes.Layer
	ends := slices.Concat(m.levels[1:], []int{alpha.Rows})
	for k, first := range m.levels {
		if count := min(ends[k], alpha.Rows) - first; count > 0 {
			levels = append(levels, &nodes.Expansion{
				Kernel: compute.MixtureKernel(m.Shape), Width: alpha.Cols, Count: count, Bias: dense.Zeros(f.dtype(), alpha.Cols),
				Centers: f.tensor(m.centers.Radial.Band(first, count)), Alpha: f.tensor(alpha.Band(first, count)),
			})
		}
	}
	return coding.Sum(levels...)
}

// lookUp returns the layer that gives a row the sum of its cells' coefficients.
func (f *fitting) lookUp(pieces []piece) nodes.Layer {
	var codes []coding.Code
	var values []float32
	var pairs []piece
	for _, p := range pieces {
		if p.term.Of != nil {
			pairs = append(pairs, p)
		} else {
			codes, values = append(codes, p.term.Codes...), append(values, p.coefficients.Data...)
		}
	}
	var parts []nodes.Layer
	if codes != nil {
		cells, values := coding.Ramps(f.dtype(), codes), simd.Dense(values, len(codes), pieces[0].coefficients.Cols)
		parts = append(parts, &nodes.Lookup{Source: cells.Source, Low: cells.Low, High: cells.High, Values: f.tensor(values)})
	}
	if pairs != nil {
		parts = append(parts, f.lookUpPairs(pairs))
	}
	return coding.Sum(parts...)
}

// lookUpPairs returns the same for pairs. One layer adds up each pair's key from its two terms' cells, and the next looks that up.
func (f *fitting) lookUpPairs(pairs []piece) nodes.Layer {
	var factors, keyed []piece
	for i, p := range pairs {
		for k, factor := range p.term.Of {
			at := slices.IndexFunc(factors, func(other piece) bool { return other.term == factor })
			if at < 0 {
				at, factors = len(factors), append(factors, piece{term: factor, coefficients: zeros(factor.Count(), len(pairs))})
			}
			for cell := range factor.Count() {
				factors[at].coefficients.Row(cell)[i] = float32((cell + 1) * p.term.Key(1-k, k))
			}
		}
		own := &coding.Term{Codes: slices.Clone(p.term.Codes)}
		for j := range own.Codes {
			own.Codes[j].Feature = i
		}
		keyed = append(keyed, piece{term: own, coefficients: p.coefficients})
	}
	return nodes.Sequence{f.lookUp(factors), f.lookUp(keyed)}
}

// ofCodes returns the layer that multiplies the centred codes by some weights, and adds a bias.
func (f *fitting) ofCodes(weights, bias matrix) *nodes.Dense {
	shift := compute.Product(simd.Dense(f.coding.Mean, 1, weights.Rows).N(), weights.N())
	shift.Scale(-1)
	add(shift, 1, bias)
	return f.dense(weights, shift)
}

func (f *fitting) dense(weights, bias matrix) *nodes.Dense {
	return &nodes.Dense{Width: weights.Cols, Weights: f.tensor(weights), Bias: dense.As(f.dtype(), dense.Of(slices.Clone(bias.Data), bias.Cols))}
}

func (f *fitting) dtype() tensor.Dtype { return f.all.x.Dtype() }

func (f *fitting) tensor(m matrix) *tensor.Dense {
	return dense.As(f.dtype(), dense.Of(slices.Clone(m.Data), m.Rows, m.Cols))
}
