// Package ops gives kernel computations as values of gorgonia.Op, and lets you write an op of your own.
//
// Each function here checks the shapes of its operands, and returns an op for just those shapes.
// Give it to gorgonia.ApplyOp, or call its Do on tensors. Package nodes does both steps in one call,
// and also takes kernels that need more than one op.
//
// Every op is differentiable once, on the tape machine and on the Lisp machine, in float32 and float64.
// A second derivative is an error. Clones of a graph may run at the same time.
//
// A [Definition] gives all of that to a forward and a backward pass that you write on plain slices.
package ops
