package cl

import (
	"strings"
	"unsafe"
)

// A Device is one that a driver offers.
type Device struct {
	Name, Platform string
	GPU            bool
	Integrated     bool  // it shares the processor's memory
	Units, MHz     int   // its compute units, and their clock
	Memory, Buffer int64 // in bytes: all that it has, and its largest buffer

	platform, id handle
}

// The names of properties, as in cl.h.
const (
	platformName = 0x0902

	deviceType              = 0x1000
	deviceMaxComputeUnits   = 0x1002
	deviceMaxClockFrequency = 0x100C
	deviceMaxMemAllocSize   = 0x1010
	deviceGlobalMemSize     = 0x101F
	deviceAvailable         = 0x1027
	deviceCompilerAvailable = 0x1028
	deviceName              = 0x102B
	deviceHostUnifiedMemory = 0x1035

	contextPlatform = 0x1084
	programBuildLog = 0x1183

	typeGPU, typeAll = 1 << 2, 0xFFFFFFFF
)

// Devices lists those that can compile a program. Its error is that there is no library to ask.
func Devices() (all []Device, err error) {
	if err := load(); err != nil {
		return nil, err
	}
	for _, platform := range list(api.getPlatformIDs) {
		for _, id := range list(func(room uint32, ids []handle, count *uint32) Status {
			return api.getDeviceIDs(platform, typeAll, room, ids, count)
		}) {
			if property[uint32](id, deviceAvailable) == 0 || property[uint32](id, deviceCompilerAvailable) == 0 {
				continue
			}
			all = append(all, Device{
				Name: text(api.getDeviceInfo, id, deviceName), Platform: text(api.getPlatformInfo, platform, platformName),
				GPU: property[uint64](id, deviceType)&typeGPU != 0, Integrated: property[uint32](id, deviceHostUnifiedMemory) != 0,
				Units: int(property[uint32](id, deviceMaxComputeUnits)), MHz: int(property[uint32](id, deviceMaxClockFrequency)),
				Memory: int64(property[uint64](id, deviceGlobalMemSize)), Buffer: int64(property[uint64](id, deviceMaxMemAllocSize)),
				platform: platform, id: id,
			})
		}
	}
	return all, nil
}

// list returns nothing after an error, which is how OpenCL says that there is nothing. One broken driver so hides no other.
func list(get func(room uint32, ids []handle, count *uint32) Status) []handle {
	var count uint32
	if get(0, nil, &count) != 0 || count == 0 {
		return nil
	}
	ids := make([]handle, count)
	if get(count, ids, nil) != 0 {
		return nil
	}
	return ids
}

// property returns 0 for one that the device does not know.
func property[T uint32 | uint64](device handle, name uint32) (value T) {
	_ = api.getDeviceInfo(device, name, unsafe.Sizeof(value), unsafe.Pointer(&value), nil)
	return value
}

// text is [property] for a string.
func text(get func(of handle, name uint32, room size, value unsafe.Pointer, length *size) Status, of handle, name uint32) string {
	var length size
	_ = get(of, name, 0, nil, &length)
	value := make([]byte, length+1)
	_ = get(of, name, length, unsafe.Pointer(&value[0]), nil)
	return strings.Trim(string(value), "\x00 \n")
}
