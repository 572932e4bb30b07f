package temporal

import (
	"slices"
	"sync"

	"github.com/pkg/errors"
	"github.com/mercer/mercer/dataset"
	"github.com/mercer/mercer/internal/checkpoint"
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
	hash, err := checkpoint.Hash(data)
	if err != nil {
		return nil, err
	}
	if hash != r.Hash {
		return nil, errors.Errorf("its copy of %s differs from the data that the search began with (content hash %.12s, not %.12s)", r.Path, hash, r.Hash)
	}
	s.held = append([]shelved{{hash, data}}, s.held[:min(len(s.held), shelfSize-1)]...)
	return data, nil
}
