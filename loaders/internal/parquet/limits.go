package parquet

import (
	"fmt"

	"github.com/doris-etl/doris-etl/internal/column"
)

// Limits on what a file may claim. docs/parquet.md lists them for users.
const (
	maxFooterBytes = 256 << 20
	maxFooterList  = 1 << 20 // row groups, schema nodes, keys
	maxThriftDepth = 32
	maxColumns     = 1 << 17
	maxSchemaDepth = 64
	maxGroupRows   = 1 << 36

	maxHeaderBytes       = 16 << 20 // statistics may hold whole values
	maxPageBytes         = column.MaxValueBytes
	maxDictionaryEntries = 1 << 27
	maxListElements      = 1 << 26
	maxListBytes         = column.MaxValueBytes
)

func overLimit(what string, claimed, limit int64) error {
	return fmt.Errorf("%d %s: the limit is %d", claimed, what, limit)
}
