package connector

import (
	"context"
	"fmt"
	"maps"
	"regexp"
	"slices"
)

// Definition describes a table to create. Its key columns come first.
type Definition struct {
	Table
	// PartitionBy is a DATE or DATETIME column that is NOT NULL, or empty. Doris
	// then makes a partition for each Unit of it, such as "day", as rows arrive.
	PartitionBy, Unit string
	// HashBy are the columns that choose a row's bucket. Without any, chance does.
	HashBy  []string
	Buckets int
	// Stamp is a DATETIME(6) column that defaults to the server's time, or empty.
	Stamp string
}

// String returns the statement that creates the table with the cluster's usual replicas.
func (d Definition) String() string { return createTableSQL(d, "") }

const usualReplicas = 3

// CreateStatement returns the statement that [Client.CreateTable] would try first.
func (c *Client) CreateStatement(ctx context.Context, d Definition) string {
	return createTableSQL(d, c.replication(ctx)[0])
}

// replication returns the properties to try in turn. A cluster that is large enough
// keeps its own default. Doris does not check replication_num before it makes a
// partition, which can be long after, but checks replication_allocation at once.
func (c *Client) replication(ctx context.Context) (properties []string) {
	backends, err := c.states.countBackends(ctx)
	switch {
	case err == nil && backends >= usualReplicas:
		return []string{""}
	case err == nil && backends > 0:
		return []string{fmt.Sprintf(`"replication_num" = "%d"`, backends)}
	}
	for replicas := usualReplicas; replicas > 0; replicas-- {
		properties = append(properties, fmt.Sprintf(`"replication_allocation" = "tag.location.default: %d"`, replicas))
	}
	return properties
}

var tooFewBackends = regexp.MustCompile(`enough (backend|host)|number of available backends`)

// CreateTable creates a table, unless there is one of that name. It has the cluster's
// usual number of replicas, or one on each backend if there are fewer than three.
func (c *Client) CreateTable(ctx context.Context, d Definition) (err error) {
	for _, property := range c.replication(ctx) {
		if err = c.alter(ctx, d.Name, createTableSQL(d, property)); !tooFewBackends.MatchString(serverMessage(err)) {
			break
		}
	}
	return err
}

// CreateTableLike creates an empty table with the columns, partitions, rollups and
// properties of another, unless there is one of that name.
func (c *Client) CreateTableLike(ctx context.Context, name, model TableName) error {
	return c.alter(ctx, name, createLikeSQL(name, model))
}

// ReplaceTable drops a table and gives its name to another of the same database, at
// one stroke. It is tried once; after an error, the other table is gone if it
// happened all the same.
func (c *Client) ReplaceTable(ctx context.Context, name TableName, with string) error {
	return tableError(name, c.exec(ctx, replaceTableSQL(name, with)))
}

// DropTable drops a table, if there is one.
func (c *Client) DropTable(ctx context.Context, name TableName) error {
	return c.alter(ctx, name, dropTableSQL(name))
}

// alter runs a statement that does no harm twice, and again if Doris did not answer.
func (c *Client) alter(ctx context.Context, name TableName, statement string) error {
	return tableError(name, c.retrying(ctx, func() error {
		err := c.exec(ctx, statement)
		if serverMessage(err) != "" {
			return marked{err, errPermanent}
		}
		return err
	}))
}

var hashClause = regexp.MustCompile(`(?m)^DISTRIBUTED BY HASH\((.*)\) BUCKETS `)

// HashedBy returns the columns that choose a row's bucket, or none if chance does.
func (c *Client) HashedBy(ctx context.Context, name TableName) (columns []string, err error) {
	ddl, err := c.showCreate(ctx, name)
	if clause := hashClause.FindStringSubmatch(ddl); clause != nil {
		for _, column := range quotedName.FindAllString(clause[1], -1) {
			columns = append(columns, unquoteName(column))
		}
	}
	return columns, err
}

var sequenceProperty = regexp.MustCompile(`(?m)^"function_column\.sequence_col" = "(.*)",?$`)

// SequenceColumn returns the column, if there is one, whose greatest value decides which
// row of a key a UNIQUE KEY table keeps.
func (c *Client) SequenceColumn(ctx context.Context, name TableName) (column string, err error) {
	ddl, err := c.showCreate(ctx, name)
	if property := sequenceProperty.FindStringSubmatch(ddl); property != nil {
		column = property[1]
	}
	return column, err
}

func (c *Client) showCreate(ctx context.Context, name TableName) (ddl string, err error) {
	rows, err := c.mysql.query(ctx, showCreateSQL(name))
	if err != nil || len(rows) == 0 {
		return "", tableError(name, err)
	}
	return rows[0]["Create Table"], nil
}

// Tables lists the tables of a database that the user may see.
func (c *Client) Tables(ctx context.Context, database string) (names []string, err error) {
	rows, err := c.mysql.query(ctx, tablesSQL(database))
	for _, row := range rows {
		names = slices.AppendSeq(names, maps.Values(row))
	}
	return names, err
}

// tableError names the table in an error, if there is one.
func tableError(name TableName, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("table %s: %w", name, err)
}
