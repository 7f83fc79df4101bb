package expr

import (
	"cmp"
	"slices"
	"unsafe"

	"github.com/doris-etl/doris-etl/internal/column"
	"github.com/doris-etl/doris-etl/simd"
)

// RowError is a fault in one row of a batch.
type RowError struct {
	Row int
	Err error
}

func (e *RowError) Error() string { return e.Err.Error() }
func (e *RowError) Unwrap() error { return e.Err }

// Dictionaries are computed whole, unless they are larger than these limits on
// one of them, and on those of all steps together.
const (
	maxDictionaryBytes = 32 << 20
	maxEntries         = 1 << 20
	maxProgramEntries  = 4 * maxEntries
)

// zeros are the codes that repeat a constant. Nothing writes them, so they take no memory.
var zeros [maxEntries]uint32

// program computes some nodes for one goroutine.
type program struct {
	steps   []*step // each after those of its arguments
	results []*step
	out     column.Batch
	ids     IDs
}

// fault is zero, or one more than the index of the step that failed.
type fault = uint32

// step is a node with one goroutine's memory.
type step struct {
	*node
	kernel   kernel
	self     fault
	operands []operand
	values   []*column.Vector // for the kernel
	out      output

	vector *column.Vector // for this batch
	faults []fault        // by row; empty if there is none

	rowsOnly    bool           // the results for a dictionary were too large
	entries     *column.Vector // out, if that is for the operands' dictionaries
	entryFaults []fault
	coded       column.Vector
	own         []fault // the kernel's, by row
}

// operand is a step as another sees it.
type operand struct {
	*step
	dict       *column.Vector // from which the other's entries came
	flat, view column.Vector
	repeated   *column.Vector // the one entry that flat is full of
}

// newProgram returns the program for some nodes. A nil node gives a nil vector.
func newProgram(nodes ...*node) *program {
	p, known := new(program), map[*node]*step{nil: nil}
	for _, n := range nodes {
		p.results = append(p.results, p.add(n, known))
	}
	p.out.Columns = make([]*column.Vector, len(nodes))
	return p
}

func (p *program) add(n *node, known map[*node]*step) *step {
	if s, ok := known[n]; ok {
		return s
	}
	s := &step{node: n, operands: make([]operand, len(n.args)), values: make([]*column.Vector, len(n.args))}
	for i, arg := range n.args {
		s.operands[i].step = p.add(arg.node, known)
	}
	if n.newKernel != nil {
		s.kernel = n.newKernel()
	}
	p.steps = append(p.steps, s)
	s.self, known[n] = fault(len(p.steps)), s
	return s
}

// inputs returns the columns that p reads.
func (p *program) inputs() (indexes []int) {
	for _, s := range p.steps {
		if s.isInput() {
			indexes = append(indexes, s.input)
		}
	}
	return indexes
}

// run returns the results for a batch, or the error of the first row in which one is at fault.
func (p *program) run(in *column.Batch) (*column.Batch, error) {
	entries := min(max(maxProgramEntries/(len(p.steps)+1), column.BatchRows), maxEntries)
	for _, s := range p.steps {
		if s.ids != nil {
			s.vector, s.out.err = p.ids(s.ids, in.Rows)
		} else {
			s.run(in, entries)
		}
		if s.out.err != nil {
			return nil, s.out.err
		}
	}
	first, failed := in.Rows, fault(0)
	for i, s := range p.results {
		if s == nil {
			continue
		}
		p.out.Columns[i] = s.vector
		if row := slices.IndexFunc(s.faults, func(f fault) bool { return f != 0 }); row >= 0 && row < first {
			first, failed = row, s.faults[row]
		}
	}
	if failed != 0 {
		return nil, &RowError{first, p.steps[failed-1].failureIn(first)}
	}
	p.out.Rows = in.Rows
	return &p.out, nil
}

func (s *step) run(in *column.Batch, entries int) {
	switch {
	case s.value != nil:
		s.setCoded(s.value, zeros[:in.Rows])
	case s.kernel == nil:
		s.vector = in.Columns[s.input]
	default:
		lead := s.lead()
		if lead == nil || lead.Dict.Len() > entries || lead.Dict.Len() > 1 && len(lead.Dict.Data) > maxDictionaryBytes || !s.onEntries(lead) {
			s.onRows(in.Rows)
		}
		s.traceFaults()
	}
}

func (s *step) setCoded(dict *column.Vector, codes []uint32) {
	s.coded.Type, s.coded.Dict, s.coded.Codes = s.typ, dict, codes
	s.vector = &s.coded
}

