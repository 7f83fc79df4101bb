package shard

import (
	"bufio"
	"bytes"
	"context"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"slices"

	"github.com/doris-etl/doris-etl/internal/column"
	"github.com/doris-etl/doris-etl/internal/storage"
	"github.com/doris-etl/doris-etl/loaders/internal/group"
)

// A piece is a run of blocks. All but the last are frames of rows, in order of section.
//
//	block    u64 size, u32 CRC-32C of the body, body
//	piece    blocks of frames, a block with the footer in JSON, u32 size of that block, magic
const (
	magic       = "DETLSHRD"
	headerBytes = 12
	endBytes    = 4 + len(magic)
	// tailBytes is room for the footer, so that one read finds it.
	tailBytes = 64 << 10
	// remoteReadBytes is enough to be worth a request.
	remoteReadBytes = 16 << 20
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// Stage is the kind of process that makes a piece.
type Stage string

// The stages.
const (
	Shard Stage = "shard"
	Merge Stage = "merge"
)

// Name says which piece of which plan a file is.
type Name struct {
	Plan   string `json:"plan"`
	Target int    `json:"target"`
	Stage  Stage  `json:"stage"`
	Number int    `json:"number"`
}

func (f Folder) pathOf(n Name) string {
	return storage.Join(storage.Join(f.Path, fmt.Sprintf("target-%d", n.Target+1)), fmt.Sprintf("%s-%05d", n.Stage, n.Number))
}

// Counts are of the input rows behind a piece.
type Counts struct {
	Used       int64            `json:"used"`
	Filtered   int64            `json:"filtered"`
	SkippedIDs map[string]int64 `json:"skipped_ids,omitempty"`
}

// Add counts another piece's rows too.
func (c *Counts) Add(other Counts) {
	c.Used, c.Filtered = c.Used+other.Used, c.Filtered+other.Filtered
	for name, count := range other.SkippedIDs {
		if c.SkippedIDs == nil {
			c.SkippedIDs = map[string]int64{}
		}
		c.SkippedIDs[name] += count
	}
}

type footer struct {
	Name
	Counts Counts `json:"counts"`
	// Ends are those of the sections, without any empty ones that follow.
	Ends []int64 `json:"ends"`
}

func appendBlock(dst, body []byte) []byte {
	dst = binary.LittleEndian.AppendUint64(dst, uint64(len(body)))
	return append(binary.LittleEndian.AppendUint32(dst, crc32.Checksum(body, castagnoli)), body...)
}

// seal returns the end of a piece.
func seal(footer []byte) []byte {
	block := appendBlock(nil, footer)
	return append(binary.LittleEndian.AppendUint32(block, uint32(len(block))), magic...)
}

// Block is one of a piece's.
type Block struct {
	body  []byte
	piece *Piece
}

// Decode passes the block's rows to use. If either finds them damaged, the error says where they are from.
func (b *Block) Decode(codec *group.Codec, use func(*column.Batch) error) error {
	rows, err := codec.Decode(b.body)
	if err == nil {
		err = use(rows)
	}
	return b.piece.explain(err)
}

// read takes the next block from r, which has so many bytes left.
func (b *Block) read(r io.Reader, left int64) error {
	var header [headerBytes]byte
	if _, err := io.ReadFull(r, header[:]); err != nil {
		return cutShort(err)
	}
	size := binary.LittleEndian.Uint64(header[:])
	if size > uint64(left-headerBytes) {
		return cutShort(io.EOF)
	}
	b.body = column.Resize(b.body, int(size))
	if _, err := io.ReadFull(r, b.body); err != nil {
		return cutShort(err)
	}
	if crc32.Checksum(b.body, castagnoli) != binary.LittleEndian.Uint32(header[8:]) {
		return fmt.Errorf("%w: a checksum is wrong", group.ErrDamaged)
	}
	return nil
}

func cutShort(err error) error {
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return fmt.Errorf("%w: it is cut short", group.ErrDamaged)
	}
	return err
}

// Piece is one that is there.
type Piece struct {
	footer
	folder Folder
	entry  storage.Entry
}

// Find returns a piece, or nil if it is missing or another plan's.
func (f Folder) Find(ctx context.Context, name Name) (*Piece, error) {
	p := &Piece{footer: footer{Name: name}, folder: f}
	content, err := p.open(ctx)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	return p, content.Close()
}

