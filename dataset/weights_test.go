package dataset

import "testing"

const weighted = "x,y,w\n1,a,2\n2,b,0.5\n3,,junk\n4,a,0\n"

func TestWeightsAreNoFeatureAndSkipUnlabelledRows(t *testing.T) {
	set, summary := mustRead(t, Read, weighted, Options{Weight: "w"})
	equal(t, set.Weights, []float64{2, 0.5, 0})
	equal(t, set.Schema.RowShape, []int{1})
	equal(t, summary.LabelNames, []string{"y"})
	equal(t, summary.Weight, "w")
}

func TestTheSchemaRemembersTheWeights(t *testing.T) {
	sc := stored(t, weighted, Options{Weight: "3"})
	set, _ := mustRead(t, sc.Read, "w,y,x\n3,a,1\n4,b,2\n", Options{})
	equal(t, set.Weights, []float64{3, 4})

	set, summary := mustRead(t, sc.Read, "x,y\n1,a\n2,b\n", Options{Labelled: true, Weight: "w"})
	equal(t, set.Weights, nil)
	wantWarning(t, summary, "count alike")

	for _, toPredict := range []string{"x\n1\n2\n", "x,w\n1,\n2,-1\n"} {
		set, summary = mustRead(t, sc.Read, toPredict, Options{})
		equal(t, set.Len(), 2)
		wantWarning(t, summary, "")
	}

	encoder, err := NewEncoder[map[string]string](sc)
	equal(t, err, nil)
	set, _, err = encoder.Encode(map[string]string{"x": "1", "y": "a", "w": "7"})
	equal(t, err, nil)
	equal(t, set.Weights, []float64{7})
}

func TestATestFileMayBringWeightsOfItsOwn(t *testing.T) {
	const test = "x,w,y\n1,3,a\n2,4,b\n"
	for _, sc := range []*Schema{
		stored(t, "x,y\n1,a\n2,b\n", Options{}),
		stored(t, test, Options{Ignore: []string{"w"}}),
		NumericSchema([]int{1}, []string{"a", "b"}, 0),
	} {
		set, summary := mustRead(t, sc.Read, test, Options{Weight: "w"})
		equal(t, set.Weights, []float64{3, 4})
		wantWarning(t, summary, "")
	}
	_, _, err := stored(t, test, Options{}).Read(writeFile(t, test), Options{Weight: "w"})
	wantError(t, err, `--weight cannot change column "w"`)
}

func TestAFileWithoutNamesMayLackItsWeights(t *testing.T) {
	sc := stored(t, "0,5,2\n1,6,3\n", Options{Label: []string{"1"}, Weight: "3"})
	set, _ := mustRead(t, sc.Read, "1,5\n0,6\n", Options{Labelled: true})
	equal(t, set.Labels, []int{1, 0})
	_, _, err := sc.Read(writeFile(t, "1,5\n0,6\n"), Options{})
	wantError(t, err, "the label or the weight")
}

func TestABadWeightNamesItsLine(t *testing.T) {
	sc := stored(t, weighted, Options{Weight: "w"})
	for _, weight := range []string{"", "NA", "-1", "heavy", "inf"} {
		path := writeFile(t, "x,y,w\n1,a,2\n2,b,"+weight+"\n3,b,1\n")
		for _, read := range []readFunc{Read, sc.Read} {
			_, _, err := read(path, Options{Weight: "w"})
			wantError(t, err, `data:3: column "w" holds`)
		}
	}
	_, _, err := Read(writeFile(t, "x,y,w\n1,a,0\n2,b,0\n"), Options{Weight: "w"})
	wantError(t, err, "0 in every row")
	_, _, err = Read(writeFile(t, weighted), Options{Weight: "w", Label: []string{"w"}})
	wantError(t, err, "both --label and --weight")
}
