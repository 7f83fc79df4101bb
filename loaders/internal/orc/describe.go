package orc

import (
	"fmt"
	"slices"
	"strings"

	"github.com/doris-etl/doris-etl/internal/column"
)

// writers is indexed by the code that each implementation has registered.
var writers = [...]string{"ORC Java", "ORC C++", "Presto", "Scritchley Go", "Trino", "cuDF"}

// Describe says how the file is stored. It reads the footer of every stripe.
func (f *File) Describe() (column.Description, error) {
	writer := fmt.Sprint("writer ", f.footer.writer)
	if f.footer.writer < uint64(len(writers)) {
		writer = writers[f.footer.writer]
	}
	fields := make([]column.Storage, len(f.leaves))
	for i, leaf := range f.leaves {
		fields[i] = column.Storage{Type: f.footer.types[leaf.column].String(), Codecs: []string{f.codec.String()}}
		if leaf.list >= 0 {
			fields[i].Type = "array<" + fields[i].Type + ">"
		}
	}
	for part := range f.footer.stripes {
		stripe, err := f.readStripeFooter(part)
		if err != nil {
			return column.Description{}, err
		}
		for i, leaf := range f.leaves {
			storage, subtree := &fields[i], stripe.columns[leaf.column:f.footer.types[leaf.column].end]
			if name := subtree[0].encoding.String(); !slices.Contains(storage.Encodings, name) {
				storage.Encodings = append(storage.Encodings, name)
			}
			for _, c := range subtree {
				storage.Bytes += c.bytes
			}
		}
	}
	return column.Description{
		Format: "ORC " + f.version,
		Writer: strings.TrimSpace(writer + " " + f.footer.software),
		Fields: fields,
	}, nil
}
