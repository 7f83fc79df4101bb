package expr

import (
	"github.com/doris-etl/doris-etl/dorisformat"
	"github.com/doris-etl/doris-etl/internal/column"
)

// function is a literal, an operator or a function that works row by row.
type function struct {
	least, most int // arguments
	bind        bindFunc
}

type bindFunc = func(b *binder, call *syntax, args []term) term

const unlimited = 1 << 30

var functions = map[string]function{
	"NULL":      {0, 0, nullLiteral},
	"TRUE":      {0, 0, boolLiteral},
	"FALSE":     {0, 0, boolLiteral},
	"NUMBER":    {0, 0, numberLiteral},
	"TEXT":      {0, 0, textLiteral},
	"DATE":      {1, 1, dateLiteral},
	"TIMESTAMP": {1, 1, timestampLiteral},
	"cast":      {1, 2, explicitCast},
	"try_cast":  {1, 2, explicitCast},

	"+": {2, 2, arithmetic}, "-": {2, 2, arithmetic}, "*": {2, 2, arithmetic},
	"/": {2, 2, arithmetic}, "%": {2, 2, arithmetic}, "DIV": {2, 2, arithmetic},
	"NEGATIVE": {1, 1, negative},

	"=": {2, 2, comparison}, "<": {2, 2, comparison}, "<=": {2, 2, comparison},
	"!=": {2, 2, comparison}, ">": {2, 2, comparison}, ">=": {2, 2, comparison},
	"<=>":     {2, 2, notDistinct},
	"BETWEEN": {3, 3, between},
	"IN":      {2, unlimited, in},
	"LIKE":    {2, 3, like},

	"AND": {2, unlimited, logical}, "OR": {2, unlimited, logical}, "NOT": {1, 1, logical},
	"IS NULL": {1, 1, logical}, "IS TRUE": {1, 1, logical}, "IS FALSE": {1, 1, logical},

	"if":       {3, 3, searchedCase},
	"CASE":     {3, unlimited, searchedCase},
	"CASE OF":  {4, unlimited, simpleCase},
	"coalesce": {1, unlimited, coalesce},
	"ifnull":   {2, 2, coalesce},
	"nvl":      {2, 2, coalesce},
	"nullif":   {2, 2, nullIf},

	"to_date":       {1, 1, toDate},
	"date":          {1, 1, toDate},
	"date_trunc":    {2, 2, dateTrunc},
	"date_format":   {2, 2, dateFormat},
	"from_unixtime": {1, 2, fromUnixtime},

	"concat":    {1, unlimited, concat},
	"lower":     {1, 1, changeCase},
	"upper":     {1, 1, changeCase},
	"trim":      {1, 2, trim},
	"substring": {2, 3, substring},
	"substr":    {2, 3, substring},

	"dict_id":     {2, 2, dictID},
	"numbered_by": {2, 2, numberedBy},

	"id_range": {3, 3, idRange},

	"bitmap_count":       {1, 1, cardinality(column.Bitmap)},
	"hll_cardinality":    {1, 1, cardinality(column.HLL)},
	"bitmap_and":         {2, unlimited, setOperation(dorisformat.AppendBitmapAnd)},
	"bitmap_or":          {2, unlimited, setOperation(dorisformat.AppendBitmapOr)},
	"bitmap_xor":         {2, unlimited, setOperation(dorisformat.AppendBitmapXor)},
	"bitmap_and_not":     {2, 2, setOperation(dorisformat.AppendBitmapAndNot)},
	"bitmap_contains":    {2, 2, bitmapContains},
	"bitmap_to_string":   {1, 1, bitmapToString},
	"bitmap_from_base64": {1, 1, fromBase64(column.Bitmap)},
	"hll_from_base64":    {1, 1, fromBase64(column.HLL)},
	"bitmap_to_base64":   {1, 1, toBase64(column.Bitmap)},
	"hll_to_base64":      {1, 1, toBase64(column.HLL)},

	"bitmap_from_roaring":    {1, 1, fromForeign("a portable Roaring bitmap", dorisformat.AppendFromPortable, 32)},
	"bitmap_from_roaring64":  {1, 1, fromForeign("a portable Roaring bitmap", dorisformat.AppendFromPortable, 64)},
	"bitmap_from_clickhouse": {2, 2, fromForeign("a groupBitmap state", dorisformat.AppendFromClickHouse, 0)},
	"bitmap_to_roaring":      {1, 1, toForeign(dorisformat.AppendPortable, 32)},
	"bitmap_to_roaring64":    {1, 1, toForeign(dorisformat.AppendPortable, 64)},
	"bitmap_to_clickhouse":   {2, 2, toForeign(dorisformat.AppendClickHouse, 0)},
}
