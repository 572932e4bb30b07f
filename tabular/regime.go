package tabular

import (
	"math"
	"slices"

	"github.com/mercer/mercer/dataset"
	"github.com/mercer/mercer/internal/engine/dense"
	"github.com/mercer/mercer/internal/holdout"
	"github.com/mercer/mercer/nodes"
	"github.com/mercer/mercer/tabular/internal/coding"
	"gorgonia.org/tensor"
)

// A regime is a kind of new row, which gets machines, a blend and a calibration of its own.
// What helps to predict a known patient, or a date among training's, only misleads for a new one.
type regime struct {
	holdout.Regime
	// set has Groups if they are left out whole, and Times if the rows are predicted from earlier ones.
	set *dataset.Set
	// boundary tells its rows. It is nil for the regime that takes all the others.
	boundary *holdout.Boundary
}

// regimes returns those that a row's features can tell apart. A later one takes its rows from those before it.
func (r *run) regimes() []regime {
	as := func(name holdout.Regime, groups []int, times []float64, boundary *holdout.Boundary) regime {
		data := *r.data
		data.Groups, data.Times = groups, times
		return regime{name, &data, boundary}
	}
	all, series := r.all, r.data.IsSeries()
	regimes := []regime{as(holdout.NewRows, nil, nil, nil)}
	if all.times != nil && all.byTime().windows(true, r.firstOrigin()) != nil {
		later := as(holdout.LaterDates, nil, r.data.Times, nil)
		if r.time != nil {
			later.boundary = &holdout.Boundary{Features: r.time, Threshold: all.latest(r.time[0])}
			regimes = append(regimes, later)
		} else if series {
			regimes[0] = later
		}
	}
	if groups := dense.Members(all.groups); len(groups) > 1 {
		fresh := as(holdout.NewGroups, r.data.Groups, nil, nil)
		if !series && all.keepArriving() {
			fresh.set.Times = r.data.Times
		}
		known := slices.DeleteFunc(slices.Clone(r.group), func(feature int) bool {
			return !slices.ContainsFunc(groups, func(rows []int) bool { return dense.At(all.x, all.rows[rows[0]], feature) > 0 })
		})
		if len(known) > 0 {
			fresh.boundary = &holdout.Boundary{Features: known, Threshold: 0.5, None: true}
			regimes = append(regimes, fresh)
		} else if !series {
			regimes = []regime{fresh}
		}
	}
	if r.options.Validation != nil {
		return r.regimeOfValidation(regimes)
	}
	return regimes
}

// regimeOfValidation returns the one regime that most of the user's validation rows are of, since those can score no other.
func (r *run) regimeOfValidation(regimes []regime) []regime {
	x, _ := dense.Contiguous(r.options.Validation.X) // it has been checked
	chosen := regimes[0]
	for _, other := range regimes[1:] {
		beyond := slices.DeleteFunc(dense.Indices(dense.Len(x)), func(row int) bool { return !other.boundary.Beyond(x, row) })
		if 2*len(beyond) > dense.Len(x) {
			chosen = other
		}
	}
	chosen.boundary = nil
	return []regime{chosen}
}

// switched returns the layers that send the regime's rows to its own, and all other rows to the others.
func (g regime) switched(own, others []nodes.Layer, dt tensor.Dtype) []nodes.Layer {
	b := g.boundary
	if b == nil {
		return own
	}
	var above []coding.Code
	for _, feature := range b.Features {
		above = append(above, coding.Code{Feature: feature, Low: b.Threshold, High: b.Threshold + max(1, math.Abs(b.Threshold))})
	}
	if b.None {
		own, others = others, own
	}
	return []nodes.Layer{&nodes.Switch{If: coding.Ramps(dt, above), Then: nodes.Sequence(own), Else: nodes.Sequence(others)}}
}
