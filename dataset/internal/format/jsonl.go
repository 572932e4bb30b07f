package format

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/pkg/errors"
	"github.com/mercer/mercer/dataset/cell"
	"github.com/mercer/mercer/dataset/internal/frame"
	"github.com/mercer/mercer/dataset/internal/lists"
	"github.com/mercer/mercer/dataset/internal/option"
	"github.com/mercer/mercer/dataset/internal/phrase"
	"github.com/mercer/mercer/internal/literal"
)

func isJSONLines(in *Input) bool {
	sample := in.Lines().Sample()
	return len(sample) > 0 && strings.HasPrefix(literal.Trim(sample[0]), "{") && json.Valid(withoutNaN(sample[0]))
}

var stringOrNaN = regexp.MustCompile(`"(?:[^"\\]|\\.)*"|NaN|Infinity`)

// withoutNaN makes JSON of a line as Python writes it.
func withoutNaN(line string) []byte {
	if strings.Contains(line, "NaN") || strings.Contains(line, "Infinity") {
		line = stringOrNaN.ReplaceAllStringFunc(line, func(token string) string {
			return cmp.Or(map[string]string{"NaN": "null", "Infinity": "1e999"}[token], token)
		})
	}
	return []byte(literal.Trim(line))
}

// jsonRows reads an object on each line. A key that a row lacks is a missing value, and those of an inner object are named outer.inner.
type jsonRows struct {
	frame.Table
	places map[string]int
	row    []cell.Value
	next   int // the place after the last key's, where a new one goes
	filled map[string]bool
}

func readJSONLines(in *Input) error {
	const millisecond = 1e-3 // as pandas and JavaScript count
	if err := in.Refuse("JSON Lines", option.Header, option.Separator); err != nil {
		return err
	}
	j := &jsonRows{Table: frame.Table{Request: in.Request, Format: "JSON Lines", Source: frame.Source{Tick: millisecond}}, places: map[string]int{}}
	lines := in.Lines()
	for lines.Restart(); ; {
		line, ok := lines.Next()
		if !ok && lines.Err() != nil {
			return lines.Err()
		} else if !ok {
			return j.Close()
		}
		if literal.Trim(line) == "" {
			continue
		}
		j.row, j.next, j.filled = make([]cell.Value, len(j.Names)), 0, map[string]bool{}
		if err := j.object("", withoutNaN(line)); err != nil {
			return errors.WithMessagef(err, "%s:%d", in.Path, lines.Number())
		}
		if err := j.Add(lines.Number(), j.row); err != nil {
			return err
		}
	}
}

func (j *jsonRows) object(prefix string, text []byte) error {
	const deepest = 8
	decoder := json.NewDecoder(bytes.NewReader(text))
	if start, err := decoder.Token(); err != nil || start != json.Delim('{') {
		return errors.New("the line is not a JSON object, as the first is")
	}
	for decoder.More() {
		var raw json.RawMessage
		key, err := decoder.Token()
		if err == nil {
			err = decoder.Decode(&raw)
		}
		if err != nil {
			return errors.Wrap(err, "the JSON is damaged or cut short")
		}
		if name := fmt.Sprint(prefix, key); raw[0] == '{' && strings.Count(prefix, ".") < deepest {
			err = j.object(name+".", raw)
		} else {
			err = j.set(name, jsonCell(raw))
		}
		if err != nil {
			return err
		}
	}
	if _, err := decoder.Token(); err != nil || decoder.InputOffset() < int64(len(text)) {
		return errors.New("the JSON is cut short, or has more than one object on the line")
	}
	return nil
}

func (j *jsonRows) set(name string, value cell.Value) error {
	if j.filled[name] {
		return errors.Errorf("the key %s comes twice", phrase.Quote(name))
	}
	at, known := j.places[name]
	if !known {
		at, j.row = j.next, slices.Insert(j.row, j.next, value)
		if err := j.Insert(at, name); err != nil {
			return err
		}
		for i, moved := range j.Names[at:] {
			j.places[moved] = at + i
		}
	}
	j.row[at], j.next, j.filled[name] = value, at+1, true
	return nil
}

// jsonCell takes valid JSON. A number keeps its digits.
func jsonCell(raw json.RawMessage) cell.Value {
	switch raw[0] {
	case 'n':
		return cell.Value{}
	case 't', 'f':
		return cell.OfBool(raw[0] == 't')
	case '"':
		var text string
		_ = json.Unmarshal(raw, &text)
		return cell.Value{Text: text, Type: cell.Text}
	case '[':
		var items []json.RawMessage
		_ = json.Unmarshal(raw, &items)
		return cell.OfList(lists.Map(items, func(item json.RawMessage) string {
			if item[0] == '[' {
				return string(item)
			}
			return jsonCell(item).Text
		}))
	case '{':
		return cell.Value{Text: string(raw), Type: cell.Text}
	}
	return cell.OfNumber(string(raw))
}
