package dataset_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/mercer/mercer/dataset"
	"github.com/mercer/mercer/dataset/internal/readtest"
	"github.com/mercer/mercer/internal/dev/testkit"
)

func TestManyCategoriesAreNumbered(t *testing.T) {
	const rows, towns = 100_000, 12_000
	table := readtest.Table("town,y", rows, func(i int) string { return fmt.Sprintf("t%d,%d", i%towns, i%2) })
	set, _ := readtest.Read(t, dataset.Read, table, dataset.Options{Group: dataset.None})
	testkit.Equal(t, set.Schema.RowShape, []int{257})
	testkit.Must(t, set.Schema.Validate())
	town := set.Schema.Columns[0]
	for _, row := range []int{0, 255, 256, towns - 1} {
		features := set.X.Float32s()[row*257:][:257]
		place := slices.Index(features[:256], 1)
		if features[256] > 0 {
			place = 255 + int(features[256])
		}
		testkit.Equal(t, slices.Concat(town.Categories, town.Numbered)[place], fmt.Sprint("t", row))
	}
	small, _ := readtest.Read(t, dataset.Read, table, dataset.Options{Group: dataset.None, Memory: 64 << 20})
	testkit.Equal(t, small.Schema.RowShape, []int{65})
}

func TestARareCategoryIsNotNamed(t *testing.T) {
	path := readtest.File(t, "town,owner,y\nUlm,Ada,1\nUlm,Ada,0\nUlm,Bo,1\nBonn,Cy,0\nBonn,Cy,1\n")
	set, summary, err := dataset.Read(path, dataset.Options{})
	testkit.Must(t, err)
	testkit.Equal(t, set.Schema.Columns[0].Categories, []string{"Ulm"})
	testkit.Equal(t, set.X.Float32s(), []float32{1, 1, 1, 0, 0})
	readtest.Warns(t, summary, `column "owner" is left out: none of its values is in 3 rows`)

	set, _, err = dataset.Read(path, dataset.Options{KeepRare: true})
	testkit.Must(t, err)
	testkit.Equal(t, set.Schema.RowShape, []int{5})
}
