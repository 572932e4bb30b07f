package nodes

import (
	"cmp"

	"github.com/mercer/mercer/internal/graph/op"
	"github.com/mercer/mercer/setting"
	"gorgonia.org/gorgonia"
)

func init() { register(&Calendar{}) }

// Calendar passes x on, and adds nine features that place one of its times in the day, the week and the year, in UTC.
// For each of those cycles they are the share of it that has passed, and the sine and cosine of that share of a turn.
// The week begins on Monday. The year is the mean Gregorian one, and begins near 5 January, clear of the holidays.
type Calendar struct {
	weightless
	Feature int
	// The time is x[Feature]·Unit + Offset seconds since 1970, as in a dataset.Column. A Unit of 0 means 1.
	Unit, Offset float64
}

// Describe implements [Describer].
func (l *Calendar) Describe(f *Fields) {
	f.Type("calendar")
	f.Int("feature", &l.Feature)
	f.Float("unit", &l.Unit)
	f.Float("offset", &l.Offset)
}

// Apply implements [Layer].
func (l *Calendar) Apply(_ *Scope, x *gorgonia.Node) (*gorgonia.Node, error) {
	x, err := asRows(x)
	if err != nil {
		return nil, err
	}
	if features := x.Shape()[1]; l.Feature < 0 || l.Feature >= features {
		return nil, setting.Errorf("{Feature} is %d, but x has %d", l.Feature, features)
	}
	return op.Calendar(x, op.Clock{Feature: l.Feature, Unit: cmp.Or(l.Unit, 1), Offset: l.Offset})
}
