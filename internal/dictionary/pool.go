package dictionary

import (
	"encoding/binary"
	"sync"

	"github.com/doris-etl/doris-etl/intcodec"
	"github.com/doris-etl/doris-etl/internal/column"
	"github.com/doris-etl/doris-etl/internal/memory"
)

const (
	// pieceBytes is how many bytes of records a lane gathers for a partition.
	pieceBytes = memory.BlockSize / 4
	// pieceRows is the most records that a piece can hold.
	pieceRows = pieceBytes / recordHeader
	// A partition is folded when it has so many bytes pending, or foldFactor times
	// those of its distinct keys if that is more. That bounds the work done twice.
	leastFoldBytes = 128 << 10
	foldFactor     = 2
	mostShareBytes = 64 << 20
	// unordered stands for the number of a lane whose rows are not played back.
	unordered = -1
)

// pool finds the distinct keys among any number of rows, within a budget.
//
// Each goroutine has a lane, which sorts its keys into pieces by partition. Full
// pieces wait in the partition until it is worth loading that partition's keys into
// a table. This folding leaves each row as a reference: its key's number there.
// When a partition's keys outgrow their share of the memory, they are spooled as a
// generation, and the numbering starts again. A [merger] unites the generations.
type pool struct {
	resources *Resources
	// repeated, if not nil, makes the error for a key that comes twice.
	repeated   func(key []byte) error
	partitions [partitions]partition
	spool      spool

	mu    sync.Mutex
	lanes []*lane
}

type partition struct {
	mu      sync.Mutex
	pending []piece
	held    [][]byte // the blocks that hold the pending pieces
	keys    [][]byte // the records of the current generation, in blocks
	// references has one extent for each folding of the current generation. Each
	// piece there is its lane's number as a varint and a FOR block of references.
	references []extent
	sealed     []generation
}

type piece struct {
	lane    int
	records []byte
}

type generation struct {
	keys       extent
	references []extent
	// numbers is a frame with each key's number in a merger's table. The last
	// generation has none, as that table starts with its keys.
	numbers extent
}

func newPool(resources *Resources, repeated func([]byte) error) *pool {
	return &pool{resources: resources, repeated: repeated, spool: spool{resources: resources}}
}

// share returns the bytes that a partition may hold: together, a quarter of the budget.
func (p *pool) share() int {
	return int(min(max(p.resources.Budget.Limit()/4/partitions, 2*memory.BlockSize), mostShareBytes))
}

func (p *pool) free() {
	for i := range p.partitions {
		p.partitions[i].dropPending(p.resources.Budget)
		p.partitions[i].dropKeys(p.resources.Budget)
	}
	p.freeLanes()
	p.spool.free()
}

func (p *pool) freeLanes() {
	for _, l := range p.lanes {
		l.account.set(p.resources.Budget, 0)
		l.slab, l.folder = nil, folder{}
	}
}

func (part *partition) dropPending(budget *memory.Budget) {
	budget.Give(part.held)
	part.pending, part.held = part.pending[:0], part.held[:0]
}

func (part *partition) appendKeys(records []byte, budget *memory.Budget) {
	for len(records) > 0 {
		if len(part.keys) == 0 || len(part.keys[len(part.keys)-1]) == memory.BlockSize {
			part.keys = append(part.keys, budget.Take())
		}
		last := &part.keys[len(part.keys)-1]
		n := min(len(records), memory.BlockSize-len(*last))
		*last, records = append(*last, records[:n]...), records[n:]
	}
}

func (part *partition) dropKeys(budget *memory.Budget) {
	budget.Give(part.keys)
	part.keys = part.keys[:0]
}

// lane takes one goroutine's keys to a pool.
type lane struct {
	pool    *pool
	number  int // or unordered
	slab    *[partitions][pieceBytes]byte
	filled  [partitions]int
	folder  folder
	account account
}

func (p *pool) newLane(number int) *lane {
	l := &lane{pool: p, number: number, slab: new([partitions][pieceBytes]byte), folder: folder{pool: p}}
	l.account.set(p.resources.Budget, partitions*pieceBytes)
	p.mu.Lock()
	defer p.mu.Unlock()
	p.lanes = append(p.lanes, l)
	return l
}

func (l *lane) piece(index uint8) []byte { return l.slab[index][:l.filled[index]] }

// add puts each key that is not NULL in the partition of its hash.
func (l *lane) add(keys *column.Vector, hashes []uint64) error {
	for row, hash := range hashes {
		if keys.IsNull(row) {
			continue
		}
		key, index := keys.Bytes(row), partitionOf(hash)
		if l.filled[index]+recordHeader+len(key) > pieceBytes {
			if err := l.handOver(index); err != nil {
				return err
			}
		}
		l.filled[index] = len(appendRecord(l.piece(index), key))
	}
	return nil
}

// handOver moves a piece to its partition, and folds that if the time has come.
func (l *lane) handOver(index uint8) error {
	part, budget := &l.pool.partitions[index], l.pool.resources.Budget
	part.mu.Lock()
	defer part.mu.Unlock()
	place := len(part.pending) * pieceBytes % memory.BlockSize
	if place == 0 {
		part.held = append(part.held, budget.Take())
	}
	room := part.held[len(part.held)-1][place:place]
	part.pending = append(part.pending, piece{l.number, append(room, l.piece(index)...)})
	l.filled[index] = 0

	share, distinct := l.pool.share(), len(part.keys)*memory.BlockSize
	if short(budget) {
		share = memory.BlockSize
	}
	if len(part.pending)*pieceBytes < min(max(leastFoldBytes, foldFactor*distinct), share-distinct) {
		return nil
	}
	if err := l.folder.fold(part); err != nil {
		return err
	}
	l.account.set(budget, partitions*pieceBytes+l.folder.table.size())
	folded := l.folder.table.keys.Data
	if len(folded) <= share/2 {
		part.appendKeys(folded[l.folder.loaded:], budget)
		return nil
	}
	keys, err := l.pool.spool.put(folded)
	part.sealed, part.references = append(part.sealed, generation{keys: keys, references: part.references}), nil
	part.dropKeys(budget)
	return err
}

// folder is a goroutine's space for folding.
type folder struct {
	pool   *pool
	table  table
	loaded int // the bytes of the table's records that the partition already had
	view   column.Vector
	buffer []byte
}

// fold leaves the keys of a partition's current generation, pending or not, in the table.
func (f *folder) fold(part *partition) error {
	f.table.load(part.keys)
	f.loaded, f.buffer = len(f.table.keys.Data), f.buffer[:0]
	for _, piece := range part.pending {
		numbers, err := f.add(piece.records)
		if err != nil {
			return err
		}
		if piece.lane != unordered {
			f.buffer = intcodec.AppendFOR(binary.AppendUvarint(f.buffer, uint64(piece.lane)), numbers)
		}
	}
	part.dropPending(f.pool.resources.Budget)
	if len(f.buffer) == 0 {
		return nil
	}
	references, err := f.pool.spool.put(f.buffer)
	part.references = append(part.references, references)
	return err
}

// add puts records in the table, and returns their numbers if keys may repeat.
func (f *folder) add(records []byte) ([]uint32, error) {
	viewRecords(&f.view, records)
	if f.pool.repeated != nil {
		return nil, f.table.addOnce(&f.view, f.pool.repeated)
	}
	return f.table.add(&f.view), nil
}
