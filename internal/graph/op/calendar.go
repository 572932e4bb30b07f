package op

import (
	"fmt"
	"math"

	"github.com/mercer/mercer/internal/engine/simd"
	"gorgonia.org/gorgonia"
	"gorgonia.org/tensor"
)

// A Cycle is a period of the calendar, and a time at which one began, both in seconds since 1970.
type Cycle struct{ Period, Start float64 }

const day = 24 * 3600

// Cycles returns the day, the week and the year. Saved models hold only with these.
func Cycles() []Cycle { return []Cycle{{day, 0}, {7 * day, 4 * day}, {365.2425 * day, 4 * day}} }

// Tick is the seconds that a time is rounded to, which undoes float32's own rounding of hours and dates.
const Tick = 300

// A Clock reads seconds since 1970 from a row.
type Clock struct {
	Feature      int
	Unit, Offset float64
}

// Calendar appends to each row, for each cycle, the share of it that has passed and the sine and cosine of that.
// Those have no gradient.
func Calendar(x *gorgonia.Node, clock Clock) (*gorgonia.Node, error) {
	return define(fmt.Sprint("Calendar", clock), clock, newCalendar[float32], newCalendar[float64]).
		with(traits{form: Form{KindCalendar, []int{clock.Feature}, []float64{clock.Unit, clock.Offset}}}).
		apply(tensor.Shape{x.Shape()[0], x.Shape()[1] + 3*len(Cycles())}, x)
}

func newCalendar[T simd.Float](shapes []tensor.Shape, clock Clock) function[T] {
	n, features, cycles := shapes[0][0], shapes[0][1], Cycles()
	return unary(
		func(out, x []T) {
			for i := range n {
				row := rowsOf(out, n).Row(i)[:features]
				copy(row, rowsOf(x, n).Row(i))
				seconds := Tick * math.Floor((float64(row[clock.Feature])*clock.Unit+clock.Offset)/Tick+0.5)
				for _, cycle := range cycles {
					turns := (seconds - cycle.Start) / cycle.Period
					share := turns - math.Floor(turns)
					sine, cosine := math.Sincos(2 * math.Pi * share)
					row = append(row, T(share), T(sine), T(cosine))
				}
			}
		},
		func(grad, _, upstream []T) { simd.For[T]().Copy(rowsOf(grad, n), rowsOf(upstream, n).Left(features)) },
	)
}
