// Package cell holds one value of a table: its text, and the type that its source declared.
package cell

import (
	"encoding/hex"
	"encoding/json"
	"math"
	"reflect"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/pkg/errors"
)

// A Value is a cell. The zero value is a missing one.
type Value struct {
	Text string
	Type Type
}

// A Writer writes a table in parts. Each row has a cell for each column. Close ends the table, and leaves its file open.
type Writer interface {
	Write(rows [][]Value) error
	Close() error
}

// A Type says how a cell's text is written.
type Type uint8

// The types.
const (
	Null     Type = iota // ""
	Text                 // anything, and every cell of CSV
	Integer              // -12
	Float                // 1.5, with a point and no thousands separator
	Boolean              // True or False
	Date                 // 2024-01-31
	DateTime             // 2024-01-31 10:00:00.5, in no zone
	Instant              // 2024-01-31T10:00:00.5+01:00
	Duration             // 1h30m0s, which may be a time of day
)

// Layout returns that of a Date, a DateTime or an Instant for package time, and otherwise "".
func (t Type) Layout() string {
	switch t {
	case Date:
		return time.DateOnly
	case DateTime:
		return time.DateTime + ".999999999"
	case Instant:
		return time.RFC3339Nano
	}
	return ""
}

// IsNumber reports an Integer or a Float.
func (t Type) IsNumber() bool { return t == Integer || t == Float }

// OfFloat takes the shortest text that gives a float of so many bits back. NaN is a missing value.
func OfFloat(value float64, bits int) Value {
	if math.IsNaN(value) {
		return Value{}
	}
	return Value{strconv.FormatFloat(value, 'f', -1, bits), Float}
}

// OfNumber keeps the digits of a number that is already written out.
func OfNumber(digits string) Value {
	if strings.Trim(digits, "-0123456789") == "" {
		return Value{digits, Integer}
	}
	return Value{digits, Float}
}

// OfBool spells a value as pandas does in CSV, so that a class has one name in every format.
func OfBool(value bool) Value {
	if value {
		return Value{"True", Boolean}
	}
	return Value{"False", Boolean}
}

// OfBytes returns them as text, or in hexadecimal if they are not UTF-8.
func OfBytes(raw []byte) Value {
	if utf8.Valid(raw) {
		return Value{string(raw), Text}
	}
	return Value{hex.EncodeToString(raw), Text}
}

// OfTime returns a Date, a DateTime or an Instant.
func OfTime(at time.Time, t Type) Value { return Value{at.Format(t.Layout()), t} }

// OfDuration returns a Duration.
func OfDuration(d time.Duration) Value { return Value{d.String(), Duration} }

// OfList returns the text of a list, as JSON writes one of strings.
func OfList(items []string) Value {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(append([]string{}, items...)) // strings cannot fail
	return Value{strings.TrimSpace(text.String()), Text}
}

// Of returns the cell of text, a number, a bool, a time, a duration, a slice of text, or a pointer to one. Nil is a missing value.
func Of(value reflect.Value) (Value, error) {
	if value.Kind() == reflect.Interface {
		value = value.Elem()
	}
	if value = reflect.Indirect(value); !value.IsValid() {
		return Value{}, nil
	}
	switch kind := value.Kind(); {
	case value.Type() == reflect.TypeFor[time.Duration]():
		return OfDuration(time.Duration(value.Int())), nil
	case value.Type() == reflect.TypeFor[json.Number]():
		return OfNumber(value.String()), nil
	case value.CanFloat():
		return OfFloat(value.Float(), value.Type().Bits()), nil
	case value.CanInt():
		return Value{strconv.FormatInt(value.Int(), 10), Integer}, nil
	case value.CanUint():
		return Value{strconv.FormatUint(value.Uint(), 10), Integer}, nil
	case kind == reflect.String:
		return Value{value.String(), Text}, nil
	case kind == reflect.Bool:
		return OfBool(value.Bool()), nil
	case kind == reflect.Slice && value.Type().Elem().Kind() != reflect.Uint8:
		return ofSlice(value)
	}
	if at, ok := reflect.TypeAssert[time.Time](value); ok {
		return OfTime(at, Instant), nil
	}
	return Value{}, errors.Errorf("it holds a %v, but must hold text, a number, a bool, a time or a list", value.Kind())
}

func ofSlice(slice reflect.Value) (Value, error) {
	var items []string
	for _, element := range slice.Seq2() {
		item, err := Of(element)
		if err != nil {
			return Value{}, err
		}
		items = append(items, item.Text)
	}
	return OfList(items), nil
}
