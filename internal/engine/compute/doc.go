// Package compute holds the tiled, threaded algorithms, on plain slices.
//
// [Pairs] is the one driver behind every kernel op: it multiplies a block of
// centres by a tile of rows, maps the result while it is in cache, and hands it
// to a [Head]. [Gemm] is the plain matrix product.
//
// Wherever threads add into one result, the work is cut by the shapes alone and
// summed in a fixed order, so the bits do not depend on GOMAXPROCS.
package compute
