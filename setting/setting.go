package setting

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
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

// braced matches a setting's name in a format.
var braced = regexp.MustCompile(`\{[A-Z][\w.]*\}`)

// Errorf returns an [*Error]. The format names settings in braces, as in "{Width} is %d".
// An argument that is a [Name] is a setting too, and one that is an error is its cause.
func Errorf(format string, args ...any) error {
	e := &Error{format: format, args: args}
	e.spell(func(name Name) string {
		e.Field = cmp.Or(e.Field, name)
		return ""
	})
	return errors.WithStack(e)
}

// spell returns the message, with each name as it is spelt. Only the format is searched for braces, never the user's text.
func (e *Error) spell(spell func(Name) string) string {
	format := braced.ReplaceAllStringFunc(e.format, func(name string) string {
		return strings.ReplaceAll(spell(Name(name[1:len(name)-1])), "%", "%%")
	})
	args := slices.Clone(e.args)
	for i, arg := range args {
		switch arg := arg.(type) {
		case Name:
			args[i] = spell(arg)
		case error:
			args[i] = Reword(arg, spell)
		}
	}
	return fmt.Sprintf(format, args...)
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

func (e *Error) Error() string { return e.spell(func(name Name) string { return string(name) }) }

// Unwrap returns the cause, if there is one.
func (e *Error) Unwrap() error {
	for _, arg := range e.args {
		if cause, ok := arg.(error); ok {
			return cause
		}
	}
	return nil
}

// A place is the Go name of where an error arose, which means nothing to one who did not write the call.
type place struct {
	name   string
	cause  error
	isType bool
}

func (p place) Error() string { return p.name + ": " + p.cause.Error() }
func (p place) Unwrap() error { return p.cause }

// InCall puts the name of a package or a function before an error. It keeps nil as nil.
func InCall(err error, name string) error {
	if err == nil {
		return nil
	}
	return place{name: name, cause: err}
}

// InType is [InCall] with the name of a value's type. It replaces the same name, and those of
// calls in the type's own package, which the value made and its user did not.
func InType[T any](err error, value T) error {
	name := fmt.Sprintf("%T", value)
	own, _, _ := strings.Cut(strings.TrimLeft(name, "*"), ".")
	for err != nil {
		inner, is := err.(place) //nolint:errorlint // only the outermost link is replaced
		if !is || inner.name != name && (inner.isType || !strings.HasPrefix(inner.name, own+".")) {
			return place{name, err, true}
		}
		err = inner.cause
	}
	return nil
}

// Reword returns err's message with each setting's name replaced by what spell returns for it,
// and without what [InCall] added.
func Reword(err error, spell func(Name) string) string {
	message := err.Error()
	switch e := err.(type) { //nolint:errorlint // it takes the chain a link at a time
	case place:
		return Reword(e.cause, spell)
	case *Error:
		return e.spell(spell)
	case interface{ Unwrap() []error }:
		for _, cause := range e.Unwrap() {
			message = strings.Replace(message, cause.Error(), Reword(cause, spell), 1)
		}
	}
	if cause := errors.Unwrap(err); cause != nil {
		message = strings.Replace(message, cause.Error(), Reword(cause, spell), 1)
	}
	return message
}
