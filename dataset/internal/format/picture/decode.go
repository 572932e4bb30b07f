package picture

import (
	"cmp"
	"context"
	"image"
	"runtime"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sync/semaphore"
)

// inspect reads the files' headers, and so finds most bad files before time is spent on the good ones.
func inspect(files []file) error {
	var suspects []file
	for i := range files {
		ends, err := files[i].readHeader()
		if err != nil {
			return err
		}
		if !ends {
			suspects = append(suspects, files[i])
		}
	}
	// Only decoding tells a file that is cut short from one to which a camera has appended something.
	return decodeEach(suspects, func(int, image.Image) {})
}

// decodeEach works on all cores, but holds no more pixels at once than one picture may have.
// Its error is that of the first bad file, whichever failed soonest.
func decodeEach(files []file, use func(i int, decoded image.Image)) error {
	group, failed := errgroup.WithContext(context.Background())
	group.SetLimit(runtime.GOMAXPROCS(0))
	room := semaphore.NewWeighted(maxPixels)
	errs := make([]error, len(files))
	for i := range files {
		pixels := int64(files[i].Size.X * files[i].Size.Y)
		if room.Acquire(failed, pixels) != nil {
			break
		}
		group.Go(func() error {
			defer room.Release(pixels)
			var decoded image.Image
			if decoded, errs[i] = files[i].decode(); errs[i] == nil {
				use(i, decoded)
			}
			return errs[i]
		})
	}
	if group.Wait() != nil {
		return cmp.Or(errs...)
	}
	return nil
}
