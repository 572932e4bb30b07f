// Package setting holds the error that says a setting is wrong.
//
// Its message names Go fields. A program that has other names for them, such as flags or the boxes of a form,
// gets the same message in its own terms from [Reword].
package setting
