package dataset_test

import (
	"fmt"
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
		_, _, err := dataset.Read(path, dataset.Options{Memory: 3 << 30})
		testkit.Fails(t, err, `take 3.35 GiB, and working on them needs Memory 6.71 GiB or more; column "town" has 9000`)
	})), 256<<20)
}
