package dataset

import (
	"fmt"
	"strings"
	"testing"
)

func TestManyCategoriesAreRefusedWithTheirSize(t *testing.T) {
	path := writeFile(t, generated("town,y", 100_000, func(i int) string {
		return fmt.Sprintf("t%d,%d",
			i%9000, i%2)
	}))
	allocatesAtMost(t, 256<<20, func() {
		_, _, err := Read(path, Options{Memory: 3 << 30})
		wantError(t, err, `take 3.35 GiB, and working on them needs --memory 6.71 or more; column "town" has 9000`)
	})
}

func TestUnusedIndicesCostNothing(t *testing.T) {
	content := strings.Repeat("1 2:0.5 100000:1\n0 7:3\n", 300)
	var sc *Schema
	allocatesAtMost(t, 4<<20, func() { sc = stored(t, content, Options{DropUnused: true}) })
	set, summary := mustRead(t, sc.Read, "1 7:2 8:1 100000:1\n", Options{})
	equal(t, set.X.Float32s(), []float32{0, 2, 1})
	wantWarning(t, summary, "no row of the training file has")

	equal(t, stored(t, "1 1:1\n0 5000:1\n", Options{}).RowShape, []int{5000})
	equal(t, stored(t, "1 1:1\n0 500:1\n", Options{DropUnused: true}).RowShape, []int{500})
}
