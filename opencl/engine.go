package opencl

import (
	"cmp"
	"maps"
	"sync"
	"sync/atomic"
	"time"

	"github.com/pkg/errors"
	"github.com/mercer/mercer/opencl/internal/cl"
	"github.com/mercer/mercer/setting"
)

// An engine owns a device's queue and its memory: a few scratch buffers, and the blocks of points that stay between passes.
type engine struct {
	info  cl.Device
	limit int // of any buffer, in floats
	busy  atomic.Int64
	grams atomic.Int64 // numbers them

	mutex    sync.Mutex // guards the rest
	queue    *cl.Queue  // nil once it is closed
	scratch  [scratches]cl.Buffer
	resident map[place]cl.Buffer
	room     int // for more of those, in floats
	staging  []float32
}

// The scratch buffers.
const (
	forRows = iota
	forCenters
	forWeights
	forLines
	forTotals
	forConstants
	scratches
)

// A place names a block of the rows or of the centres of one Gram.
type place struct {
	gram             int64
	side, first, len int
}

const (
	floatBytes = 4
	// largest is the most bytes in a buffer, since the host has a copy of one for a moment.
	largest = 128 << 20
	// shares divides the memory among the scratch buffers, and leaves some for the blocks that stay.
	shares = scratches + 2
)

func newEngine(d cl.Device, memory int64) (*engine, error) {
	usual := d.Memory / 4 * 3
	if d.Integrated {
		usual = d.Memory / 4
	}
	memory = min(cmp.Or(memory, usual), d.Memory/10*9)
	limit := min(largest, d.Buffer, memory/shares)
	queue, err := d.Open()
	e := &engine{info: d, limit: int(limit / floatBytes), queue: queue, resident: map[place]cl.Buffer{}, room: int((memory - scratches*limit) / floatBytes)}
	return e, e.explain(err)
}

// explain names the device in an error.
func (e *engine) explain(err error) error {
	if cl.OutOfMemory(err) {
		return setting.Errorf("%s is out of memory: end other programs that use it, or lower {Memory} (%v)", e.info.Name, err)
	}
	return errors.Wrap(err, e.info.Name)
}

// do gives some work the device to itself.
func (e *engine) do(work func() error) error {
	e.mutex.Lock()
	defer e.mutex.Unlock()
	if e.queue == nil {
		return errors.New("the OpenCL device has been closed")
	}
	began := time.Now()
	err := work()
	e.busy.Add(int64(time.Since(began)))
	return e.explain(err)
}

// reserve returns a scratch buffer of at least so many floats.
func (e *engine) reserve(which, floats int) (_ cl.Buffer, err error) {
	if e.scratch[which].Len < floats {
		e.scratch[which].Free()
		e.scratch[which], err = e.queue.Allocate(floats)
	}
	return e.scratch[which], err
}

// send copies some floats to a scratch buffer.
func (e *engine) send(which int, src []float32) (cl.Buffer, error) {
	buffer, err := e.reserve(which, len(src))
	if err != nil {
		return buffer, err
	}
	return buffer, e.queue.Write(buffer, src)
}

// keep copies a block to a buffer of its own, if there is room. The first blocks stay, since under
// passes that go round and round, to evict the oldest would be to evict each just before its turn.
func (e *engine) keep(p place, src []float32) (cl.Buffer, error) {
	if len(src) > e.room {
		return e.send(p.side, src)
	}
	buffer, err := e.queue.Allocate(len(src))
	if err == nil {
		err = e.queue.Write(buffer, src)
	}
	if err != nil {
		buffer.Free()
		return buffer, err
	}
	e.resident[p], e.room = buffer, e.room-buffer.Len
	return buffer, nil
}

func (e *engine) holds(p place) bool {
	e.mutex.Lock()
	defer e.mutex.Unlock()
	return e.resident[p].Len > 0
}

// forget frees the blocks of a Gram.
func (e *engine) forget(gram int64) {
	e.mutex.Lock()
	defer e.mutex.Unlock()
	maps.DeleteFunc(e.resident, func(p place, buffer cl.Buffer) bool {
		if p.gram == gram {
			e.room += buffer.Len
			buffer.Free()
		}
		return p.gram == gram
	})
}

func (e *engine) close() {
	e.mutex.Lock()
	defer e.mutex.Unlock()
	if e.queue == nil {
		return
	}
	for _, buffer := range e.resident {
		buffer.Free()
	}
	for i := range e.scratch {
		e.scratch[i].Free()
	}
	e.queue.Close()
	e.queue, e.resident, e.staging = nil, nil, nil
}
