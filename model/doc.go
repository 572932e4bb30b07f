// Package model holds a trained network apart from any graph: it predicts, and is saved to one file.
//
// Packages kmlp, skn, skcn and layerwise return a [Model]. It takes any number of rows, from any
// number of goroutines. Its file is safetensors, so Python opens it too, and every later version
// of this package will.
package model
