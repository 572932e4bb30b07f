// Package onnx exports a model as an ONNX file, so that programs in other languages can predict with it.
//
// The file holds the coding of the columns as well as the network. N is the number of rows:
//
//	trained from       inputs
//	a table            one (N, 1) for each column that is used, under its name: double for a number (NaN if missing)
//	                   or a date (seconds since 1970), and string for a category ("" if missing)
//	images             "images" (N, channels, height, width), in the model's precision
//	rows in memory     "features" (N, features) or (N, steps, features), in the model's precision
//
// The output is "probabilities" (N, classes) or "predictions" (N, targets), in double. The metadata "classes" or
// "targets" names its columns, as a JSON list. [ExportWithNovelty] adds the output "novelty" (N, 1).
//
// The graph computes in double throughout. A distance comes from ‖x‖² − 2x·y + ‖y‖², which in float would leave
// a row about 10⁻³ away from itself, and a Laplacian kernel would show that.
package onnx
