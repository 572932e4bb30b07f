package dataset_test

import (
	"testing"

	"github.com/mercer/mercer/dataset"
	"github.com/mercer/mercer/dataset/internal/readtest"
	"github.com/mercer/mercer/internal/dev/testkit"
)

func TestARowIsReadAsTrainingWrote(t *testing.T) {
	const (
		german  = "pay\tyears\ty\n3.100\t4,5\ta\n8.250\t2\tb\n"
		english = "size,n,y\n0.5,2,a\n4.25,7,b\n"
		percent = "use,n,y\n30%,1,a\n62.5%,2,b\n"
		points  = "use,n,y\n30,1,a\n62.5,2,b\n"
	)
	for name, test := range map[string]struct {
		training, header, row, neighbour, warning string
		want                                      float32
	}{
		"thousands":            {german, "pay\tyears", "6.500\t5", "3.000\t4,5", "", 6500},
		"the other mark":       {german, "pay,years", "6500.5,5", "3000,4.5", "", 6500.5},
		"a column of integers": {"n;x;y\n900;1,5;a\n5000;2;b\n", "n;x", "1.250;2", "1000;1,5", "", 1250},
		"saved in German":      {english, "size;n", "1,250;3", "2,5;3", "", 1.25},
		"an outlier":           {english, "size,n", `"1,250",3`, "2.5,3", `"size" holds "1,250", far outside`, 1250},
		"% left off":           {percent, "use,n", "45,1", "50%,1", `"use" lacks the % sign`, 0.45},
		"% as a fraction":      {percent, "use,n", "0.45,1", "50%,1", `"use" lacks the % sign`, 0.45},
		"% added to points":    {points, "use,n", "45%,1", "50,1", `"use" has a % sign`, 45},
		"% added to fractions": {"use,n,y\n0.3,1,a\n0.9,2,b\n", "use,n", "45%,1", "0.5,1", `"use" has a % sign`, 0.45},
		"$ left off":           {"a,n,y\n$(3),1,a\n$9,2,b\n", "a,n", "-2,1", "$5,1", "", -2},
		"day first": {"on,n,y\n01/02/2024,1,a\n31/03/2024,2,b\n", "on,n", "02/03/2024,1", "13/02/2024,1",
			"", 1709337600},
	} {
		t.Run(name, func(t *testing.T) {
			sc := readtest.Schema(t, test.training, dataset.Options{})
			for _, rest := range []string{"", test.neighbour} {
				set, summary := readtest.Read(t, sc.Read, test.header+"\n"+test.row+"\n"+rest, dataset.Options{})
				testkit.Equal(t, set.X.Float32s()[0], test.want)
				readtest.Warns(t, summary, test.warning)
			}
		})
	}
	for want, test := range map[string][2]string{
		`1.25 if Decimal is "." and 1250`: {"a,b,y\n0,1.5,x\n5000,2,z\n", "a;b\n1.250;2\n7;1,5\n"},
		"which is 0.5% or 50%":            {"use,n,y\n0%,1,a\n100%,2,b\n", "use,n\n45,1\n0.5,1\n"},
		"in training it was in $":         {"a,n,y\n$3,1,a\n$9,2,b\n", "a,n\n€4,1\n"},
		"in training it held dates":       {"on,n,y\n01/02/2024,1,a\n31/03/2024,2,b\n", "on,n\n03/31/2024,1\n31/03/2024,1\n"},
	} {
		_, _, err := readtest.Schema(t, test[0], dataset.Options{}).Read(readtest.File(t, test[1]), dataset.Options{})
		testkit.Fails(t, err, want)
	}
	set, _ := readtest.Read(t, readtest.Schema(t, german, dataset.Options{}).Read, "pay\tyears\n6.500\t5\n", dataset.Options{Decimal: "."})
	testkit.Equal(t, set.X.Float32s()[0], 6.5)

	_, _, err := dataset.Read(readtest.File(t, percent+"45,3,a\n"), dataset.Options{})
	testkit.Fails(t, err, `data:4: column "use" holds "45", but other values have a % sign`)
}

func TestTargetsAreReadAsTrainingWrote(t *testing.T) {
	sc := readtest.Schema(t, "x\trent\n1\t801,5\n2\t1.900,25\n3\t950\n", dataset.Options{})
	set, _ := readtest.Read(t, sc.Read, "x\trent\n2\t1.200\n", dataset.Options{})
	testkit.Equal(t, set.Targets.Float64s(), []float64{1200})
}

func TestValuesFarOutsideTrainingAreNamed(t *testing.T) {
	sc := readtest.Schema(t, "on,size,y\n2024-01-01,10,a\n2024-01-31,20,b\n", dataset.Options{})
	testkit.Equal(t, sc.Columns[1].Range, &dataset.Range{Low: 10, High: 20})
	for row, want := range map[string]string{
		"2024-02-10,24": "",
		"2024-04-01,15": `data:2: column "on" holds "2024-04-01", far outside training's 2023-12-29 00:00:00 to ` +
			`2024-02-07`,
		"2024-01-05,-3": `column "size" holds "-3", far outside training's 10 to 20`,
	} {
		_, summary := readtest.Read(t, sc.Read, "on,size\n"+row, dataset.Options{})
		readtest.Warns(t, summary, want)
		testkit.Equal(t, len(summary.Warnings), min(1, len(want)))
	}
}
