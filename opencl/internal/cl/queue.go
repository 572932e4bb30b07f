package cl

import (
	"cmp"
	"runtime"
	"unsafe"

	"github.com/pkg/errors"
)

// A Queue runs commands on one device, in order. It serves one goroutine at a time.
type Queue struct {
	device, context, id handle
	programs            map[string]handle // by their source
	kernels             map[[2]string]Kernel
}

// Open returns a queue, which must be closed.
func (d Device) Open() (*Queue, error) {
	var status Status
	q := &Queue{device: d.id, programs: map[string]handle{}, kernels: map[[2]string]Kernel{}}
	if q.context = api.createContext([]uintptr{contextPlatform, d.platform, 0}, 1, &d.id, 0, 0, &status); status != 0 {
		return nil, status.in("making a context")
	}
	if q.id = api.createCommandQueue(q.context, d.id, 0, &status); status != 0 {
		api.releaseContext(q.context)
		return nil, status.in("making a queue")
	}
	return q, nil
}

// Close frees the queue and its kernels.
func (q *Queue) Close() {
	for _, kernel := range q.kernels {
		api.releaseKernel(handle(kernel))
	}
	for _, program := range q.programs {
		api.releaseProgram(program)
	}
	api.releaseCommandQueue(q.id)
	api.releaseContext(q.context)
}

// A Buffer is some floats on the device. Its zero value has none.
type Buffer struct {
	id  handle
	Len int
}

const floatBytes = 4

// Allocate returns a buffer, which must be freed.
func (q *Queue) Allocate(floats int) (Buffer, error) {
	var status Status
	if id := api.createBuffer(q.context, 0, size(floatBytes*floats), 0, &status); status == 0 {
		return Buffer{id, floats}, nil
	}
	return Buffer{}, status.in("allocating")
}

// Free leaves the buffer empty.
func (b *Buffer) Free() {
	if b.id != 0 {
		api.releaseMemObject(b.id)
	}
	*b = Buffer{}
}

// Write copies src to the start of a buffer.
func (q *Queue) Write(dst Buffer, src []float32) error {
	return api.enqueueWriteBuffer(q.id, dst.id, 1, 0, size(floatBytes*len(src)), src, 0, 0, 0).in("copying to the device")
}

// Read waits for the commands so far, and fills dst from the start of a buffer.
func (q *Queue) Read(dst []float32, src Buffer) error {
	return api.enqueueReadBuffer(q.id, src.id, 1, 0, size(floatBytes*len(dst)), dst, 0, 0, 0).in("reading a result")
}

// A Kernel is a function of a program.
type Kernel handle

// Kernel returns a function of some source, which it compiles only once.
func (q *Queue) Kernel(source, name string) (Kernel, error) {
	if kernel, ok := q.kernels[[2]string{source, name}]; ok {
		return kernel, nil
	}
	program, err := q.program(source)
	if err != nil {
		return 0, err
	}
	var status Status
	kernel := Kernel(api.createKernel(program, name, &status))
	if status == 0 {
		q.kernels[[2]string{source, name}] = kernel
	}
	return kernel, status.in("finding " + name)
}

func (q *Queue) program(source string) (handle, error) {
	if program, ok := q.programs[source]; ok {
		return program, nil
	}
	var status Status
	var pinner runtime.Pinner
	defer pinner.Unpin()
	first, length := &[]byte(source)[0], size(len(source))
	pinner.Pin(first)
	program := api.createProgramWithSource(q.context, 1, &first, &length, &status)
	if status != 0 {
		return 0, status.in("loading a program")
	}
	if status = api.buildProgram(program, 1, &q.device, "-w", 0, 0); status != 0 {
		defer api.releaseProgram(program)
		log := text(func(of handle, name uint32, room size, value unsafe.Pointer, length *size) Status {
			return api.getProgramBuildInfo(of, q.device, name, room, value, length)
		}, program, programBuildLog)
		return 0, errors.Errorf("%v: %s", status.in("compiling"), log)
	}
	q.programs[source] = program
	return program, nil
}

// A Grid is the shape of a launch: so many work-groups, of so many work-items.
type Grid struct{ Groups, Items [2]int }

// Launch starts a kernel whose arguments are some buffers, and then some ints.
func (q *Queue) Launch(k Kernel, g Grid, buffers []Buffer, ints ...int) error {
	var status Status
	for i, b := range buffers {
		status = cmp.Or(status, api.setKernelArg(handle(k), uint32(i), unsafe.Sizeof(b.id), unsafe.Pointer(&b.id)))
	}
	for i, n := range ints {
		status = cmp.Or(status, api.setKernelArg(handle(k), uint32(len(buffers)+i), 4, unsafe.Pointer(new(int32(n)))))
	}
	if status == 0 {
		local := []size{size(g.Items[0]), size(g.Items[1])}
		global := []size{local[0] * size(g.Groups[0]), local[1] * size(g.Groups[1])}
		status = api.enqueueNDRangeKernel(q.id, handle(k), 2, nil, global, local, 0, 0, 0)
	}
	return status.in("starting a kernel")
}
