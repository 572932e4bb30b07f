// Package text decodes a text file and cuts it into lines.
package text

import (
	"bufio"
	"bytes"
	"io"
	"strings"
	"unicode/utf8"

	"github.com/pkg/errors"
	"github.com/mercer/mercer/dataset/internal/frame"
	"github.com/mercer/mercer/dataset/internal/option"
	"github.com/mercer/mercer/dataset/internal/phrase"
	"github.com/mercer/mercer/setting"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// MaxLineBytes is the limit on a line, or on a record that spans several.
const MaxLineBytes = 8 << 20

const maxLookahead = 1 << 20 // lines

// SampleIsFull reports whether so many rows, of so many bytes in all, are enough to detect a file's layout.
func SampleIsFull(rows, bytes int) bool { return rows >= 200 || rows >= 20 && bytes >= 1<<20 }

// Lines reads text with any line ending. It keeps what it has read, for a second look, until [Lines.Restart].
type Lines struct {
	path    string
	scanner *bufio.Scanner
	err     error
	number  int // of the line last returned
	scanned int // bytes that are known to hold no line ending
	// Legacy decodes a line that is not UTF-8, if it is set.
	Legacy *encoding.Decoder

	kept    []string
	next    int // index in kept
	keeping bool
}

// NewLines reads content in the named encoding, or UTF-8, unless a byte-order mark says otherwise.
// It passes over the first skip lines, which still count in the numbers of the others.
func NewLines(path string, content io.Reader, encodingName string, skip int) *Lines {
	l, charset := &Lines{path: path, keeping: true}, encoding.Nop
	if encodingName != "" {
		if charset, l.err = htmlindex.Get(encodingName); l.err != nil {
			l.err = setting.Errorf("%s %s is unknown: use a name such as utf-8, windows-1252 or utf-16le",
				option.Encoding, phrase.Quote(encodingName))
			return l
		}
	}
	l.scanner = bufio.NewScanner(transform.NewReader(content, unicode.BOMOverride(charset.NewDecoder())))
	l.scanner.Buffer(make([]byte, 64<<10), MaxLineBytes)
	l.scanner.Split(l.scanLine)
	for l.number < skip && l.scanner.Scan() {
		l.number++
	}
	return l
}

// scanLine takes \r\r\n for one ending, which Python's csv module writes on Windows.
func (l *Lines) scanLine(data []byte, atEOF bool) (advance int, line []byte, err error) {
	end := len(data)
	if at := bytes.IndexAny(data[l.scanned:], "\r\n"); at >= 0 {
		end = l.scanned + at
	}
	l.scanned, advance = end, min(end+1, len(data))
	for _, ending := range []string{"\r\r\n", "\r\n", "\n"} {
		switch rest := string(data[end:min(len(data), end+len(ending))]); {
		case rest == ending:
			l.scanned = 0
			return end + len(ending), data[:end], nil
		case len(data) == 0 || !atEOF && strings.HasPrefix(ending, rest): // more may follow
			return 0, nil, nil
		}
	}
	l.scanned = 0
	return advance, data[:end], nil
}

// Next returns false at the end, or after an error.
func (l *Lines) Next() (string, bool) {
	if l.next < len(l.kept) {
		l.next++
		l.number++
		return l.kept[l.next-1], true
	}
	if l.err != nil || l.keeping && len(l.kept) == maxLookahead {
		return "", false
	}
	// A failed read leaves half a line, which must not pass for a row.
	if !l.scanner.Scan() || l.scanner.Err() != nil {
		if l.err = l.scanner.Err(); errors.Is(l.err, bufio.ErrTooLong) {
			l.err = errors.Errorf("%s:%d: the line is longer than the limit of %d MiB",
				l.path, l.number+1, MaxLineBytes>>20)
		}
		return "", false
	}
	line := strings.TrimRight(l.scanner.Text(), "\x1a") // the end-of-file mark of DOS
	if l.Legacy != nil && !utf8.ValidString(line) {
		line, _ = l.Legacy.String(line) // it replaces what it cannot decode
	}
	if err := checkLine(line); err != nil {
		l.err = errors.WithMessagef(err, "%s:%d", l.path, l.number+1)
		return "", false
	}
	if l.keeping {
		l.kept = append(l.kept, line)
		l.next++
	}
	l.number++
	return line, true
}

// Number returns that of the last line from Next, counting from 1.
func (l *Lines) Number() int { return l.number }

// Err returns what ended the lines early, if anything did.
func (l *Lines) Err() error { return l.err }

// Sample returns the first lines that are not blank, and leaves them to be read again.
func (l *Lines) Sample() []string {
	defer l.rewind()
	var sample []string
	for size := 0; !SampleIsFull(len(sample), size); {
		line, ok := l.Next()
		if !ok {
			break
		}
		if strings.TrimSpace(line) != "" {
			sample, size = append(sample, line), size+len(line)
		}
	}
	return sample
}

// Restart goes back to the first line for the last time.
func (l *Lines) Restart() {
	l.rewind()
	l.keeping = false
}

func (l *Lines) rewind() { l.number, l.next = l.number-l.next, 0 }

func checkLine(line string) error {
	switch {
	case strings.Contains(line, "\x00"):
		return setting.Errorf("this is not text, or it is UTF-16 without a byte-order mark, "+
			"which needs %s set to utf-16le or utf-16be", option.Encoding)
	case !utf8.ValidString(line):
		return setting.Errorf("the text is not UTF-8: save it as UTF-8, or set %s to its encoding, such as windows-1252",
			option.Encoding)
	case len(line) > frame.MaxColumns && hasFarTooManyCells(line):
		return errors.Errorf("the line has more columns than the limit of %d", frame.MaxColumns)
	}
	return nil
}

// hasFarTooManyCells spares splitting a line that no separator could bring within the limit.
func hasFarTooManyCells(line string) bool {
	separators := 0
	for _, separator := range []string{",", ";", "\t", "|"} {
		separators += strings.Count(line, separator)
	}
	return separators > 4*frame.MaxColumns
}
