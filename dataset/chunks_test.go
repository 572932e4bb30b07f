package dataset_test

import (
	"fmt"
	"io"
	"runtime"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/pkg/errors"
	"github.com/mercer/mercer/dataset"
	"github.com/mercer/mercer/dataset/internal/readtest"
	"github.com/mercer/mercer/internal/dev/testkit"
	"github.com/mercer/mercer/internal/engine/dense"
)

const cleanTable = "size,town,price,kind\n1.5,Köln,1200,tea\n-2.25,Bonn,30,café\n3,Köln,4500.5,tea\n0.125,Bonn,7,café\n"

func TestDecodeReadsLikeAFile(t *testing.T) {
	want, _ := readtest.Read(t, dataset.Read, cleanTable, dataset.Options{})
	for _, content := range []string{readtest.Gzip(cleanTable), strings.ReplaceAll(cleanTable, "\n", "\r\n")} {
		set, summary, err := dataset.Decode("upload", iotest.OneByteReader(strings.NewReader(content)), dataset.Options{KeepRare: true})
		testkit.Equal(t, err, nil)
		testkit.Equal(t, set.Schema, want.Schema)
		testkit.Equal(t, set.X.Float32s(), want.X.Float32s())
		testkit.Equal(t, summary.Path, "upload")
	}
	bad := iotest.OneByteReader(strings.NewReader("size,town,price\r\n1,Bonn,2\r\nbig,Bonn,2\r\n"))
	_, _, err := want.Schema.Decode("upload", bad, dataset.Options{})
	testkit.Fails(t, err, `upload:3: column "size" holds "big"`)

	broken := io.MultiReader(strings.NewReader(cleanTable+"1,Bonn,2,te"), iotest.ErrReader(errors.New("hung up")))
	_, _, err = want.Schema.Decode("upload", broken, dataset.Options{})
	testkit.Fails(t, err, "upload: the file is damaged or cut short: hung up")
}

func TestChunksAddUpToTheWholeFile(t *testing.T) {
	const rows = 10_000
	for name, test := range map[string]struct{ training, content string }{
		"table": {cleanTable, "Sales\n" + readtest.Table("kind,size,town,price,note", rows, func(i int) string {
			town := []string{"Bonn", "", "Ulm"}[i%3]
			return fmt.Sprintf("kind%d,%d,%s,%d,\"two\nlines\"", i/3000, i%5, town, i)
		}) + "Source: us\n"},
		"LIBSVM": {"1 1:1 3:1\n0 2:1\n", readtest.Table("", rows, func(i int) string {
			return fmt.Sprint(i%2, []string{" 1:0.5", " 3:1 9:1", ""}[i/4000])
		})},
	} {
		t.Run(name, func(t *testing.T) {
			sc, path := readtest.Schema(t, test.training, dataset.Options{}), readtest.File(t, test.content)
			whole, want := readtest.ReadPath(t, sc.Read, path, dataset.Options{})
			var x []float32
			var classes []string
			chunks := 0
			got, err := sc.ReadChunks(path, dataset.Options{}, func(chunk dataset.Chunk) error {
				x = append(x, chunk.Set.X.Float32s()...)
				classes = append(classes, dense.Pick(chunk.Set.Classes, chunk.Set.Labels)...)
				chunks++
				return nil
			})
			testkit.Equal(t, err, nil)
			testkit.Equal(t, chunks, 3)
			testkit.Equal(t, slices.Equal(x, whole.X.Float32s()) && slices.Equal(classes, dense.Pick(whole.Classes, whole.Labels)),
				true)
			slices.Sort(got.Warnings)
			slices.Sort(want.Warnings)
			testkit.Equal(t, got, want)
		})
	}
}

// endless repeats a row for ever.
type endless string

func (row endless) Read(buffer []byte) (int, error) { return copy(buffer, row), nil }

func TestChunksTakeConstantMemory(t *testing.T) {
	training := readtest.Table("town,a,y", 6000, func(i int) string { return fmt.Sprintf("t%d,%d,%d", i%2000, i%7, i%2) })
	content := io.MultiReader(strings.NewReader("town,a\n"), endless("t7,1.5\n"))
	enough := errors.New("enough")
	rows := 0
	_, err := readtest.Schema(t, training, dataset.Options{}).DecodeChunks("pipe", content, dataset.Options{}, func(chunk dataset.Chunk) error {
		var memory runtime.MemStats
		runtime.GC()
		if runtime.ReadMemStats(&memory); memory.HeapAlloc > 40<<20 {
			return errors.Errorf("the heap holds %d bytes after %d rows", memory.HeapAlloc, rows)
		}
		if rows += chunk.Set.Len(); rows > 30_000 {
			return enough
		}
		return nil
	})
	testkit.Equal(t, err, enough)
}

func TestKeptCellsStayAsTheyAre(t *testing.T) {
	sc := readtest.Schema(t, "a,y\n1,x\n9,z\n", dataset.Options{})
	var got dataset.Chunk
	use := func(chunk dataset.Chunk) error {
		got = chunk
		return nil
	}
	const content = "id,a\n007,1.50\n,\nNA,2\n"
	summary, err := sc.DecodeChunks("pipe", strings.NewReader(content), dataset.Options{Keep: []string{"2", "ID"}}, use)
	testkit.Equal(t, err, nil)
	testkit.Equal(t, got.KeptNames, []string{"a", "id"})
	testkit.Equal(t, got.Kept, [][]string{{"1.50", "007"}, {"", ""}, {"2", "NA"}})
	testkit.Equal(t, got.Set.X.Float32s(), []float32{1.5, 5, 2})
	testkit.Equal(t, summary.Warnings, []string{`pipe: filled in 1 missing value: 1 in column "a"`})

	_, err = sc.ReadChunks(readtest.File(t, content), dataset.Options{Keep: []string{"key"}}, use)
	testkit.Fails(t, err, `Keep "key" is not a column`)
	_, _, err = sc.Read(readtest.File(t, content), dataset.Options{Keep: []string{"id"}})
	testkit.Fails(t, err, "Keep does not apply")
}
