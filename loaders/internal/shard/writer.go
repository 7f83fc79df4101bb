package shard

import (
	"bufio"
	"context"
	"encoding/json"

	"github.com/doris-etl/doris-etl/internal/column"
	"github.com/doris-etl/doris-etl/internal/storage"
	"github.com/doris-etl/doris-etl/loaders/internal/group"
	"github.com/doris-etl/doris-etl/loaders/internal/sink"
)

// Writer is a sink that makes a piece.
type Writer struct {
	// Section says where a batch belongs. If it is nil, the piece has one section.
	Section func(*column.Batch) int
	// Counts is asked when the piece is committed.
	Counts func() Counts

	ctx     context.Context
	folder  Folder
	draft   *storage.Draft
	out     *bufio.Writer
	written int64
	footer  footer
}

// Create starts a piece. An upload ends with ctx.
func (f Folder) Create(ctx context.Context, name Name) (*Writer, error) {
	draft, err := f.Store.Create(ctx, f.pathOf(name))
	if err != nil {
		return nil, err
	}
	return &Writer{ctx: ctx, folder: f, draft: draft, out: bufio.NewWriterSize(draft, 64<<10), footer: footer{Name: name}}, nil
}

// Encoder returns batches of one row: a section, and blocks for it.
func (w *Writer) Encoder() sink.Encoder {
	section, blocks := &column.Vector{Type: column.Type{Kind: column.Int64}, Words: []int64{0}}, new(column.Vector)
	encoded := &column.Batch{Rows: 1, Columns: []*column.Vector{section, blocks}}
	var codec group.Codec
	return func(b *column.Batch) (*column.Batch, error) {
		if w.Section != nil {
			section.Words[0] = int64(w.Section(b))
		}
		blocks.Reset(column.Type{Kind: column.Binary})
		blocks.EndBytes(appendBlock(blocks.Data, codec.Encode(b)))
		return encoded, nil
	}
}

// Write implements [sink.Sink]. Sections must come in order.
func (w *Writer) Write(encoded *column.Batch) error {
	section := int(encoded.Columns[0].Words[0])
	for len(w.footer.Ends) <= section {
		w.footer.Ends = append(w.footer.Ends, w.written)
	}
	n, err := w.out.Write(encoded.Columns[1].Data)
	w.written += int64(n)
	w.footer.Ends[section] = w.written
	return w.explain(err)
}

// Size returns the bytes written.
func (w *Writer) Size() int64 { return w.draft.Size() }

// Commit implements [sink.Sink]. It leaves alone a twin that got there first, which
// may be in use.
func (w *Writer) Commit() error {
	if twin, _ := w.folder.Find(w.ctx, w.footer.Name); twin != nil {
		return nil
	}
	w.footer.Counts = w.Counts()
	text, err := json.Marshal(w.footer)
	if err != nil {
		return err
	}
	_, _ = w.out.Write(seal(text)) // Flush has the error
	if err = w.out.Flush(); err == nil {
		err = w.draft.Commit()
	}
	return w.explain(err)
}

// Abort implements [sink.Sink].
func (w *Writer) Abort() { w.draft.Abort() }

func (w *Writer) explain(err error) error {
	return storage.Describe(w.folder.pathOf(w.footer.Name), err)
}
