package term

import (
	"fmt"
	"slices"

	"github.com/pkg/errors"
	"github.com/mercer/mercer/internal/graph/op"
	"github.com/mercer/mercer/internal/graph/replay"
	"gorgonia.org/gorgonia"
)

// Gradients returns that of a scalar cost in each term that lies between it and the weights, and in those.
// It leaves out all others. The cost must be computed before them.
func Gradients(cost *Term, weights []*Term) (map[*Term]*Term, error) {
	order, wanted := Below(cost), map[*Term]bool{}
	for _, w := range weights {
		wanted[w] = true
	}
	places := map[*Term][]int{} // of the arguments that want a gradient
	for _, t := range order {
		for place, arg := range t.Args {
			if wanted[arg] && t.differentiable(place) {
				wanted[t], places[t] = true, append(places[t], place)
			}
		}
	}
	grads := map[*Term]*Term{cost: cost.Number(1)}
	return grads, replay.Build(func() error {
		for _, t := range slices.Backward(order) {
			if grads[t] == nil || places[t] == nil {
				continue
			}
			parts, err := t.backward(grads[t], places[t])
			if err != nil {
				return err
			}
			for i, place := range places[t] {
				arg := t.Args[place]
				if part := parts[i].View(arg.shape...); grads[arg] == nil {
					grads[arg] = part
				} else {
					grads[arg] = Do(op.KindAdd, grads[arg], part)
				}
			}
		}
		return nil
	})
}

// differentiable is true too for an op that should have a gradient and has none, so that asking for it is an error.
func (t *Term) differentiable(place int) bool {
	if symbolic, ok := t.Foreign.(gorgonia.SDOp); ok {
		return symbolic.DiffWRT(len(t.Args))[place]
	}
	if t.Op != nil {
		return t.Op.Differentiable(place) || t.Op.CheckGradient() != nil
	}
	return t.Kind != KindCast
}

// backward returns the gradients of the arguments at some places.
func (t *Term) backward(upstream *Term, places []int) (grads []*Term, err error) {
	if t.Kind == KindForeign {
		return t.foreignBackward(upstream, places)
	}
	pass := &Term{Form: op.Form{Kind: KindBackward}, Of: t, Args: append(slices.Clone(t.Args), upstream), dtype: t.dtype}
	for _, place := range places {
		arg := t.Args[place]
		if t.Kind == op.KindReshape || t.Kind == KindAlias || t.Kind == op.KindAdd && arg.Size() == t.Size() {
			grads = append(grads, upstream)
			continue
		}
		if err := t.Op.CheckGradient(); err != nil {
			return nil, err
		}
		pick := like(arg, KindPick, pass)
		pick.Ints, pass.Ints, grads = []int{place}, append(pass.Ints, place), append(grads, pick)
	}
	return grads, nil
}

// foreignBackward asks the op for its gradient in a graph of its own, whose nodes stand for terms that exist.
func (t *Term) foreignBackward(upstream *Term, places []int) ([]*Term, error) {
	symbolic, ok := t.Foreign.(gorgonia.SDOp)
	if !ok {
		return nil, errors.Errorf("the op %q has no gradient: it is no gorgonia.SDOp", t.Foreign)
	}
	g, r := gorgonia.NewGraph(), NewReader(Training)
	standFor := func(t *Term, original *gorgonia.Node, options ...gorgonia.NodeConsOpt) *gorgonia.Node {
		n := replay.Like(g, original, append(options, gorgonia.WithName(fmt.Sprint(len(r.terms))))...)
		r.terms[n] = t
		return n
	}
	var inputs gorgonia.Nodes
	for i, child := range replay.Children(t.Node) {
		inputs = append(inputs, standFor(t.Args[i], child))
	}
	output := standFor(t, t.Node, gorgonia.WithOp(t.Foreign), gorgonia.WithChildren(inputs))
	all, err := symbolic.SymDiff(inputs, output, standFor(upstream, t.Node))
	if err != nil {
		return nil, errors.Wrapf(err, "the gradient of the op %q", t.Foreign)
	}
	var grads []*Term
	for _, place := range places {
		grads = append(grads, r.Read(all[place])...)
	}
	return grads, nil
}

// Later makes a node a term that is not yet known. It returns the function that sets it.
func (r *Reader) Later(n *gorgonia.Node) (set func(*Term)) {
	t := like(n, KindAlias)
	r.terms[n] = t
	return func(to *Term) { t.Args = []*Term{to} }
}
