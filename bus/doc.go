// Package bus stores events, and the reactor's journal and history, in NATS JetStream.
//
// JetStream serves as a replicated log with compare-and-set, and as nothing
// more. Its key-value store can bring deleted values back after a crash, and its
// consumer acks are flushed late, so neither holds any state here.
package bus
