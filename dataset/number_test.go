package dataset_test

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/mercer/mercer/dataset"
	"github.com/mercer/mercer/dataset/internal/readtest"
	"github.com/mercer/mercer/internal/dev/testkit"
)

func column(cells ...string) string {
	return readtest.Table("a,y", len(cells), func(i int) string { return fmt.Sprint(cells[i], ",", i%2) })
}

func TestOnlyAGapHasTheGapCode(t *testing.T) {
	for name, test := range map[string]struct {
		cells string
		mean  float64
	}{
		"the mean is a value":    {"1 2 3", 2},
		"and so is the next":     {"1 2 2.0000002384 1.9999997616 3", 2},
		"the mean is 0":          {"-1 0 1", 0},
		"constant":               {"5 5", 0},
		"all 0":                  {"0 0", 1},
		"with an offset":         {"1700000001 1700000002 1700000003", 1700000002},
		"with a coarse offset":   {"1700000000000001 1700000000000002 1700000000000003", 1700000000000002},
		"with a unit":            {"1e300 2e300 3e300", 2e300},
		"the largest of doubles": {"1.7976931348623157e308 1.7976931348623157e308", 0},
		"times":                  {"2024-01-01 2024-01-02 2024-01-03", 1704153600},
	} {
		t.Run(name, func(t *testing.T) {
			content := column(strings.Fields("? " + test.cells)...)
			sc := readtest.Schema(t, content, dataset.Options{})
			col := sc.Columns[0]
			code, ok := col.GapCode()
			testkit.Equal(t, ok, true)
			testkit.Near(t, "the fill", []float64{*col.Fill}, []float64{test.mean}, 1e-6)
			testkit.Equal(t, float32((*col.Fill-col.Offset)/cmp.Or(col.Unit, 1)), code) // as the ONNX export has it
			testkit.Equal(t, code == 0 || math.Abs(float64(code)) > 1e-30, true)

			for _, read := range []readtest.Func{dataset.Read, sc.Read} {
				set, _ := readtest.Read(t, read, content, dataset.Options{})
				testkit.Equal(t, set.X.Float32s()[0], code)
				testkit.Equal(t, slices.Contains(set.X.Float32s()[1:], code), false)
			}
		})
	}
}

func TestALaterValueMakesWayForTheGapCode(t *testing.T) {
	sc := readtest.Schema(t, column("1", "?", "3"), dataset.Options{})
	code, _ := sc.Columns[0].GapCode()
	set, _ := readtest.Read(t, sc.Read, column("?", "2", fmt.Sprint(float64(code))), dataset.Options{})
	testkit.Equal(t, set.X.Float32s(), []float32{code, 2, 2})
}

func TestWithoutGapsInTrainingThereIsNoGapCode(t *testing.T) {
	sc := readtest.Schema(t, column("1", "2", "3"), dataset.Options{})
	_, ok := sc.Columns[0].GapCode()
	testkit.Equal(t, ok, false)
	set, _ := readtest.Read(t, sc.Read, column("?", "2"), dataset.Options{})
	testkit.Equal(t, set.X.Float32s(), []float32{2, 2})
}
