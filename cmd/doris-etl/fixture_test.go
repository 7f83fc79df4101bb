package main

import (
	"bytes"
	"encoding/base64"
	"encoding/csv"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/parquet-go/parquet-go"
	"github.com/rogpeppe/go-internal/testscript"
)

// fixtureType is a type that the header of a fixture can name.
type fixtureType struct {
	node  parquet.Node
	parse func(string) (any, error)
}

func fromJSON[T any](text string) (any, error) {
	var value T
	err := json.Unmarshal([]byte(text), &value)
	return value, err
}

func timeIn(layout string, unit func(time.Time) any) func(string) (any, error) {
	return func(text string) (any, error) {
		t, err := time.Parse(layout, text)
		return unit(t), err
	}
}

func unescaped(text string) (any, error) {
	return strconv.Unquote(`"` + strings.ReplaceAll(text, `"`, `\"`) + `"`)
}

var fixtureTypes = map[string]fixtureType{
	"bool":   {parquet.Leaf(parquet.BooleanType), fromJSON[bool]},
	"int32":  {parquet.Int(32), fromJSON[int32]},
	"int64":  {parquet.Int(64), fromJSON[int64]},
	"uint32": {parquet.Uint(32), fromJSON[uint32]},
	"uint64": {parquet.Uint(64), fromJSON[uint64]},
	"double": {parquet.Leaf(parquet.DoubleType), func(s string) (any, error) { return strconv.ParseFloat(s, 64) }},
	"cents":  {parquet.Decimal(2, 18, parquet.Int64Type), fromJSON[int64]},
	"string": {parquet.Encoded(parquet.String(), &parquet.RLEDictionary), unescaped},
	"binary": {parquet.Leaf(parquet.ByteArrayType), func(s string) (any, error) { return base64.StdEncoding.DecodeString(s) }},
	"date":   {parquet.Date(), timeIn(time.DateOnly, func(t time.Time) any { return int32(t.Unix() / 86400) })},
	"instant": {parquet.Timestamp(parquet.Microsecond),
		timeIn(time.DateTime, func(t time.Time) any { return t.UnixMicro() })},
	"datetime": {parquet.TimestampAdjusted(parquet.Millisecond, false),
		timeIn(time.DateTime, func(t time.Time) any { return t.UnixMilli() })},
	"list": {parquet.List(parquet.String()), unescaped},
}

// parquet FIXTURE FILE has another library write a Parquet file, with its columns
// in order of name. The fixture is CSV under a header of name:type. NULL is NULL,
// strings take Go's escapes, binary is base64, and a list is words.
func writeParquet(ts *testscript.TestScript, _ bool, args []string) {
	records, err := csv.NewReader(strings.NewReader(ts.ReadFile(args[0]))).ReadAll()
	ts.Check(err)
	schema := parquet.Group{}
	for _, heading := range records[0] {
		name, kind, _ := strings.Cut(heading, ":")
		schema[name] = parquet.Optional(fixtureTypes[kind].node)
	}
	var file bytes.Buffer
	layout := parquet.NewSchema("fixture", schema)
	writer := parquet.NewWriter(&file, layout, parquet.MaxRowsPerRowGroup(3))
	for _, record := range records[1:] {
		row, err := fixtureRow(layout, records[0], record)
		ts.Check(err)
		_, err = writer.WriteRows([]parquet.Row{row})
		ts.Check(err)
	}
	path := ts.MkAbs(args[1])
	ts.Check(errors.Join(writer.Close(), os.MkdirAll(filepath.Dir(path), 0o777), os.WriteFile(path, file.Bytes(), 0o666)))
}

func fixtureRow(layout *parquet.Schema, header, record []string) (parquet.Row, error) {
	row := parquet.NewRowBuilder(layout)
	for i, text := range record {
		if text == "NULL" {
			continue
		}
		name, kind, _ := strings.Cut(header[i], ":")
		index := slices.IndexFunc(layout.Columns(), func(path []string) bool { return path[0] == name })
		elements := []string{text}
		if kind == "list" {
			elements = strings.Fields(text)
		}
		for _, element := range elements {
			value, err := fixtureTypes[kind].parse(element)
			if err != nil {
				return nil, fmt.Errorf("%s: %w", header[i], err)
			}
			row.Add(index, parquet.ValueOf(value))
		}
	}
	return row.Row(), nil
}
