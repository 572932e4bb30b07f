package layerwise

import (
	"context"
	"slices"

	"github.com/mercer/mercer/internal/engine/dense"
	"gorgonia.org/tensor"
)

// judged returns the rows that a stage's figures come from.
func (s *session) judged() []int {
	if len(s.validation) > 0 {
		return s.validation
	}
	return s.head(2048)
}

// head returns a random sample of at most n training rows.
func (s *session) head(n int) []int { return s.training[:min(n, len(s.training))] }

// sampleRows returns how many rows of a source it is reasonable to start a layer from.
func sampleRows(from *source) int {
	const rows, values = 4096, 4 << 20
	return max(64, min(rows, values/dense.Size(from.shape)))
}

// survey returns a large sample of training rows, in which every feature of a table that varies at all does so.
func (s *session) survey(ctx context.Context, from *source) (*tensor.Dense, error) {
	const values, chunk = 16 << 20, 256
	rows := slices.Clone(s.head(max(64, values/dense.Size(from.shape))))
	if len(from.shape) > 1 || len(rows) == len(s.training) {
		return from.sample(ctx, rows)
	}
	var first []float64
	constant, seen := dense.Indices(from.shape[0]), 0
	for some := range slices.Chunk(s.training, chunk) {
		block, err := from.sample(ctx, some)
		if err != nil {
			return nil, err
		}
		for row := range slices.Chunk(dense.Float64s(block), from.shape[0]) {
			if first == nil {
				first = row
			}
			before := len(constant)
			if constant = slices.DeleteFunc(constant, func(j int) bool { return row[j] != first[j] }); len(constant) < before && seen >= values/from.shape[0] {
				rows = append(rows, s.training[seen])
			}
			seen++
		}
		if len(constant) == 0 {
			break
		}
	}
	return from.sample(ctx, rows)
}

// coverClasses moves a row of each class that the first training rows lack to their front, so that it gets a centre.
func (s *session) coverClasses() {
	const firstRows = 200
	if s.classes == nil {
		return
	}
	covered, front := make([]bool, len(s.classes)), 0
	for at, row := range s.training {
		if label := s.labels[row]; !covered[label] {
			if covered[label] = true; at >= firstRows {
				copy(s.training[front+1:at+1], s.training[front:at])
				s.training[front] = row
				front++
			}
		}
	}
}
