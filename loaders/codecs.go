package loaders

import (
	"context"
	"errors"
	"io"
	"slices"
	"time"

	"github.com/doris-etl/doris-etl/configs"
	"github.com/doris-etl/doris-etl/intcodec"
	"github.com/doris-etl/doris-etl/internal/column"
)

// PipelineInfo says how an integer column fares in one encoding.
type PipelineInfo struct {
	// Name is that of an [intcodec.Pipeline], or "file" for the column as it is
	// stored, compression included.
	Name         string  `json:"name"`
	BitsPerValue float64 `json:"bits_per_value"`
	// ValuesPerSecond is the speed of decoding on one core.
	ValuesPerSecond float64 `json:"values_per_second"`
}

// codecSample is how many values of a column are tried, from its start.
const codecSample = 1 << 20

// CompareCodecs is [Inspect], and also tries every pipeline on each column of
// integers, dates, timestamps or short decimals.
func CompareCodecs(ctx context.Context, s3 configs.S3, paths []string) ([]FileInfo, error) {
	return inspect(ctx, s3, paths, func(info *FileInfo, file column.File) error {
		for i, field := range file.Fields() {
			if t := field.Type; field.Unreadable != "" || field.List || t.IsBytes() || t.IsFloat() || t.Kind < column.Int8 {
				continue
			}
			if err := info.Columns[i].compareCodecs(file, i, info.Rows); err != nil {
				return err
			}
		}
		return nil
	})
}

func (c *ColumnInfo) compareCodecs(file column.File, field int, fileRows int64) error {
	var values []int64
	rows, err := sampleColumn(file, field, func(v *column.Vector) {
		for row, word := range v.Words {
			if !v.IsNull(row) {
				values = append(values, word)
			}
		}
	})
	if err != nil || len(values) == 0 {
		return err
	}
	add := func(name string, bytes float64, decode func() error) {
		seconds, decodeErr := fastest(decode)
		err = errors.Join(err, decodeErr)
		c.Pipelines = append(c.Pipelines, PipelineInfo{name, 8 * bytes / float64(len(values)), float64(len(values)) / seconds})
	}
	add("file", float64(c.Bytes)*float64(rows)/float64(fileRows), func() error {
		_, err := sampleColumn(file, field, func(*column.Vector) {})
		return err
	})
	var encoder intcodec.Encoder
	var decoder intcodec.Decoder
	var encoded []byte
	var batch []int64
	for _, pipeline := range intcodec.Pipelines() {
		encoded = encoded[:0]
		for chunk := range slices.Chunk(values, column.BatchRows) { // as the file is read
			encoded = encoder.Append(encoded, chunk, pipeline)
		}
		add(pipeline.String(), float64(len(encoded)), func() (err error) {
			for rest := encoded; len(rest) > 0 && err == nil; {
				batch, rest, err = decoder.Append(batch[:0], rest, column.BatchRows)
			}
			return err
		})
	}
	return err
}

// sampleColumn passes the first rows of a field to use, as flat vectors, and counts them.
func sampleColumn(file column.File, field int, use func(*column.Vector)) (rows int, err error) {
	var flat column.Vector
	for part := 0; part < len(file.Parts()) && rows < codecSample; part++ {
		scanner, err := file.Scan(part, []int{field})
		if err != nil {
			return 0, err
		}
		for err == nil && rows < codecSample {
			var b *column.Batch
			if b, err = scanner.Next(); err == nil {
				use(b.Columns[0].Flat(&flat))
				rows += b.Rows
			}
		}
		if scanner.Close(); err != nil && !errors.Is(err, io.EOF) {
			return 0, err
		}
	}
	return rows, nil
}

// fastest returns the seconds that the quickest of a few calls takes.
func fastest(f func() error) (float64, error) {
	best := time.Hour
	for range 5 {
		start := time.Now()
		if err := f(); err != nil {
			return best.Seconds(), err
		}
		best = min(best, max(time.Since(start), time.Nanosecond))
	}
	return best.Seconds(), nil
}
