package memory

// Spare is like [Budget.Take], but returns nil unless a block has been given back and
// half of the budget is unused. So it never makes the process any larger.
func (b *Budget) Spare() []byte {
	b.mu.Lock()
	defer b.mu.Unlock()
	last := len(b.free) - 1
	if last < 0 || b.Used() >= b.limit/2 {
		return nil
	}
	b.Charge(BlockSize)
	block := b.free[last]
	b.free = b.free[:last]
	return block[:0]
}
