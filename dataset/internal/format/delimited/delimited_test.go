package delimited_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/mercer/mercer/dataset"
	"github.com/mercer/mercer/dataset/internal/frame"
	"github.com/mercer/mercer/dataset/internal/readtest"
	"github.com/mercer/mercer/internal/dev/testkit"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"
)

const cleanTable = "size,town,price,kind\n1.5,Köln,1200,tea\n-2.25,Bonn,30,café\n3,Köln,4500.5,tea\n0.125,Bonn,7,café\n"

func TestResavedTablesReadAlike(t *testing.T) {
	swap := func(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(cleanTable) }
	_, body, _ := strings.Cut(cleanTable, "\n")
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(swap(",", "\t", "\n", "\r\n"))
	latin, _ := charmap.Windows1252.NewEncoder().String(cleanTable)
	for name, test := range map[string]struct {
		content string
		warning string
		opts    dataset.Options
	}{
		"clean":             {content: cleanTable},
		"no header":         {content: body},
		"gzip":              {content: readtest.Gzip(cleanTable)},
		"byte-order mark":   {content: "\ufeff" + cleanTable},
		"UTF-16":            {content: utf16},
		"Windows-1252":      {content: latin, opts: dataset.Options{Encoding: "windows-1252"}},
		"CR":                {content: swap("\n", "\r")},
		"empty rows":        {content: swap("\n", "\n\n,,,\n")},
		"decimal commas":    {content: swap(",", ";", ".", ",")},
		"and no header":     {content: strings.NewReplacer(",", ";", ".", ",").Replace(body)},
		"and spaces":        {content: swap(",", " ", ".", ",")},
		"runs of spaces":    {content: swap(",", " \t  ", "\n", " \n  ")},
		"pipes":             {content: swap(",", " | ")},
		"own separator":     {content: swap(",", "~"), opts: dataset.Options{Separator: "~"}},
		"quoted":            {content: `"` + strings.TrimSuffix(swap(",", `", "`, "\n", "\"\n\""), `"`)},
		"margins":           {content: "," + swap("\n", ",\n,")},
		"trailing on data":  {content: "size,town,price,kind\n" + strings.ReplaceAll(body, "\n", ",\n")},
		"thousands":         {content: swap("1200", `"$1,200"`, "4500.5", `"$4,500.50"`, "-", "−")},
		"comments":          {content: swap("\n3,", "\n# checked, twice, by me, today\n3,")},
		"numpy header":      {content: "# " + swap(",", " ")},
		"title":             {content: "Sales, by town\n2024\n\n" + cleanTable, warning: "skipped 2 lines above"},
		"title with a time": {content: "Saved 10:30\n" + cleanTable, warning: "skipped 1 line above"},
		"padded title":      {content: "Sales,,,\nYear,2024,,\n" + cleanTable, warning: "skipped 2 lines above"},
		"title, no header":  {content: "Sales,,,\n" + body, warning: "skipped 1 line above"},
		"skipped title":     {content: "a,b,c,\"d\n" + cleanTable, opts: dataset.Options{Skip: 1}},
		"units":             {content: swap("kind\n", "kind\ncm,,EUR,\n"), warning: "row of units"},
		"footer":            {content: cleanTable + "Total,,5737.5,\nSource: us\n", warning: "data:6: skipped 2 lines below"},
		"repeated header":   {content: swap("\n3,", "\n\ufeffsize,town,price,kind\n3,"), warning: "data:4: skipped a repeat"},
		"pandas index":      {content: "," + swap("\n1.5", "\n0,1.5", "\n-2", "\n1,-2", "\n3", "\n2,3", "\n0.", "\n3,0."), warning: "row ID"},
		"decomposed accent": {content: swap("3,Köln", "3,Ko\u0308ln"), warning: "in two ways"},
		"unlabelled row":    {content: swap("\n3,", "\n99,Ulm,1,?\n3,"), warning: "data:4: left out 1 row"},
	} {
		t.Run(name, func(t *testing.T) {
			set, summary := readtest.Read(t, dataset.Read, test.content, test.opts)
			testkit.Equal(t, set.X.Float32s(), []float32{1.5, 0, 1, 1200, -2.25, 1, 0, 30, 3, 0, 1, 4500.5, 0.125, 1, 0, 7})
			testkit.Equal(t, set.Labels, []int{1, 0, 1, 0})
			testkit.Equal(t, set.Classes, []string{"café", "tea"})
			readtest.Warns(t, summary, test.warning)
		})
	}
}

