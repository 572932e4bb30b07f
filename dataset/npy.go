package dataset

import (
	"bytes"
	"encoding/binary"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/pkg/errors"
	"github.com/sbinet/npyio/npy"
)

const npyMagic = "\x93NUMPY"

var (
	errNPYHeader = errors.New("the .npy header is damaged, or describes a structured array: save a plain array with numpy.save")
	npyType      = regexp.MustCompile(`^([<>|])(?:([fiub])(\d)|([SU])([1-9]\d{0,5}))$`)
)

func parseNPY(content []byte) (*array, error) {
	header, data, err := splitNPY(content)
	if err != nil {
		return nil, err
	}
	match := npyType.FindStringSubmatch(header.Descr.Type)
	if match == nil || match[2] != "" && !slices.Contains(strings.Fields("f4 f8 i1 i2 i4 i8 u1 u2 u4 u8 b1"), match[2]+match[3]) {
		return nil, errors.Errorf(`the array's type %s is not supported: convert it with astype("float32"), or astype(str) for text`, quote(header.Descr.Type))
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
	if len(content) < lengthAt+4 || content[versionAt] > 1 && uint64(binary.LittleEndian.Uint32(content[lengthAt:])) > uint64(len(content)) {
		return header, nil, errNPYHeader
	}
	defer func() {
		if recover() != nil {
			err = errNPYHeader
		}
	}()
	rest := bytes.NewReader(content)
	reader, err := npy.NewReader(rest)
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
