package toy

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"github.com/mercer/mercer/dataset"
	"github.com/mercer/mercer/internal/dev/testkit"
	"github.com/mercer/mercer/internal/engine/dense"
	"github.com/mercer/mercer/model"
)

// Tables reads the first so many rows as a training file, and the rest as a test file.
func Tables(t testkit.T, header string, training, all int, row func(i int, rng *rand.Rand) string) (train, test *dataset.Set) {
	t.Helper()
	rng, texts := rand.New(rand.NewPCG(1, 0)), []string{header + "\n", header + "\n"}
	for i := range all {
		texts[min(1, i/training)] += row(i, rng) + "\n"
	}
	train, _, err := dataset.Decode("training", strings.NewReader(texts[0]), dataset.Options{})
	testkit.Must(t, err)
	test, _, err = train.Schema.Decode("test", strings.NewReader(texts[1]), dataset.Options{})
	testkit.Must(t, err)
	return train, test
}

// Patients has four like rows of each patient, whose features explain about half of a target. The test rows are of new ones.
func Patients(t testkit.T, patients int) (train, test *dataset.Set) {
	t.Helper()
	var a, b, own float64
	return Tables(t, "patient,a,b,y", 4*patients, 4*patients+1200, func(i int, rng *rand.Rand) string {
		if i%4 == 0 {
			a, b, own = rng.NormFloat64(), rng.NormFloat64(), rng.NormFloat64()
		}
		return fmt.Sprintf("p%d,%.3f,%.3f,%.3f", i/4, a+rng.NormFloat64()/20, b+rng.NormFloat64()/20, a+own+rng.NormFloat64()/10)
	})
}

// Days has a target with busy weekends, a daily rise and noise of deviation 1, beside a price that drifts and says nothing.
// The test rows are a quarter as many again, and come later.
func Days(t testkit.T, days int, rise float64) (train, test *dataset.Set) {
	t.Helper()
	return Tables(t, "date,price,x,y", days, days+days/4, func(i int, rng *rand.Rand) string {
		day, x := time.Date(2021, 3, 1+i, 0, 0, 0, 0, time.UTC), rng.NormFloat64()
		y := 100 + x + 6*float64(i%7/5) + rise*float64(i) + rng.NormFloat64()
		return fmt.Sprintf("%s,%.3f,%.3f,%.3f", day.Format(time.DateOnly), float64(i)/50+rng.NormFloat64()/10, x, y)
	})
}

// Honest checks that a regression's RMSE on test is within 1.3 times the one that it expects of the given kind of row,
// and that its 90% intervals hold 83 to 97%.
func Honest(t testkit.T, m *model.Model, test *dataset.Set, kind string) {
	t.Helper()
	at := slices.IndexFunc(m.Validations(), func(v model.Validation) bool { return v.For == kind })
	if at < 0 {
		t.Fatalf("it was not validated for %s: %v", kind, m.Validations())
	}
	if got, expected := Error(t, m, test), m.Validations()[at].Values["rmse"]; got > 1.3*expected || expected > 1.3*got {
		t.Fatalf("the RMSE on %s is %.3g, but %.3g was expected", kind, got, expected)
	}
	predictions, err := m.PredictInterval(context.Background(), test.X, 0.9)
	testkit.Must(t, err)
	var inside float64
	for i, p := range predictions {
		if y := dense.At(test.Targets, i, 0); p.Low[0] <= y && y <= p.High[0] {
			inside += 1 / float64(test.Len())
		}
	}
	if inside < 0.83 || inside > 0.97 {
		t.Fatalf("the 90%% intervals hold %.3f of %s", inside, kind)
	}
}
