package dataset

import (
	"encoding/binary"

	"github.com/pkg/errors"
)

// An IDX file, as MNIST's are, starts with two zeros, a type and the number of axes.
// Each axis's length follows, and then the values, all big-endian.
const idxMagicBytes = 4

func idxElement(code byte) (e element, ok bool) {
	e, ok = map[byte]element{
		0x08: {kind: 'u', size: 1},
		0x09: {kind: 'i', size: 1},
		0x0b: {kind: 'i', size: 2},
		0x0c: {kind: 'i', size: 4},
		0x0d: {kind: 'f', size: 4},
		0x0e: {kind: 'f', size: 8},
	}[code]
	e.order = binary.BigEndian
	return e, ok
}

func isIDX(content []byte) bool {
	if len(content) < idxMagicBytes || content[0] != 0 || content[1] != 0 {
		return false
	}
	_, ok := idxElement(content[2])
	return ok
}

func parseIDX(content []byte) (*array, error) {
	if !isIDX(content) {
		return nil, errors.New("this is not an IDX file: it does not start as one")
	}
	axes, rest := int(content[3]), content[idxMagicBytes:]
	if len(rest) < 4*axes {
		return nil, errors.New("the IDX header is cut short")
	}
	a := &array{data: rest[4*axes:]}
	a.element, _ = idxElement(content[2])
	for axis := range axes {
		a.shape = append(a.shape, int(binary.BigEndian.Uint32(rest[4*axis:])))
	}
	return a, nil
}
