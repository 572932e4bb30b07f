// Package temporal runs a search of package tune on many machines, through a Temporal server.
//
// Each machine calls [Work], and any one calls [Run]. The search is a workflow and each trial is an activity, so
// Temporal does the queueing, notices a dead worker by its missing heartbeats, and keeps every finished trial.
// The trials and the ranking are those of [tune.Run].
//
// Neither data nor models pass through the server. A [Source] names a path that every worker can read. A worker
// loads it once, and refuses it unless its content is what Run was given.
//
// A search is named after its data and settings. Calling Run again attaches to it if it is running, resumes it
// if it was stopped or has failed, and returns its results if it is over.
//
// Both take a client that you have dialled, so the namespace, TLS and credentials are yours to set.
// docs/cluster.md starts a server and two workers, and says how far this scales.
package temporal
