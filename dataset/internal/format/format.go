// Package format tells what kind of file or folder it is given, and reads it into frames.
//
// To add a format, write a file with a function that detects it and one that reads it, and list the two in formats.
package format

import (
	"bufio"
	"io"
	"io/fs"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/pkg/errors"
	"github.com/mercer/mercer/dataset/internal/format/delimited"
	"github.com/mercer/mercer/dataset/internal/format/text"
	"github.com/mercer/mercer/dataset/internal/frame"
)

// A Format is one kind of file or folder.
type Format struct {
	// Detect goes by the content, since names such as .data and .txt say nothing.
	Detect func(*Input) bool
	// Read refuses the options that do not apply, and passes the rows to the input's Yield.
	Read func(*Input) error
}

// formats is tried in order. Binary formats come before those of text, because looking at lines consumes the content.
var formats = []Format{
	{isImageSet, readImageSet}, // IDX or CIFAR-10
	{isFolder, readPictureFolder},
	{isPicture, readPicture},
	{isNPY, readNPY},
	{isIDX, readIDX},
	{isArchive, refuse("a workbook, an archive or another binary format: unpack it, or save the table as CSV")},
	{isMarkup, refuse("JSON, XML or HTML: save the table as CSV")},
	{isLIBSVM, readLIBSVM},
	{func(*Input) bool { return true }, readDelimited},
}

// Read reads the file or folder at the request's path.
func Read(req *frame.Request) error {
	in := &Input{Request: req}
	if info, err := os.Stat(req.Path); err == nil { // or else open says why
		in.mode = new(info.Mode())
	}
	if isFolder(in) {
		return in.read()
	}
	file, err := open(req.Path, req.Limit == frame.Limit{})
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	return in.decode(file)
}

// Decode reads a file's content.
func Decode(req *frame.Request, content io.Reader) error {
	return (&Input{Request: req}).decode(content)
}

// An Input is a file or folder to be read.
type Input struct {
	*frame.Request
	// Start is a file's first 16 bytes, unpacked.
	Start []byte

	mode    *fs.FileMode // nil if Path is only a name
	file    *fileReader
	content *bufio.Reader // of file
	lines   *text.Lines
}

func (in *Input) decode(file io.Reader) (err error) {
	if in.file, err = unpack(in.Path, file, in.Limit == frame.Limit{}); err != nil {
		return err
	}
	in.content = bufio.NewReader(in.file)
	if in.Start, err = in.content.Peek(16); err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	return in.read()
}

func (in *Input) read() error {
	return formats[slices.IndexFunc(formats, func(f Format) bool { return f.Detect(in) })].Read(in)
}

// ReadAll returns a binary file's content. Check the sizes that its header declares against that before allocating.
func (in *Input) ReadAll() ([]byte, error) {
	in.file.capped = true
	return io.ReadAll(in.content)
}

// Lines returns a text file's lines. Call their Sample to detect a format, and Restart to read it.
func (in *Input) Lines() *text.Lines {
	if in.lines == nil {
		in.lines = text.NewLines(in.Path, in.content, in.Encoding, in.Skip)
	}
	return in.lines
}

func readDelimited(in *Input) error {
	if err := in.Lines().Err(); err != nil {
		return err
	}
	return delimited.Read(in.Request, in.Lines())
}

var (
	archiveStart = regexp.MustCompile(`^(PK\x03\x04|PAR1|BZh\d1AY|.7zXZ\x00|.{1,4}\x1a.\x00|.HDF\r\n)`)
	markupStart  = regexp.MustCompile(`(?i)^\s*((\[\s*)?\{\s*"|\[\s*\[|<\?xml|<!doctype|<html)`)
)

func isArchive(in *Input) bool { return archiveStart.Match(in.Start) }

func isMarkup(in *Input) bool {
	sample := in.Lines().Sample()
	return markupStart.MatchString(strings.Join(sample[:min(len(sample), 3)], "\n"))
}

// refuse stands in for the reader of a format that is recognised but not supported.
func refuse(reason string) func(*Input) error {
	return func(in *Input) error { return errors.Errorf("%s: this is %s", in.Path, reason) }
}
