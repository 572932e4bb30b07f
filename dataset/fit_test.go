package dataset

import (
	"fmt"
	"strconv"
	"testing"
)

func TestOptionsChooseColumns(t *testing.T) {
	const content = "y,id,zip,w,z\n0.5,7,10,1,2.5\n1.5,3,20,2,3.5\n2.5,9,10,3,4.5\n"
	set, summary := mustRead(t, Read, content, Options{Label: []string{"Y", "5"}, Ignore: []string{"id"}, Categorical: []string{"zip"}})
	equal(t, set.X.Float32s(), []float32{1, 0, 1, 0, 1, 2, 1, 0, 3})
	equal(t, set.Targets.Float64s(), []float64{0.5, 2.5, 1.5, 3.5, 2.5, 4.5})
	equal(t, set.Schema.LabelNames(), []string{"y", "z"})
	equal(t, summary.String(), summary.Path+` (comma-separated, with a header): 3 rows, 3 features from 2 columns, regression on "y", "z"`)

	set, _ = mustRead(t, Read, content, Options{Ignore: []string{"z"}})
	equal(t, set.Schema.LabelNames(), []string{"w"})

	for want, opts := range map[string]Options{
		`--label "q" is not a column`:  {Label: []string{"q"}},
		`--ignore "6" is not a column`: {Ignore: []string{"6"}},
		"both --label and --ignore":    {Label: []string{"y"}, Ignore: []string{"1"}},
		"takes one label column":       {Label: []string{"y", "z"}, Task: Classify},
		"--categorical names the":      {Categorical: []string{"z"}},
		"--task is":                    {Task: "cluster"},
		"--header is":                  {Header: "maybe"},
		"--separator is":               {Separator: `"`},
		"--decimal is":                 {Decimal: ";"},
		"--skip is":                    {Skip: -1},
		"--encoding":                   {Encoding: "runes"},
	} {
		_, _, err := Read(writeFile(t, content), opts)
		wantError(t, err, want)
	}
}

func TestTaskIsDecidedFromTheLabel(t *testing.T) {
	for name, test := range map[string]struct {
		label   func(i int) string
		task    Task
		classes int
		warning string
	}{
		"text":           {label: func(i int) string { return []string{"+", "-"}[i%2] }, classes: 2},
		"few codes":      {label: func(i int) string { return strconv.Itoa(i % 5 * 10) }, classes: 5},
		"many codes":     {label: func(i int) string { return strconv.Itoa(i % 26) }, classes: 26, warning: "--task regress"},
		"counts":         {label: func(i int) string { return strconv.Itoa(i * i) }, warning: "--task classify"},
		"bell":           {label: func(i int) string { return strconv.Itoa(i%10/2 + i/20 + i%3) }, warning: "--task classify"},
		"rating":         {label: func(i int) string { return strconv.Itoa(3 + i%10/4 + i/40) }, classes: 5, warning: "--task regress"},
		"digits":         {label: func(i int) string { return strconv.Itoa(i % 10) }, classes: 10},
		"fractions":      {label: func(i int) string { return fmt.Sprint(i%5, ".5") }},
		"told":           {label: func(i int) string { return strconv.Itoa(i % 5) }, task: Regress},
		"dash in codes":  {label: func(i int) string { return []string{"0", "1", "-"}[i%3] }, classes: 2, warning: "33 rows with no label"},
		"two spellings":  {label: func(i int) string { return []string{"0", "1", "1.0"}[i%3] }, classes: 2, warning: `"1.0" as "1"`},
		"lone class":     {label: func(i int) string { return []string{"a", "b", "c"}[max(i%2, 2-2*i)] }, classes: 3, warning: "only one row"},
		"full stop":      {label: func(i int) string { return []string{"no", "no."}[i%2] }, classes: 2, warning: "apart"},
		"differing case": {label: func(i int) string { return []string{"no", "yes", "Yes"}[i%3] }, classes: 3, warning: "only in case"},
	} {
		t.Run(name, func(t *testing.T) {
			content := generated("a,y", 100, func(i int) string { return fmt.Sprint(i%7, ",", test.label(i)) })
			set, summary := mustRead(t, Read, content, Options{Task: test.task})
			equal(t, set.Validate(), nil)
			equal(t, len(set.ClassNames()), test.classes)
			wantWarning(t, summary, test.warning)
		})
	}
}

func TestClassesKeepTheirSpelling(t *testing.T) {
	set, _ := mustRead(t, Read, "1,+1\n5,10\n3,-1\n2,2\n", Options{Task: Classify})
	equal(t, set.Classes, []string{"-1", "+1", "2", "10"})
	equal(t, set.Labels, []int{1, 3, 0, 2})
	equal(t, set.Schema.LabelNames(), []string{"label"})
}

func TestMissingValues(t *testing.T) {
	const content = "a,land,y\n1,NA,x\n?,DE,z\n-999.0,,x\n5,DE,z\n"
	set, summary := mustRead(t, Read, content, Options{})
	equal(t, set.X.Float32s(), []float32{1, 1, 0, -331, 0, 1, -999, 1, 0, 5, 0, 1})
	wantWarning(t, summary, `filled in 3 missing values: 1 in column "a", 2 in column "land"`)

	set, _ = mustRead(t, Read, content, Options{Missing: []string{"-999"}})
	equal(t, set.Schema.Columns[1].Categories, []string{"", "DE", "NA"})
	fresh, _ := mustRead(t, set.Schema.Read, "a,land\n-999,NA\n", Options{})
	equal(t, fresh.X.Float32s(), []float32{3, 0, 0, 1})
}

func TestSuspectColumnsAreWarnedOf(t *testing.T) {
	content := generated("n,customer_id,name,blank,class,y", 30, func(i int) string {
		return fmt.Sprintf("%d,%d,name%d,,%d,%d", i, i*37%101, i, i%3, i%2)
	})
	set, summary := mustRead(t, Read, content, Options{})
	equal(t, set.Schema.RowShape, []int{3})
	for _, want := range []string{`"n" looks like a row ID`, `"customer_id" looks like a row ID`, `"name" looks like a row ID`, `"blank" is empty`, `should be "class"`} {
		wantWarning(t, summary, want)
	}
}

func TestFloat32KeepsEveryColumn(t *testing.T) {
	set, _ := mustRead(t, Read, "stamp,when,huge,tiny,y\n1700000001,2024-01-01T00:00:00Z,1e300,1e-60,a\n1700000003,2024-01-01 01:00:05+01:00,-2e300,2e-60,b\n", Options{})
	equal(t, set.X.Float32s(), []float32{0, 0, 0.5, 0.5, 2, 5, -1, 1})
	fresh, _ := mustRead(t, set.Schema.Read, "1700000010,2024-01-02,?,0\n", Options{})
	equal(t, fresh.X.Float32s(), []float32{9, 86400, -0.25, 0})
}
