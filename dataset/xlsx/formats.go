package xlsx

import (
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/mercer/mercer/dataset/cell"
)

// This file tells from a cell's number format what its number stands for.

// decoration matches the parts of a format that are not placeholders: quoted or escaped text, padding, colours and locales.
var decoration = regexp.MustCompile(`"[^"]*"|[\\_*].|\[[^\]]*[^\]hms][^\]]*\]|general|am/pm|a/p`)

// formatOf returns a style's placeholders, in lower case. Of a built-in format it returns only enough to tell its kind.
func (s *sheet) formatOf(id int) string {
	if code, known := s.styles[id]; known {
		return code
	}
	var code string
	switch style, err := s.book.GetStyle(id); {
	case err != nil:
	case style.CustomNumFmt != nil:
		code, _, _ = strings.Cut(decoration.ReplaceAllString(strings.ToLower(*style.CustomNumFmt), ""), ";")
	case style.NumFmt >= 18 && style.NumFmt <= 21, style.NumFmt >= 45 && style.NumFmt <= 47, style.NumFmt == 32, style.NumFmt == 33:
		code = "h"
	case style.NumFmt >= 14 && style.NumFmt <= 22, style.NumFmt >= 27 && style.NumFmt <= 36, style.NumFmt >= 50 && style.NumFmt <= 58:
		code = "d"
	}
	s.styles[id] = code
	return code
}

func (s *sheet) number(value float64, code string) cell.Value {
	const lastDay, longest, exactBelow = 2958466, 1e5, 1e15 // 9999-12-31; in days; for whole numbers
	milliseconds := int64(math.Round(value * secondsOfDay * 1000))
	clock := strings.ContainsAny(code, "hs")
	switch {
	case (strings.ContainsAny(code, "dy") || strings.Contains(code, "m") && !clock) && math.Abs(value) < lastDay:
		at := time.UnixMilli(int64(s.epoch)*1000 + milliseconds).UTC()
		if value == math.Trunc(value) && !clock {
			return cell.OfTime(at, cell.Date)
		}
		return cell.OfTime(at, cell.DateTime)
	case clock && math.Abs(value) < longest:
		return cell.OfDuration(time.Duration(milliseconds) * time.Millisecond)
	case value != math.Trunc(value) || math.Abs(value) >= exactBelow:
		return cell.OfFloat(value, 64)
	case len(code) > 1 && strings.Trim(code, "0") == "": // a code with its leading zeros
		return cell.Value{Text: fmt.Sprintf("%0*.0f", len(code), value), Type: cell.Text}
	}
	return cell.OfNumber(strconv.FormatInt(int64(value), 10))
}
