package loaders

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/doris-etl/doris-etl/configs"
	"github.com/doris-etl/doris-etl/internal/column"
	"github.com/doris-etl/doris-etl/internal/memory"
	"github.com/doris-etl/doris-etl/internal/storage"
	"github.com/doris-etl/doris-etl/loaders/internal/source"
)

// FileInfo describes a Parquet or ORC file.
type FileInfo struct {
	Path   string `json:"path"`
	Format string `json:"format"`
	Writer string `json:"writer"`
	Bytes  int64  `json:"bytes"`
	Rows   int64  `json:"rows"`
	// Parts counts the row groups or stripes.
	Parts   int          `json:"parts"`
	Columns []ColumnInfo `json:"columns"`
}

// ColumnInfo describes a column of a file.
type ColumnInfo struct {
	Name string `json:"name"`
	// Type is what a job sees, and StoredAs the type in the format's own words.
	Type      string   `json:"type,omitempty"`
	StoredAs  string   `json:"stored_as"`
	Encodings []string `json:"encodings"`
	Codecs    []string `json:"codecs"`
	Bytes     int64    `json:"bytes"`
	// Unreadable is why a job cannot use the column, if it cannot.
	Unreadable string `json:"unreadable,omitempty"`
	// Pipelines is set by [CompareCodecs].
	Pipelines []PipelineInfo `json:"pipelines,omitempty"`
}

// Inspect describes the files that paths lead to, from their metadata.
func Inspect(ctx context.Context, s3 configs.S3, paths []string) ([]FileInfo, error) {
	return inspect(ctx, s3, paths, func(*FileInfo, column.File) error { return nil })
}

func inspect(ctx context.Context, s3 configs.S3, paths []string, more func(*FileInfo, column.File) error) ([]FileInfo, error) {
	listing, err := findRaw(ctx, s3, paths)
	if err != nil {
		return nil, err
	}
	infos := make([]FileInfo, len(listing.Files))
	for i, file := range listing.Files {
		if ctx.Err() != nil {
			return nil, context.Cause(ctx)
		}
		opened, err := file.OpenColumns(ctx)
		if err != nil {
			return nil, err
		}
		infos[i] = FileInfo{Path: file.Path, Bytes: file.Size}
		if err = infos[i].describe(opened); err == nil {
			err = more(&infos[i], opened)
		}
		if err = errors.Join(err, opened.Close()); err != nil {
			return nil, fmt.Errorf("%s: %w", file.Path, err)
		}
	}
	return infos, nil
}

// findRaw lists files to look at, not to count.
func findRaw(ctx context.Context, s3 configs.S3, paths []string) (*source.Listing, error) {
	job := configs.Job{Source: configs.Source{Paths: paths}, S3: s3, Targets: []configs.Target{{}}}
	if err := job.Validate(); err != nil {
		return nil, err
	}
	return source.Find(ctx, source.Options{
		Source: job.Source, Store: storage.New(s3, ""), Raw: true,
		Zone: time.UTC, Workers: 1, Budget: memory.NewBudget(memory.DefaultLimit()),
	})
}

func (info *FileInfo) describe(file column.File) error {
	description, err := file.Describe()
	if err != nil {
		return err
	}
	info.Format, info.Writer, info.Parts = description.Format, description.Writer, len(file.Parts())
	for _, rows := range file.Parts() {
		info.Rows += rows
	}
	for i, field := range file.Fields() {
		stored := description.Fields[i]
		c := ColumnInfo{
			Name: strings.Join(field.Path, "."), Unreadable: field.Unreadable,
			StoredAs: stored.Type, Encodings: stored.Encodings, Codecs: stored.Codecs, Bytes: stored.Bytes,
		}
		if field.Unreadable == "" {
			c.Type = field.TypeName()
		}
		info.Columns = append(info.Columns, c)
	}
	return nil
}

// ReadValue returns the bytes in one row of a column of strings, bytes or
// sketches. Rows are counted from 1.
func ReadValue(ctx context.Context, s3 configs.S3, path, name string, row int64) (value []byte, err error) {
	listing, err := findRaw(ctx, s3, []string{path})
	if err != nil {
		return nil, err
	}
	dataset, err := listing.Survey(ctx, listing.Files)
	if err != nil {
		return nil, err
	}
	defer dataset.Close()
	columnPath, names := []string{name}, dataset.Names()
	if i := slices.IndexFunc(names, func(p []string) bool { return strings.Join(p, ".") == name }); i >= 0 {
		columnPath = names[i]
	}
	_, field, err := dataset.Column(columnPath)
	if err == nil && (field.List || !field.Type.IsText()) {
		err = fmt.Errorf("column %q is %s, which cannot hold a bitmap or an HLL", name, field.TypeName())
	}
	if err != nil {
		return nil, configs.Invalid(err)
	}
	part, left, ok := dataset.Locate(row - 1)
	if !ok {
		return nil, configs.Invalid(fmt.Errorf("%s has rows 1 to %d, and no row %d", path, dataset.Rows(), row))
	}
	found := errors.New("found")
	err = dataset.Reader().Read(ctx, part, func(b *column.Batch) error {
		if left >= int64(b.Rows) {
			left -= int64(b.Rows)
			return nil
		}
		v := b.Columns[0].Flat(new(column.Vector))
		if v.IsNull(int(left)) {
			return fmt.Errorf("%s, row %d: %s is NULL", path, row, name)
		}
		value = slices.Clone(v.Bytes(int(left)))
		return found
	})
	if errors.Is(err, found) {
		return value, nil
	}
	return nil, err
}
