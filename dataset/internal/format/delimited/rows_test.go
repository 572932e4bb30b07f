package delimited_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/mercer/mercer/dataset"
	"github.com/mercer/mercer/dataset/internal/readtest"
	"github.com/mercer/mercer/internal/dev/testkit"
)

func TestPredictingGivesARowForEachRow(t *testing.T) {
	one, two := "x,y\n1,2.5\n,3.5\n3,4.5\n", "x,town,y\n1,York,2.5\n,Bath,3.5\n3,York,4.5\n"
	for name, test := range map[string]struct {
		training, later string
		want            []string // of x
	}{
		"one column":          {one, "x\n\n1\n\n \n3\n\n", []string{"", "1", "", "", "3", ""}},
		"no header":           {one, "\n1\n3\n", []string{"", "1", "3"}},
		"empty cells":         {two, "x,town\n,\n1,York\n,\n", []string{"", "1", ""}},
		"an empty line":       {two, "x,town\n1,York\n\n3,Bath\n\n\n", []string{"1", "", "3"}},
		"an empty first line": {two, "x,town\n\n1,York\n", []string{"", "1"}},
		"double spacing":      {two, "x,town\n\n1,York\n\n3,Bath\n\n", []string{"1", "3"}},
		"Python on Windows":   {one, "x\r\r\n1\r\r\n3\r\r\n", []string{"1", "3"}},
		"totals":              {two, "x,town\n1,York\nTotal,\n3,Bath\nTotal\nExported today\n", []string{"1", "Total", "3", "Total"}},
		"labels yet to come":  {two, "x,town,y\n1,York,TBD\n3,Bath,12 kg\n", []string{"1", "3"}},
	} {
		t.Run(name, func(t *testing.T) {
			sc, options := readtest.Schema(t, test.training, dataset.Options{}), dataset.Options{EveryRow: true, Keep: []string{"1"}}
			var got []string
			_, err := sc.DecodeChunks("data", strings.NewReader(test.later), options, func(c dataset.Chunk) error {
				testkit.Equal(t, c.Set.Len(), len(c.Kept))
				got = slices.Concat(c.Kept...)
				return nil
			})
			testkit.Must(t, err)
			testkit.Equal(t, got, test.want)
		})
	}
}

func TestLaterTextMayBeInTrainingsEncoding(t *testing.T) {
	sc := readtest.Schema(t, "town,y\nK\xf6ln,a\nBonn,b\n", dataset.Options{Encoding: "windows-1252"})
	for _, later := range []string{"town\nK\xf6ln\n", "town\nKöln\n"} {
		set, _ := readtest.Read(t, sc.Read, later, dataset.Options{})
		testkit.Equal(t, set.X.Float32s(), []float32{0, 1})
	}
}

func TestAStrayQuoteDoesNotPassInSilence(t *testing.T) {
	const top, rest = "x,item,y\n1,disk,a\n2,disk,b\n", "7,disk,a\n8,disk,b\n"
	for rows, warning := range map[string]string{
		"3,\"disk,a\n4,disk,b\n":              "data:4: took the quotation marks as text in 1 row",
		"3,\"big\" disk,a\n4,\"a, b\",b\n":    "took the quotation marks as text",
		"3,5\" disk,a\n4,\"two\nlines\",b\n":  "",
		"3,\"5\" disk, black\",a\n4,disk,b\n": "",
	} {
		set, summary := readtest.Read(t, dataset.Read, top+rows+rest, dataset.Options{})
		testkit.Equal(t, set.Labels, []int{0, 1, 0, 1, 0, 1})
		readtest.Warns(t, summary, warning)
	}
	for content, want := range map[string]string{
		top + "3,\",a\n4,\",b\n" + rest:        "data:4: a quotation mark opens a value that takes in the next rows",
		top + "3,\",a\n\n4,a\n5,\",b\n" + rest: "takes in the next rows",
		top + rest + "\"3\" ,disk,\"a\"\n":     "data:6: a quotation mark opens a value and does not close it",
	} {
		_, _, err := dataset.Read(readtest.File(t, content), dataset.Options{})
		testkit.Fails(t, err, want)
	}
}
