package dataset_test

import (
	"testing"

	"github.com/mercer/mercer/dataset"
	"github.com/mercer/mercer/dataset/internal/readtest"
	"github.com/mercer/mercer/internal/dev/testkit"
)

const weighted = "x,y,w\n1,a,2\n2,b,0.5\n3,,junk\n4,a,0\n"

func TestWeightsAreNoFeatureAndSkipUnlabelledRows(t *testing.T) {
	set, summary := readtest.Read(t, dataset.Read, weighted, dataset.Options{Weight: "w"})
	testkit.Equal(t, set.Weights, []float64{2, 0.5, 0})
	testkit.Equal(t, set.Schema.RowShape, []int{1})
	testkit.Equal(t, summary.LabelNames, []string{"y"})
	testkit.Equal(t, summary.Weight, "w")
}

func TestTheSchemaRemembersTheWeights(t *testing.T) {
	sc := readtest.Schema(t, weighted, dataset.Options{Weight: "3"})
	set, _ := readtest.Read(t, sc.Read, "w,y,x\n3,a,1\n4,b,2\n", dataset.Options{})
	testkit.Equal(t, set.Weights, []float64{3, 4})

	set, summary := readtest.Read(t, sc.Read, "x,y\n1,a\n2,b\n", dataset.Options{Labelled: true, Weight: "w"})
	testkit.Equal(t, set.Weights, nil)
	readtest.Warns(t, summary, "count alike")

	for _, toPredict := range []string{"x\n1\n2\n", "x,w\n1,\n2,-1\n"} {
		set, summary = readtest.Read(t, sc.Read, toPredict, dataset.Options{})
		testkit.Equal(t, set.Len(), 2)
		readtest.Warns(t, summary, "")
	}

	encoder, err := dataset.NewEncoder[map[string]string](sc)
	testkit.Equal(t, err, nil)
	set, _, err = encoder.Encode(map[string]string{"x": "1", "y": "a", "w": "7"})
	testkit.Equal(t, err, nil)
	testkit.Equal(t, set.Weights, []float64{7})
}

func TestATestFileMayBringWeightsOfItsOwn(t *testing.T) {
	const test = "x,w,y\n1,3,a\n2,4,b\n"
	for _, sc := range []*dataset.Schema{
		readtest.Schema(t, "x,y\n1,a\n2,b\n", dataset.Options{}),
		readtest.Schema(t, test, dataset.Options{Ignore: []string{"w"}}),
		dataset.NumericSchema([]int{1}, []string{"a", "b"}, 0),
	} {
		set, summary := readtest.Read(t, sc.Read, test, dataset.Options{Weight: "w"})
		testkit.Equal(t, set.Weights, []float64{3, 4})
		readtest.Warns(t, summary, "")
	}
	_, _, err := readtest.Schema(t, test, dataset.Options{}).Read(readtest.File(t, test), dataset.Options{Weight: "w"})
	testkit.Fails(t, err, `Weight cannot change column "w"`)
}

func TestAFileWithoutNamesMayLackItsWeights(t *testing.T) {
	sc := readtest.Schema(t, "0,5,2\n1,6,3\n", dataset.Options{Label: []string{"1"}, Weight: "3"})
	set, _ := readtest.Read(t, sc.Read, "1,5\n0,6\n", dataset.Options{Labelled: true})
	testkit.Equal(t, set.Labels, []int{1, 0})
	_, _, err := sc.Read(readtest.File(t, "1,5\n0,6\n"), dataset.Options{})
	testkit.Fails(t, err, "the label or the weight")
}

func TestABadWeightNamesItsLine(t *testing.T) {
	sc := readtest.Schema(t, weighted, dataset.Options{Weight: "w"})
	for _, weight := range []string{"", "NA", "-1", "heavy", "inf"} {
		path := readtest.File(t, "x,y,w\n1,a,2\n2,b,"+weight+"\n3,b,1\n")
		for _, read := range []readtest.Func{dataset.Read, sc.Read} {
			_, _, err := read(path, dataset.Options{Weight: "w"})
			testkit.Fails(t, err, `data:3: column "w" holds`)
		}
	}
	_, _, err := dataset.Read(readtest.File(t, "x,y,w\n1,a,0\n2,b,0\n"), dataset.Options{Weight: "w"})
	testkit.Fails(t, err, "0 in every row")
	_, _, err = dataset.Read(readtest.File(t, weighted), dataset.Options{Weight: "w", Label: []string{"w"}})
	testkit.Fails(t, err, "both Label and Weight")
}
