package group

// loans records which groups of other tables each group has absorbed. What those have
// set aside stays where it is, until a sketch is built from it.
type loans struct {
	last    []uint32 // by group; refers to all by index plus one
	all     []loan
	lenders []lender
}

type loan struct{ lender, group, previous uint32 }

type lender struct {
	*unions
	wanted []uint32 // scratch for warm
}

func (l *loans) size() int64 { return sizeOf(l.last) + sizeOf(l.all) }

func (l *loans) reset() { l.last, l.all, l.lenders = l.last[:0], l.all[:0], l.lenders[:0] }

// add notes that groups[i], one of so many, has absorbed theirs[i].
func (l *loans) add(groups []uint32, from *unions, theirs []uint32, total int) {
	if n := len(l.lenders); n == 0 || l.lenders[n-1].unions != from {
		l.lenders = append(l.lenders, lender{unions: from})
	}
	l.last = extend(l.last, total)
	for i, group := range groups {
		l.all = append(l.all, loan{uint32(len(l.lenders) - 1), theirs[i], l.last[group]})
		l.last[group] = uint32(len(l.all))
	}
}

func (l *loans) latest(group uint32) uint32 {
	if int(group) >= len(l.last) {
		return 0
	}
	return l.last[group]
}

// each visits all that a group has absorbed, and all that those had.
func (l *loans) each(group uint32, visit func(from *unions, group uint32)) {
	for at := l.latest(group); at != 0; at = l.all[at-1].previous {
		loan := l.all[at-1]
		from := l.lenders[loan.lender].unions
		visit(from, loan.group)
		from.loans.each(loan.group, visit)
	}
}

// warm is [unions.warm] for what some groups have absorbed themselves.
func (l *loans) warm(groups []uint32) (sum int) {
	for _, group := range groups {
		for at := l.latest(group); at != 0; at = l.all[at-1].previous {
			from := &l.lenders[l.all[at-1].lender]
			from.wanted = append(from.wanted, l.all[at-1].group)
		}
	}
	for i := range l.lenders {
		from := &l.lenders[i]
		sum += from.warm(from.wanted)
		from.wanted = from.wanted[:0]
	}
	return sum
}
