package dataset

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"io"
	"os"
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/pkg/errors"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// readFile returns a file's content, unpacked if it is gzipped.
// Parsers check what a header declares against this, so a header cannot make them allocate.
func readFile(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, errors.WithStack(err)
	}
	defer func() { _ = file.Close() }()
	if info, err := file.Stat(); err == nil && info.Size() > maxFileBytes {
		return nil, errTooLarge(path)
	}
	buffered := bufio.NewReader(file)
	var source io.Reader = buffered
	if magic, _ := buffered.Peek(2); string(magic) == "\x1f\x8b" {
		if source, err = gzip.NewReader(buffered); err != nil {
			return nil, errors.Wrapf(err, "%s: the gzip file is damaged", path)
		}
	}
	content, err := io.ReadAll(io.LimitReader(source, maxFileBytes))
	switch {
	case err != nil:
		return nil, errors.Wrapf(err, "%s: the file is damaged or cut short", path)
	case len(content) == maxFileBytes:
		return nil, errTooLarge(path)
	}
	return content, nil
}

func errTooLarge(path string) error {
	return errors.Errorf("%s: its content is above the limit of 2 GiB", path)
}

var (
	archiveStart = regexp.MustCompile(`^(PK\x03\x04|PAR1|BZh\d1AY|.7zXZ\x00|.{1,4}\x1a.\x00|.HDF\r\n)`)
	markupStart  = regexp.MustCompile(`(?i)^\s*((\[\s*)?\{\s*"|\[\s*\[|<\?xml|<!doctype|<html)`)
)

// decodeText returns content as UTF-8 with \n line ends, and with the lines that opts skips left blank.
func decodeText(path string, content []byte, opts Options) (string, error) {
	if archiveStart.Match(content) {
		return "", errors.Errorf("%s: this is a workbook, an archive or another binary format: unpack it, or save the table as CSV", path)
	}
	charset := encoding.Nop
	if opts.Encoding != "" {
		var err error
		if charset, err = htmlindex.Get(opts.Encoding); err != nil {
			return "", errors.Errorf("--encoding %s is unknown: use a name such as utf-8, windows-1252 or utf-16le", quote(opts.Encoding))
		}
	}
	content, _, err := transform.Bytes(unicode.BOMOverride(charset.NewDecoder()), content)
	switch {
	case err != nil:
		return "", errors.Wrap(err, path)
	case len(content) >= maxFileBytes:
		return "", errTooLarge(path)
	}
	text := string(bytes.TrimRight(content, "\x1a")) // the end-of-file mark of DOS
	text = strings.ReplaceAll(strings.ReplaceAll(text, "\r\n", "\n"), "\r", "\n")
	text = blankLines(text, opts.Skip)
	if markupStart.MatchString(text) {
		return "", errors.Errorf("%s: this is JSON, XML or HTML: save the table as CSV", path)
	}
	return text, checkText(path, text)
}

// blankLines empties the first n lines, so that the others keep their numbers.
func blankLines(text string, n int) string {
	blanked := 0
	for ; blanked < n && text != ""; blanked++ {
		_, text, _ = strings.Cut(text, "\n")
	}
	return strings.Repeat("\n", blanked) + text
}

func checkText(path, text string) error {
	number := 0
	for line := range strings.Lines(text) {
		number++
		switch {
		case strings.Contains(line, "\x00"):
			return errors.Errorf("%s:%d: this is not text, or it is UTF-16 without a byte-order mark, which needs --encoding utf-16le or utf-16be", path, number)
		case !utf8.ValidString(line):
			return errors.Errorf("%s:%d: the text is not UTF-8: save it as UTF-8, or name its encoding, as in --encoding windows-1252", path, number)
		case len(line) > maxLineBytes:
			return errors.Errorf("%s:%d: the line is longer than the limit of %d MiB", path, number, maxLineBytes>>20)
		case len(line) > maxColumns && hasFarTooManyCells(line):
			return errors.Errorf("%s:%d: the line has more columns than the limit of %d", path, number, maxColumns)
		}
	}
	return nil
}

// hasFarTooManyCells spares splitting a line that no separator could bring within the limit.
func hasFarTooManyCells(line string) bool {
	separators := 0
	for _, separator := range []string{",", ";", "\t", "|"} {
		separators += strings.Count(line, separator)
	}
	return separators > 4*maxColumns
}
