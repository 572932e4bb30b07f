package phrase

import (
	"fmt"
	"slices"

	"github.com/pkg/errors"
	"github.com/mercer/mercer/setting"
)

// Errorf is [setting.Errorf] if an argument is a [setting.Name], and otherwise makes a plain error.
func Errorf(format string, args ...any) error {
	if slices.ContainsFunc(args, func(arg any) bool { _, ok := arg.(setting.Name); return ok }) {
		return setting.Errorf(format, args...)
	}
	return errors.Errorf(format, args...)
}

// Warnings collects the first distinct warnings of one read.
type Warnings struct {
	Texts   []string
	Errors  map[string]error // by text, for [setting.Reword]
	Omitted int
}

// Warn adds a warning. Each argument that is a [setting.Name], there or in an error, is a setting.
func (w *Warnings) Warn(format string, args ...any) {
	const most = 20
	switch text := fmt.Sprintf(format, args...); {
	case slices.Contains(w.Texts, text):
	case len(w.Texts) == most:
		w.Omitted++
	default:
		if w.Errors == nil {
			w.Errors = map[string]error{}
		}
		// With no stack, equal reads give equal summaries.
		w.Texts, w.Errors[text] = append(w.Texts, text), errors.Cause(setting.Errorf(format, args...))
	}
}

// Adopt adds those of another read.
func (w *Warnings) Adopt(other Warnings) {
	for _, text := range other.Texts {
		w.Warn("%v", other.Errors[text])
	}
}
