package format_test

import (
	"testing"

	"github.com/mercer/mercer/dataset"
	"github.com/mercer/mercer/dataset/internal/readtest"
	"github.com/mercer/mercer/internal/dev/testkit"
)

func TestJSONLinesMayLackKeysAndNestThem(t *testing.T) {
	set, _ := readtest.Read(t, dataset.Read, `{"size": 1.234, "home": {"town": "York"}, "zip": "10115", "y": "a"}

{"size": 2e3, "late": true, "zip": "10115", "home": {"town": null}, "y": "b"}
{"y": "a", "size": NaN, "zip": "10115"}
`, dataset.Options{})
	want, _ := readtest.Read(t, dataset.Read, "size,late,home.town,zip,y\n1.234,,York,10115,a\n2000,True,,10115,b\n,,,10115,a\n", dataset.Options{Categorical: []string{"zip"}})
	testkit.Equal(t, set.Schema, want.Schema)
	testkit.Equal(t, set.X.Float32s(), want.X.Float32s())
	for line, want := range map[string]string{
		`{"x": 1, "y": `:    "data:2: the JSON is damaged or cut short",
		`{"x": 1} {"x": 2}`: "more than one object",
		`[1, 2]`:            "not a JSON object",
		`{"x": 1, "x": 2}`:  `the key "x" comes twice`,
	} {
		_, _, err := dataset.Read(readtest.File(t, `{"x": 0, "y": "a"}`+"\n"+line), dataset.Options{})
		testkit.Fails(t, err, want)
	}
}

func TestJSONMayCountTimeSince1970(t *testing.T) {
	want, _ := readtest.Read(t, dataset.Read, "at,y\n1970-01-02,a\n2024-01-31,b\n", dataset.Options{})
	for read, times := range map[*readtest.Func][2]string{
		new(readtest.Func(dataset.Read)):     {`"86400000"`, `"1706659200000"`},
		new(readtest.Func(want.Schema.Read)): {"86400000", "1706659200"},
	} {
		got, _ := readtest.Read(t, *read, `{"at": `+times[0]+`, "y": "a"}`+"\n"+`{"at": `+times[1]+`, "y": "b"}`, dataset.Options{})
		testkit.Equal(t, got.X.Float32s(), want.X.Float32s())
	}
}
