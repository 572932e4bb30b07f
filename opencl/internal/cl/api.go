// Package cl calls the little of OpenCL 1.2 that mercer needs, without cgo.
package cl

import (
	"fmt"
	"sync"
	"unsafe"

	"github.com/ebitengine/purego"
	"github.com/pkg/errors"
)

// handle is one of OpenCL's objects, and size its size_t.
type (
	handle = uintptr
	size   = uintptr
)

// api holds the library's functions. Every transfer blocks, so that none of them keeps a pointer to Go's memory.
var api struct {
	getPlatformIDs          func(room uint32, ids []handle, count *uint32) Status
	getDeviceIDs            func(platform handle, kinds uint64, room uint32, ids []handle, count *uint32) Status
	getPlatformInfo         func(platform handle, name uint32, room size, value unsafe.Pointer, length *size) Status
	getDeviceInfo           func(device handle, name uint32, room size, value unsafe.Pointer, length *size) Status
	createContext           func(properties []uintptr, count uint32, devices *handle, notify, data uintptr, status *Status) handle
	createCommandQueue      func(context, device handle, properties uint64, status *Status) handle
	createBuffer            func(context handle, flags uint64, bytes size, host uintptr, status *Status) handle
	createProgramWithSource func(context handle, count uint32, texts **byte, lengths *size, status *Status) handle
	buildProgram            func(program handle, count uint32, devices *handle, options string, notify, data uintptr) Status
	getProgramBuildInfo     func(program, device handle, name uint32, room size, value unsafe.Pointer, length *size) Status
	createKernel            func(program handle, name string, status *Status) handle
	setKernelArg            func(kernel handle, index uint32, bytes size, value unsafe.Pointer) Status
	enqueueNDRangeKernel    func(queue, kernel handle, dims uint32, offsets, global, local []size, waits uint32, events, event uintptr) Status

	enqueueWriteBuffer, enqueueReadBuffer func(queue, buffer handle, block uint32, offset, bytes size, host []float32, waits uint32, events, event uintptr) Status

	releaseContext, releaseCommandQueue, releaseMemObject, releaseProgram, releaseKernel func(handle)
}

var load = sync.OnceValue(func() error {
	library, err := openLibrary()
	if err != nil {
		return err
	}
	for name, function := range map[string]any{
		"clGetPlatformIDs": &api.getPlatformIDs, "clGetDeviceIDs": &api.getDeviceIDs,
		"clGetPlatformInfo": &api.getPlatformInfo, "clGetDeviceInfo": &api.getDeviceInfo,
		"clCreateContext": &api.createContext, "clReleaseContext": &api.releaseContext,
		"clCreateCommandQueue": &api.createCommandQueue, "clReleaseCommandQueue": &api.releaseCommandQueue,
		"clCreateBuffer": &api.createBuffer, "clReleaseMemObject": &api.releaseMemObject,
		"clCreateProgramWithSource": &api.createProgramWithSource, "clReleaseProgram": &api.releaseProgram,
		"clBuildProgram": &api.buildProgram, "clGetProgramBuildInfo": &api.getProgramBuildInfo,
		"clCreateKernel": &api.createKernel, "clReleaseKernel": &api.releaseKernel,
		"clSetKernelArg": &api.setKernelArg, "clEnqueueNDRangeKernel": &api.enqueueNDRangeKernel,
		"clEnqueueWriteBuffer": &api.enqueueWriteBuffer, "clEnqueueReadBuffer": &api.enqueueReadBuffer,
	} {
		purego.RegisterLibFunc(function, library, name)
	}
	return nil
})

// A Status is one of OpenCL's error codes, or 0.
type Status int32

// The codes that say that memory has run out. A driver may give any of them, and as late as the first use of a buffer.
const (
	allocationFailure Status = -4
	outOfResources    Status = -5
	outOfHostMemory   Status = -6
)

// OutOfMemory reports whether an error says that memory has run out.
func OutOfMemory(err error) bool {
	return errors.Is(err, allocationFailure) || errors.Is(err, outOfResources) || errors.Is(err, outOfHostMemory)
}

func (s Status) Error() string { return fmt.Sprint("OpenCL error ", int32(s)) }

// in returns nil for success, and otherwise an error that says what was being done.
func (s Status) in(doing string) error {
	if s == 0 {
		return nil
	}
	return errors.Wrap(s, doing)
}
