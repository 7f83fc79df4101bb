package parquet

import (
	"encoding/binary"
	"fmt"
	"strings"

	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"

	"github.com/doris-etl/doris-etl/internal/column"
	"github.com/doris-etl/doris-etl/loaders/internal/colfile"
)

// footerStatistics is another view of the footer, which is decoded only if a job can use it.
type footerStatistics struct {
	RowGroups thrift.Slice[groupStatistics] `thrift:"4,required"`
	Orders    thrift.Slice[columnOrder]     `thrift:"7,optional"`
}

type groupStatistics struct {
	Chunks thrift.Slice[chunkStatistics] `thrift:"1,required"`
}

type chunkStatistics struct {
	Meta struct {
		Statistics statistics `thrift:"12,optional"`
	} `thrift:"3,optional"`
}

type statistics struct {
	// The first writers compared everything as signed, even the bytes of a string.
	SignedMax thrift.Null[string] `thrift:"1,optional"`
	SignedMin thrift.Null[string] `thrift:"2,optional"`
	Nulls     thrift.Null[int64]  `thrift:"3,optional"`
	// These mean something only under a columnOrder. They may be rounded outwards.
	Max  thrift.Null[string] `thrift:"5,optional"`
	Min  thrift.Null[string] `thrift:"6,optional"`
	NaNs thrift.Null[int64]  `thrift:"9,optional"`
}

type columnOrder struct {
	ByType  thrift.Null[struct{}] `thrift:"1,optional"`
	IEEE754 thrift.Null[struct{}] `thrift:"2,optional"`
}

// Ranges returns what the statistics of each row group can be trusted to say.
func (f *File) Ranges(fields []int) ([][]column.Range, error) {
	var footer footerStatistics
	_, err := newThriftDecoder().decode(f.encoded, &footer)
	ranges := make([][]column.Range, len(f.parts))
	for part, rows := range f.parts {
		ranges[part] = make([]column.Range, len(fields))
		for i, field := range fields {
			l := &f.leaves[field]
			// A job can do without statistics that are damaged.
			if err != nil || l.List || l.Unreadable != "" || part >= len(footer.RowGroups) || l.chunk >= len(footer.RowGroups[part].Chunks) {
				continue
			}
			ordered := len(footer.Orders) == len(footer.RowGroups[part].Chunks) && footer.Orders[l.chunk] != columnOrder{}
			ranges[part][i] = footer.RowGroups[part].Chunks[l.chunk].Meta.Statistics.rangeOf(l, rows, ordered, f.footer.CreatedBy)
		}
	}
	return ranges, nil
}

func (s *statistics) rangeOf(l *leaf, rows int64, ordered bool, writer string) (r column.Range) {
	var parquetMR [2]int // its version
	_, _ = fmt.Sscanf(writer, "parquet-mr version %d.%d", &parquetMR[0], &parquetMR[1])
	// Before 1.8 parquet-mr kept bounds in buffers that it went on to reuse.
	soundMR := parquetMR[0] > 1 || parquetMR[0] == 1 && parquetMR[1] >= 8
	isMR := strings.HasPrefix(writer, "parquet-mr")

	switch {
	case l.physical == format.Int96, l.Type.Kind == column.Null, l.Type.Kind == column.String && l.translate != nil:
	case l.Type.IsFloat() && (!s.NaNs.Valid || s.NaNs.V != 0): // bounds leave NaN out
	case l.Type.Kind == column.Decimal && l.isBytes() && !soundMR && !strings.HasPrefix(writer, "parquet-cpp-arrow"):
		// Several writers have compared these as plain bytes.
	case ordered && s.Min.Valid && s.Max.Valid:
		r.Bounds = l.bounds(s.Min.V, s.Max.V)
	case !isMR || !s.SignedMin.Valid || !s.SignedMax.Valid:
	case l.isBytes() && soundMR && s.SignedMin == s.SignedMax, !l.isBytes() && !l.isUnsigned():
		r.Bounds = l.bounds(s.SignedMin.V, s.SignedMax.V)
	}

	// Writers disagree on whether the member of a NULL struct counts.
	counted := s.Nulls.Valid && len(l.Path) == 1 && (ordered || soundMR)
	r.NoNulls = l.valueLevel == 0 || counted && s.Nulls.V == 0
	r.OnlyNulls = counted && s.Nulls.V == rows && !r.NoNulls && r.Bounds == nil
	return r
}

func (l *leaf) isUnsigned() bool {
	integer, ok := logicalType(l.element).(*format.IntType)
	return ok && !integer.IsSigned
}

// bounds decodes two values as a page of them would be.
func (l *leaf) bounds(least, greatest string) *column.Vector {
	var page []byte
	for _, value := range [...]string{least, greatest} {
		switch {
		case l.physical == format.ByteArray:
			page = binary.LittleEndian.AppendUint32(page, uint32(len(value)))
		case len(value) != max(l.size, 1):
			return nil
		}
		page = append(page, value...)
	}
	if l.physical == format.Boolean {
		page[0] = page[0]&1 | page[1]<<1
	}
	var values valueDecoder
	if values.reset(l.storage, format.Plain, page) != nil {
		return nil
	}
	stored, err := values.read(2)
	if err != nil {
		return nil
	}
	converted, err := l.convert(new(*stored), new(column.Vector), l.Type)
	if err != nil {
		return nil
	}
	return colfile.Bounds(converted, l.julian)
}
