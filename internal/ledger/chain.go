package ledger

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/doris-etl/doris-etl/connector"
)

// TableName is that of the table in which a database keeps all its chains.
const TableName = "doris_etl_ledger"

// partBytes is the most of a step's body that one row holds.
const partBytes = 60_000

// The columns of that table.
const (
	chainColumn = iota
	stepColumn
	partColumn
	ownerColumn
	bodyColumn
	atColumn
)

var chainColumns = []connector.Column{
	chainColumn: {Name: "chain_name", Type: connector.Type{Name: "VARCHAR", Size: 1024}, Key: true, NotNull: true},
	stepColumn:  {Name: "step", Type: connector.Type{Name: "BIGINT"}, Key: true, NotNull: true},
	partColumn:  {Name: "part", Type: connector.Type{Name: "INT"}, NotNull: true},
	ownerColumn: {Name: "owner", Type: connector.Type{Name: "VARCHAR", Size: 64}, NotNull: true},
	bodyColumn:  {Name: "body", Type: connector.Type{Name: "VARCHAR", Size: 65533}, NotNull: true},
	atColumn:    {Name: "claimed_at", Type: connector.Type{Name: "DATETIME", Scale: 6}, NotNull: true},
}

// Chain is a sequence of steps in Doris that any number of machines can extend,
// and on which they all agree.
//
// Step N is inserted under a label made of N alone, so Doris takes one claim for
// it, and the claimant goes on only if it reads back its own token and no other.
// Once Doris has forgotten the label it takes a late claim too. The late claimant
// then finds the first one's row and stops, and readers go by the earlier row:
// forgetting takes far longer than any two frontends' clocks may differ.
type Chain struct {
	client *connector.Client
	loader *connector.Loader
	table  connector.TableName
	name   string
	prefix string // of its labels
}

func chainTable(database string) connector.Table {
	return connector.Table{Name: connector.TableName{Database: database, Table: TableName}, Model: connector.Duplicate, Columns: chainColumns}
}

// OpenChain returns the chain of a name, such as "table:page_uv", and makes the
// database's table of chains if it is missing.
func OpenChain(ctx context.Context, client *connector.Client, database, name string) (*Chain, error) {
	if c, err := FindChain(ctx, client, database, name); !errors.Is(err, connector.ErrNoTable) {
		return c, err
	}
	definition := connector.Definition{Table: chainTable(database), HashBy: []string{chainColumns[chainColumn].Name}, Stamp: chainColumns[atColumn].Name}
	if err := client.CreateTable(ctx, definition); err != nil {
		return nil, err
	}
	return FindChain(ctx, client, database, name)
}

// FindChain is like [OpenChain], but fails with [connector.ErrNoTable] in place of making the table.
func FindChain(ctx context.Context, client *connector.Client, database, name string) (c *Chain, err error) {
	table := chainTable(database)
	partitions, err := client.Partitions(ctx, table.Name, false)
	if err != nil {
		return nil, err
	}
	if len(partitions) != 1 {
		return nil, fmt.Errorf("table %s has %d partitions, so it is not the ledger's", table.Name, len(partitions))
	}
	// If the table is emptied or recreated, the labels of its old steps must not count.
	c = &Chain{client: client, table: table.Name, name: name, prefix: "etl_claim_" + digest(fmt.Sprint(partitions[0].ID, " ", name)) + "_"}
	var filled []string
	for _, column := range chainColumns[:atColumn] {
		filled = append(filled, column.Name)
	}
	c.loader, err = client.NewInserter(&table, filled...)
	return c, err
}

func (c *Chain) label(step int64) string { return c.prefix + strconv.FormatInt(step, 10) }

// claim is the rows that one owner has inserted for a step.
type claim struct {
	at       string
	parts    map[int][]byte
	repeated bool
}

