package column

import "slices"

// File is an open columnar file. Its methods may be called concurrently.
type File interface {
	// Fields lists the columns, with each struct replaced by its members.
	Fields() []Field
	// Parts gives the number of rows in each row group or stripe.
	Parts() []int64
	// Scan reads one part. Its batches hold the given fields, which are distinct
	// and may be none, in the given order.
	Scan(part int, fields []int) (Scanner, error)
	// Forecast says which bytes a Scan with the same arguments will read, so that
	// slow storage can fetch them ahead. The scan moves through the extents side by
	// side, each from start to end. For a damaged file they may be anything.
	Forecast(part int, fields []int) []Extent
	// Ranges returns what the file's statistics can be trusted to say of the given
	// fields, by part and then by field.
	Ranges(fields []int) ([][]Range, error)
	// Describe says how the file is stored.
	Describe() (Description, error)
}

// Scanner reads one part of a file.
type Scanner interface {
	// Next returns at least one row, or io.EOF after the last.
	Next() (*Batch, error)
	// Close frees the scanner's buffers for reuse.
	Close()
}

// Field is a column of a file.
type Field struct {
	// Path is the column's name, after those of the structs around it.
	Path []string
	Type Type
	// List says that each row holds a list of values of Type.
	List bool
	// Holds is Bitmap or HLL if the file says so of a Binary column. Nothing has
	// checked the values.
	Holds Kind
	// Numbering is zero unless the file says that the column holds a dictionary's ids.
	Numbering Numbering
	// Unreadable is why the column cannot be scanned, such as "it is a map", or empty.
	Unreadable string
}

// TypeName returns the field's type in SQL, and its dictionary if it has one.
func (f Field) TypeName() string {
	name := f.Type.String()
	if f.Holds != Null {
		name = Type{Kind: f.Holds}.String()
	}
	if f.List {
		return "ARRAY<" + name + ">"
	}
	if f.Numbering.Dictionary != "" {
		name += " numbered by dictionary " + f.Numbering.Dictionary
	}
	return name
}

// Numbering says which dictionary gave the ids that a column holds.
type Numbering struct {
	Dictionary string `json:"dictionary,omitempty"`
	// Marks are points in its history, each a step and its digest. The ids mean the
	// same in any dictionary that has been through them all.
	Marks []string `json:"marks,omitempty"`
}

// Equal reports whether two numberings are the same.
func (n Numbering) Equal(other Numbering) bool {
	return n.Dictionary == other.Dictionary && slices.Equal(n.Marks, other.Marks)
}

// Extent is a range of bytes in a file.
type Extent struct{ Offset, Length int64 }

// End returns the offset of the byte after e.
func (e Extent) End() int64 { return e.Offset + e.Length }

// SketchesProperty is the key, in the metadata of a Parquet file that we wrote,
// of a JSON object that maps the names of its sketch columns to "BITMAP" or "HLL".
const SketchesProperty = "doris-etl.sketches"

// NumberingsProperty is like [SketchesProperty], and maps names to a [Numbering] each.
const NumberingsProperty = "doris-etl.numberings"

// Description is what a person may want to know about a file.
type Description struct {
	Format string // with its version
	Writer string
	Fields []Storage // in the order of [File.Fields]
}

// Storage says how a field is stored, over all parts.
type Storage struct {
	Type      string // in the format's own words
	Encodings []string
	Codecs    []string
	Bytes     int64 // in the file, after compression
}
