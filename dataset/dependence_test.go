package dataset_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/mercer/mercer/dataset"
	"github.com/mercer/mercer/dataset/internal/readtest"
	"github.com/mercer/mercer/internal/dev/testkit"
	"github.com/mercer/mercer/internal/dev/testkit/toy"
	"github.com/mercer/mercer/internal/engine/dense"
	"pgregory.net/rapid"
)

func drawn(header string, n int, row func(i int, rng *rand.Rand) string) string {
	rng := rand.New(rand.NewPCG(1, 0))
	return readtest.Table(header, n, func(i int) string { return row(i, rng) })
}

func day(i int) string { return time.Date(2020, 1, 1+i, 0, 0, 0, 0, time.UTC).Format(time.DateOnly) }

// effect is a fixed number that is unrelated to its neighbours'.
func effect(group, feature int) float64 {
	return rand.New(rand.NewPCG(uint64(group), uint64(feature))).NormFloat64()
}

func TestGroupsAndTimeAreFoundWithCaution(t *testing.T) {
	// related gives rows that are alike in their label and, by some share, in their feature.
	related := func(key string, group int, share float64, rng *rand.Rand) string {
		x := share*effect(group, 0) + (1-share)*rng.NormFloat64()
		return fmt.Sprintf("%s,%.4f,%.4f", key, x, effect(group, 1)+rng.NormFloat64()/3)
	}
	for name, c := range map[string]struct {
		header, group, time string
		row                 func(i int, rng *rand.Rand) string
	}{
		"a telling name":           {"Patient ID,x,y", "Patient ID", "", func(i int, rng *rand.Rand) string { return related(fmt.Sprint(rng.IntN(50)), i, 0, rng) }},
		"rows that stand together": {"k,x,y", "k", "", func(i int, rng *rand.Rand) string { return related(fmt.Sprint(i/10), i/10, 0, rng) }},
		"shuffled rows that are alike": {"k,x,y", "k", "", func(_ int, rng *rand.Rand) string {
			k := rng.IntN(50)
			return related(fmt.Sprint(k), k, 0.9, rng)
		}},
		"a panel": {"when,k,x,y", "k", "when", func(i int, rng *rand.Rand) string { return related(fmt.Sprint(day(i/8), ",", i%8), i%8, 0, rng) }},
		"a category that matters": {"k,x,y", "", "", func(_ int, rng *rand.Rand) string {
			k := rng.IntN(50)
			return related(fmt.Sprint("k", k), k, 0, rng)
		}},
		"a sorted quantity": {"k,x,y", "", "", func(i int, rng *rand.Rand) string {
			return fmt.Sprintf("%d,%.4f,%.4f", i/10, rng.Float64(), float64(i/10)+rng.NormFloat64())
		}},
		"the months of a series": {"when,m,x,y", "", "when", func(i int, rng *rand.Rand) string { return related(fmt.Sprint(day(i), ",", i/30), i/30, 0, rng) }},
		"shuffled dates":         {"sold,x,y", "", "sold", func(i int, rng *rand.Rand) string { return related(day(rng.IntN(900)), i, 0, rng) }},
		"a birthday":             {"birth_date,x,y", "", "", func(i int, rng *rand.Rand) string { return related(day(rng.IntN(900)), i, 0, rng) }},
		"dates over decades":     {"d,x,y", "", "", func(i int, rng *rand.Rand) string { return related(day(-rng.IntN(20000)), i, 0, rng) }},
		"a spreadsheet's dates":  {"Order Date,x,y", "", "Order Date", func(i int, rng *rand.Rand) string { return related(fmt.Sprint(45000+i/3), i, 0, rng) }},
		"years in order":         {"year,x,y", "", "year", func(i int, rng *rand.Rand) string { return related(fmt.Sprint(1600+i), i, 0, rng) }},
		"years in no order":      {"year,x,y", "", "", func(i int, rng *rand.Rand) string { return related(fmt.Sprint(1990+rng.IntN(30)), i, 0, rng) }},
	} {
		t.Run(name, func(t *testing.T) {
			content := drawn(c.header, 400, c.row)
			set, summary := readtest.Read(t, dataset.Read, content, dataset.Options{})
			testkit.Equal(t, []string{summary.Group, summary.Time}, []string{c.group, c.time})
			testkit.Equal(t, []bool{set.Groups != nil, set.Times != nil}, []bool{c.group != "", c.time != ""})
			for _, column := range set.Columns() {
				if column.Name == c.group {
					testkit.Equal(t, column.Kind, dataset.KindCategory)
				}
			}
			set, _ = readtest.Read(t, dataset.Read, content, dataset.Options{Group: dataset.None, Time: dataset.None})
			testkit.Equal(t, set.Groups == nil && set.Times == nil, true)
		})
	}
}

func TestGroupAndTimeMayBeNamed(t *testing.T) {
	const content = "k,n,note,y\n7,1,a,0.5\n7,2,b,1.5\n,3,a,2.5\n9,,b,3.5\n,5,a,4.5\n"
	set, _ := readtest.Read(t, dataset.Read, content, dataset.Options{Group: "K", Time: "2", Ignore: []string{"k"}})
	testkit.Equal(t, set.Groups, []int{0, 0, 1, 2, 3})
	testkit.Equal(t, set.Times, []float64{1, 2, 3, 1, 5})
	testkit.Equal(t, set.Select([]int{4, 0}).Groups, []int{3, 0})
	_, _, err := set.Schema.Read(readtest.File(t, content), dataset.Options{Group: "note"})
	testkit.Fails(t, err, "Group was settled in training")
	for phrase, opts := range map[string]dataset.Options{
		"is not a column": {Group: "ward"}, "which is the label": {Time: "y"}, "must hold dates": {Time: "note"}, "cannot also be": {Group: "k", Time: "k"},
	} {
		_, _, err := dataset.Read(readtest.File(t, content), opts)
		testkit.Fails(t, err, phrase)
	}
}

