package cl

import (
	"github.com/pkg/errors"
	"golang.org/x/sys/windows"
)

func openLibrary() (uintptr, error) {
	library, err := windows.LoadLibraryEx("OpenCL.dll", 0, windows.LOAD_LIBRARY_SEARCH_SYSTEM32)
	return uintptr(library), errors.Wrap(err, "OpenCL.dll")
}
