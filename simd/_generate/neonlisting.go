package main

import (
	"fmt"
	"log"
	"slices"
	"strings"

	"github.com/mmcloughlin/avo/reg"
)

// A listing collects arm64 instructions on virtual registers and then assigns
// real ones, which avo does only for x86.
type listing struct {
	*reg.Collection
	lines    []line
	labelAt  map[string]int
	lastUsed map[reg.ID]int
}

type line struct {
	operands []any
	// render gets the operands with each register replaced by its number.
	render func(operands []any) string
}

// registerCount stops short of R16: from there on, the linker, the platform and
// the runtime have their claims.
var registerCount = map[reg.Kind]int{reg.KindGP: 16, reg.KindVector: 32}

func newListing() listing {
	return listing{Collection: reg.NewCollection(), labelAt: map[string]int{}, lastUsed: map[reg.ID]int{}}
}

// emit adds an instruction. Its format has %d for the number of a register.
func (l *listing) emit(format string, operands ...any) {
	l.emitFunc(operands, func(operands []any) string { return fmt.Sprintf("\t"+format, operands...) })
}

func (l *listing) emitFunc(operands []any, render func([]any) string) {
	for _, id := range registersIn(operands) {
		l.lastUsed[id] = len(l.lines)
	}
	l.lines = append(l.lines, line{operands, render})
}

func (l *listing) Label(name string) {
	l.labelAt[name] = len(l.lines)
	l.emitFunc(nil, func([]any) string { return "\n" + name + ":" })
}

// branch adds a jump. If it closes a loop, a register that comes into the loop
// from above must last to this point, since the next round reads it again.
func (l *listing) branch(op, label string) {
	if top, backward := l.labelAt[label]; backward {
		for _, above := range l.lines[:top] {
			for _, id := range registersIn(above.operands) {
				if l.lastUsed[id] > top {
					l.lastUsed[id] = len(l.lines)
				}
			}
		}
	}
	l.emit("%s %s", op, label)
}

// text gives each virtual register the lowest real one that is free from its
// first mention to its last.
func (l *listing) text() string {
	var out strings.Builder
	number := map[reg.ID]int{}
	busyUntil := map[reg.Kind][]int{}
	for i, ln := range l.lines {
		operands := slices.Clone(ln.operands)
		for k, o := range operands {
			r, ok := o.(reg.Register)
			if !ok {
				continue
			}
			if _, assigned := number[r.ID()]; !assigned {
				busy := busyUntil[r.Kind()]
				n := slices.IndexFunc(busy, func(until int) bool { return until < i })
				if n < 0 {
					n, busy = len(busy), append(busy, 0)
				}
				if n == registerCount[r.Kind()] {
					log.Fatalf("out of arm64 registers after:\n%s", &out)
				}
				busy[n] = l.lastUsed[r.ID()]
				number[r.ID()], busyUntil[r.Kind()] = n, busy
			}
			operands[k] = number[r.ID()]
		}
		fmt.Fprintln(&out, ln.render(operands))
	}
	return out.String()
}

func registersIn(operands []any) (ids []reg.ID) {
	for _, o := range operands {
		if r, ok := o.(reg.Register); ok {
			ids = append(ids, r.ID())
		}
	}
	return ids
}
