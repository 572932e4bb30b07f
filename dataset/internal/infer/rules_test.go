package infer_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/mercer/mercer/dataset"
	"github.com/mercer/mercer/dataset/internal/readtest"
	"github.com/mercer/mercer/internal/dev/testkit"
)

func TestColumnsThatLookAlike(t *testing.T) {
	of := func(format string, period int) func(int) string {
		return func(i int) string { return fmt.Sprintf(format, 1+i%period) }
	}
	among := func(values ...string) func(int) string { return func(i int) string { return values[i%len(values)] } }
	for name, test := range map[string]struct {
		cell     func(i int) string
		opts     dataset.Options
		kind     dataset.Kind
		warning  string
		features int
	}{
		"database times": {cell: of("2023-11-11 09:%02d:24 UTC", 50), kind: dataset.KindTime, features: 1},
		"months":         {cell: of("1998-%02d", 12), kind: dataset.KindTime, features: 1},
		"named months":   {cell: of("Mar 19%02d", 90), kind: dataset.KindTime, features: 1},
		"month first":    {cell: of("3/%d/2024", 28), kind: dataset.KindTime, features: 1},
		"seasons":        {cell: among("2009-10", "2010-11", "2011-12", "2012-13"), kind: dataset.KindCategory, features: 4},
		"accounts": {cell: func(i int) string { return fmt.Sprintf([]string{"$(%d.5)", "$%d"}[i%2], i) },
			kind: dataset.KindNumber, features: 1},
		"lettered codes": {cell: func(i int) string {
			return fmt.Sprintf("%d%c",
				i%40, 'A'+i%4)
		}, kind: dataset.KindCategory, features: 40},
		"postcodes": {cell: of("0%d731", 9), kind: dataset.KindCategory, features: 9, warning: "use Numeric"},
		"told numbers": {cell: of("0%d731", 9), opts: dataset.Options{Numeric: []string{"a"}}, kind: dataset.KindNumber,
			features: 1},
		"rare postcodes": {cell: of("0%d731", 100), kind: dataset.KindNumber, features: 1, warning: "use Categorical"},
		"clock times":    {cell: of("%02d30", 20), kind: dataset.KindNumber, features: 1, warning: "use Categorical"},
		"days":           {cell: of("%02d", 31), kind: dataset.KindNumber, features: 1},
		"codes": {
			cell: among("042", "0042", "42", "250.1", "250.10", "1E2", "100"),
			opts: dataset.Options{Categorical: []string{"a"}},
			kind: dataset.KindCategory, features: 7, warning: "kept apart",
		},
	} {
		t.Run(name, func(t *testing.T) {
			content := readtest.Table("a,y", 120, func(i int) string { return fmt.Sprint(test.cell(i), ",", i%2) })
			set, summary := readtest.Read(t, dataset.Read, content, test.opts)
			testkit.Equal(t, set.Schema.Columns[0].Kind, test.kind)
			testkit.Equal(t, set.Schema.RowShape, []int{test.features})
			readtest.Warns(t, summary, test.warning)
			again, _ := readtest.Read(t, set.Schema.Read, content, dataset.Options{})
			testkit.Equal(t, again.X.Float32s(), set.X.Float32s())
		})
	}
	for _, formats := range [][]string{{"%dK", "%dM"}, {"%dV", "%dV"}, {"%dMB", "%dGB"}, {"(%d) CR", "$(%d) DR"}} {
		content := readtest.Table("a,y", 60, func(i int) string { return fmt.Sprintf(formats[i%2]+",%d", i, i%2) })
		_, _, err := dataset.Read(readtest.File(t, content), dataset.Options{})
		testkit.Fails(t, err, "looks like a quantity")
	}
}

func TestACodeThatLostItsZerosMatchesOnlyOne(t *testing.T) {
	sc := readtest.Schema(t, "a,y\n042,x\n0042,z\n0414,x\n", dataset.Options{Categorical: []string{"a"}})
	set, summary := readtest.Read(t, sc.Read, "a,y\n414,x\n42,x\n", dataset.Options{})
	testkit.Equal(t, set.X.Float32s(), []float32{0, 0, 1, 0, 0, 0})
	readtest.Warns(t, summary, `none of its categories: "42"`)
}

func TestRowIndicesAreLeftOut(t *testing.T) {
	for name, content := range map[string]string{
		"R":               "\"a\" \"y\"\n\"1\" 5 \"x\"\n\"2\" 7 \"z\"\n\"3\" 6 \"x\"\n",
		"R, with names":   "a\ty\nMazda RX4\t5\tx\nFiat\t7\tz\nVolvo\t6\tx\n",
		"pandas, names":   ",a,y\nann,5,x\nbob,7,z\ncy,6,x\n",
		"MultiIndex":      ",,a,y\n0,0,5,x\n0,1,7,z\n1,0,6,x\n",
		"three levels":    ",,,a,y\nn,0,0,5,x\nn,0,1,7,z\ns,0,0,6,x\n",
		"read back again": "Unnamed: 0,Unnamed: 1,a,y\nn,0,5,x\nn,1,7,z\ns,0,6,x\n",
	} {
		for _, header := range []dataset.Header{"", "yes"} {
			t.Run(name, func(t *testing.T) {
				set, summary := readtest.Read(t, dataset.Read, content, dataset.Options{Label: []string{"y"}, Header: header})
				testkit.Equal(t, set.X.Float32s(), []float32{5, 7, 6})
				readtest.Warns(t, summary, "row ID, and is left out")
				lines := strings.SplitAfter(content, "\n")
				one, _ := readtest.Read(t, set.Schema.Read, lines[0]+lines[2], dataset.Options{})
				testkit.Equal(t, one.X.Float32s(), []float32{7})
				testkit.Equal(t, one.Labels, []int{1})
			})
		}
	}
}

func TestSuspectColumnsAreWarnedOf(t *testing.T) {
	content := readtest.Table("n,customer_id,name,blank,class,y", 30, func(i int) string {
		return fmt.Sprintf("%d,%d,name%d,,%d,%d", i, i*37%101, i, i%3, i%2)
	})
	set, summary := readtest.Read(t, dataset.Read, content, dataset.Options{})
	testkit.Equal(t, set.Schema.RowShape, []int{1})
	for _, want := range []string{`"n" looks like a row ID`, `"customer_id" looks like a row ID`, `"name" looks like a row ID`, `"blank" is empty`, `should be "class"`} {
		readtest.Warns(t, summary, want)
	}
}