func TestBadTablesNameTheCause(t *testing.T) {
	numbered := func(row func(int) string) string { return readtest.Table("a,y", 30, row) }
	for want, content := range map[string]string{
		"no rows of data": "a,b\n",
		"has one column":  "a\n1\n2\n",
		`data:3: column "price" holds "12 EUR", but its other values are numbers`: "price,y\n1,a\n12 EUR,b\n3,a\n",
		"data:3: the line has 2 values":                                           "a,b,y\n1,2,a\n3,b\n4,5,b\n",
		"data:4: the line has 2 values":                                           "a,b,y\n1,2,a\n4,5,b\n3,1",
		"data:2: the line has 4 values":                                           "a,b,y\n1,2,5,a\n3,4,b\n4,5,b\n",
		"data:1: the line has 2 values":                                           "a,y\n1,2,a\n3,4,b\n4,5,b\n",
		"data:1: the line has 4 values":                                           "1,2,3,4\n3,4,b\n4,5,b\n",
		"data:2: a quotation mark opens":                                          "a,y\n1,\"x,w\n2,y\n3,z\n",
		"data:2: the text is not UTF-8":                                           "a,y\n1,caf\xe9\n",
		"Encoding set to utf-16le":                                                "a\x00,\x00y\x00",
		"save the table as CSV":                                                   "PK\x03\x04\x14\x00",
		"JSON that does not have one object on each line":                         `[{"a":1,"y":2},` + "\n" + `{"a":2,"y":3}]`,
		"damaged or cut short":                                                    readtest.Gzip(cleanTable)[:40],
		`1.234 if Decimal is "." and 1234`:                                        "a;y\n1.234;x\n5.678;z\n",
		`1234 if Decimal is "." and 1.234`:                                        "a\ty\n1,234\tx\n5\tz\n",
		`holds "3,5", but its decimal`:                                            "a;y\n1.5;x\n2.5;z\n3,5;x\n",
		"earlier values are in $":                                                 "a,y\n$1,x\n€2,z\n",
		`holds "-inf", which is infinite`:                                         "a,y\n1,x\n-inf,z\n",
		"looks like a date":                                                       "a,y\n01/02/2024,x\n03/02/2024,z\n",
		"its other values are dates":                                              "a,y\n2024-01-02,x\n2024-01-03,z\nsoon,x\n",
		"set Header to yes or no":                                                 "12 EUR,3,a\n1,4,b\n2,5,a\n",
		"set Skip to 1 if this one is a title":                                    "Survey, March\ncolour,kind\n" + strings.Repeat("red,a\nblue,b\n", 5),
		`every row has "x"`:                                                       "a,y\n1,x\n2,x\n",
		"no row has one":                                                          "a,y\n1,\n2,NA\n",
		"Task to classify":                                                        "a,y\n1,1.5\n2,2.5\n3,n.d.\n",
		"looks like a quantity":                                                   numbered(func(i int) string { return fmt.Sprintf("%d kg,%d", i, i%2) }),
		"no column is left":                                                       numbered(func(i int) string { return fmt.Sprintf("name%d,%d", i, i%2) }),
		"more columns than the limit":                                             strings.Repeat("1,", 5*frame.MaxColumns),
		"10001 classes, above the limit":                                          readtest.Table("a,y", frame.MaxClasses+1, func(i int) string { return fmt.Sprintf("1,c%d", i) }),
	} {
		_, _, err := dataset.Read(readtest.File(t, content), dataset.Options{})
		testkit.Fails(t, err, want)
	}
}

