package dataset_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/mercer/mercer/dataset"
	"github.com/mercer/mercer/dataset/internal/readtest"
	"github.com/mercer/mercer/internal/dev/testkit"
)

func TestManyCategoriesAreRefusedWithTheirSize(t *testing.T) {
	path := readtest.File(t, readtest.Table("town,y", 100_000, func(i int) string {
		return fmt.Sprintf("t%d,%d",
			i%9000, i%2)
	}))
	testkit.AtMost(t, "the allocation", float64(testkit.Allocated(func() {
		_, _, err := dataset.Read(path, dataset.Options{Memory: 1 << 29})
		testkit.Fails(t, err, `take 3.35 GiB, and working on them needs Memory 6.71 GiB or more; column "town" has 9000`)
	})), 256<<20)
}

func TestTheRarestCategoriesGoWhenMemoryIsShort(t *testing.T) {
	// 999 towns come four times each and 3000 others once. Every shop is rarer than a common town.
	table := readtest.Table("town,shop,y", 4*999+3000, func(i int) string {
		town := i
		if i >= 3000 {
			town = 3000 + i%999
		}
		return fmt.Sprintf("t%d,s%d,%d", town, i/2, i%2)
	})
	opts := dataset.Options{Categorical: []string{"town", "shop"}, Memory: 64 << 20}
	set, summary := readtest.Read(t, dataset.Read, table, opts)
	readtest.Warns(t, summary, "its 7497 categories needs more Memory, so only the commonest 1000 have one")
	testkit.Equal(t, len(summary.Warnings), 1)
	testkit.Equal(t, set.Schema.Columns[0].Features(), 999)
	testkit.Equal(t, set.Schema.Columns[1].Categories, []string{"s0"})

	again, _ := readtest.Read(t, set.Schema.Read, table, dataset.Options{})
	testkit.Equal(t, again.X.Float32s(), set.X.Float32s())
	for row, marked := range map[int]float32{2999: 0, 3000: 1} {
		testkit.Equal(t, slices.Max(set.X.Float32s()[row*1000:][:999]), marked)
	}
}
