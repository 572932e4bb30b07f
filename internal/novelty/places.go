package novelty

import (
	"slices"

	"github.com/mercer/mercer/dataset"
	"github.com/mercer/mercer/internal/engine/dense"
	"github.com/mercer/mercer/internal/engine/mixture"
	"github.com/mercer/mercer/internal/graph/forward"
	"github.com/mercer/mercer/internal/graph/op"
	"github.com/mercer/mercer/internal/graph/replay"
	"github.com/mercer/mercer/internal/privacy"
	"github.com/mercer/mercer/nodes"
	"gorgonia.org/tensor"
)

// A Network is the part of a model that a detector is fitted to.
type Network struct {
	Layers []nodes.Layer
	Shape  []int
	Dtype  tensor.Dtype
	Schema *dataset.Schema
	// InputOnly keeps the probes off the hidden layers, which treat their training rows unlike any others.
	InputOnly bool
}

// A place is a probe that is yet to be fitted.
type place struct {
	Probe
	mixture.Settings
	features int
}

// places returns where to probe. A table's own columns show an odd combination best. Any other row is measured at the
// last hidden layer, by its direction, and at a wider one below, which still sees what the last has learnt to ignore.
func (n Network) places() ([]place, error) {
	const narrowest = 8
	whole, err := forward.Wire(n.Layers, n.Dtype, n.Shape)
	if err != nil {
		return nil, err
	}
	places, above := []place{placeAt(0, n.Shape)}, 0
	first := slices.IndexFunc(n.Layers, multiplies)
	for at := len(n.Layers) - 1; at > first && !n.InputOnly && !n.isTable() && places[0].Layers == 0; at-- {
		if !multiplies(n.Layers[at]) {
			continue
		}
		switch shape := whole.Inputs[at].Shape()[1:]; {
		case above == 0 && dense.Size(shape) >= narrowest && dense.Size(shape) != dense.Size(whole.Output.Shape()):
			places, above = append(places, placeAt(at, shape)), dense.Size(shape)
			places[1].Unit, places[1].OneScale = true, true
		case above > 0 && dense.Size(shape) > above:
			places[0] = placeAt(at, shape)
		}
	}
	places[0].Ignored, places[0].Categories = n.columns()
	afford(places, cost(whole))
	return places, nil
}

func (n Network) isTable() bool { return n.Schema != nil && len(n.Schema.Columns) > 0 }

// columns returns the features of a table's dates and groups, of which new rows will have new ones, and of each other category.
func (n Network) columns() (changing []int, categories [][]int) {
	const commonWords = 64 // any text has some rare words
	for first, c := range n.Schema.Features() {
		switch features := dense.Indices(first + c.Features())[first:]; {
		case c.Kind == dataset.KindTime || c.Name == n.Schema.Time || c.Name == n.Schema.Group:
			changing = append(changing, features...)
		case c.Hashes != nil:
			changing = append(changing, features[min(len(features), commonWords):]...)
		case c.Kind == dataset.KindCategory && c.Numbered == nil:
			categories = append(categories, features)
		}
	}
	return changing, categories
}

// multiplies reports whether a layer has a matrix of weights. Its input has then been through any activation and pooling.
func multiplies(layer nodes.Layer) bool {
	for _, t := range nodes.Tensors(layer) {
		if isMatrix((*t).Shape()) {
			return true
		}
	}
	return false
}

func isMatrix(shape []int) bool { return len(shape) > 1 && shape[0] > 1 }

// placeAt pools large images, which bounds a probe's time and its size in the file.
func placeAt(layers int, shape []int) place {
	const mostFeatures = 4096
	p := place{Probe: Probe{Layers: layers}, features: dense.Size(shape)}
	p.Crowd, p.OneScale = privacy.Crowd, layers == 0 && len(shape) == 3
	for side := 2; len(shape) == 3 && p.features > mostFeatures && side <= min(shape[1], shape[2]); side++ {
		p.Pool, p.features = side, shape[0]*(shape[1]/side)*(shape[2]/side)
	}
	return p
}

// afford gives the probes the largest mixtures that take a small share of a prediction's multiply-adds.
func afford(places []place, prediction int) {
	const share = 6
	for _, size := range [][2]int{{48, 12}, {48, 6}, {48, 4}, {32, 4}, {16, 4}} {
		total := 0
		for i := range places {
			places[i].Rank, places[i].Gaussians = size[0], size[1]
			total += mixture.Cost(places[i].features, min(size[0], places[i].features), size[1])
		}
		if total*share <= prediction {
			return
		}
	}
}

// cost estimates the time of one row's prediction, in multiply-adds. Those of a convolution count half, for Winograd's method.
func cost(w forward.Wiring) (total int) {
	const perValue, perCenter = 16, 48
	for _, node := range replay.Below(nil, w.Output) {
		if node.IsVar() {
			continue
		}
		total += perValue * dense.Size(node.Shape())
		if o, ours := node.Op().(*op.Op); ours && o.Pairs() != nil && node.Dims() == 2 {
			total += perCenter * replay.Children(node)[1].Shape()[0]
		}
		for _, child := range replay.Children(node) {
			if child.IsVar() && isMatrix(child.Shape()) {
				total += dense.Size(child.Shape()) * max(1, dense.Size(node.Shape()[min(2, node.Dims()):])/2)
			}
		}
	}
	return total
}
