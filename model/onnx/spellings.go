package onnx

import (
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/mercer/mercer/internal/literal"
	"golang.org/x/text/cases"
	"golang.org/x/text/language"
	"golang.org/x/text/unicode/norm"
)

// spellingsOf returns some names and marks, each with the likelier ways to respell it, for the export to look up.
// ONNX cannot trim a string, and changes its case only by the locale of the machine that runs it.
func spellingsOf(names, marks []string) []string {
	const mostRespelt = 5000
	title := cases.Title(language.Und)
	all := slices.Clone(names)
	for _, name := range slices.Concat(marks, names[:min(len(names), mostRespelt)]) {
		lower := literal.Folded(name)
		_, first := utf8.DecodeRuneInString(lower)
		forms := []string{name, lower, strings.ToUpper(name), title.String(lower), strings.ToUpper(lower[:first]) + lower[first:], norm.NFC.String(name), norm.NFD.String(name)}
		if number := literal.ParseNumber(name).Likeliest(); !math.IsNaN(number) {
			forms = append(forms, strconv.FormatFloat(number, 'f', -1, 64), strconv.FormatFloat(number, 'f', 1, 64), strconv.FormatFloat(number, 'f', 2, 64))
		}
		for _, form := range forms {
			all = append(all, form, " "+form, form+" ", " "+form+" ")
		}
	}
	slices.Sort(all)
	return slices.Compact(all)
}
