// Package archive reads and writes safetensors files that hold a description, a format version and a checksum.
package archive

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"encoding/json"
	"io"
	"maps"
	"math"
	"strconv"
	"strings"

	"github.com/nlpodyssey/safetensors"
	"github.com/pkg/errors"
	"github.com/mercer/mercer/internal/engine/dense"
	"gorgonia.org/tensor"
)

const (
	maxHeader   = 32 << 20
	lengthBytes = 8 // the header's length comes first

	versionKey, checksumKey = "mercer_version", "mercer_sha256"
)

// blankChecksum stands in for the checksum while that is computed.
var blankChecksum = strings.Repeat("0", 2*sha256.Size)

// An Archive is the contents of a file. Its tensors hold floats, with no gaps.
type Archive struct {
	Version  int
	Metadata map[string]string
	Tensors  map[string]*tensor.Dense
}

// Bytes returns the file.
func (a Archive) Bytes() ([]byte, error) {
	views := map[string]safetensors.TensorView{}
	for name, t := range a.Tensors {
		var err error
		if views[name], err = view(t); err != nil {
			return nil, errors.Wrap(err, name)
		}
	}
	metadata := map[string]string{versionKey: strconv.Itoa(a.Version), checksumKey: blankChecksum}
	maps.Copy(metadata, a.Metadata)
	data, err := safetensors.Serialize(views, metadata)
	if err != nil {
		return nil, errors.WithStack(err)
	}
	if length := binary.LittleEndian.Uint64(data); length > maxHeader {
		return nil, errors.Errorf("the description takes %d bytes, and the limit is %d", length, maxHeader)
	}
	sum := sha256.Sum256(data)
	hex.Encode(checksumField(data), sum[:])
	return data, nil
}

func view(t *tensor.Dense) (safetensors.TensorView, error) {
	t, err := dense.Contiguous(t)
	if err != nil {
		return safetensors.TensorView{}, err
	}
	var shape []uint64
	for _, n := range t.Shape() {
		shape = append(shape, uint64(n))
	}
	if t.Dtype() == tensor.Float64 {
		return safetensors.NewTensorView(safetensors.F64, shape, t.Raw)
	}
	return safetensors.NewTensorView(safetensors.F32, shape, t.Raw)
}

// checksumField returns the bytes that hold the checksum, in a file that Bytes has written.
func checksumField(data []byte) []byte {
	_, after, _ := bytes.Cut(data, []byte(`"`+checksumKey+`":"`))
	return after[:len(blankChecksum)]
}

// Read reads a file of at most the given version. It takes no more than the header declares, so it can read a pipe.
func Read(file io.Reader, newest int) (Archive, error) {
	var data bytes.Buffer
	header, err := readHeader(file, &data)
	if err != nil {
		return Archive{}, err
	}
	a := Archive{Metadata: header.Metadata(), Tensors: map[string]*tensor.Dense{}}
	switch a.Version, err = strconv.Atoi(a.Metadata[versionKey]); {
	case err != nil:
		return a, errors.New("the file is corrupted, or is a safetensors file of some other program: it has no mercer format version")
	case a.Version > newest:
		return a, errors.Errorf("the file has format version %d, newer than this program's %d: update mercer", a.Version, newest)
	}
	var declared int64
	for _, info := range header.Tensors() {
		declared = max(declared, int64(min(info.DataOffsets[1], math.MaxInt64-1)))
	}
	present := remaining(file)
	if present < 0 || present == declared {
		data.Grow(int(max(0, present)) + bytes.MinRead)
		present, err = data.ReadFrom(io.LimitReader(file, declared+1))
	}
	switch {
	case err != nil:
		return a, errors.WithStack(err)
	case present < declared:
		return a, errors.Errorf("the file is truncated or corrupted: it declares %d bytes of weights, but has %d", declared, present)
	case present > declared:
		return a, errors.Errorf("the file is extended or corrupted: it has more than the %d bytes of weights that it declares", declared)
	}
	if err := a.readTensors(data.Bytes()); err != nil {
		return a, errors.Wrap(err, "the file is corrupted")
	}
	return a, a.verify()
}

// remaining returns how many bytes are left to read, or −1 for a pipe.
func remaining(file io.Reader) int64 {
	seeker, ok := file.(io.Seeker)
	if !ok {
		return -1
	}
	here, hereErr := seeker.Seek(0, io.SeekCurrent)
	end, endErr := seeker.Seek(0, io.SeekEnd)
	if _, err := seeker.Seek(here, io.SeekStart); cmp.Or(hereErr, endErr, err) != nil {
		return -1
	}
	return end - here
}

func readHeader(file io.Reader, data *bytes.Buffer) (header safetensors.Metadata, err error) {
	if _, err := data.ReadFrom(io.LimitReader(file, lengthBytes+1)); err != nil {
		return header, errors.WithStack(err)
	}
	if data.Len() <= lengthBytes {
		return header, errors.Errorf("the file is truncated, or is not a model: it has %d bytes", data.Len())
	}
	length := binary.LittleEndian.Uint64(data.Bytes())
	if data.Bytes()[lengthBytes] != '{' || length == 0 || length > maxHeader {
		return header, errors.New("the file is corrupted, or is not a model: it does not start with a safetensors header")
	}
	if _, err := data.ReadFrom(io.LimitReader(file, int64(length)-1)); err != nil {
		return header, errors.WithStack(err)
	}
	if uint64(data.Len()) < lengthBytes+length {
		return header, errors.Errorf("the file is truncated or corrupted: its header needs %d bytes, but it has %d", length, data.Len())
	}
	err = json.Unmarshal(data.Bytes()[lengthBytes:], &header)
	return header, errors.Wrap(err, "the file is corrupted: its header")
}

func (a Archive) readTensors(data []byte) error {
	views, err := safetensors.Deserialize(data)
	if err != nil {
		return err
	}
	for _, named := range views.Tensors() {
		view := named.TensorView
		dtype, known := map[safetensors.DType]tensor.Dtype{safetensors.F32: tensor.Float32, safetensors.F64: tensor.Float64}[view.DType()]
		if !known || len(view.Shape()) == 0 || len(view.Data()) == 0 {
			return errors.Errorf("the tensor %s is empty or does not hold floats", named.Name)
		}
		var shape []int
		for _, n := range view.Shape() {
			shape = append(shape, int(n))
		}
		a.Tensors[named.Name] = dense.Zeros(dtype, shape...)
		copy(a.Tensors[named.Name].Raw, view.Data())
	}
	return nil
}

// verify writes the file again to find its checksum, since another program may have saved the same contents in another order.
func (a Archive) verify() error {
	stated := a.Metadata[checksumKey]
	delete(a.Metadata, checksumKey)
	again, err := a.Bytes()
	if err == nil && string(checksumField(again)) != stated {
		err = errors.New("the file is corrupted: its checksum does not match")
	}
	return err
}
