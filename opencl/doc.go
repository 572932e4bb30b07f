// Package opencl runs the large kernel products on a GPU, or on any other OpenCL device. It needs no cgo.
//
// [Open] a device, and pass the context of [WithDevice] to any call that trains or predicts. The conjugate gradients of
// tables and of solved stages, the features of a greedy stage, and the kernel layers of a model then run on it.
// Everything else stays on the processor.
//
// It is tested on PoCL and Oclgrind, which run OpenCL on the processor. It has never run on a GPU.
package opencl
