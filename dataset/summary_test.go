package dataset_test

import (
	"testing"

	"github.com/pkg/errors"
	"github.com/mercer/mercer/dataset"
	"github.com/mercer/mercer/dataset/internal/readtest"
	"github.com/mercer/mercer/internal/dev/testkit"
	"github.com/mercer/mercer/setting"
)

func shout(name setting.Name) string { return "<" + string(name) + ">" }

func TestErrorsCarryTheirSettings(t *testing.T) {
	for _, test := range []struct {
		content, want string
		field         setting.Name
		opts          dataset.Options
	}{
		{"a,y\n1,x\n", "<Skip> is -1", "Skip", dataset.Options{Skip: -1}},
		{"a,y\n1,caf\xe9\n", "data:2: the text is not UTF-8: save it as UTF-8, or set <Encoding>", "Encoding", dataset.Options{}},
		{"a,y\n1,x\nLabel,z\n3,x\n", `"Label", but its other values are numbers: correct it, or use <Missing>,`, "Missing", dataset.Options{}},
	} {
		_, _, err := dataset.Read(readtest.File(t, test.content), test.opts)
		testkit.Fails(t, errors.New(setting.Reword(err, shout)), test.want)
		var named *setting.Error
		testkit.Equal(t, errors.As(err, &named) && named.Field == test.field, true)
	}
}

func TestWarningsCarryTheirSettings(t *testing.T) {
	labels := readtest.File(t, "y,z\nm,kg\n1.5,2\n2.5,3\n3.5,5\n")
	_, summary := readtest.Read(t, dataset.Read, ",a\n1,5\n1,6\n1,8\n", dataset.Options{LabelFile: labels})
	readtest.Warns(t, summary, "leave it out with Ignore")
	summary.Warnings = append(summary.Warnings, "the caller's own Label")
	summary.Warnings = summary.RewordWarnings(shout)
	for _, want := range []string{"leave it out with <Ignore>", "if it is the header, use <Skip>", "own Label"} {
		readtest.Warns(t, summary, want)
	}
}