// claims returns the claims, by step and owner, whose step compares so with a number.
func (c *Chain) claims(ctx context.Context, is connector.Comparison, number int64) (map[int64]map[string]*claim, error) {
	steps := map[int64]map[string]*claim{}
	err := c.client.Select(ctx, chainColumns, connector.Part{Table: c.table, Where: []connector.Condition{
		{Column: chainColumns[chainColumn].Name, Value: c.name},
		{Column: chainColumns[stepColumn].Name, Is: is, Value: strconv.FormatInt(number, 10)},
	}}, func(row [][]byte) error {
		step, badStep := strconv.ParseInt(string(row[stepColumn]), 10, 64)
		part, badPart := strconv.Atoi(string(row[partColumn]))
		owner, at := string(row[ownerColumn]), string(row[atColumn])
		if steps[step] == nil {
			steps[step] = map[string]*claim{}
		}
		if steps[step][owner] == nil {
			steps[step][owner] = &claim{at: at, parts: map[int][]byte{}}
		}
		found := steps[step][owner]
		found.at, found.repeated = min(found.at, at), found.repeated || found.parts[part] != nil
		found.parts[part] = slices.Clone(row[bodyColumn])
		return errors.Join(badStep, badPart)
	})
	return steps, err
}

// Read returns the steps from a number on.
func (c *Chain) Read(ctx context.Context, from int64) ([]Step, error) {
	claims, err := c.claims(ctx, connector.AtLeast, from)
	if err != nil {
		return nil, err
	}
	steps := make([]Step, len(claims))
	for i := range steps {
		step, owners := &steps[i], claims[from+int64(i)]
		if step.Number = from + int64(i); owners == nil {
			return nil, fmt.Errorf("table %s lacks step %d of %s, which must have been deleted", c.table, step.Number, c.name)
		}
		step.Owner = slices.MinFunc(slices.Sorted(maps.Keys(owners)), func(a, b string) int { return strings.Compare(owners[a].at, owners[b].at) })
		for part := range len(owners[step.Owner].parts) {
			step.Body = append(step.Body, owners[step.Owner].parts[part]...)
		}
	}
	return steps, nil
}

// Claim adds the steps that follow the last one read, all or none. Their owner is
// a token that no other process has. It fails with [ErrLocked] if another has added
// one meanwhile. After any failure the steps may be in the chain all the same.
func (c *Chain) Claim(ctx context.Context, steps ...Step) error {
	first := steps[0]
	_, failure := c.loader.Load(ctx, c.batch(steps))
	for failures := 1; ; failures++ {
		claims, err := c.claims(ctx, connector.Equal, first.Number)
		switch owners := claims[first.Number]; {
		case err == nil && len(owners) == 1 && owners[first.Owner] != nil:
			return nil
		case err == nil && len(owners) > 0:
			return fmt.Errorf("%w from another machine or state folder, and this one has given way", ErrLocked)
		case failure != nil:
			// Whether a step was recorded leaves no doubt about any rows.
			return fmt.Errorf("recording a step: %s", strings.TrimPrefix(failure.Error(), connector.ErrInDoubt.Error()+": "))
		case err == nil:
			_ = c.client.WaitVisible(ctx, c.table.Database, c.label(first.Number)) // the next look decides
			err = fmt.Errorf("step %d of %s is committed, but does not show in table %s", first.Number, c.name, c.table)
		}
		if !c.client.Retry(ctx, failures, err) {
			return err
		}
	}
}

func (c *Chain) batch(steps []Step) connector.Batch {
	var data []byte
	var rows int64
	for _, step := range steps {
		for part := 0; part == 0 || part*partBytes < len(step.Body); part++ {
			body := step.Body[part*partBytes:]
			for column, value := range [][]byte{
				[]byte(c.name), fmt.Append(nil, step.Number), fmt.Append(nil, part), []byte(step.Owner), body[:min(len(body), partBytes)],
			} {
				data = c.loader.AppendValue(data, column, value)
			}
			rows++
		}
	}
	return connector.Batch{Label: c.label(steps[0].Number), Data: bytes.NewReader(data), Rows: rows, Size: int64(len(data))}
}

// remembers reports whether Doris has known the label of a claim ever since it was made.
func (c *Chain) remembers(ctx context.Context, label string) (bool, error) {
	step, err := strconv.ParseInt(strings.TrimPrefix(label, c.prefix), 10, 64)
	if err != nil {
		return false, nil // it is from before the table was recreated
	}
	if state, err := c.client.PeekLabel(ctx, c.table.Database, label); state != connector.LabelCommitted {
		return false, err
	}
	// A late claim would have made a forgotten label known again.
	if err := c.client.WaitVisible(ctx, c.table.Database, label); err != nil {
		return false, err
	}
	claims, err := c.claims(ctx, connector.Equal, step)
	owners := slices.Collect(maps.Values(claims[step]))
	return len(owners) == 1 && !owners[0].repeated, err
}
