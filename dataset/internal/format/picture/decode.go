package picture

import (
	"context"
	"image"
	"runtime"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sync/semaphore"
)

// decodeEach works on all cores, but holds no more pixels at once than one picture may have. It sets the Err of a file that fails.
func decodeEach(files []file, use func(i int, decoded image.Image)) {
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	room := semaphore.NewWeighted(maxPixels)
	for i := range files {
		pixels := int64(files[i].Size.X * files[i].Size.Y)
		_ = room.Acquire(context.Background(), pixels) // which never ends
		group.Go(func() error {
			defer room.Release(pixels)
			var decoded image.Image
			if decoded, files[i].Err = files[i].decode(); files[i].Err == nil {
				use(i, decoded)
			}
			return nil
		})
	}
	_ = group.Wait()
}
