package model

import (
	"bytes"
	"encoding/json"
	"io"
	"os"

	"github.com/pkg/errors"
	"github.com/mercer/mercer/internal/graph/archive"
	"github.com/mercer/mercer/internal/output"
	"github.com/mercer/mercer/kernel"
	"github.com/mercer/mercer/nodes"
	"gorgonia.org/tensor"
)

const (
	formatVersion, graphVersion = 2, 1
	specKey                     = "mercer_model"
)

// Save writes the model to a file. A crash or a full disk leaves any earlier file whole.
// A symbolic link is followed, and a FIFO or a device is written to, not replaced.
func (m *Model) Save(path string) error {
	data, err := m.Bytes()
	if err == nil {
		err = output.Write(path, data)
	}
	return errors.Wrapf(err, "saving %s", path)
}

// Bytes returns the contents of the model's file.
func (m *Model) Bytes() ([]byte, error) {
	e := encoder{tensors: map[string]*tensor.Dense{}}
	record, err := e.spec(m.spec)
	if err != nil {
		return nil, err
	}
	text, err := json.Marshal(record)
	if err != nil {
		return nil, errors.WithStack(err)
	}
	return archive.Archive{Version: m.version, Metadata: map[string]string{specKey: string(text)}, Tensors: e.tensors}.Bytes()
}

// A Loader reads models that hold kernels or layers of your own.
type Loader struct {
	// Kernels have the settings that the model was trained with. For a nodes.Covariance, a zero value will do.
	Kernels []kernel.Kernel
	// Layers each return a new, zero layer of one of your types.
	Layers []func() nodes.Describer
}

// Load reads a model's file. If it was trained with kernels of your own, pass them. For layers of your own, use a [Loader].
func Load(path string, kernels ...kernel.Kernel) (*Model, error) {
	return Loader{Kernels: kernels}.Load(path)
}

// Parse is [Load] for the contents of a file, such as an embedded one.
func Parse(data []byte, kernels ...kernel.Kernel) (*Model, error) {
	return Loader{Kernels: kernels}.Parse(data)
}

// Load reads a model's file, which may be a pipe.
func (l Loader) Load(path string) (*Model, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, errors.WithStack(err)
	}
	defer func() { _ = file.Close() }()
	m, err := l.read(file)
	return m, errors.Wrap(err, path)
}

// Parse is [Loader.Load] for the contents of a file.
func (l Loader) Parse(data []byte) (*Model, error) { return l.read(bytes.NewReader(data)) }

func (l Loader) read(file io.Reader) (*Model, error) {
	contents, err := archive.Read(file, formatVersion)
	if err != nil {
		return nil, err
	}
	text, found := contents.Metadata[specKey]
	if contents.Metadata[graphKey] != "" {
		return nil, errors.New("the file holds a graph's state, and no model: use RestoreGraph")
	}
	if !found {
		return nil, errors.New("the file holds no model")
	}
	var r record
	if err := json.Unmarshal([]byte(text), &r); err != nil {
		return nil, errors.Wrap(err, "the file is corrupted")
	}
	spec, err := decoder{l, contents.Tensors}.spec(r)
	if err != nil {
		return nil, err
	}
	m, err := own(spec)
	if err == nil {
		m.version = contents.Version
	}
	return m, err
}
