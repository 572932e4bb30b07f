// Package tune chooses a kernel MLP's settings by cross-validation.
//
// [Fit] searches and trains the winner. A [Search] only proposes trials, and [Evaluate] only runs them.
package tune
