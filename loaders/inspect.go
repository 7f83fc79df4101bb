package loaders

import (
	"context"
	"errors"
	"fmt"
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
