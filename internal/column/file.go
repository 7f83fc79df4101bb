package column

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
	// Unreadable is why the column cannot be scanned, such as "it is a map", or empty.
	Unreadable string
}

// TypeName returns the field's type in SQL.
func (f Field) TypeName() string {
	name := f.Type.String()
	if f.Holds != Null {
		name = Type{Kind: f.Holds}.String()
	}
	if f.List {
		return "ARRAY<" + name + ">"
	}
	return name
}

// Extent is a range of bytes in a file.
type Extent struct{ Offset, Length int64 }

// End returns the offset of the byte after e.
func (e Extent) End() int64 { return e.Offset + e.Length }

// SketchesProperty is the key, in the metadata of a Parquet file that we wrote,
// of a JSON object that maps the names of its sketch columns to "BITMAP" or "HLL".
const SketchesProperty = "doris-etl.sketches"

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
