package main

import (
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/mercer/mercer/dataset/pendigits"
	"github.com/mercer/mercer/internal/dev/testkit"
	"github.com/mercer/mercer/internal/dev/testkit/toy"
)

// small is the experiment on handwritten digits that come with the library.
func small(t *testing.T) (experiment, *strings.Builder) {
	data, test, err := pendigits.Load()
	testkit.Must(t, err)
	out := &strings.Builder{}
	return experiment{train: data.Select(span(0, 2000)), scored: test, centers: 200, pairs: 20000, draws: 3, out: out}, out
}

// figures returns the numbers that a pattern's group finds in a table, which must be this many.
func figures(t *testing.T, table, pattern string, count int) (values []float64) {
	t.Helper()
	for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(table, -1) {
		value, err := strconv.ParseFloat(match[1], 64)
		testkit.Must(t, err)
		values = append(values, value)
	}
	if len(values) != count {
		t.Fatalf("printed %s", table)
	}
	return values
}

func TestPairsNearlyMatchAllTheLabels(t *testing.T) {
	e, out := small(t)
	testkit.Must(t, e.pairsTable(t.Context()))
	errs := figures(t, out.String(), `([\d.]+)%`, 3)
	testkit.AtMost(t, "the error with pairs", errs[2], min(errs[0]+2, errs[1]/2))
}

func TestFewerPairsStillLearn(t *testing.T) {
	e, out := small(t)
	testkit.Must(t, e.scarceTable(t.Context()))
	testkit.AtMost(t, "the error with as many pairs as rows", figures(t, out.String(), `([\d.]+)%`, 4)[0], 15)
}

func TestHigherScoresGoWithLowerErrors(t *testing.T) {
	if testing.Short() {
		t.Skip("it trains 40 models")
	}
	e, out := small(t)
	testkit.Must(t, e.bodiesTable(t.Context()))
	var mean float64
	for _, correlation := range figures(t, out.String(), `\| \| (-?[\d.]+)`, len(newTasks)) {
		mean += correlation / float64(len(newTasks))
	}
	testkit.AtMost(t, "the mean rank correlation", mean, -0.3)
}

func TestDisjointPairsShareNoRow(t *testing.T) {
	seen := map[int]bool{}
	for _, pair := range newMarker(toy.Rings(300, 3, 1), 1).disjointPairs() {
		if seen[pair.A] || seen[pair.B] {
			t.Fatalf("%v repeats a row", pair)
		}
		seen[pair.A], seen[pair.B] = true, true
	}
	if len(seen) != 300 {
		t.Errorf("the pairs cover %d rows", len(seen))
	}
}

func TestRanksShareTies(t *testing.T) {
	testkit.Near(t, "the ranks", ranks([]float64{7, 1, 7, 3}), []float64{3, 0.5, 3, 1.5}, 0)
}
