package format_test

import (
	"strings"
	"testing"

	"github.com/mercer/mercer/dataset"
	"github.com/mercer/mercer/dataset/internal/readtest"
	"github.com/mercer/mercer/internal/dev/testkit"
	"gorgonia.org/tensor"
)

func TestASizeIsRefusedBeforeItIsHeld(t *testing.T) {
	zeros, rows := strings.Repeat("\x00", 48<<20), "a,b,c,y\n"+strings.Repeat("1.5,2.5,3.5,4.5\n", 4<<20)
	packed := readtest.Gzip(readtest.NPY("<f8", "False", "1048576, 6", zeros))
	for want, content := range map[string]string{
		"1048576 rows of 5 features":   packed,
		"but more bytes follow":        readtest.Gzip(readtest.NPY("<f8", "False", "10, 3", zeros)),
		"but 50331648 bytes follow":    readtest.NPY("<f8", "False", "1048577, 6", zeros),
		"damaged or cut short":         packed[:len(packed)-100],
		"above the limit of 2 GiB":     readtest.Gzip(readtest.NPY("<f8", "False", "100000000, 6", zeros)),
		"rows of 3 features take 0.04": rows,
		"and working on them needs":    readtest.Gzip(rows),
		"rows need Memory 0.0":         "a,y\n" + strings.Repeat(strings.Repeat("word ", 200)+",1\n", 1<<16),
	} {
		path, options := readtest.File(t, content), dataset.Options{Memory: 32 << 20}
		if strings.Contains(want, "follow") || strings.Contains(want, "short") {
			options.Memory = 1 << 30
		}
		allocated := testkit.Allocated(func() {
			_, _, err := dataset.Read(path, options)
			testkit.Fails(t, err, want)
		})
		limit := 4 << 20
		if !strings.Contains(want, "5 features") && options.Memory < 1<<30 {
			limit = 100 << 20 // the first rows of text are parsed, and most of that is garbage
		}
		testkit.AtMost(t, "the allocation for "+want, float64(allocated), float64(limit))
	}
}

func TestNPYAsGorgoniaWritesIt(t *testing.T) {
	var file strings.Builder
	testkit.Must(t, tensor.New(tensor.WithShape(2, 2), tensor.WithBacking([]float32{1.5, 0, 2.5, 1})).WriteNpy(&file))
	set, _ := readtest.Read(t, dataset.Read, file.String(), dataset.Options{})
	testkit.Equal(t, set.X.Float32s(), []float32{1.5, 2.5})
}

func BenchmarkLongLine(b *testing.B) {
	content := "a,b,y\n1,x,a\n2," + strings.Repeat("x", 7<<20) + ",b\n"
	for b.Loop() {
		_, _, err := dataset.Decode("data", strings.NewReader(content), dataset.Options{})
		testkit.Must(b, err)
	}
}
