// Package train is the one epoch loop: batches, solver, schedule, early stopping, progress and cancellation.
//
// [Run] minimises the cost of any Gorgonia graph with any gorgonia.Solver. The default
// solver is [Adam], which works in place and whose state can be saved.
//
// Most programs meet this package only as the [Config] inside another package's settings.
package train
