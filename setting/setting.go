// Package setting holds the error that says a setting is wrong.
//
// Its message names Go fields. A program that has other names for them, such as flags or the boxes of a form,
// gets the same message in its own terms from [Reword].
package setting

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/pkg/errors"
)

// A Name is that of a Go field, such as "BatchSize".
type Name string

// An Error is a message that names one or more settings.
type Error struct {
	// Field is the first that it names.
	Field Name

	format string
	args   []any
}

// Errorf returns an [*Error]. Each argument that is a [Name] is a setting, and one that is an error is its cause.
func Errorf(format string, args ...any) error {
	e := &Error{format: format, args: args}
	for _, arg := range slices.Backward(args) {
		if name, ok := arg.(Name); ok {
			e.Field = name
		}
	}
	return errors.WithStack(e)
}

// Invalid returns an error such as "Width is -1, but must be positive".
func Invalid[T any](field Name, value T, must string) error {
	return Errorf("%s is %v, but must %s", field, value, must)
}

// Inapplicable returns an error such as "Raw does not apply to images" if any of some settings was given.
func Inapplicable(reason string, given map[Name]bool) error {
	for _, name := range slices.Sorted(maps.Keys(given)) {
		if given[name] {
			return Errorf("%s does not apply %s", name, reason)
		}
	}
	return nil
}

func (e *Error) Error() string { return fmt.Sprintf(e.format, e.args...) }

// Unwrap returns the cause, if there is one.
func (e *Error) Unwrap() error {
	for _, arg := range e.args {
		if cause, ok := arg.(error); ok {
			return cause
		}
	}
	return nil
}

// Reword returns err's message with each setting's name replaced by what spell returns for it.
func Reword(err error, spell func(Name) string) string {
	message := err.Error()
	var e *Error
	if !errors.As(err, &e) {
		return message
	}
	args := slices.Clone(e.args)
	for i, arg := range args {
		switch arg := arg.(type) {
		case Name:
			args[i] = spell(arg)
		case error:
			args[i] = Reword(arg, spell)
		}
	}
	return strings.Replace(message, e.Error(), fmt.Sprintf(e.format, args...), 1)
}
