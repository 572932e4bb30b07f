package dataset

import (
	"cmp"
	"iter"
	"reflect"
	"strings"
	"time"

	"github.com/pkg/errors"
)

// field is an exported field of a struct, or of one that it embeds.
type field struct {
	name  string
	index []int
}

// fieldsOf returns nil for a map.
func fieldsOf(row reflect.Type) ([]field, error) {
	if row.Kind() == reflect.Map && row.Key().Kind() == reflect.String {
		return nil, nil
	}
	if row = pointee(row); row.Kind() != reflect.Struct {
		return nil, errors.Errorf("a row is a %v, but must be a struct or a map with string keys", row)
	}
	var fields []field
	for _, f := range reflect.VisibleFields(row) {
		jsonName, _, _ := strings.Cut(f.Tag.Get("json"), ",")
		name := cmp.Or(f.Tag.Get("mercer"), jsonName, f.Name)
		onlyEmbeds := f.Anonymous && pointee(f.Type).Kind() == reflect.Struct && f.Type != reflect.TypeFor[time.Time]()
		if f.IsExported() && name != "-" && !onlyEmbeds {
			fields = append(fields, field{name, f.Index})
		}
	}
	return fields, nil
}

func pointee(t reflect.Type) reflect.Type {
	if t.Kind() == reflect.Pointer {
		return t.Elem()
	}
	return t
}

// valuesOf yields a row's names and values. A nil row has none.
func valuesOf(row reflect.Value, fields []field) iter.Seq2[string, reflect.Value] {
	return func(yield func(string, reflect.Value) bool) {
		switch row := reflect.Indirect(row); row.Kind() {
		case reflect.Map:
			for entry := row.MapRange(); entry.Next(); {
				if !yield(entry.Key().String(), entry.Value()) {
					return
				}
			}
		case reflect.Struct:
			for _, f := range fields {
				value, _ := row.FieldByIndexErr(f.index) // missing, if it is behind a nil pointer
				if !yield(f.name, value) {
					return
				}
			}
		}
	}
}
