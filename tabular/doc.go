// Package tabular learns a table with no tuning: [Fit] takes the columns as they come, and returns a model whose
// probabilities, or intervals, are calibrated.
//
// The model is a greedy kernel network of ordinary layers:
//
//  1. nodes.Ramps codes each column, so that no value is wild and a weight on each code can bend the column's axis.
//  2. A nodes.Dense layer is a metric on the codes.
//     It is trained alone, by nodes.MarginalLikelihood under the next kernel.
//  3. A nodes.Expansion is solved by least squares: exactly, or for a large table on centres.
//  4. A few such machines stand side by side. They are blended, and for classes calibrated with a logistic regression
//     beside them, on their predictions for rows that they were not fitted to.
//
// To build a network of your own from the same parts, see [Coding], nodes.Likelihood and layerwise.Stage's Solve.
package tabular
