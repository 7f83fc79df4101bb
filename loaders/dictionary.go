package loaders

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/doris-etl/doris-etl/configs"
	"github.com/doris-etl/doris-etl/connector"
	"github.com/doris-etl/doris-etl/dorisformat"
	"github.com/doris-etl/doris-etl/internal/column"
	"github.com/doris-etl/doris-etl/internal/dictionary"
	"github.com/doris-etl/doris-etl/internal/ledger"
	"github.com/doris-etl/doris-etl/loaders/internal/mirror"
	"github.com/doris-etl/doris-etl/loaders/internal/sink"
)

// The names of a dictionary's columns, in Doris and in files.
const (
	DictionaryKey = mirror.KeyColumn
	DictionaryID  = mirror.IDColumn
)

// Dictionary is one of those that dict_id fills, for reading and upkeep. Its methods
// that list entries write them to the job's only output, or else show them as a table.
type Dictionary struct {
	run     *run
	local   *dictionary.Dictionary
	client  *connector.Client // nil without a MySQL address
	mirror  *mirror.Mirror    // nil without a database
	summary DictionarySummary
}

// OpenDictionary returns a dictionary in the job's state folder, which first catches up
// from a database, unless that is empty. The job needs neither a source nor a target.
func OpenDictionary(ctx context.Context, job *configs.Job, name, database string, options ...Option) (d *Dictionary, err error) {
	own := *job
	if len(own.Source.Paths) == 0 {
		own.Source.Paths = []string{"-"}
	}
	if len(own.Targets) == 0 {
		own.Targets = []configs.Target{{}}
	}
	d = new(Dictionary)
	if d.run, err = newRun(&own, options); err != nil {
		return nil, err
	}
	if d.local, err = d.run.dictionary(name); err != nil {
		return nil, err
	}
	d.run.readOnly, d.summary.Name = true, d.local.Name()
	if database == "" {
		return d, nil
	}
	if err := d.connect(); err != nil {
		return nil, err
	}
	d.mirror = mirror.New(d.client, database, d.local)
	d.summary.Table = d.mirror.Table().String()
	if d.summary.CaughtUp, err = d.mirror.Pull(ctx); err != nil {
		d.Close()
		return nil, err
	}
	return d, nil
}

func (d *Dictionary) connect() (err error) {
	if len(d.run.job.Doris.MySQL) == 0 {
		return configs.Invalid(errNeedsMySQL)
	}
	if d.client == nil {
		d.client, err = d.run.job.Doris.Connect()
	}
	return err
}

// Close ends the connections to Doris.
func (d *Dictionary) Close() {
	if d.client != nil {
		d.client.Close()
	}
}

// Summary says what has been done so far.
func (d *Dictionary) Summary() DictionarySummary { return d.summary }

// read calls use with the present state of a dictionary that has keys.
func (d *Dictionary) read(use func(*dictionary.Snapshot) error) error {
	s, err := d.local.Open()
	if err != nil {
		return err
	}
	defer s.Close()
	if d.summary.Keys, d.summary.Mark = s.Head().Keys, s.Head().String(); d.summary.Keys > 0 {
		return use(s)
	}
	state, _ := d.run.job.State() // it has worked before
	if d.mirror != nil {
		return fmt.Errorf("there is no dictionary %s in %s, nor in the database %s", d.local.Name(), state, d.mirror.Table().Database)
	}
	return fmt.Errorf("there is no dictionary %s in %s; --state-dir names another folder, and --database fetches it from Doris", d.local.Name(), state)
}

// Sync loads into the database what it lacks.
func (d *Dictionary) Sync(ctx context.Context) error {
	if d.mirror == nil {
		return configs.Invalid(errors.New("name the database to sync with, as in --database dw"))
	}
	return d.read(func(*dictionary.Snapshot) error { return d.mirror.Push(ctx) })
}

// Check verifies every byte in the state folder, and every row in the database.
func (d *Dictionary) Check(ctx context.Context) error {
	return d.read(func(s *dictionary.Snapshot) error {
		if err := s.Check(ctx); err != nil || d.mirror == nil {
			return err
		}
		return d.mirror.Check(ctx, s)
	})
}

