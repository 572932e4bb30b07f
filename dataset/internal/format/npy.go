package format

import (
	"bytes"
	"encoding/binary"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/pkg/errors"
	"github.com/sbinet/npyio/npy"
	"github.com/mercer/mercer/dataset/internal/phrase"
)

const npyMagic = "\x93NUMPY"

var (
	errNPYHeader = errors.New("the .npy header is damaged, or describes a structured array: " +
		"save a plain array with numpy.save")
	npyType = regexp.MustCompile(`^([<>|])(?:([fiub])(\d)|([SU])([1-9]\d{0,5}))$`)
)

func isNPY(in *Input) bool { return bytes.HasPrefix(in.Start, []byte(npyMagic)) }

func readNPY(in *Input) error { return readArray(in, ".npy", parseNPY) }

func parseNPY(content []byte) (*array, error) {
	header, data, err := splitNPY(content)
	if err != nil {
		return nil, err
	}
	match := npyType.FindStringSubmatch(header.Descr.Type)
	numeric := strings.Fields("f2 f4 f8 i1 i2 i4 i8 u1 u2 u4 u8 b1")
	if match == nil || match[2] != "" && !slices.Contains(numeric, match[2]+match[3]) {
		return nil, errors.Errorf(`the array's type %s is not supported: convert it with astype("float32"), `+
			`or astype(str) for text`, phrase.Quote(header.Descr.Type))
	}
	e := element{kind: (match[2] + match[4])[0], order: binary.LittleEndian}
	e.size, _ = strconv.Atoi(match[3] + match[5])
	if e.kind == 'U' {
		e.size *= 4
	}
	if match[1] == ">" {
		e.order = binary.BigEndian
	}
	return &array{shape: header.Descr.Shape, columnMajor: header.Descr.Fortran, element: e, data: data}, nil
}

// splitNPY guards npyio, which allocates whatever length a header declares and panics on a malformed one.
func splitNPY(content []byte) (header npy.Header, data []byte, err error) {
	const versionAt, lengthAt = len(npyMagic), len(npyMagic) + 2
	if len(content) < lengthAt+4 ||
		content[versionAt] > 1 && uint64(binary.LittleEndian.Uint32(content[lengthAt:])) > uint64(len(content)) {
		return header, nil, errNPYHeader
	}
	defer func() {
		if recover() != nil {
			err = errNPYHeader
		}
	}()
	// Version 3 is version 2, the last that npyio knows, but for allowing UTF-8 in a structured array's names.
	start := slices.Clone(content[:versionAt+1])
	if content[versionAt] == 3 {
		start[versionAt] = 2
	}
	rest := bytes.NewReader(content[versionAt+1:])
	reader, err := npy.NewReader(io.MultiReader(bytes.NewReader(start), rest))
	if err != nil {
		return header, nil, errNPYHeader
	}
	return reader.Header, content[len(content)-rest.Len():], nil
}

// text decodes one of NumPy's strings: bytes or code points, padded with zeros.
func (e element) text(data []byte) string {
	var text string
	if e.kind == 'S' {
		text = strings.ToValidUTF8(string(data[:e.size]), "\ufffd")
	} else {
		chars := make([]rune, e.size/4)
		for i := range chars {
			chars[i] = rune(e.order.Uint32(data[4*i:]))
		}
		text = string(chars)
	}
	return strings.TrimSpace(strings.TrimRight(text, "\x00"))
}