// lead returns an operand whose codes are those of all the others, apart from the
// ones that have a single entry. It returns nil if there is none.
func (s *step) lead() (lead *column.Vector) {
	for i := range s.operands {
		switch v := s.operands[i].vector; {
		case v.Dict == nil || s.raw || s.rowsOnly:
			return nil
		case lead == nil || lead.Dict.Len() == 1:
			lead = v
		case v.Dict.Len() == 1:
		case unsafe.SliceData(v.Codes) != unsafe.SliceData(lead.Codes) || v.Dict.Len() != lead.Dict.Len():
			return nil
		}
	}
	return lead
}

// onEntries computes each entry of the dictionaries, unless it has done so for an
// earlier batch. It reports false if the results are too large.
func (s *step) onEntries(lead *column.Vector) bool {
	stale := s.entries == nil
	for i := range s.operands {
		o := &s.operands[i]
		stale, o.dict = stale || o.dict != o.vector.Dict, o.vector.Dict
	}
	if stale {
		for i := range s.operands {
			if s.values[i] = s.operands[i].dict; s.values[i].Len() == 1 {
				s.values[i] = s.operands[i].repeat(lead.Dict.Len())
			}
		}
		if s.compute(); s.out.err != nil {
			s.rowsOnly = true
			return false
		}
		s.entries = new(s.out.Vector) // a new pointer, since results are cached by it
		s.entryFaults = s.markFailures(s.entryFaults, lead.Dict.Len())
	}
	s.setCoded(s.entries, lead.Codes)
	if s.own = s.own[:0]; len(s.entryFaults) > 0 {
		s.own = column.Resize(s.own, len(lead.Codes))
		simd.Gather(s.own, s.entryFaults, lead.Codes)
	}
	return true
}

func (s *step) onRows(rows int) {
	for i := range s.operands {
		switch o := &s.operands[i]; {
		case s.raw || o.vector.Dict == nil:
			s.values[i] = o.vector
		case o.vector.Dict.Len() == 1:
			s.values[i] = o.repeat(rows)
		default:
			s.values[i], o.repeated = o.vector.Flat(&o.flat), nil
		}
	}
	s.compute()
	s.vector, s.entries, s.own = &s.out.Vector, nil, s.markFailures(s.own, rows)
}

func (s *step) compute() {
	s.out.reset(s.typ)
	s.kernel(&s.out, s.values)
}

// repeat returns a flat vector of the operand's single entry.
func (o *operand) repeat(rows int) *column.Vector {
	if o.repeated != o.vector.Dict || o.flat.Len() < rows {
		o.repeated = o.vector.Dict
		o.flat.Select(o.repeated, zeros[:rows])
	}
	o.view.Slice(&o.flat, 0, rows)
	return &o.view
}

// markFailures returns the kernel's failures by row, or nothing if there is none.
func (s *step) markFailures(faults []fault, rows int) []fault {
	if len(s.out.failures) == 0 {
		return faults[:0]
	}
	faults = append(faults[:0], zeros[:rows]...)
	for _, f := range s.out.failures {
		faults[f.row] = s.self
	}
	return faults
}

// traceFaults marks the rows whose value rests on a failure.
func (s *step) traceFaults() {
	s.faults = s.faults[:0]
	for i := range s.operands {
		s.addFaults(s.operands[i].faults)
	}
	if s.guard != nil {
		for row, f := range s.faults {
			if f != 0 {
				s.faults[row] = s.guard(s.operands, row)
			}
		}
	}
	if !s.tolerant {
		s.addFaults(s.own)
	} else if s.skipped != nil && len(s.own) > 0 {
		var count int64
		for _, f := range s.own {
			count += column.BoolWord(f != 0)
		}
		s.skipped.Add(count)
	}
	if _, most := simd.MinMax(s.faults); most == 0 {
		s.faults = s.faults[:0]
	}
}

func (s *step) addFaults(faults []fault) {
	if len(s.faults) == 0 {
		s.faults = append(s.faults, faults...)
		return
	}
	for row, f := range faults {
		s.faults[row] = cmp.Or(s.faults[row], f)
	}
}

func (s *step) faultIn(row int) fault {
	if len(s.faults) == 0 {
		return 0
	}
	return s.faults[row]
}

// holds reports whether a step of booleans has the given one in a row.
func (s *step) holds(row int, truth int64) bool {
	v := s.vector
	if v.Dict != nil {
		v, row = v.Dict, int(v.Codes[row])
	}
	return v.Words[row] == truth && !v.IsNull(row)
}

// failureIn says why the kernel failed in a row.
func (s *step) failureIn(row int) error {
	args := make([]*column.Vector, len(s.operands))
	for i := range s.operands {
		var one column.Vector
		one.Select(s.operands[i].vector, []uint32{uint32(row)})
		args[i] = one.Flat(new(column.Vector))
	}
	if s.entries != nil {
		row = int(s.coded.Codes[row])
	}
	at := slices.IndexFunc(s.out.failures, func(f failure) bool { return f.row == row })
	if s.explain == nil {
		return s.out.failures[at].cause
	}
	return s.explain(args, s.out.failures[at].cause)
}
