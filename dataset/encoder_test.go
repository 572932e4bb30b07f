package dataset_test

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"math"
	"strings"
	"testing"
	"time"

	"github.com/mercer/mercer/dataset"
	"github.com/mercer/mercer/dataset/internal/readtest"
	"github.com/mercer/mercer/internal/dev/testkit"
)

const germanHouses = "id;area;town;built;sold;y\n1;1.200,5;Bonn;2020-01-01;True;a\n2;0,5;Köln;2020-01-03;False;b\n"

func encode[Row any](t testing.TB, sc *dataset.Schema, rows ...Row) (*dataset.Set, dataset.Summary, error) {
	t.Helper()
	encoder, err := dataset.NewEncoder[Row](sc)
	if err != nil {
		t.Fatal(err)
	}
	return encoder.Encode(rows...)
}

func TestNamedRowsAreEncodedLikeAFile(t *testing.T) {
	sc := readtest.Schema(t, germanHouses, dataset.Options{Ignore: []string{"id"}})
	want, _ := readtest.Read(t, sc.Read, "area;town;built;sold\n1,234;Köln;2020-01-02;True\n;Ulm;;False\n", dataset.Options{})
	check := func(set *dataset.Set, summary dataset.Summary, err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		testkit.Equal(t, set.X.Float32s(), want.X.Float32s())
		readtest.Warns(t, summary, `input: column "town" has values that were rare or absent in training`)
		readtest.Warns(t, summary, "filled in 2 missing values")
	}
	type place struct {
		City string `json:"town,omitempty"`
	}
	type house struct {
		place
		Size   *float32 `mercer:"area" json:"size"`
		Built  *time.Time
		Sold   bool
		Photos []byte `json:"-"`
	}
	day := time.Date(2020, 1, 2, 0, 0, 0, 0, time.UTC)
	first, second := house{place{"Köln"}, new(float32(1.234)), &day, true, nil}, house{place: place{"Ulm"}}
	check(encode(t, sc, first, second))
	check(encode(t, sc, &first, &second))
	check(encode(t, sc,
		map[string]string{"Area": "1,234", "town": " köln", "built": "2 Jan 2020", "sold": "true"},
		map[string]string{"area": "NA", "town": "Ulm", "built": "", "sold": "False"}))
	for _, area := range []any{1.234, json.Number("1.234"), "1,234"} {
		check(encode(t, sc,
			map[string]any{"area": area, "town": "Köln", "built": day, "sold": true, "id": []int{}},
			map[string]any{"area": math.NaN(), "town": "Ulm", "built": nil, "sold": false}))
	}
}

func TestBadRowsNameTheField(t *testing.T) {
	type row = map[string]any
	sc := decodeSchema(t, storedSchema)
	good := row{"size": 1, "town": "Bonn", "y": -1, "note": ""}
	set, summary, err := encode(t, sc, good)
	testkit.Equal(t, err, nil)
	testkit.Equal(t, set.Labels, []int{0})
	readtest.Warns(t, summary, `does not have: "note"`)
	for want, bad := range map[string]row{
		`input: row 2: column "size" holds "big", but in training it held numbers`: {"size": "big", "town": "Bonn"},
		`row 2: the row lacks 1 column that the model needs: "town"`:               {"size": 1},
		`row 2: the row lacks 2 columns`:                                           nil,
		`row 2: column "town": it holds a map`:                                     {"size": 1, "town": row{}},
		`two fields stand for column "size"`:                                       {"size": 1, "Size": 2, "town": "Bonn"},
		"which is infinite":                                                        {"size": math.Inf(1), "town": "Bonn"},
		"too large for float32":                                                    {"size": 1e60, "town": "Bonn"},
	} {
		_, _, err := encode(t, sc, good, bad)
		testkit.Fails(t, err, want)
	}
	_, err = dataset.NewEncoder[[]float64](sc)
	testkit.Fails(t, err, "must be a struct or a map")
	_, err = dataset.NewEncoder[row](dataset.NumericSchema([]int{2}, nil, 1))
	testkit.Fails(t, err, "not trained from a table")
}

// BenchmarkEncode encodes one row in each call, as a service does. It has 8 numbers, 3 categories and a time.
func BenchmarkEncode(b *testing.B) {
	type house struct {
		A, B, C, D, E, F, G, H float64
		Town, Street, Kind     string
		Listed                 time.Time
	}
	sc := readtest.Schema(b, readtest.Table("a,b,c,d,e,f,g,h,town,street,kind,listed,y", 600, func(i int) string {
		return strings.Repeat(fmt.Sprint(i%97, ".5,"), 8) + fmt.Sprintf("t%d,s%d,k%d,2024-%02d-01,%d",
			i%50, i%200, i%3, 1+i%12, i%2)
	}), dataset.Options{})
	one := house{1.25, 2, 3.75, 41.125, 5, 66.6, 7, 8.5, "t7", "s150", "k1",
		time.Date(2024, 3, 5, 9, 30, 0, 0, time.UTC)}
	var decoded map[string]any
	text, err := json.Marshal(one)
	testkit.Equal(b, cmp.Or(err, json.Unmarshal(bytes.ToLower(text), &decoded)), nil)
	decoded["listed"] = "2024-03-05T09:30:00Z"
	b.Run("struct", func(b *testing.B) { benchmarkEncode(b, sc, one) })
	b.Run("map", func(b *testing.B) { benchmarkEncode(b, sc, decoded) })
}

func benchmarkEncode[Row any](b *testing.B, sc *dataset.Schema, row Row) {
	encoder, err := dataset.NewEncoder[Row](sc)
	testkit.Equal(b, err, nil)
	b.ReportAllocs()
	for b.Loop() {
		if _, summary, err := encoder.Encode(row); err != nil || summary.Warnings != nil {
			b.Fatal(err, summary.Warnings)
		}
	}
}
