package dataset

import (
	"bytes"
	"io"
	"os"
	"regexp"
	"strings"

	"github.com/pkg/errors"

	"github.com/mercer/mercer/dataset/internal/picture"
	"github.com/mercer/mercer/dataset/internal/table"
)

var (
	archiveStart = regexp.MustCompile(`^(PK\x03\x04|PAR1|BZh\d1AY|.7zXZ\x00|.{1,4}\x1a.\x00|.HDF\r\n)`)
	markupStart  = regexp.MustCompile(`(?i)^\s*((\[\s*)?\{\s*"|\[\s*\[|<\?xml|<!doctype|<html)`)
)

// A loader gives a file's rows to use, in as many frames as the reader's limit makes of them.
type loader func(use func(*frame) error) error

func (r *reader) loadPath(use func(*frame) error) error {
	switch info, err := os.Stat(r.path); {
	case err != nil: // open says why
	case info.IsDir():
		return r.loadFolder(use)
	case info.Mode().IsRegular() && picture.IsNamed(r.path) && r.fitted != nil && r.fitted.takesPictures():
		return r.loadPicture(picture.File{Path: r.path}, use) // so that a damaged one is not tried as a table
	}
	file, err := open(r.path, r.limit == table.Limit{})
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	return r.loadFrom(file)(use)
}

func (r *reader) loadFrom(file io.Reader) loader {
	return func(use func(*frame) error) error {
		if r.opts.LabelFile == "" {
			return r.parse(file, use)
		}
		r.limit = table.Limit{} // the labels are checked against the number of rows
		return r.parse(file, func(t *frame) error {
			if len(t.labels) > 0 {
				return r.opts.refuse(r.path, "a file that has its own labels", flagLabelFile)
			}
			if err := r.attachLabels(t, r.opts.LabelFile); err != nil {
				return err
			}
			return use(t)
		})
	}
}

// parse tells the format from the content, since names such as .data and .txt say nothing.
func (r *reader) parse(file io.Reader, use func(*frame) error) error {
	content, err := unpack(r.path, file)
	if err != nil {
		return err
	}
	const magicBytes = 16
	start, err := content.Peek(magicBytes)
	switch {
	case err != nil && !errors.Is(err, io.EOF):
		return err
	case bytes.HasPrefix(start, []byte(npyMagic)):
		return r.parseArray(".npy", content, parseNPY, use)
	case isIDX(start):
		return r.parseArray("IDX", content, parseIDX, use)
	case picture.Starts(start):
		return r.parsePicture(content, use)
	case archiveStart.Match(start):
		return errors.Errorf(
			"%s: this is a workbook, an archive or another binary format: unpack it, or save the table as CSV", r.path)
	}
	return r.parseText(content, use)
}

func (r *reader) parseArray(format string, file io.Reader, parse arrayParser, use func(*frame) error) error {
	content, err := io.ReadAll(&cappedReader{path: r.path, Reader: file})
	if err != nil {
		return err
	}
	t, err := r.arrayFrame(format, content, parse)
	if err != nil {
		return err
	}
	return use(t)
}

func (r *reader) parseText(content io.Reader, use func(*frame) error) error {
	text, err := decodeText(content, r.opts.Encoding)
	if err != nil {
		return err
	}
	if r.limit == (table.Limit{}) {
		text = &cappedReader{path: r.path, Reader: text}
	}
	lines := table.NewLines(r.path, text, r.opts.Skip)
	switch sample := lines.Sample(); {
	case markupStart.MatchString(strings.Join(sample[:min(len(sample), 3)], "\n")):
		return errors.Errorf("%s: this is JSON, XML or HTML: save the table as CSV", r.path)
	case lines.Err() != nil:
		return lines.Err()
	case r.opts.Separator == "" && isLIBSVM(sample):
		return r.parseLIBSVM(lines, use)
	}
	return r.parseDelimited(lines, use)
}

// parseWhole is for a reader with no limit.
func (r *reader) parseWhole(content []byte) (whole *frame, err error) {
	err = r.parse(bytes.NewReader(content), func(t *frame) error {
		whole = t
		return nil
	})
	return whole, err
}
