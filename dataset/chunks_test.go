package dataset

import (
	"fmt"
	"io"
	"runtime"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/pkg/errors"
)

func TestDecodeReadsLikeAFile(t *testing.T) {
	want, _ := mustRead(t, Read, cleanTable, Options{})
	for _, content := range []string{gzipped(cleanTable), strings.ReplaceAll(cleanTable, "\n", "\r\n")} {
		set, summary, err := Decode("upload", iotest.OneByteReader(strings.NewReader(content)), Options{})
		equal(t, err, nil)
		equal(t, set.Schema, want.Schema)
		equal(t, set.X.Float32s(), want.X.Float32s())
		equal(t, summary.Path, "upload")
	}
	bad := iotest.OneByteReader(strings.NewReader("size,town,price\r\n1,Bonn,2\r\nbig,Bonn,2\r\n"))
	_, _, err := want.Schema.Decode("upload", bad, Options{})
	wantError(t, err, `upload:3: column "size" holds "big"`)

	broken := io.MultiReader(strings.NewReader(cleanTable+"1,Bonn,2,te"), iotest.ErrReader(errors.New("hung up")))
	_, _, err = want.Schema.Decode("upload", broken, Options{})
	wantError(t, err, "upload: the file is damaged or cut short: hung up")
}

func TestChunksAddUpToTheWholeFile(t *testing.T) {
	const rows = 10_000
	for name, test := range map[string]struct{ training, content string }{
		"table": {cleanTable, "Sales\n" + generated("kind,size,town,price,note", rows, func(i int) string {
			town := []string{"Bonn", "", "Ulm"}[i%3]
			return fmt.Sprintf("kind%d,%d,%s,%d,\"two\nlines\"", i/3000, i%5, town, i)
		}) + "Source: us\n"},
		"LIBSVM": {"1 1:1 3:1\n0 2:1\n", generated("", rows, func(i int) string {
			return fmt.Sprint(i%2, []string{" 1:0.5", " 3:1 9:1", ""}[i/4000])
		})},
	} {
		t.Run(name, func(t *testing.T) {
			sc, path := stored(t, test.training, Options{}), writeFile(t, test.content)
			whole, want := mustReadPath(t, sc.Read, path, Options{})
			var x []float32
			var classes []string
			chunks := 0
			got, err := sc.ReadChunks(path, Options{}, func(chunk Chunk) error {
				x = append(x, chunk.Set.X.Float32s()...)
				classes = append(classes, pick(chunk.Set.Classes, chunk.Set.Labels)...)
				chunks++
				return nil
			})
			equal(t, err, nil)
			equal(t, chunks, 3)
			equal(t, slices.Equal(x, whole.X.Float32s()) && slices.Equal(classes, pick(whole.Classes, whole.Labels)),
				true)
			slices.Sort(got.Warnings)
			slices.Sort(want.Warnings)
			equal(t, got, want)
		})
	}
}

// endless repeats a row for ever.
type endless string

func (row endless) Read(buffer []byte) (int, error) { return copy(buffer, row), nil }

func TestChunksTakeConstantMemory(t *testing.T) {
	training := generated("town,a,y", 6000, func(i int) string { return fmt.Sprintf("t%d,%d,%d", i%2000, i%7, i%2) })
	content := io.MultiReader(strings.NewReader("town,a\n"), endless("t7,1.5\n"))
	enough := errors.New("enough")
	rows := 0
	_, err := stored(t, training, Options{}).DecodeChunks("pipe", content, Options{}, func(chunk Chunk) error {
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
	equal(t, err, enough)
}

func TestKeptCellsStayAsTheyAre(t *testing.T) {
	sc := stored(t, "a,y\n1,x\n9,z\n", Options{})
	var got Chunk
	use := func(chunk Chunk) error {
		got = chunk
		return nil
	}
	const content = "id,a\n007,1.50\n,\nNA,2\n"
	summary, err := sc.DecodeChunks("pipe", strings.NewReader(content), Options{Keep: []string{"2", "ID"}}, use)
	equal(t, err, nil)
	equal(t, got.KeptNames, []string{"a", "id"})
	equal(t, got.Kept, [][]string{{"1.50", "007"}, {"", ""}, {"2", "NA"}})
	equal(t, got.Set.X.Float32s(), []float32{1.5, 5, 2})
	equal(t, summary.Warnings, []string{`pipe: filled in 1 missing value: 1 in column "a"`})

	_, err = sc.ReadChunks(writeFile(t, content), Options{Keep: []string{"key"}}, use)
	wantError(t, err, `--keep "key" is not a column`)
	_, _, err = sc.Read(writeFile(t, content), Options{Keep: []string{"id"}})
	wantError(t, err, "--keep does not apply")
}
