package dataset

import (
	"fmt"
	"strings"
	"testing"
)

func TestColumnsThatLookAlike(t *testing.T) {
	of := func(format string, period int) func(int) string {
		return func(i int) string { return fmt.Sprintf(format, 1+i%period) }
	}
	among := func(values ...string) func(int) string { return func(i int) string { return values[i%len(values)] } }
	for name, test := range map[string]struct {
		cell          func(i int) string
		opts          Options
		kind, warning string
		features      int
	}{
		"database times": {cell: of("2023-11-11 09:%02d:24 UTC", 50), kind: kindTime, features: 1},
		"months":         {cell: of("1998-%02d", 12), kind: kindTime, features: 1},
		"named months":   {cell: of("Mar 19%02d", 90), kind: kindTime, features: 1},
		"month first":    {cell: of("3/%d/2024", 28), kind: kindTime, features: 1},
		"seasons":        {cell: among("2009-10", "2010-11", "2011-12", "2012-13"), kind: kindCategory, features: 4},
		"accounts": {cell: func(i int) string { return fmt.Sprintf([]string{"$(%d.5)", "$%d"}[i%2], i) },
			kind: kindNumber, features: 1},
		"lettered codes": {cell: func(i int) string {
			return fmt.Sprintf("%d%c",
				i%40, 'A'+i%4)
		}, kind: kindCategory, features: 40},
		"postcodes": {cell: of("0%d731", 9), kind: kindCategory, features: 9, warning: "use --numeric"},
		"told numbers": {cell: of("0%d731", 9), opts: Options{Numeric: []string{"a"}}, kind: kindNumber,
			features: 1},
		"rare postcodes": {cell: of("0%d731", 100), kind: kindNumber, features: 1, warning: "use --categorical"},
		"clock times":    {cell: of("%02d30", 20), kind: kindNumber, features: 1, warning: "use --categorical"},
		"days":           {cell: of("%02d", 31), kind: kindNumber, features: 1},
		"codes": {
			cell: among("042", "0042", "42", "250.1", "250.10", "1E2", "100"),
			opts: Options{Categorical: []string{"a"}},
			kind: kindCategory, features: 7, warning: "kept apart",
		},
	} {
		t.Run(name, func(t *testing.T) {
			content := generated("a,y", 120, func(i int) string { return fmt.Sprint(test.cell(i), ",", i%2) })
			set, summary := mustRead(t, Read, content, test.opts)
			equal(t, set.Schema.Columns[0].Kind, test.kind)
			equal(t, set.Schema.RowShape, []int{test.features})
			wantWarning(t, summary, test.warning)
			again, _ := mustRead(t, set.Schema.Read, content, Options{})
			equal(t, again.X.Float32s(), set.X.Float32s())
		})
	}
	for _, formats := range [][]string{{"%dK", "%dM"}, {"%dV", "%dV"}, {"%dMB", "%dGB"}, {"(%d) CR", "$(%d) DR"}} {
		content := generated("a,y", 60, func(i int) string { return fmt.Sprintf(formats[i%2]+",%d", i, i%2) })
		_, _, err := Read(writeFile(t, content), Options{})
		wantError(t, err, "looks like a quantity")
	}
}

func TestACodeThatLostItsZerosMatchesOnlyOne(t *testing.T) {
	sc := stored(t, "a,y\n042,x\n0042,z\n0414,x\n", Options{Categorical: []string{"a"}})
	set, summary := mustRead(t, sc.Read, "a,y\n414,x\n42,x\n", Options{})
	equal(t, set.X.Float32s(), []float32{0, 0, 1, 0, 0, 0})
	wantWarning(t, summary, `none of its categories: "42"`)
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
		for _, header := range []string{"", "yes"} {
			t.Run(name, func(t *testing.T) {
				set, summary := mustRead(t, Read, content, Options{Label: []string{"y"}, Header: header})
				equal(t, set.X.Float32s(), []float32{5, 7, 6})
				wantWarning(t, summary, "row ID, and is left out")
				lines := strings.SplitAfter(content, "\n")
				one, _ := mustRead(t, set.Schema.Read, lines[0]+lines[2], Options{})
				equal(t, one.X.Float32s(), []float32{7})
				equal(t, one.Labels, []int{1})
			})
		}
	}
}
