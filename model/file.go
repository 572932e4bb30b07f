package model

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"encoding/json"
	"io"
	"os"
	"strconv"
	"strings"

	"github.com/google/renameio/v2/maybe"
	"github.com/nlpodyssey/safetensors"
	"github.com/pkg/errors"
	"github.com/mercer/mercer/kernel"
)

const (
	formatVersion = 1
	maxHeader     = 32 << 20
	lengthBytes   = 8 // the header's length comes first

	versionKey, specKey, checksumKey = "mercer_version", "mercer_model", "mercer_sha256"
)

// blankChecksum stands in for the checksum while that is computed.
var blankChecksum = strings.Repeat("0", 2*sha256.Size)

// Save writes the model to a file. A crash or a full disk leaves any earlier file whole.
func (m *Model) Save(path string) error {
	data, err := m.Bytes()
	if err == nil {
		err = maybe.WriteFile(path, data, 0o666)
	}
	return errors.Wrapf(err, "saving %s", path)
}

// Bytes returns the contents of the model's file.
func (m *Model) Bytes() ([]byte, error) {
	tensors := tensorTable{}
	record, err := newRecord(m.spec, tensors)
	if err != nil {
		return nil, err
	}
	text, err := json.Marshal(record)
	if err != nil {
		return nil, errors.WithStack(err)
	}
	data, err := safetensors.Serialize(tensors, map[string]string{versionKey: strconv.Itoa(formatVersion), specKey: string(text), checksumKey: blankChecksum})
	if err != nil {
		return nil, errors.WithStack(err)
	}
	if length := binary.LittleEndian.Uint64(data); length > maxHeader {
		return nil, errors.Errorf("the model's description takes %d bytes, and the limit is %d", length, maxHeader)
	}
	field := checksumField(data, blankChecksum)
	copy(field, checksum(data))
	return data, nil
}

// checksumField returns the bytes of the file that hold its checksum, or nil.
func checksumField(data []byte, value string) []byte {
	key := `"` + checksumKey + `":"`
	at := bytes.Index(data, []byte(key+value+`"`))
	if at < 0 || len(value) != len(blankChecksum) {
		return nil
	}
	return data[at+len(key):][:len(value)]
}

func checksum(data []byte) string {
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:])
}

// Load reads a model's file. If it was trained with kernels of your own, pass them.
func Load(path string, kernels ...kernel.Kernel) (*Model, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, errors.WithStack(err)
	}
	defer func() { _ = file.Close() }()
	info, err := file.Stat()
	if err != nil {
		return nil, errors.WithStack(err)
	}
	m, err := read(file, info.Size(), kernels)
	return m, errors.Wrap(err, path)
}

// Parse is [Load] for the contents of a file, such as an embedded one.
func Parse(data []byte, kernels ...kernel.Kernel) (*Model, error) {
	return read(bytes.NewReader(data), int64(len(data)), kernels)
}

func read(file io.ReaderAt, size int64, kernels []kernel.Kernel) (*Model, error) {
	metadata, err := readHeader(file, size)
	if err != nil {
		return nil, err
	}
	data := make([]byte, size)
	if _, err := file.ReadAt(data, 0); err != nil {
		return nil, errors.WithStack(err)
	}
	copy(checksumField(data, metadata[checksumKey]), blankChecksum)
	if checksum(data) != metadata[checksumKey] {
		return nil, errors.New("the file is corrupted: its checksum does not match")
	}
	tensors, err := safetensors.Deserialize(data)
	if err != nil {
		return nil, errors.Wrap(err, "the file is corrupted")
	}
	var r record
	if err := json.Unmarshal([]byte(metadata[specKey]), &r); err != nil {
		return nil, errors.Wrap(err, "the file is corrupted")
	}
	spec, err := r.spec(decoder{tensors, kernels})
	if err != nil {
		return nil, err
	}
	return New(spec)
}

// readHeader checks all that can be checked before the whole file is read into memory.
func readHeader(file io.ReaderAt, size int64) (map[string]string, error) {
	var start [lengthBytes + 1]byte
	if _, err := file.ReadAt(start[:], 0); errors.Is(err, io.EOF) {
		return nil, errors.Errorf("the file is truncated, or is not a model: it has %d bytes", size)
	} else if err != nil {
		return nil, errors.WithStack(err)
	}
	length := binary.LittleEndian.Uint64(start[:])
	switch {
	case start[lengthBytes] != '{' || length > maxHeader:
		return nil, errors.New("the file is corrupted, or is not a model: it does not start with a safetensors header")
	case int64(length) > size-lengthBytes:
		return nil, errors.Errorf("the file is truncated or corrupted: its header needs %d bytes, but it has %d", length, size)
	}
	var header safetensors.Metadata
	if err := json.NewDecoder(io.NewSectionReader(file, lengthBytes, int64(length))).Decode(&header); err != nil {
		return nil, errors.Wrap(err, "the file is corrupted: its header")
	}
	metadata := header.Metadata()
	switch version, err := strconv.Atoi(metadata[versionKey]); {
	case err != nil:
		return nil, errors.New("the file is corrupted, or is a safetensors file of some other program: it has no mercer format version")
	case version > formatVersion:
		return nil, errors.Errorf("the file has format version %d, newer than this program's %d: update mercer", version, formatVersion)
	}
	var declared uint64
	for _, info := range header.Tensors() {
		declared = max(declared, info.DataOffsets[1])
	}
	if present := uint64(size) - lengthBytes - length; declared != present {
		return nil, errors.Errorf("the file is truncated, extended or corrupted: it declares %d bytes of weights, but has %d", declared, present)
	}
	return metadata, nil
}
