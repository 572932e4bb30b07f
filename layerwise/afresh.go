package layerwise

import (
	"bytes"
	"reflect"
	"runtime"
	"slices"
	"sync"
	"unsafe"
	"weak"

	"github.com/mercer/mercer/internal/graph/mirror"
	"github.com/mercer/mercer/nodes"
)

// Fit leaves its weights in the plan's layers, where programs read them, and yet each fit of a plan starts afresh.
// A Plan is passed by value and cannot remember, so what a fit changed is kept here for as long as the layers live.
var fitted struct {
	sync.Mutex
	plans []*fittedPlan
}

// A fittedPlan must not keep its outermost layers alive, so it points at layers only weakly.
type fittedPlan struct {
	sync.Mutex // held during a fit, since two at once would train the same tensors
	layers     []weak.Pointer[byte]
	prepared   int // a layer that has moved to Prepare is meant to stay as it was trained

	before []nodes.Layer   // a copy of the plan as it was given
	after  []reflect.Value // each layer's own fields as the fit left them
}

// structsOf returns the structs behind some layers and their parts, which hold all that a fit changes.
func structsOf(layers []nodes.Layer) (all []reflect.Value) {
	for layer := range nodes.Walk(layers...) {
		if v := reflect.ValueOf(layer); v.Kind() == reflect.Pointer && v.Elem().Kind() == reflect.Struct && v.Type().Elem().Size() > 0 {
			all = append(all, v.Elem())
		}
	}
	return all
}

func addressOf(v reflect.Value) *byte { return (*byte)(v.Addr().UnsafePointer()) }

// startAfresh undoes what any earlier fit did to a plan's layers, but for what the user has changed since.
// The function that it returns must be called when this fit ends.
func startAfresh(plan Plan) (done func()) {
	layers := slices.Clone(plan.Prepare)
	for _, stage := range append(slices.Clone(plan.Hidden), plan.Output) {
		layers = append(layers, stage.Layers...)
	}
	p := findFitted(layers, len(plan.Prepare))
	p.Lock()
	p.undo(structsOf(layers))
	p.before = nodes.Clone(layers)
	return func() {
		defer p.Unlock()
		p.after = nil
		for _, v := range structsOf(layers) {
			p.after = append(p.after, mirror.Addressable(reflect.ValueOf(v.Interface())))
		}
	}
}

func findFitted(layers []nodes.Layer, prepared int) *fittedPlan {
	// Only the outermost layers identify a plan: they are not changed by a fit that is under way, as their insides may be.
	var outermost []*byte
	p := &fittedPlan{prepared: prepared}
	for _, layer := range layers {
		for _, v := range outermostStructs(reflect.ValueOf(layer)) {
			outermost, p.layers = append(outermost, addressOf(v)), append(p.layers, weak.Make(addressOf(v)))
		}
	}
	fitted.Lock()
	defer fitted.Unlock()
	same := func(other *fittedPlan) bool {
		return other.prepared == prepared && slices.Equal(other.layers, p.layers)
	}
	if at := slices.IndexFunc(fitted.plans, same); at >= 0 {
		return fitted.plans[at]
	}
	for _, address := range outermost {
		runtime.AddCleanup(address, forgetFitted, weak.Make(p))
	}
	if outermost != nil {
		fitted.plans = append(fitted.plans, p)
	}
	return p
}

// outermostStructs looks through lists of layers, and through layers that are held by value.
func outermostStructs(v reflect.Value) (all []reflect.Value) {
	if mirror.Nil(v) {
		return nil
	}
	if v.Kind() == reflect.Pointer && v.Elem().Kind() == reflect.Struct {
		if v.Type().Elem().Size() == 0 {
			return nil
		}
		return []reflect.Value{v.Elem()}
	}
	for _, inner := range nodes.Describe(v.Interface().(nodes.Layer)).Inner() {
		all = append(all, outermostStructs(reflect.ValueOf(inner))...)
	}
	return all
}

func forgetFitted(p weak.Pointer[fittedPlan]) {
	fitted.Lock()
	defer fitted.Unlock()
	fitted.plans = slices.DeleteFunc(fitted.plans, func(other *fittedPlan) bool { return other == p.Value() })
}

// undo sets each field that is still as the fit left it to what it was before.
func (p *fittedPlan) undo(live []reflect.Value) {
	if len(p.after) != len(live) {
		return
	}
	// A layer that makes its parts while it starts had fewer before. Those are dropped with the fields that hold them.
	before := structsOf(p.before)
	for i, v := range live {
		if len(before) == 0 || before[0].Type() != v.Type() || p.after[i].Type() != v.Type() {
			continue
		}
		was, left := fieldsOf(before[0]), fieldsOf(p.after[i])
		for j, field := range fieldsOf(v) {
			// Parts that were there keep their identity, and are undone in their own turn.
			if sameBits(field, left[j]) && (!holdsLayers.Within(field.Type(), v.Type().PkgPath()) || was[j].IsZero()) {
				field.Set(was[j])
			}
		}
		before = before[1:]
	}
}

var holdsLayers = mirror.Owned{reflect.TypeFor[nodes.Layer]()}

func fieldsOf(v reflect.Value) (all []reflect.Value) {
	for _, field := range mirror.Fields(v) {
		all = append(all, field)
	}
	return all
}

// sameBits compares values that == may not take, such as slices and functions.
func sameBits(a, b reflect.Value) bool {
	return bytes.Equal(unsafe.Slice(addressOf(a), a.Type().Size()), unsafe.Slice(addressOf(b), b.Type().Size()))
}
