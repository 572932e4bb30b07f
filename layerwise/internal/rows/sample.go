package rows

import (
	"context"
	"slices"

	"github.com/mercer/mercer/internal/engine/dense"
	"gorgonia.org/tensor"
)

// Scored returns the rows that a stage's figures come from: the validation rows, or else some training rows.
func (d *Data) Scored() []int {
	if len(d.Validation) > 0 {
		return d.Validation
	}
	return d.Sample(2048)
}

// Sample returns a random sample of at most n training rows.
func (d *Data) Sample(n int) []int { return d.Training[:min(n, len(d.Training))] }

// SampleSize returns how many rows it is reasonable to start a layer from.
func (s *Source) SampleSize() int {
	const rows, values = 4096, 4 << 20
	return max(64, min(rows, values/dense.Size(s.Shape)))
}

// Survey returns a large sample of training rows, in which every feature of a table that varies at all does so.
func (d *Data) Survey(ctx context.Context, from *Source) (*tensor.Dense, error) {
	const values, chunk = 16 << 20, 256
	rows := slices.Clone(d.Sample(max(64, values/dense.Size(from.Shape))))
	if len(from.Shape) > 1 || len(rows) == len(d.Training) {
		return from.Gather(ctx, rows)
	}
	var first []float64
	constant, seen := dense.Indices(from.Shape[0]), 0
	for some := range slices.Chunk(d.Training, chunk) {
		block, err := from.Gather(ctx, some)
		if err != nil {
			return nil, err
		}
		for row := range slices.Chunk(dense.Float64s(block), from.Shape[0]) {
			if first == nil {
				first = row
			}
			before := len(constant)
			if constant = slices.DeleteFunc(constant, func(j int) bool { return row[j] != first[j] }); len(constant) < before && seen >= values/from.Shape[0] {
				rows = append(rows, d.Training[seen])
			}
			seen++
		}
		if len(constant) == 0 {
			break
		}
	}
	return from.Gather(ctx, rows)
}

// coverClasses moves a row of each class that the first training rows lack to their front, so that it gets a centre.
func (d *Data) coverClasses() {
	const firstRows = 200
	covered, front := make([]bool, len(d.Classes)), 0
	for at, row := range d.Training {
		if label := d.Labels[row]; !covered[label] {
			if covered[label] = true; at >= firstRows {
				copy(d.Training[front+1:at+1], d.Training[front:at])
				d.Training[front] = row
				front++
			}
		}
	}
}
