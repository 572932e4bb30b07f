// Package format tells what kind of file or folder it is given, and reads it into frames.
//
// To add a format, write a file with a function that detects it and one that reads it, and list the two in formats.
package format

import (
	"bufio"
	"bytes"
	"cmp"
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
	"github.com/mercer/mercer/dataset/internal/option"
	"golang.org/x/text/encoding/htmlindex"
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
	{startsAs(npyMagic), readNPY},
	{isIDX, readIDX},
	{startsAs("PAR1"), func(in *Input) error { return ReadParquet(in) }},
	{isZIP, func(in *Input) error { return ReadWorkbook(in) }},
	{startsAs("SQLite format 3"), refuse("a database: export the table, or in Go give a query's rows to dataset.ReadRows")},
	{isArchive, refuse("an archive, an old or locked workbook, or another binary format: unpack it, or save the table as CSV")},
	{isJSONLines, readJSONLines},
	{isMarkup, refuse("XML, HTML, or JSON that does not have one object on each line: save the table as CSV or JSON Lines")},
	{isLIBSVM, readLIBSVM},
	{func(*Input) bool { return true }, readDelimited},
}

// The heavy formats are packages of their own, each of which sets its reader as it is imported.
var (
	ReadParquet  = refuse("Parquet: to read it, import github.com/mercer/mercer/dataset/parquet")
	ReadWorkbook = refuse("a workbook or an archive: save the table as CSV or, to read xlsx, import github.com/mercer/mercer/dataset/xlsx")
)

// Read reads the file or folder at the request's path.
func Read(req *frame.Request) error { return open(req, (*Input).read) }

// Decode reads a file's content.
func Decode(req *frame.Request, content io.Reader) error {
	return (&Input{Request: req}).decode(content, (*Input).read)
}

// open refuses at once a file that is to be read whole, and is too large for that.
func open(req *frame.Request, use func(*Input) error) error {
	in := &Input{Request: req}
	file, err := os.Open(req.Path)
	if err != nil {
		return errors.WithStack(err)
	}
	defer func() { _ = file.Close() }()
	info, err := file.Stat()
	if err != nil {
		return errors.WithStack(err)
	}
	switch in.mode = new(info.Mode()); {
	case info.IsDir():
		return use(in)
	case req.Limit == frame.Limit{} && info.Size() > maxFileBytes:
		return errTooLarge(req.Path)
	case in.mode.IsRegular():
		in.disk, in.Progress = file, func() float64 {
			read, _ := file.Seek(0, io.SeekCurrent)
			return float64(max(1, read)) / float64(max(1, info.Size()))
		}
	}
	return in.decode(file, use)
}

// An Input is a file or folder to be read.
type Input struct {
	*frame.Request
	// Start is a file's first 16 bytes, unpacked.
	Start []byte

	mode    *fs.FileMode // nil if Path is only a name
	disk    *os.File     // nil unless it can be read twice
	file    *fileReader
	content *bufio.Reader // of file
	lines   *text.Lines
}

func (in *Input) decode(file io.Reader, use func(*Input) error) (err error) {
	if in.file, err = unpack(in.Path, file, in.Limit == frame.Limit{}); err != nil {
		return err
	}
	in.content = bufio.NewReader(in.file)
	start, err := in.content.Peek(16)
	if in.Start = bytes.Clone(start); err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	return use(in)
}

func (in *Input) read() error {
	if in.Given[option.Sheet] && !isZIP(in) {
		return in.Refuse("anything but a workbook", option.Sheet)
	}
	return formats[slices.IndexFunc(formats, func(f Format) bool { return f.Detect(in) })].Read(in)
}

// ReadAll returns a binary file's content.
func (in *Input) ReadAll() ([]byte, error) {
	in.file.capped = true
	return io.ReadAll(in.content)
}

// Section returns a binary file's content for reading in any order.
func (in *Input) Section() (*io.SectionReader, error) {
	in.Progress = nil // the place in the file will not tell it
	if in.disk != nil && !in.file.packed {
		return wholeOf(in.disk), nil
	}
	content, err := in.ReadAll()
	return io.NewSectionReader(bytes.NewReader(content), 0, int64(len(content))), err
}

// Lines returns a text file's lines. Call their Sample to detect a format, and Restart to read it.
func (in *Input) Lines() *text.Lines {
	if in.lines != nil {
		return in.lines
	}
	// Training's encoding is for text that cannot be UTF-8: with zeros in it, or line by line.
	name := in.Encoding
	if bytes.IndexByte(in.Start, 0) >= 0 {
		name = cmp.Or(name, in.Trained.Encoding)
	}
	in.lines = text.NewLines(in.Path, in.content, name, in.Skip)
	if trained, err := htmlindex.Get(in.Trained.Encoding); err == nil && !strings.HasPrefix(strings.ToLower(in.Trained.Encoding), "utf") {
		in.lines.Legacy = trained.NewDecoder()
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
	archiveStart = regexp.MustCompile(`^(ARROW1|BZh\d1AY|.7zXZ\x00|.{1,4}\x1a.\x00|.HDF\r\n)`)
	markupStart  = regexp.MustCompile(`(?i)^\s*((\[\s*)?\{\s*"|\[\s*\[|<\?xml|<!doctype|<html)`)
)

func startsAs(magic string) func(*Input) bool {
	return func(in *Input) bool { return bytes.HasPrefix(in.Start, []byte(magic)) }
}

func isZIP(in *Input) bool { return startsAs("PK\x03\x04")(in) }

func isArchive(in *Input) bool { return archiveStart.Match(in.Start) }

func isMarkup(in *Input) bool {
	sample := in.Lines().Sample()
	return markupStart.MatchString(strings.Join(sample[:min(len(sample), 3)], "\n"))
}

// refuse stands in for the reader of a format that is recognised but not supported.
func refuse(reason string) func(*Input) error {
	return func(in *Input) error { return errors.Errorf("%s: this is %s", in.Path, reason) }
}
