// Package dictionary gives strings and integers dense ids that never change, and
// keeps them in the state folder. docs/dictionary.md has the format and limits.
//
// A dictionary grows in numbered steps, each of which adds keys with ids above
// all earlier ones. A [Snapshot] reads it as of one step, and takes no lock.
//
// A job does not look its rows up one by one, which would cost a cache miss or a
// disk read each. It uses a [Numbering], in three phases:
//
//  1. Each worker gives the keys of its rows to a [Recorder], and cuts a [Tape]
//     for each part of the input.
//  2. [Numbering.Assign] finds the ids of the distinct keys, one hash partition at
//     a time, and stores those that are new as a step.
//  3. A [Player] returns the ids on a tape, in the order of its rows. They are like
//     one more column of the input, so the job need not read the keys again.
//
// New keys are numbered in order of a fixed hash, so their ids depend on nothing
// but the dictionary's content and the set of keys.
package dictionary
