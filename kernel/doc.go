// Package kernel defines kernels as small values.
//
// Every built-in kernel is a scalar function of one number: the squared distance
// r² = ‖x − y‖², or the inner product x·y. That is what lets one tiled matrix
// product serve them all, and it is all that a kernel of your own has to
// supply; see [Kernel]. A kernel of any other kind, such as χ², is a [Pairwise].
// [Sum], [Product], [Scaled] and [Stretched] put kernels together.
//
// A bandwidth must suit the data. [MedianDistance] is the usual yardstick, and
// [Relative] states a kernel in units of it, for layers whose input is not yet known.
package kernel
