package dataset_test

import (
	"math"
	"testing"

	"github.com/mercer/mercer/dataset"
	"github.com/mercer/mercer/dataset/internal/readtest"
	"github.com/mercer/mercer/internal/dev/testkit"
)

func TestOptionsChooseColumns(t *testing.T) {
	const content = "y,id,zip,w,z\n0.5,7,10,1,2.5\n1.5,3,20,2,3.5\n2.5,9,10,3,4.5\n"
	set, summary := readtest.Read(t, dataset.Read, content, dataset.Options{Label: []string{"Y", "5"}, Ignore: []string{"id"}, Categorical: []string{"zip"}})
	testkit.Equal(t, set.X.Float32s(), []float32{1, 0, 1, 0, 1, 2, 1, 0, 3})
	testkit.Equal(t, set.Targets.Float64s(), []float64{0.5, 2.5, 1.5, 3.5, 2.5, 4.5})
	testkit.Equal(t, set.Schema.LabelNames(), []string{"y", "z"})
	testkit.Equal(t, summary.String(), summary.Path+` (comma-separated, with a header): 3 rows, 3 features from 2 columns, regression on "y", "z"`)

	set, _ = readtest.Read(t, dataset.Read, content, dataset.Options{Ignore: []string{"z"}})
	testkit.Equal(t, set.Schema.LabelNames(), []string{"w"})

	for want, opts := range map[string]dataset.Options{
		`Label "q" is not a column`:  {Label: []string{"q"}},
		`Ignore "6" is not a column`: {Ignore: []string{"6"}},
		"both Label and Ignore":      {Label: []string{"y"}, Ignore: []string{"1"}},
		"takes one label column":     {Label: []string{"y", "z"}, Task: dataset.Classify},
		"Categorical names the":      {Categorical: []string{"z"}},
		"Task is":                    {Task: "cluster"},
		"Header is":                  {Header: "maybe"},
		"Separator is":               {Separator: `"`},
		"Decimal is":                 {Decimal: ";"},
		"Skip is":                    {Skip: -1},
		"Encoding":                   {Encoding: "runes"},
	} {
		_, _, err := dataset.Read(readtest.File(t, content), opts)
		testkit.Fails(t, err, want)
	}
}

func TestClassesKeepTheirSpelling(t *testing.T) {
	set, _ := readtest.Read(t, dataset.Read, "1,+1\n5,10\n3,-1\n2,2\n", dataset.Options{Task: dataset.Classify})
	testkit.Equal(t, set.Classes, []string{"-1", "+1", "2", "10"})
	testkit.Equal(t, set.Labels, []int{1, 3, 0, 2})
	testkit.Equal(t, set.Schema.LabelNames(), []string{"label"})
}

func TestMissingValues(t *testing.T) {
	const content = "a,land,y\n1,NA,x\n?,DE,z\n-999.0,,x\n5,DE,z\n"
	set, summary := readtest.Read(t, dataset.Read, content, dataset.Options{})
	testkit.Equal(t, set.X.Float32s(), []float32{1, 1, 0, math.Nextafter32(-331, 0), 0, 1, -999, 1, 0, 5, 0, 1})
	readtest.Warns(t, summary, `filled in 3 missing values: 1 in column "a", 2 in column "land"`)

	set, _ = readtest.Read(t, dataset.Read, content, dataset.Options{Missing: []string{"-999"}})
	testkit.Equal(t, set.Schema.Columns[1].Categories, []string{"", "DE", "NA"})
	fresh, _ := readtest.Read(t, set.Schema.Read, "a,land\n-999,NA\n", dataset.Options{})
	testkit.Equal(t, fresh.X.Float32s(), []float32{math.Nextafter32(3, 4), 0, 0, 1})
}

func TestFloat32KeepsEveryColumn(t *testing.T) {
	set, _ := readtest.Read(t, dataset.Read, "stamp,when,huge,tiny,y\n1700000001,2024-01-01T00:00:00Z,1e300,1e-60,a\n1700000003,2024-01-01 01:00:05+01:00,-2e300,2e-60,b\n", dataset.Options{})
	testkit.Equal(t, set.X.Float32s(), []float32{0, 0, 0.5, 0.5, 2, 5, -1, 1})
	fresh, _ := readtest.Read(t, set.Schema.Read, "1700000010,2024-01-02,?,0\n", dataset.Options{})
	testkit.Equal(t, fresh.X.Float32s(), []float32{9, 86400, -0.25, 0})
}
