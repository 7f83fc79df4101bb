package dorisformat

// BitmapDescription is a BITMAP value taken apart. [BitmapMembers] gives its
// members.
type BitmapDescription struct {
	Flag       byte
	FlagName   string // such as "BITMAP32"
	Count      uint64
	Containers []Container // as stored; none if the flag has a plain list of members
}

// Container describes the part of a bitmap that holds the members from Key<<16
// to Key<<16 + 65535.
type Container struct {
	Key     uint64
	Kind    string // "array", "bitset" or "run"
	Members int
	Bytes   int
}

// HLLDescription is an HLL value taken apart.
type HLLDescription struct {
	Flag      byte
	FlagName  string // such as "SPARSE"
	Estimate  uint64
	Hashes    []uint64   // of an EXPLICIT value, as stored
	Registers []Register // of a SPARSE or FULL value: those that are not 0, ascending
}

// Register is one of the 16384 registers of an HLL.
type Register struct {
	Index uint16
	Rank  uint8
}

var (
	bitmapFlagNames = [...]string{
		flagEmpty: "EMPTY", flagSingle32: "SINGLE32", flagBitmap32: "BITMAP32",
		flagSingle64: "SINGLE64", flagBitmap64: "BITMAP64", flagSet: "SET",
		flagSetV2: "SET_V2", flagBitmap32V2: "BITMAP32_V2", flagBitmap64V2: "BITMAP64_V2",
	}
	hllFlagNames = [...]string{flagEmpty: "EMPTY", flagExplicit: "EXPLICIT", flagSparse: "SPARSE", flagFull: "FULL"}
	kindNames    = [...]string{kindArray: "array", kindBitset: "bitset", kindRuns: "run"}
)

// DescribeBitmap checks a BITMAP value and tells how it is stored.
func DescribeBitmap(value []byte) (BitmapDescription, error) {
	count, err := BitmapCount(value)
	if err != nil {
		return BitmapDescription{}, err
	}
	d := BitmapDescription{Flag: value[0], FlagName: bitmapFlagNames[value[0]], Count: count}
	eachContainer(value, func(c container) {
		if !c.isList() {
			d.Containers = append(d.Containers, Container{c.key, kindNames[c.kind], c.count, len(c.body)})
		}
	})
	return d, nil
}

// DescribeHLL checks an HLL value and tells how it is stored.
func DescribeHLL(value []byte) (HLLDescription, error) {
	var h HLL
	if err := h.Union(value); err != nil {
		return HLLDescription{}, err
	}
	d := HLLDescription{Flag: value[0], FlagName: hllFlagNames[value[0]], Estimate: h.Estimate()}
	switch d.Flag {
	case flagExplicit:
		for entries := value[2:]; len(entries) > 0; entries = entries[8:] {
			d.Hashes = append(d.Hashes, le.Uint64(entries))
		}
	case flagSparse, flagFull:
		for index, rank := range h.registers {
			if rank != 0 {
				d.Registers = append(d.Registers, Register{uint16(index), rank})
			}
		}
	}
	return d, nil
}
