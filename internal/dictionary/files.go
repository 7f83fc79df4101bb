package dictionary

import (
	"bytes"
	"io"
	"iter"
)

// Files yields the files that make a copy of the snapshot in another state folder, each by
// its slash-separated path there. The copy is whole once it has the last.
func (s *Snapshot) Files() iter.Seq2[string, io.Reader] {
	folder := folderPrefix + s.dictionary.name + "/"
	return func(yield func(string, io.Reader) bool) {
		for _, segment := range s.segments {
			if !yield(folder+segment.name(), io.NewSectionReader(segment.file, 0, segment.size)) {
				return
			}
		}
		yield(folder+manifestName, bytes.NewReader(encodeManifest(s.segments)))
	}
}
