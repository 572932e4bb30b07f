// Package model holds a trained network apart from any graph: it predicts, and is saved to one file.
//
// Packages kmlp, skn, skcn and layerwise return a [Model], and [FromGraph] makes one of your own graph.
// It takes any number of rows, from any number of goroutines. Its file is safetensors, so Python opens it too, and every later version
// of this package will.
//
// A [Prediction] says where its row lies outside what training saw, and [Model.PredictInterval] bounds a regression's.
// [Model.Importances], [Model.Effects] and [Model.Similar] explain a model. Package model/onnx exports one.
package model
