package format

import (
	"bufio"
	"compress/gzip"
	"encoding/binary"
	"io"
	"os"

	"github.com/pkg/errors"
	"github.com/mercer/mercer/dataset/internal/frame"
)

// maxFileBytes is the limit on a file that is read whole, once unpacked.
const maxFileBytes = 1<<31 - 1

// fileReader yields a file's content, unpacked. Its errors name the file.
type fileReader struct {
	path    string
	content io.Reader
	capped  bool // it fails past maxFileBytes
	packed  bool
	given   int64
}

// unpack reads a file that may be gzipped.
func unpack(path string, file io.Reader, capped bool) (_ *fileReader, err error) {
	buffered := bufio.NewReader(file)
	r := &fileReader{path: path, content: buffered, capped: capped}
	if magic, _ := buffered.Peek(2); string(magic) == "\x1f\x8b" {
		r.packed = true
		r.content, err = gzip.NewReader(buffered)
	}
	return r, errors.Wrapf(err, "%s: the gzip file is damaged", path)
}

func (r *fileReader) Read(buffer []byte) (int, error) {
	n, err := r.content.Read(buffer)
	switch r.given += int64(n); {
	case r.capped && r.given >= maxFileBytes:
		err = errTooLarge(r.path)
	case !errors.Is(err, io.EOF):
		err = errors.Wrapf(err, "%s: the file is damaged or cut short", r.path)
	}
	return n, err
}

func errTooLarge(path string) error {
	return errors.Errorf("%s: its content is above the limit of 2 GiB", path)
}

func wholeOf(file *os.File) *io.SectionReader {
	var size int64
	if info, err := file.Stat(); err == nil {
		size = info.Size()
	}
	return io.NewSectionReader(file, 0, size)
}

// knownSize returns that of the content, or −1 if only reading it tells. A gzip file that seems to have another size than declared is unpacked, and none of it kept.
func (in *Input) knownSize(declared int64) (int64, error) {
	if in.disk == nil {
		return -1, nil
	}
	whole := wholeOf(in.disk)
	if !in.file.packed {
		return whole.Size(), nil
	}
	// A gzip file ends with its content's size, unless it is cut short or has several parts.
	var end [4]byte
	if _, err := whole.ReadAt(end[:], whole.Size()-4); err == nil && binary.LittleEndian.Uint32(end[:]) == uint32(declared) {
		return -1, nil
	}
	content, err := unpack(in.Path, whole, true)
	if err != nil {
		return 0, err
	}
	return io.Copy(io.Discard, io.LimitReader(content, declared+1))
}

// ReadFile returns a file's content, unpacked.
func ReadFile(path string) (content []byte, err error) {
	err = open(&frame.Request{Path: path}, func(in *Input) error {
		if isFolder(in) {
			return errors.Errorf("%s: this is a folder, not a file", path)
		}
		content, err = in.ReadAll()
		return err
	})
	return content, err
}
