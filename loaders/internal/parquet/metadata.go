package parquet

import (
	"encoding/json"
	"fmt"
	"strings"

	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"

	"github.com/doris-etl/doris-etl/internal/column"
)

// These are the parts of parquet.thrift that the reader uses. They stand in for
// their namesakes in package format, which take several times the memory, refuse
// a key without a value and cannot tell a zero checksum from none.

type footer struct {
	Version   int32                              `thrift:"1,required"`
	Schema    thrift.Slice[format.SchemaElement] `thrift:"2,required"`
	RowGroups thrift.Slice[rowGroup]             `thrift:"4,required"`
	Keys      thrift.Slice[keyValue]             `thrift:"5,optional"`
	CreatedBy string                             `thrift:"6,optional"`
}

type keyValue struct {
	Key   string `thrift:"1,required"`
	Value string `thrift:"2,optional"`
}

type rowGroup struct {
	Chunks thrift.Slice[chunk] `thrift:"1,required"`
	Rows   int64               `thrift:"3,required"`
}

type chunk struct {
	OtherFile string                `thrift:"1,optional"`
	Meta      chunkMeta             `thrift:"3,optional"`
	Crypto    thrift.Null[struct{}] `thrift:"8,optional"`
}

type chunkMeta struct {
	Type             format.Type                   `thrift:"1,required"`
	Encodings        thrift.Slice[format.Encoding] `thrift:"2,optional"`
	Codec            format.CompressionCodec       `thrift:"4,required"`
	Entries          int64                         `thrift:"5,required"` // values, NULLs and empty lists
	Bytes            int64                         `thrift:"7,required"`
	DataOffset       int64                         `thrift:"9,required"`
	DictionaryOffset int64                         `thrift:"11,optional"`
}

// start returns the offset of the first page. Writers have used zero for either
// offset to mean that there is no such page.
func (m *chunkMeta) start() int64 {
	if m.DictionaryOffset > 0 && (m.DictionaryOffset < m.DataOffset || m.DataOffset == 0) {
		return m.DictionaryOffset
	}
	return m.DataOffset
}

type pageHeader struct {
	Type       format.PageType                          `thrift:"1,required"`
	Size       int32                                    `thrift:"2,required"`
	StoredSize int32                                    `thrift:"3,required"`
	Checksum   thrift.Null[int32]                       `thrift:"4,optional"`
	Data       thrift.Null[format.DataPageHeader]       `thrift:"5,optional"`
	Dictionary thrift.Null[format.DictionaryPageHeader] `thrift:"7,optional"`
	DataV2     thrift.Null[format.DataPageHeaderV2]     `thrift:"8,optional"`
}

// calendars says which kinds of value were counted in the Julian calendar before 1582.
type calendars struct{ julianDates, julianTimestamps, julianInt96 bool }

// calendars reads the marks of Spark and Hive. Spark changed calendars in 3.0,
// and for INT96 in 3.1; later versions say when they were asked to use the old one.
func (f *footer) calendars() calendars {
	const spark = "org.apache.spark."
	var c calendars
	version, marked := f.lookup(spark + "version")
	if _, hasSchema := f.lookup(spark + "sql.parquet.row.metadata"); marked || hasSchema && strings.HasPrefix(f.CreatedBy, "parquet-mr") {
		var major, minor int
		_, _ = fmt.Sscanf(version, "%d.%d", &major, &minor) // the oldest do not give their version
		_, legacyDateTime := f.lookup(spark + "legacyDateTime")
		_, legacyInt96 := f.lookup(spark + "legacyINT96")
		c.julianDates = major < 3 || legacyDateTime
		c.julianTimestamps = c.julianDates
		c.julianInt96 = major < 3 || major == 3 && minor < 1 || legacyInt96
	}
	if proleptic, _ := f.lookup("writer.date.proleptic"); proleptic == "false" {
		c.julianDates = true
	}
	return c
}

var sketchKinds = map[string]column.Kind{"BITMAP": column.Bitmap, "HLL": column.HLL}

// byColumn reads a property of our own. A bad one says as little as none.
func byColumn[T any](f *footer, property string) (byName map[string]T) {
	if text, ok := f.lookup(property); !ok || json.Unmarshal([]byte(text), &byName) != nil {
		return nil
	}
	return byName
}

func (f *footer) lookup(key string) (value string, ok bool) {
	for _, kv := range f.Keys {
		if kv.Key == key {
			return kv.Value, true
		}
	}
	return "", false
}
