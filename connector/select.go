package connector

import (
	"context"
	"database/sql"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/doris-etl/doris-etl/dorisformat"
)

// Part is some rows of a table: all, unless partitions or conditions are given.
type Part struct {
	Table      TableName
	Partitions []string
	Temporary  bool // the partitions are temporary ones
	Where      []Condition
}

// Condition compares a column with a value, given as its text.
type Condition struct {
	Column string
	Is     Comparison
	Value  string
}

// Comparison is how a [Condition] compares.
type Comparison uint8

// The comparisons.
const (
	Equal Comparison = iota
	AtLeast
	Below
)

// Count returns the number of rows, after the table has merged those with one key.
func (c *Client) Count(ctx context.Context, from Part) (count int64, err error) {
	err = c.Query(ctx, countSQL(from), nil, func(row [][]byte) (err error) {
		count, err = strconv.ParseInt(string(row[0]), 10, 64)
		return err
	})
	return count, tableError(from.Table, err)
}

// HasRows reports whether there is any row. On a large table it is far quicker than counting.
func (c *Client) HasRows(ctx context.Context, from Part) (bool, error) {
	rows, err := c.mysql.query(ctx, anyRowSQL(from))
	return len(rows) > 0, tableError(from.Table, err)
}

// Select streams some columns of a table to each, in no set order. A row is valid
// until each returns. Its values are as [Loader.AppendValue] takes them, and nil for NULL.
func (c *Client) Select(ctx context.Context, columns []Column, from Part, each func(row [][]byte) error) error {
	decoded := make([][]byte, len(columns))
	var stop error
	err := c.Query(ctx, rowsSQL(columns, from), nil, func(row [][]byte) (err error) {
		row, remainders := row[:len(columns)], row[len(columns):]
		for i := range columns {
			var remainder []byte
			if columns[i].Type.Name == "DOUBLE" {
				remainder, remainders = remainders[0], remainders[1:]
			}
			switch form := formOf(columns[i].Type); {
			case row[i] == nil:
			case columns[i].Type.Name == "DOUBLE":
				decoded[i] = appendDouble(decoded[i][:0], row[i], remainder)
				row[i] = decoded[i]
			case form.isSketch():
				if decoded[i], err = dorisformat.AppendFromBase64(decoded[i][:0], row[i]); err != nil {
					return fmt.Errorf("column %q: %w", columns[i].Name, err)
				}
				if row[i] = decoded[i]; form == hllForm {
					row[i] = TrimHLL(row[i])
				}
			}
		}
		stop = each(row)
		return stop
	})
	if stop != nil {
		return stop
	}
	return tableError(from.Table, err)
}

// appendDouble appends the sum of a DOUBLE's text and its remainder.
func appendDouble(dst, text, remainder []byte) []byte {
	x, err := strconv.ParseFloat(string(text), 64)
	rest, _ := strconv.ParseFloat(string(remainder), 64)
	switch {
	case errors.Is(err, strconv.ErrRange): // the greatest doubles are rounded up out of range
		x = math.Copysign(math.MaxFloat64, x)
	case err != nil || rest == 0 || math.IsNaN(rest):
		return append(dst, text...)
	default:
		x += rest
	}
	return strconv.AppendFloat(dst, x, 'g', -1, 64)
}

// TrimHLL drops the bytes that Doris can leave after an HLL in a query's result,
// where it sends a whole buffer of the most that the value might have needed.
func TrimHLL(value []byte) []byte {
	const explicit, sparse = 1, 2
	size := len(value)
	switch {
	case size >= 2 && value[0] == explicit:
		size = 2 + 8*int(value[1])
	case size >= 5 && value[0] == sparse:
		size = 5 + 3*int(binary.LittleEndian.Uint16(value[1:]))
	}
	return value[:min(size, len(value))]
}

// Query runs a statement of the caller's own and streams its result. It calls start,
// unless that is nil, with the names and types of the columns, and then each with
// every row, as in [Client.Select]. The protocol calls a LARGEINT or a sketch VARCHAR.
func (c *Client) Query(ctx context.Context, statement string, start func([]Column) error, each func(row [][]byte) error) error {
	ctx, dog := c.config.watch(ctx)
	defer dog.end()
	var stop error // the caller's
	err := c.mysql.connected(ctx, maxLoadTime, func(ctx context.Context, conn *sql.Conn) error {
		rows, err := conn.QueryContext(ctx, statement)
		if err != nil {
			return err
		}
		defer rows.Close()
		types, err := rows.ColumnTypes()
		if err != nil {
			return err
		}
		if start != nil {
			stop = start(resultColumns(types))
		}
		row, cells := make([][]byte, len(types)), make([]any, len(types))
		for i := range cells {
			cells[i] = &cell{value: &row[i], buffer: []byte{}}
		}
		for stop == nil && rows.Next() {
			if err := rows.Scan(cells...); err != nil {
				return err
			}
			dog.excuse(func() { stop = each(row) })
		}
		if stop != nil {
			dog.end() // or Close would read the rest of the result
			return nil
		}
		return rows.Err()
	})
	if stop != nil {
		return stop
	}
	return err
}

// cell takes a value from the driver, which has parsed the numbers.
type cell struct {
	value  *[]byte
	buffer []byte // not nil, as that is NULL
}

func (c *cell) Scan(from any) error {
	switch from := from.(type) {
	case nil:
		*c.value = nil
		return nil
	case []byte:
		c.buffer = append(c.buffer[:0], from...)
	case int64:
		c.buffer = strconv.AppendInt(c.buffer[:0], from, 10)
	default:
		c.buffer = fmt.Append(c.buffer[:0], from)
	}
	*c.value = c.buffer
	return nil
}

func resultColumns(types []*sql.ColumnType) []Column {
	columns := make([]Column, len(types))
	for i, t := range types {
		name := strings.TrimPrefix(t.DatabaseTypeName(), "UNSIGNED ")
		_, scale, _ := t.DecimalSize()
		typ := Type{Name: name}
		switch {
		case name == "DECIMAL":
			typ.Size, typ.Scale = 38, int(scale)
		case name == "DATETIME" || name == "TIMESTAMP":
			typ = Type{Name: "DATETIME", Scale: 6}
		case formOf(typ) != scalarForm:
			typ = Type{Name: "VARCHAR", Size: Unknown}
		}
		columns[i] = Column{Name: t.Name(), Type: typ}
	}
	return columns
}
