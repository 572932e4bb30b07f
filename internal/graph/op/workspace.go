package op

import (
	"cmp"
	"slices"
	"sync"
	"weak"

	"github.com/pkg/errors"
	"github.com/mercer/mercer/internal/engine/dense"
	"gorgonia.org/gorgonia"
	"gorgonia.org/tensor"
)

// Op is a differentiable op. Clones of a graph share their ops, so any number of machines may run one at once.
//
// A fresh result of 32 MB costs as much as computing it, so an op that only one tape machine runs rewrites one buffer.
// That machine's gorgonia.Read copies. Any other caller gets a result of its own each time.
type Op struct {
	blueprint
	// Refit is set on an op of a layer whose shapes were guessed. It prepares to give the layer's variables
	// tensors of other shapes. It returns the layer's nodes and the function that does so, or nothing if it cannot.
	Refit func(map[*gorgonia.Node]*tensor.Dense) (nodes gorgonia.Nodes, commit func())

	revision int

	// effects is held while a pass draws noise or updates statistics, which all machines share.
	effects sync.Mutex

	mutex                              sync.Mutex // guards the rest
	machines                           int
	training, compiled, differentiated bool
	workspaces                         []*workspace // those that are idle, the longest unused first
}

// A workspace is a function and its buffers. It serves one pass at a time, and keeps what a forward pass leaves for the backward one.
type workspace struct {
	engine        engine
	reuse         bool // its results may be written over the last ones
	result, grads []byte
	// last identifies the latest result, and awaited says that its backward pass has yet to come.
	last    weak.Pointer[byte]
	awaited bool
}

// mostWorkspaces bounds those that wait for a backward pass, which a machine that only predicts never makes.
const mostWorkspaces = 32

// SetTraining implements gorgonia.TrainModeOp. Every machine calls it when it is made, so it also counts them.
func (o *Op) SetTraining(training bool) error {
	o.mutex.Lock()
	defer o.mutex.Unlock()
	o.machines++
	o.training = training && o.mode != Inference
	return nil
}

// Training reports whether the op is in training mode.
func (o *Op) Training() bool {
	o.mutex.Lock()
	defer o.mutex.Unlock()
	return o.training
}

// ReturnsPtr returns false. Only the tape machine's compiler asks, so it also tells that machine from the Lisp one.
func (o *Op) ReturnsPtr() bool {
	o.mutex.Lock()
	defer o.mutex.Unlock()
	o.compiled = true
	return false
}

func (o *Op) expectBackward() {
	o.mutex.Lock()
	defer o.mutex.Unlock()
	o.differentiated = true
}

// exclusive reports whether the op has one user, who does not keep its results. The caller holds the mutex.
func (o *Op) exclusive() bool { return o.compiled && o.machines == 1 }

// take removes an idle workspace, or makes one if at is negative. The caller holds the mutex.
func (o *Op) take(at int) (w *workspace) {
	if at < 0 {
		w = &workspace{engine: o.newEngine()}
	} else {
		w = o.workspaces[at]
		o.workspaces = slices.Delete(o.workspaces, at, at+1)
	}
	w.reuse = o.exclusive()
	return w
}

// spare returns the place of the workspace that is least needed, or −1 if there is room for another.
func (o *Op) spare() int {
	at := slices.IndexFunc(o.workspaces, func(w *workspace) bool { return !w.awaited })
	if at < 0 && len(o.workspaces) >= min(max(1, o.machines), mostWorkspaces) {
		return 0
	}
	return at
}

func (o *Op) release(w *workspace) {
	o.mutex.Lock()
	defer o.mutex.Unlock()
	o.workspaces = append(o.workspaces, w)
}

func (o *Op) beginForward() (*workspace, pass) {
	o.mutex.Lock()
	defer o.mutex.Unlock()
	w := o.take(o.spare())
	// The Lisp machine gives no notice of its first backward pass, and noise cannot be drawn again for it.
	w.awaited = o.differentiated || o.noisy
	return w, pass{training: o.training, backwardFollows: o.differentiated}
}

// beginBackward returns the workspace that made output. If that has since served another machine, it returns any, and false.
func (o *Op) beginBackward(output gorgonia.Value) (*workspace, pass, bool) {
	o.mutex.Lock()
	defer o.mutex.Unlock()
	first := firstByte(output)
	at := slices.IndexFunc(o.workspaces, func(w *workspace) bool { return first != nil && w.last.Value() == first })
	found := at >= 0
	if !found {
		at = o.spare()
	}
	w := o.take(at)
	w.awaited = false
	return w, pass{training: o.training, backwardFollows: true}, found
}

// buffer returns zeroed memory for this many elements, or on request what it returned last time.
func buffer(kept *[]byte, reuse bool, dt tensor.Dtype, size int) []byte {
	if !reuse {
		*kept = nil
		return dense.Bytes(size * int(dt.Size()))
	}
	if len(*kept) != size*int(dt.Size()) {
		*kept = dense.Bytes(size * int(dt.Size()))
	}
	return *kept
}

func (w *workspace) forward(o *Op, p pass, inputs []gorgonia.Value) (gorgonia.Value, error) {
	if o.noisy || o.norm != nil {
		o.effects.Lock()
		defer o.effects.Unlock()
	}
	result := buffer(&w.result, w.reuse && len(o.result) > 0, o.dtype, dense.Size(o.result))
	w.last = weak.Make(&result[0])
	in, err := o.read(inputs)
	if err != nil {
		return nil, err
	}
	w.engine.forward(p, in, result)
	return ValueOver(o.dtype, result, o.result), nil
}

// backward returns the gradients of the inputs, where a layout puts them.
func (o *Op) backward(inputs []gorgonia.Value, upstream, output gorgonia.Value, l layout) ([]byte, error) {
	w, p, found := o.beginBackward(output)
	defer o.release(w)
	if !found {
		if o.noisy {
			return nil, errors.New("another machine has overwritten its forward pass: give each machine a graph of its own")
		}
		w.reuse = false
		if _, err := w.forward(o, p, inputs); err != nil {
			return nil, err
		}
	}
	in, inErr := o.read(inputs)
	up, upErr := Elements(upstream, o.dtype, o.result)
	if err := cmp.Or(inErr, upErr); err != nil {
		return nil, err
	}
	packed, grads := buffer(&w.grads, w.reuse, o.dtype, l.size), make([][]byte, len(inputs))
	for i := range o.variables {
		grads[i] = l.of(i, packed)
	}
	w.engine.backward(in, up, Spread(o, grads))
	return packed, nil
}

// read returns the elements of the function's inputs.
func (o *Op) read(inputs []gorgonia.Value) (in [][]byte, err error) {
	if len(inputs) != len(o.shapes) {
		return nil, errors.Errorf("got %d inputs, not %d", len(inputs), len(o.shapes))
	}
	in = make([][]byte, o.arity)
	for i := 0; i < len(inputs) && err == nil; i++ {
		in[o.places[i]], err = Elements(inputs[i], o.dtype, o.shapes[i])
	}
	return in, err
}
