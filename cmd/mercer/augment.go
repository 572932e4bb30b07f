package main

import (
	"slices"

	"github.com/pkg/errors"
	"github.com/mercer/mercer/dataset"
	"github.com/mercer/mercer/nodes"
)

func (s *settings) checkAugment() error {
	for _, way := range s.augment {
		if way != "flip" && way != "shift" {
			return errors.Errorf("--augment has %q, but takes flip, shift, or flip,shift", way)
		}
	}
	return nil
}

// augmentation returns what --augment asks for. A shift is by up to a sixteenth of the images' side.
func (s *settings) augmentation(data *dataset.Set) *nodes.Augment {
	if len(s.augment) == 0 || data.X.Dims() != 4 {
		return nil
	}
	augment := &nodes.Augment{Mirror: slices.Contains(s.augment, "flip")}
	if slices.Contains(s.augment, "shift") {
		augment.Shift = max(1, (slices.Min(data.X.Shape()[2:])+8)/16)
	}
	return augment
}