func TestCopiesAreToldFromChance(t *testing.T) {
	fine := func(i int) string { return fmt.Sprintf("%.4f,%.4f,c%d", effect(i, 0), effect(i, 1), i%2) }
	coarse := func(i int) string { return fmt.Sprintf("%.0f,%.0f,c%d", 4*effect(i, 0), 4*effect(i, 1), i%2) }
	for name, c := range map[string]struct {
		header      string
		row         func(i int) string
		least, most int
	}{
		"appended":            {"a,b,y", func(i int) string { return fine(i % 300) }, 300, 300},
		"under other numbers": {"ref,a,b,y", func(i int) string { return fmt.Sprint(i*7919%10007, ",", fine(i%300)) }, 300, 300},
		"oversampled":         {"a,b,y", func(i int) string { return fine(min(i, 400+i%20)) }, 180, 200},
		"coarse":              {"a,b,y", coarse, 0, 3},
		"coarse and appended": {"a,b,y", func(i int) string { return coarse(i % 300) }, 300, 303},
		"four kinds of row":   {"a,b,y", func(i int) string { return fmt.Sprintf("%d,%d,c%d", i%2, i/2%2, (i+i/2)%2) }, 0, 0},
	} {
		set, _ := readtest.Read(t, dataset.Read, readtest.Table(c.header, 600, c.row), dataset.Options{})
		if copies := 600 - len(dense.Members(set.Copies())); copies < c.least || copies > c.most {
			t.Errorf("%s: %d rows are copies", name, copies)
		}
		set.KeepCopies = true
		testkit.Equal(t, set.Copies(), dense.Indices(600))
	}
}

func TestSplitsKeepGroupsAndCopiesWholeAndValidateOnTheLatest(t *testing.T) {
	testkit.Check(t, func(t *rapid.T) {
		n, seed := rapid.IntRange(60, 150).Draw(t, "rows"), rapid.Uint64().Draw(t, "seed")
		set, kin := toy.Rings(n, 3, seed), rapid.SliceOfN(rapid.IntRange(0, 40), n, n).Draw(t, "kin")
		copy(kin, dense.Indices(10))
		switch rapid.IntRange(0, 2).Draw(t, "kind") {
		case 0:
			set.Groups = kin
		case 1:
			kin = append(dense.Indices(n), kin[:20]...)
			set = set.Select(kin)
		default:
			set = toy.Waves(n, 2, seed)
			for _, time := range kin {
				set.Times = append(set.Times, float64(time))
			}
		}
		training, held := set.Holdout(n/4, seed)
		folds, err := set.Folds(4, seed)
		testkit.Must(t, err)
		testkit.Must(t, set.Select(training).Validate())
		for _, parts := range [][][]int{{training, held}, folds} {
			testkit.Equal(t, slices.Sorted(slices.Values(slices.Concat(parts...))), dense.Indices(set.Len()))
			for i, part := range parts[1:] {
				own, before := dense.Pick(kin, part), dense.Pick(kin, slices.Concat(parts[:i+1]...))
				if slices.ContainsFunc(own, func(k int) bool { return slices.Contains(before, k) || set.Times != nil && k < slices.Max(before) }) {
					t.Fatalf("%v are held out after %v", own, before)
				}
			}
		}
	})
}

func TestARowNumberIsNoFeature(t *testing.T) {
	for header, features := range map[string]int{"n,x,y": 1, "day,x,y": 2} {
		content := drawn(header, 100, func(i int, rng *rand.Rand) string { return fmt.Sprintf("%d,%.3f,c%d", 1+i+i/5, rng.Float64(), i/50) })
		set, _ := readtest.Read(t, dataset.Read, content, dataset.Options{})
		testkit.Equal(t, set.Schema.RowShape, []int{features})
	}
	set, _ := readtest.Read(t, dataset.Read, readtest.Table("x,y", 50, func(i int) string { return fmt.Sprint(i, ",", i*i) }), dataset.Options{})
	testkit.Equal(t, set.Schema.RowShape, []int{1})
}

func TestANewGapIsFilledFromTheOtherColumns(t *testing.T) {
	schema := readtest.Schema(t, drawn("a,b,sum,side,left,y", 200, func(i int, rng *rand.Rand) string {
		a, b := rng.Float64(), rng.Float64()
		return fmt.Sprintf("%.4f,%.4f,%.4f,%s,%d,%.3f", a, a+b, 3*a+b+1, []string{"l", "r"}[i%2], 1-i%2, rng.Float64())
	}), dataset.Options{})
	set, _ := readtest.Read(t, schema.Read, "a,b,sum,side,left\n0.9,1,,,1\n,1,3.8,r,\n", dataset.Options{})
	testkit.Near(t, "the features", set.X.Float32s(), []float64{0.9, 1, 3.8, 1, 0, 1, 0.9, 1, 3.8, 0, 1, 0}, 1e-3)
}
