package main

import (
	"bytes"
	"cmp"
	"encoding/json"
	"io/fs"
	"os"

	"github.com/pkg/errors"
)

// A result is a finished cell. Its figures are in percent.
type result struct {
	Error      float64   `json:"error"`
	Margin     float64   `json:"margin"` // half the 95% interval
	Validation float64   `json:"validation,omitempty"`
	Seconds    float64   `json:"seconds"` // of processor time, for all its candidates
	Chosen     string    `json:"chosen,omitempty"`
	Tried      []attempt `json:"tried,omitempty"`
	Failed     bool      `json:"failed,omitempty"` // it diverged or collapsed under every setting
	Reduced    []string  `json:"reduced,omitempty"`
	Curve      []moment  `json:"curve,omitempty"`
}

// An attempt is one setting that a cell tried.
type attempt struct {
	Setting    string  `json:"setting"`
	Validation float64 `json:"validation,omitempty"`
	Failed     bool    `json:"failed,omitempty"`
}

// A moment is the end of an epoch.
type moment struct {
	Steps      int     `json:"steps"`
	Seconds    float64 `json:"seconds"`
	Validation float64 `json:"validation"`
}

type entry struct {
	Table string `json:"table"`
	place
	result
}

// A ledger is a file with a line of JSON for each finished cell.
type ledger struct{ path string }

// read returns a table's cells. One at full size is preferred to a reduced one.
func (l ledger) read(table string) (map[place]result, error) {
	text, err := os.ReadFile(l.path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, errors.WithStack(err)
	}
	done := map[place]result{}
	for number, line := range bytes.Split(bytes.TrimPrefix(text, []byte("\ufeff")), []byte("\n")) {
		var e entry
		switch err := json.Unmarshal(line, &e); {
		case len(bytes.TrimSpace(line)) == 0:
		case err != nil:
			return nil, errors.Wrapf(err, "%s:%d is not a finished cell (delete the line to run that cell again)", l.path, number+1)
		case e.Table == table:
			if _, found := done[e.place]; !found || e.Reduced == nil {
				done[e.place] = e.result
			}
		}
	}
	return done, nil
}

// add appends a line in one write, so that runs side by side do not mix theirs.
func (l ledger) add(e entry) error {
	line, err := json.Marshal(e)
	if err != nil {
		return errors.WithStack(err)
	}
	file, err := os.OpenFile(l.path, os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o644)
	if err != nil {
		return errors.WithStack(err)
	}
	_, err = file.Write(append(line, '\n'))
	return errors.WithStack(cmp.Or(err, file.Close()))
}
