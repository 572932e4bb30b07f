package model

import (
	"context"
	"slices"

	"github.com/mercer/mercer/internal/engine/compute"
	"github.com/mercer/mercer/internal/engine/conv"
	"github.com/mercer/mercer/internal/engine/dense"
	"github.com/mercer/mercer/internal/engine/simd"
	"github.com/mercer/mercer/nodes"
	"gonum.org/v1/gonum/mat"
	"gorgonia.org/tensor"
)

// Mirrors reports whether the model was trained on mirrored images too. Its outputs are then the mean of those
// for an image and for its mirror image.
func (s Spec) Mirrors() bool {
	for layer := range nodes.Walk(s.Layers...) {
		if augment, ok := layer.(*nodes.Augment); ok && augment.Mirror {
			return len(s.Shape) == 3
		}
	}
	return false
}

// scores returns the outputs that a prediction is made of, for rows that [Spec.rows] has returned, and on request the probes' distances.
func (m *Model) scores(ctx context.Context, x *tensor.Dense, probe bool) (scores, distances *mat.Dense, err error) {
	network := m.network
	if probe {
		network = m.probed
	}
	out, err := run(ctx, network, x)
	if err != nil {
		return nil, nil, err
	}
	if scores = dense.ToMat(out); probe {
		rows, width := scores.Dims()
		distances, scores = scores.Slice(0, rows, 0, width-m.outputs()).(*mat.Dense), mat.DenseCopyOf(scores.Slice(0, rows, width-m.outputs(), width))
	}
	if !m.mirrors {
		return scores, distances, nil
	}
	mirror := mirrorImages[float64]
	if x.Dtype() == tensor.Float32 {
		mirror = mirrorImages[float32]
	}
	other, err := run(ctx, m.network, mirror(x, m.spec.Shape))
	if err != nil {
		return nil, nil, err
	}
	scores.Add(scores, dense.ToMat(other))
	scores.Scale(0.5, scores)
	return scores, distances, nil
}

// mirrorImages mirrors x's rows, which have this shape, just as training did.
func mirrorImages[T simd.Float](x *tensor.Dense, shape []int) *tensor.Dense {
	images := compute.Images{Count: dense.Len(x), Channels: shape[0], Height: shape[1], Width: shape[2]}
	mirrored := dense.Zeros(x.Dtype(), x.Shape()...)
	conv.MoveImages(dense.Floats[T](mirrored), dense.Floats[T](x), images, slices.Repeat([]conv.Move{{Mirror: true}}, images.Count))
	return mirrored
}
