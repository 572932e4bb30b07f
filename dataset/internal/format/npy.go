package format

import (
	"cmp"
	"encoding/binary"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/pkg/errors"
	"github.com/mercer/mercer/dataset/internal/phrase"
)

const npyMagic = "\x93NUMPY"

var (
	errNPYHeader = errors.New("the .npy header is damaged, or describes a structured array: " +
		"save a plain array with numpy.save")
	// The header is a Python dict, with its keys in any order.
	npyDescr   = regexp.MustCompile(`['"]descr['"]\s*:\s*['"](.*?)['"]`)
	npyFortran = regexp.MustCompile(`['"]fortran_order['"]\s*:\s*(True|False)`)
	npyShape   = regexp.MustCompile(`['"]shape['"]\s*:\s*\(([\d\s,L]*)\)`)
	npyType    = regexp.MustCompile(`^([<>|=]?)(?:([fiub])(\d)|([SU])([1-9]\d{0,5}))$`)
)

func readNPY(in *Input) error { return readArray(in, ".npy", parseNPY) }

func parseNPY(content io.Reader) (*array, error) {
	header := npyHeader(content)
	descr, fortran, shape := npyDescr.FindStringSubmatch(header), npyFortran.FindStringSubmatch(header), npyShape.FindStringSubmatch(header)
	if descr == nil || fortran == nil || shape == nil {
		return nil, errNPYHeader
	}
	match := npyType.FindStringSubmatch(descr[1])
	numeric := strings.Fields("f2 f4 f8 i1 i2 i4 i8 u1 u2 u4 u8 b1")
	if match == nil || match[2] != "" && !slices.Contains(numeric, match[2]+match[3]) {
		return nil, errors.Errorf(`the array's type %s is not supported: convert it with astype("float32"), `+
			`or astype(str) for text`, phrase.Quote(descr[1]))
	}
	e := element{kind: (match[2] + match[4])[0], order: binary.LittleEndian}
	e.size, _ = strconv.Atoi(match[3] + match[5])
	if e.kind == 'U' {
		e.size *= 4
	}
	if match[1] == ">" {
		e.order = binary.BigEndian
	}
	a := &array{columnMajor: fortran[1] == "True", element: e}
	for digits := range strings.FieldsFuncSeq(shape[1], func(char rune) bool { return !unicode.IsDigit(char) }) {
		length, _ := strconv.Atoi(digits) // one that is too large becomes the largest, and is refused
		a.shape = append(a.shape, length)
	}
	return a, nil
}

// npyHeader returns "" if it is damaged. Its length comes after the version, in two bytes or from version 2 in four.
func npyHeader(content io.Reader) string {
	const versionAt, longest = len(npyMagic), 1 << 16
	var start [versionAt + 2]byte
	var length [4]byte
	_, startErr := io.ReadFull(content, start[:])
	_, lengthErr := io.ReadFull(content, length[:2*min(2, start[versionAt])])
	header := make([]byte, min(longest, binary.LittleEndian.Uint32(length[:])))
	if _, err := io.ReadFull(content, header); cmp.Or(startErr, lengthErr, err) != nil || start[versionAt] > 3 || len(header) == longest {
		return ""
	}
	return string(header)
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
