package setting_test

import (
	"fmt"
	"io/fs"
	"strings"
	"testing"

	"github.com/pkg/errors"
	"github.com/mercer/mercer/setting"
)

func asFlag(name setting.Name) string { return "--" + strings.ToLower(string(name)) }

func ExampleReword() {
	err := errors.Wrap(setting.Invalid("Width", -1, "be positive"), "layer 1")
	var wrong *setting.Error
	if errors.As(err, &wrong) {
		fmt.Println(wrong.Field)
	}
	fmt.Println(err)
	fmt.Println(setting.Reword(err, func(name setting.Name) string { return "the box " + strings.ToLower(string(name)) }))
	// Output:
	// Width
	// layer 1: Width is -1, but must be positive
	// layer 1: the box width is -1, but must be positive
}

func TestRewordLeavesTheUsersTextAlone(t *testing.T) {
	err := setting.Errorf("%s: %s names %q", "Label.csv", setting.Name("Label"), "Label")
	if got, want := setting.Reword(err, asFlag), `Label.csv: --label names "Label"`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestACauseIsKeptAndReworded(t *testing.T) {
	cause := setting.Errorf("%v: check %s", fs.ErrNotExist, setting.Name("Skip"))
	err := setting.Errorf("%v, or lower %s", cause, setting.Name("Rate"))
	if got, want := setting.Reword(err, asFlag), "file does not exist: check --skip, or lower --rate"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	if !errors.Is(err, fs.ErrNotExist) {
		t.Error("the cause is lost")
	}
}

func TestInapplicableNamesOnlyWhatWasGiven(t *testing.T) {
	if err := setting.Inapplicable("to images", map[setting.Name]bool{"Raw": false}); err != nil {
		t.Error(err)
	}
	err := setting.Inapplicable("to images", map[setting.Name]bool{"Raw": false, "Unskew": true})
	if err == nil || err.Error() != "Unskew does not apply to images" {
		t.Error(err)
	}
}