// list writes the entries that find gives, all or none, and returns their number.
func (d *Dictionary) list(ctx context.Context, find func(*dictionary.Snapshot, dictionary.Use) error) (rows int64, err error) {
	err = d.read(func(s *dictionary.Snapshot) error {
		columns := []sink.Column{{Name: DictionaryKey, Type: column.Type{Kind: column.String}}, {Name: DictionaryID, Type: column.Type{Kind: column.Int64}}}
		out, err := d.run.openOutput(ctx, d.run.job.Targets[0].Output, columns, []int{1})
		if err != nil {
			return err
		}
		defer out.Abort()
		encode := out.Encoder()
		if err := find(s, func(entries *column.Batch) error {
			rows += int64(entries.Rows)
			encoded, err := encode(entries)
			if err != nil {
				return err
			}
			return out.Write(encoded)
		}); err != nil {
			return err
		}
		return out.Commit()
	})
	return rows, err
}

// Export lists every entry.
func (d *Dictionary) Export(ctx context.Context) (rows int64, err error) {
	return d.list(ctx, func(s *dictionary.Snapshot, use dictionary.Use) error { return s.Entries(ctx, 0, s.Head().Number, use) })
}

// IDs lists some keys with their ids. A key that has none has NULL, and is counted as missing.
func (d *Dictionary) IDs(ctx context.Context, keys []string) (missing int64, err error) {
	_, err = d.list(ctx, func(s *dictionary.Snapshot, use dictionary.Use) error {
		for some := range slices.Chunk(keys, column.BatchRows) {
			texts := &column.Vector{Type: column.Type{Kind: column.String}}
			for _, key := range some {
				texts.AppendBytes([]byte(key))
			}
			ids, err := s.IDs(ctx, texts)
			if err != nil {
				return err
			}
			for _, null := range ids.Nulls {
				missing += column.BoolWord(null)
			}
			if err := use(&column.Batch{Rows: len(some), Columns: []*column.Vector{texts, ids}}); err != nil {
				return err
			}
		}
		return nil
	})
	return missing, err
}

// Keys lists the entries of some ids, and counts the distinct ids that no key has.
func (d *Dictionary) Keys(ctx context.Context, ids []uint64) (missing int64, err error) {
	ids = slices.Compact(slices.Sorted(slices.Values(ids)))
	rows, err := d.list(ctx, func(s *dictionary.Snapshot, use dictionary.Use) error { return s.Keys(ctx, ids, use) })
	return int64(len(ids)) - rows, err
}

// Decode lists the entries of a bitmap's members. It fails if any is not an id.
func (d *Dictionary) Decode(ctx context.Context, bitmap []byte) (rows int64, err error) {
	members, err := dorisformat.BitmapMembers(bitmap)
	if err != nil {
		return 0, err
	}
	most := int(d.run.budget.Limit() / 64) // at a time: an eighth of the budget
	return d.list(ctx, func(s *dictionary.Snapshot, use dictionary.Use) error {
		var ids []uint64
		flush := func() error {
			missing := len(ids)
			err := s.Keys(ctx, ids, func(entries *column.Batch) error { missing -= entries.Rows; return use(entries) })
			if ids = ids[:0]; err == nil && missing > 0 {
				return fmt.Errorf("the bitmap has members that are not ids of dictionary %s: it holds hashes or another dictionary's ids, "+
					"or the state folder is behind, and --database catches up", d.local.Name())
			}
			return err
		}
		for id := range members {
			if ids = append(ids, id); len(ids) == most {
				if err := flush(); err != nil {
					return err
				}
			}
		}
		return flush()
	})
}

// DecodeInput is Decode for the union of an expression, such as a column's name, over
// the rows of the job's source that pass its filter.
func (d *Dictionary) DecodeInput(ctx context.Context, expression string) (rows int64, err error) {
	var union []byte
	err = d.run.consume(ctx, "members=bitmap_union("+expression+")", d.checkOrigin, func(b *column.Batch) error {
		union = slices.Clone(b.Columns[0].Bytes(0))
		return nil
	})
	if err != nil {
		return 0, err
	}
	return d.Decode(ctx, union)
}

// checkOrigin takes a bitmap of which nothing is recorded on trust.
func (d *Dictionary) checkOrigin(t *target) error {
	if name := cmp.Or(t.plan.Outputs[0].Dictionary, d.local.Name()); name != d.local.Name() {
		return ledger.Refuse(fmt.Errorf("the bitmaps hold the ids of dictionary %s, not %s", name, d.local.Name()))
	}
	return d.read(func(s *dictionary.Snapshot) error { return checkMarks(s, t.useOf(d.local.Name()).marks) })
}
