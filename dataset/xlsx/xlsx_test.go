package xlsx_test

import (
	"cmp"
	"fmt"
	"testing"
	"time"

	"github.com/mercer/mercer/dataset"
	"github.com/mercer/mercer/dataset/internal/readtest"
	_ "github.com/mercer/mercer/dataset/xlsx"
	"github.com/mercer/mercer/internal/dev/testkit"
	"github.com/xuri/excelize/v2"
)

// workbook has an empty sheet, a hidden one, a table with a title and a total, and some notes.
func workbook(t *testing.T, from1904 bool) string {
	book := excelize.NewFile()
	testkit.Must(t, book.SetWorkbookProps(&excelize.WorkbookPropsOptions{Date1904: &from1904}))
	for _, name := range []string{"Old", "Sales", "Notes"} {
		_, err := book.NewSheet(name)
		testkit.Must(t, cmp.Or(err, book.SetCellValue(name, "A1", "Sales in "+name)))
	}
	testkit.Must(t, book.SetSheetVisible("Old", false))
	for i, row := range [][]any{
		{"share", "day", "took", "zip", "paid", "y"},
		{0.4567, time.Date(2024, 1, 2, 0, 0, 0, 0, time.UTC), 1.25, 1929, true, "a"},
		{1.234, time.Date(2024, 2, 1, 12, 30, 0, 0, time.UTC), 0.5, 10115, false, "b"},
		{"Total", nil, 1.75},
	} {
		testkit.Must(t, book.SetSheetRow("Sales", fmt.Sprint("B", i+3), &row))
	}
	for column, format := range map[string]string{"B": `0% "days"`, "C": "[$-409]dd/mm/yy;@", "D": "[h]:mm", "E": "00000"} {
		style, err := book.NewStyle(&excelize.Style{CustomNumFmt: &format})
		testkit.Must(t, cmp.Or(err, book.SetCellStyle("Sales", column+"4", column+"5", style)))
	}
	content, err := book.WriteToBuffer()
	testkit.Must(t, err)
	return content.String()
}

func TestASheetIsReadByItsValuesAndNotItsLooks(t *testing.T) {
	options := dataset.Options{Categorical: []string{"zip"}}
	want, _ := readtest.Read(t, dataset.Read, "share,day,took,zip,paid,y\n0.4567,2024-01-02,30h0m,01929,True,a\n1.234,2024-02-01 12:30,12h0m,10115,False,b\n", options)
	for _, from1904 := range []bool{false, true} {
		got, summary := readtest.Read(t, dataset.Read, workbook(t, from1904), options)
		testkit.Equal(t, got.X.Float32s(), want.X.Float32s())
		testkit.Equal(t, got.Schema, want.Schema)
		readtest.Warns(t, summary, `read the sheet "Sales", and not "Notes"`)
		all, _ := readtest.Read(t, got.Schema.Read, workbook(t, from1904), dataset.Options{Sheet: "sales", EveryRow: true})
		testkit.Equal(t, all.Len(), 3)
	}
}

func TestWhatIsWrongWithAWorkbookIsNamed(t *testing.T) {
	content := workbook(t, false)
	for want, test := range map[string]struct {
		content string
		options dataset.Options
	}{
		`Sheet "2023" is none of the workbook's: "Sheet1", "Old"`: {content, dataset.Options{Sheet: "2023"}},
		"Sheet does not apply":              {"x,y\n1,a\n2,b\n", dataset.Options{Sheet: "Sales"}},
		"Separator does not apply":          {content, dataset.Options{Separator: ";"}},
		"reading the workbook needs Memory": {content, dataset.Options{Memory: 1000}},
		"damaged or cut short":              {content[:len(content)/2], dataset.Options{}},
	} {
		_, _, err := dataset.Read(readtest.File(t, test.content), test.options)
		testkit.Fails(t, err, want)
	}
}
