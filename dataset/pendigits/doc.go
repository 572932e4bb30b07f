// Package pendigits holds a small real data set for examples and tests: handwritten digits,
// each the eight (x, y) points of its pen stroke. The writers of the test set wrote none of the training set.
//
// The data is licensed under CC BY 4.0; see [Credit] and the file NOTICE.
package pendigits
