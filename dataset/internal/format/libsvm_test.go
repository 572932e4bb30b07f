package format_test

import (
	"strings"
	"testing"

	"github.com/mercer/mercer/dataset"
	"github.com/mercer/mercer/dataset/internal/readtest"
	"github.com/mercer/mercer/internal/dev/testkit"
)

func TestLIBSVM(t *testing.T) {
	train, _ := readtest.Read(t, dataset.Read, "# made by hand\n-1\n+1 1:0.5 3:2 # note\n\n-1 qid:4 3:-1 2:7\n", dataset.Options{})
	testkit.Equal(t, train.X.Float32s(), []float32{0, 0, 0, 0.5, 0, 2, 0, 7, -1})
	testkit.Equal(t, train.Classes, []string{"-1", "+1"})
	testkit.Equal(t, train.Labels, []int{0, 1, 0})

	set, summary := readtest.Read(t, train.Schema.Read, "1 2:4 9:1\n", dataset.Options{})
	testkit.Equal(t, set.X.Float32s(), []float32{0, 4, 0})
	testkit.Equal(t, set.Labels, []int{1})
	readtest.Warns(t, summary, "above 3")

	fromZero, _ := readtest.Read(t, dataset.Read, "1 0:1 1:2\n2 2:3\n", dataset.Options{})
	set, _ = readtest.Read(t, fromZero.Schema.Read, "1:5\n", dataset.Options{})
	testkit.Equal(t, set.X.Float32s(), []float32{0, 5, 0})
	testkit.Equal(t, set.Labels, nil)
}

func TestUnusedIndicesCostNothing(t *testing.T) {
	content := strings.Repeat("1 2:0.5 100000:1\n0 7:3\n", 300)
	var sc *dataset.Schema
	testkit.AtMost(t, "the allocation", float64(testkit.Allocated(func() { sc = readtest.Schema(t, content, dataset.Options{}) })), 4<<20)
	set, summary := readtest.Read(t, sc.Read, "1 7:2 8:1 100000:1\n", dataset.Options{})
	testkit.Equal(t, set.X.Float32s(), []float32{0, 2, 1})
	readtest.Warns(t, summary, "no row of the training file has")

	testkit.Equal(t, readtest.Schema(t, "1 1:1\n0 5000:1\n", dataset.Options{Numeric: []string{"1"}}).RowShape, []int{5000})
	testkit.Equal(t, readtest.Schema(t, "1 1:1\n0 500:1\n", dataset.Options{}).RowShape, []int{500})
}

func TestIndicesThatAreKeptCountTowardsTheLimit(t *testing.T) {
	path := readtest.File(t, strings.Repeat("1 100000:1\n", 20000))
	testkit.AtMost(t, "the allocation", float64(testkit.Allocated(func() {
		_, _, err := dataset.Read(path, dataset.Options{Ignore: []string{"1"}})
		testkit.Fails(t, err, "20000 rows of 100000 features")
	})), 64<<20)
}
