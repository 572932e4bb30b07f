package main

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"regexp"
	"strconv"
	"strings"
	"text/tabwriter"
	"unicode"

	"golang.org/x/term"
)

// A guard writes text with its control characters spelled out, as JSON spells them, since a terminal would act on them.
type guard struct{ io.Writer }

func isHarmful(char rune) bool { return unicode.IsControl(char) && char != '\n' && char != '\t' }

func (g guard) Write(text []byte) (int, error) {
	var safe bytes.Buffer
	for _, char := range string(text) {
		if isHarmful(char) {
			fmt.Fprintf(&safe, `\u%04x`, char)
		} else {
			safe.WriteRune(char)
		}
	}
	_, err := safe.WriteTo(g.Writer)
	return len(text), err
}

// unguarded returns what lies behind a command's output, and whether that is a terminal.
func unguarded(w io.Writer) (_ io.Writer, terminal bool) {
	if g, ok := w.(guard); ok {
		w = g.Writer
	}
	file, ok := w.(*os.File)
	return w, ok && term.IsTerminal(int(file.Fd()))
}

// printable quotes a name that would break a line or a table.
func printable(name string) string {
	if strings.ContainsFunc(name, unicode.IsControl) {
		return strconv.Quote(name)
	}
	return name
}

// aligned sets a table's cells in columns.
func aligned(table [][]string) string {
	var text strings.Builder
	columns := tabwriter.NewWriter(&text, 0, 0, 3, ' ', 0)
	for _, cells := range table {
		for _, cell := range cells {
			_, _ = io.WriteString(columns, printable(cell)+"\t") // a Builder cannot fail
		}
		_, _ = io.WriteString(columns, "\n")
	}
	_ = columns.Flush()
	return strings.TrimSuffix(regexp.MustCompile(` +\n`).ReplaceAllString(text.String(), "\n"), "\n")
}