// open reads the footer of the file that is there now. Twins that end at the same moment
// may replace that, each of them once.
func (p *Piece) open(ctx context.Context) (content storage.Content, err error) {
	const mostTwins = 8
	for range mostTwins {
		if content, err = p.tryOpen(ctx); !errors.Is(err, storage.ErrChanged) {
			break
		}
	}
	return content, err
}

func (p *Piece) tryOpen(ctx context.Context) (content storage.Content, err error) {
	if p.entry, err = p.folder.Store.Stat(ctx, p.folder.pathOf(p.Name)); err != nil {
		return nil, err
	}
	if content, err = p.entry.Open(ctx); err != nil {
		return nil, err
	}
	found, err := readFooter(content, p.entry.Size)
	if err == nil && found.Name != p.Name {
		err = fs.ErrNotExist
	}
	if err != nil {
		return nil, errors.Join(p.explain(err), content.Close())
	}
	p.footer = found
	return content, nil
}

func readFooter(r io.ReaderAt, size int64) (f footer, err error) {
	tail := make([]byte, min(size, tailBytes))
	if _, err := io.ReadFull(io.NewSectionReader(r, size-int64(len(tail)), size), tail); err != nil {
		return f, cutShort(err)
	}
	end := len(tail) - endBytes
	if end < 0 || string(tail[end+4:]) != magic {
		return f, cutShort(io.EOF)
	}
	length := int64(binary.LittleEndian.Uint32(tail[end:]))
	start := size - int64(endBytes) - length
	if start < 0 {
		return f, cutShort(io.EOF)
	}
	var source io.Reader = io.NewSectionReader(r, start, length)
	if length <= int64(end) {
		source = bytes.NewReader(tail[end-int(length) : end])
	}
	var b Block
	if err := b.read(source, length); err != nil {
		return f, err
	}
	err = json.Unmarshal(b.body, &f)
	if bounds := slices.Concat([]int64{0}, f.Ends); err != nil || !slices.IsSorted(bounds) || bounds[len(f.Ends)] != start {
		return f, fmt.Errorf("%w: its footer does not fit it", group.ErrDamaged)
	}
	return f, nil
}

func (p *Piece) explain(err error) error {
	if errors.Is(err, group.ErrDamaged) {
		return fmt.Errorf("%s: %w; run %s %d again after deleting it", p.entry.Path, err, p.Stage, p.Number)
	}
	return err
}

func (p *Piece) bounds(section int) (start, end int64) {
	if section >= len(p.Ends) {
		return 0, 0
	} else if section > 0 {
		start = p.Ends[section-1]
	}
	return start, p.Ends[section]
}

// Has reports whether a section has any rows.
func (p *Piece) Has(section int) bool {
	start, end := p.bounds(section)
	return start < end
}

// Reader reads one section of some pieces, one after another.
type Reader struct {
	ctx     context.Context
	section int
	next    []*Piece

	piece   *Piece
	content storage.Content
	buffer  *bufio.Reader
	left    int64
}

// NewReader returns a reader, which the caller must close.
func NewReader(ctx context.Context, section int, pieces ...*Piece) *Reader {
	return &Reader{ctx: ctx, section: section, next: pieces}
}

// Next fills b, whose memory it reuses, or returns io.EOF.
func (r *Reader) Next(b *Block) error {
	for r.left == 0 {
		if r.Close(); len(r.next) == 0 {
			return io.EOF
		}
		if r.piece, r.next = r.next[0], r.next[1:]; r.piece.Has(r.section) {
			if err := r.open(); err != nil {
				return err
			}
		}
	}
	b.piece = r.piece
	err := b.read(r.buffer, r.left)
	r.left -= headerBytes + int64(len(b.body))
	if err != nil && !errors.Is(err, group.ErrDamaged) {
		return storage.Describe(r.piece.entry.Path, err)
	}
	return r.piece.explain(err)
}

func (r *Reader) open() (err error) {
	if r.content, err = r.piece.entry.Open(r.ctx); errors.Is(err, storage.ErrChanged) {
		r.content, err = r.piece.open(r.ctx)
	}
	if err != nil {
		return err
	}
	start, end := r.piece.bounds(r.section)
	size := int64(64 << 10)
	if r.left = end - start; storage.IsRemote(r.piece.entry.Path) {
		size = remoteReadBytes
	}
	r.buffer = bufio.NewReaderSize(io.NewSectionReader(r.content, start, r.left), int(min(size, r.left)))
	return nil
}

// Close closes the piece that is being read.
func (r *Reader) Close() {
	if r.content != nil {
		_ = r.content.Close() // it was only read
		r.content = nil
	}
}
