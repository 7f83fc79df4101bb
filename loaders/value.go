package loaders

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/doris-etl/doris-etl/configs"
	"github.com/doris-etl/doris-etl/internal/column"
)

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
