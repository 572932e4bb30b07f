// Package dataset reads, encodes and splits the data that mercer's networks train on.
//
// A [Set] is a tensor X with either Labels (classification) or Targets (regression).
// Build one from your own tensors, or read one from a file.
//
// # Reading
//
// [Read] takes a table (CSV and its kin, JSON Lines, LIBSVM or .npy, gzipped or not), a folder of IDX or CIFAR-10 images,
// or a folder with a subfolder of PNG or JPEG pictures for each class.
// It takes Parquet and xlsx once the subpackage of that name is imported, and [ReadRows] takes the result of a query.
// It finds a table's separator, header and decimal mark, and by default predicts the last column.
// Categories, words and tags become one feature each, dates and durations become seconds, and missing numbers become the mean.
//
// The [Summary] says in one line what was read, and its warnings list what was skipped, filled in or assumed.
// Show both to the user: the package prints nothing. Where a file can be read in two ways, Read fails
// and names the field of [Options] that settles it, in an error that setting.Reword can put in other terms.
//
// # The schema
//
// What Read learnt from the training rows is in the set's [Schema], which is plain JSON and is saved with a model.
// [Schema.Read] encodes test or prediction data in just the same way, so nothing is ever fitted to it:
//
//	train, _, err := dataset.Read("train.csv", dataset.Options{Label: []string{"species"}})
//	…
//	test, _, err := train.Schema.Read("test.csv", dataset.Options{})
//
// The schema does not standardise features. A network's first layer does.
//
// # Data that is not in a file
//
// [Decode] and [Schema.Decode] read from an io.Reader. [Schema.ReadChunks] and [Schema.DecodeChunks] work through
// a table of any length in constant memory. An [Encoder] takes rows as maps or structs, as a service gets them.
//
// # Splitting
//
// [Set.Holdout] and [Set.Folds] choose rows, seeded and stratified, and [Set.Select] copies them.
//
// The formats, options and limits are listed in docs/data.md.
package dataset