func TestHeaderDetection(t *testing.T) {
	for content, want := range map[string]bool{
		"2019,2020,2021,y\n5,6,7,1\n8,9,1,0\n": true,
		"Jan 2024,Feb 2024,y\n5,6,1\n8,9,0\n":  true,
		",,3,a\n1,2,3,b\n4,5,6,a\n":            false,
		"0,1,2\n0.5,1.5,1\n2.5,3.5,0\n":        true,
		"colour,kind\nred,a\nblue,b\nred,a\n":  true,
		"day,shop,kind\n2024-01-01,pilot,trial\n" + strings.Repeat("2024-01-02,north,a\n2024-01-03,south,b\n", 4): true,
		"red,a\nblue,b\nred,a\n":                         false,
		"0,1,2\n1,0,1\n2,2,2\n":                          false,
		"1,,,,a\n1,2,3,4,b\n5,6,7,8,a\n":                 false,
		"#ff0000,1,a\n#00ff00,2,b\n#ff0000,3,a\n":        false,
		"New York,1,a\nLos Angeles,2,b\nNew York,3,a\n":  false,
		"1,5;a;b;c\n2,5;d;e;f\n3,5;a;b;c\n":              false,
		"2024-01-01 10:00,1,a\n2024-01-02 11:30,2,b\n":   false,
		"note,y\n\"one,\ntwo\",a\n5\" disk,b\nthree,a\n": true,
	} {
		set, _ := readtest.Read(t, dataset.Read, content, dataset.Options{})
		if rows := len(set.Labels); set.Schema.Named != want || rows < 2 || !want && rows != strings.Count(content, "\n") {
			t.Errorf("%q: header %v and %d rows", content, set.Schema.Named, rows)
		}
	}
}

func TestDecimalMarkIsSettled(t *testing.T) {
	set, _ := readtest.Read(t, dataset.Read, "a;b;y\n1.234;0,5;x\n5.678;1;z\n", dataset.Options{})
	testkit.Equal(t, set.X.Float32s(), []float32{1234, 0.5, 5678, 1})
	set, _ = readtest.Read(t, dataset.Read, "a;y\n1.234;x\n5.678;z\n", dataset.Options{Decimal: "."})
	testkit.Equal(t, set.X.Float32s(), []float32{1.234, 5.678})
}

func TestRowsThatStartWithAHash(t *testing.T) {
	set, summary := readtest.Read(t, dataset.Read, "flat,a,y\n# 1,5,x\nshop,6,z\n# see, the, notes\n# 2,7,x\n", dataset.Options{Ignore: []string{"1"}})
	testkit.Equal(t, set.X.Float32s(), []float32{5, 6, 7})
	readtest.Warns(t, summary, "data:2: read 2 rows with # in front as data")

	set, summary = readtest.Read(t, dataset.Read, "a,b,y\n1,5,x\n# 2,6,z\n3,7,z\n4,8,x\n", dataset.Options{})
	testkit.Equal(t, set.X.Float32s(), []float32{1, 5, 3, 7, 4, 8})
	readtest.Warns(t, summary, "data:3: skipped 1 row commented out")
}

func TestUnitsThatTrainingSkippedAreSkippedAgain(t *testing.T) {
	sc := readtest.Schema(t, "town,size,price\n,m²,EUR\nUlm,50,900.5\nBonn,70,1200\n", dataset.Options{})
	for _, content := range []string{"town,size\n,m²\nUlm,60\n", "size,town,price\nm²,,EUR\n60,Ulm,\n", "town,size\n,m²\nUlm,\n"} {
		set, summary := readtest.Read(t, sc.Read, content, dataset.Options{})
		testkit.Equal(t, set.X.Float32s(), []float32{0, 1, 60})
		readtest.Warns(t, summary, "row of units")
	}
	_, summary := readtest.Read(t, sc.Read, "town,size\n,ft²\nUlm,600\n", dataset.Options{})
	readtest.Warns(t, summary, `is in "ft²", but in training it was in "m²"`)

	for _, units := range []string{",$", "-,$", "name,$"} {
		sc = readtest.Schema(t, "town,price,y\n"+units+",\nUlm,5,a\nUlm,7,b\n", dataset.Options{})
		set, _ := readtest.Read(t, sc.Read, "town,price\n"+units+"\nUlm,6\n", dataset.Options{})
		testkit.Equal(t, set.X.Float32s(), []float32{1, 6})
	}
}
