package parquet_test

import (
	"bytes"
	"cmp"
	"io"
	"os"
	"strings"
	"testing"

	"github.com/mercer/mercer/dataset"
	"github.com/mercer/mercer/dataset/cell"
	"github.com/mercer/mercer/dataset/internal/lists"
	"github.com/mercer/mercer/dataset/internal/readtest"
	"github.com/mercer/mercer/dataset/parquet"
	"github.com/mercer/mercer/internal/dev/testkit"
)

// cellsOf returns some columns of a file, as they are handed over.
func cellsOf(t *testing.T, content []byte, number string, names ...string) (rows [][]cell.Value) {
	t.Helper()
	sc := readtest.Schema(t, number+",y\n1,a\n,a\n2,b\n", dataset.Options{})
	_, err := sc.DecodeChunks("data", bytes.NewReader(content), dataset.Options{Keep: names}, func(c dataset.Chunk) error {
		for i, texts := range c.Kept {
			rows = append(rows, nil)
			for j, text := range texts {
				rows[len(rows)-1] = append(rows[len(rows)-1], cell.Value{Text: text, Type: c.KeptTypes[i][j]})
			}
		}
		return nil
	})
	testkit.Must(t, err)
	return rows
}

func types(t *testing.T) []byte {
	content, err := os.ReadFile("../../testdata/orders/types.parquet")
	testkit.Must(t, err)
	return content
}

var names = strings.Fields("1 big small half single money date zoned took place.town place.floor list raw")

func TestEveryTypeIsRead(t *testing.T) {
	rows := cellsOf(t, types(t), "small", names...)
	texts := func(row []cell.Value) string {
		return strings.Join(lists.Map(row, func(v cell.Value) string { return v.Text }), "|")
	}
	testkit.Equal(t, lists.Map(rows, texts), []string{
		`7|18446744073709551615|-3|0.5|0.1|-12.50|1969-12-31|2024-01-31T09:00:00.25Z|1h30m0s| York |2|["1","2"]|ff00`,
		`3|1|4||2||||||||`,
	})
}

func TestWhatIsWrittenReadsBack(t *testing.T) {
	rows := cellsOf(t, types(t), "small", names[1:]...)
	var file bytes.Buffer
	w := parquet.NewWriter(&file, names[1:])
	testkit.Must(t, cmp.Or(w.Write(rows), w.Write(rows[1:]), w.Close()))
	rows[0][0].Type, rows[1][0].Type, rows[0][7].Type, rows[0][4].Text = cell.Text, cell.Text, cell.Text, "-12.5"
	testkit.Equal(t, cellsOf(t, file.Bytes(), "small", names[1:]...), append(rows, rows[1]))

	w = parquet.NewWriter(io.Discard, []string{"id"})
	testkit.Must(t, w.Write([][]cell.Value{{cell.OfNumber("1")}}))
	testkit.Fails(t, w.Write([][]cell.Value{{cell.OfNumber("1.5")}}), `column "id" holds "1.5"`)
}

func TestDamageIsAnErrorAndNoPanic(t *testing.T) {
	content, err := os.ReadFile("../../testdata/orders/orders.parquet")
	testkit.Must(t, err)
	_, _, err = dataset.Decode("data", bytes.NewReader(content[:len(content)/2]), dataset.Options{})
	testkit.Fails(t, err, "data: the Parquet file is damaged or cut short")
	refused := 0
	for at := len(content) / 5; at < len(content); at += 23 {
		damaged := bytes.Clone(content)
		damaged[at] ^= 0x55
		if _, _, err := dataset.Decode("data", bytes.NewReader(damaged), dataset.Options{}); err != nil {
			refused++
		}
	}
	if refused < 20 {
		t.Errorf("only %d damaged files were refused", refused)
	}
	_, _, err = dataset.Decode("data", bytes.NewReader(content), dataset.Options{Memory: 100})
	testkit.Fails(t, err, "60 rows of", "needs Memory")
}
