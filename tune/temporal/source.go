package temporal

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"sync"

	"github.com/pkg/errors"
	"github.com/mercer/mercer/dataset"
	"github.com/mercer/mercer/internal/engine/dense"
	"gorgonia.org/tensor"
)

// A Source is the arguments with which [dataset.Read] gives the same data on every worker.
// Relative paths are taken from the working directory of [Run].
type Source struct {
	Path    string          `json:"path"`
	Options dataset.Options `json:"options,omitzero"`
}

// A reference stands in for the data in a workflow's history.
type reference struct {
	Source
	Hash string `json:"hash"`
}

// contentHash covers what a trial sees. Unlike a file's hash, it serves for folders, label files and ways of reading too.
func contentHash(data *dataset.Set) (string, error) {
	hash := sha256.New()
	_, _ = fmt.Fprintln(hash, len(data.ClassNames()), data.Labels)
	if data.Weights != nil {
		_, _ = fmt.Fprintln(hash, data.Weights)
	}
	for _, t := range []*tensor.Dense{data.X, data.Targets} {
		if t == nil {
			continue
		}
		t, err := dense.Stored(t)
		if err != nil {
			return "", err
		}
		_, _ = fmt.Fprintln(hash, t.Dtype(), []int(t.Shape()))
		hash.Write(t.Raw)
	}
	return fmt.Sprintf("%x", hash.Sum(nil)), nil
}

// shelfSize lets a few searches share a worker without each making it read the others' data again.
const shelfSize = 4

// A shelf holds the data that a worker has used most recently.
type shelf struct {
	mutex sync.Mutex
	held  []shelved // the latest first
}

type shelved struct {
	hash string
	data *dataset.Set
}

func (s *shelf) load(r reference) (*dataset.Set, error) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if at := slices.IndexFunc(s.held, func(item shelved) bool { return item.hash == r.Hash }); at >= 0 {
		item := s.held[at]
		s.held = slices.Insert(slices.Delete(s.held, at, at+1), 0, item)
		return item.data, nil
	}
	data, _, err := dataset.Read(r.Path, r.Options)
	if err != nil {
		return nil, errors.Wrap(err, "it cannot read the data, which every worker needs at the same path")
	}
	hash, err := contentHash(data)
	if err != nil {
		return nil, err
	}
	if hash != r.Hash {
		return nil, errors.Errorf("its copy of %s differs from the data that the search began with (content hash %.12s, not %.12s)", r.Path, hash, r.Hash)
	}
	s.held = append([]shelved{{hash, data}}, s.held[:min(len(s.held), shelfSize-1)]...)
	return data, nil
}
