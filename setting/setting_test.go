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
	err := setting.Errorf("%s: {Label} names %q", "Label.csv", "{Label}")
	if got, want := setting.Reword(err, asFlag), `Label.csv: --label names "{Label}"`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestACauseIsKeptAndReworded(t *testing.T) {
	cause := setting.Errorf("%v: check %s", fs.ErrNotExist, setting.Name("Skip"))
	err := setting.Errorf("%v, or lower {Rate}", cause)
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

func TestRewordDropsGoPlacesAndKeepsTheOthers(t *testing.T) {
	err := setting.InCall(errors.Wrap(setting.InType(setting.Invalid("Rate", 2, "be below 1"), t), "layer 1"), "kmlp")
	if got, want := err.Error(), "kmlp: layer 1: *testing.T: Rate is 2, but must be below 1"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	if got, want := setting.Reword(fmt.Errorf("%w: %w", fs.ErrInvalid, err), asFlag), "invalid argument: layer 1: --rate is 2, but must be below 1"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
