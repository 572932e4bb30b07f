// Package tabular learns a table with no tuning: [Fit] takes the columns as they come, and returns a model whose
// probabilities, or intervals, are calibrated.
//
// The model is a kernel network of ordinary layers, and a blend of a few members:
//
//  1. An additive part, of nodes.Lookup, has a bent line for each number and a value for each category,
//     and for the pairs and triples of columns that say more.
//  2. For each kernel machine, nodes.Ramps codes the columns, and a nodes.Dense layer is a metric on the codes.
//     That is trained alone, by nodes.MarginalLikelihood under the next kernel.
//  3. A nodes.Expansion compares a row with centres, each the mean of three rows or more.
//     It is solved by least squares and, for classes, under the logistic loss too.
//  4. Every fit is cross-validated as it is solved. The members are blended and calibrated on those predictions.
//
// To build a network of your own from the same parts, see [Coding], nodes.Likelihood and layerwise.Stage's Solve.
package tabular
