// Package compute holds the tiled, threaded products, on plain slices.
//
// [Pairs] is the one driver behind every kernel op: it multiplies a block of
// centres by a tile of rows, maps the result while it is in cache, and hands it
// to a [Head]. [Gemm] is the plain matrix product.
package compute
