// Package halt reads the Stop channels that ask training to finish early.
package halt

import "time"

// Asked reports whether stop has been closed.
func Asked(stop <-chan struct{}) bool {
	select {
	case <-stop:
		return true
	default:
		return false
	}
}

// Now returns a channel that is closed already.
func Now() <-chan struct{} {
	stop := make(chan struct{})
	close(stop)
	return stop
}

// After returns a channel that closes after this long.
func After(wait time.Duration) <-chan struct{} {
	stop := make(chan struct{})
	time.AfterFunc(wait, func() { close(stop) })
	return stop
}
