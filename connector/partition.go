package connector

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// Partitioning says how a table is divided.
type Partitioning struct {
	// Columns is empty if the table is not divided. It then has one partition.
	Columns []string
	// List says that a partition lists its keys, in place of spanning a range.
	List bool
	// Auto says that a load creates the partitions that it needs.
	Auto bool
	// Dynamic says that Doris adds and drops the partitions by the clock, and lets
	// nobody else. Temporary partitions can still replace them.
	Dynamic bool
	// Unit is the width of an automatic or dynamic range: "year", "quarter",
	// "month", "week", "day", "hour", "minute" or "second". It is empty for any other.
	Unit string
}

// These match what SHOW CREATE TABLE writes at the start of a line.
var (
	partitionClause = regexp.MustCompile(`(?m)^(AUTO )?PARTITION BY (RANGE|LIST) ?\((.*)\)$`)
	truncation      = regexp.MustCompile(`(?i)^date_trunc\((.*), ?['"](\w+)['"]\)$`)
	quotedName      = regexp.MustCompile("`(?:[^`]|``)+`")
	dynamicEnabled  = regexp.MustCompile(`(?mi)^"dynamic_partition\.enable" = "true"`)
	dynamicUnit     = regexp.MustCompile(`(?m)^"dynamic_partition\.time_unit" = "(\w+)"`)
)

// Partitioning tells how a table is divided.
func (c *Client) Partitioning(ctx context.Context, name TableName) (Partitioning, error) {
	ddl, err := c.showCreate(ctx, name)
	return parsePartitioning(ddl), err
}

func parsePartitioning(ddl string) (p Partitioning) {
	clause := partitionClause.FindStringSubmatch(ddl)
	if clause == nil {
		return p
	}
	p.Auto, p.List, p.Dynamic = clause[1] != "", clause[2] == "LIST", dynamicEnabled.MatchString(ddl)
	if unit := dynamicUnit.FindStringSubmatch(ddl); unit != nil && p.Dynamic {
		p.Unit = strings.ToLower(unit[1])
	}
	columns := clause[3]
	if call := truncation.FindStringSubmatch(columns); call != nil {
		columns, p.Unit = call[1], strings.ToLower(call[2])
	}
	for _, name := range quotedName.FindAllString(columns, -1) {
		p.Columns = append(p.Columns, unquoteName(name))
	}
	if p.Columns == nil { // some releases leave a function's argument bare
		p.Columns = []string{columns}
	}
	return p
}

// Key is a value for each partition column, as Doris prints it: "2026-01-19",
// "New York", [Null] or [MaxValue]. Doris does not tell those two from such text.
type Key []string

// The values of a [Key] that are not of the column's type.
const (
	Null     = "NULL"
	MaxValue = "MAXVALUE"
)

// Partition describes a partition. A list's default partition has no keys, and
// neither has the partition of a table that is not divided.
type Partition struct {
	Name      string
	Temporary bool
	// Lower and Upper bound a range. Upper lies outside it.
	Lower, Upper Key
	// Members are the keys of a list.
	Members []Key

	// ID is never given twice. Emptying or recreating a table gives its partitions
	// new ones, and a temporary partition keeps its own when it replaces another.
	ID int64
	// Version starts at 1, and rises with each load or DELETE that becomes visible.
	Version int64

	// A partition that is added from the description of another is laid out alike.
	hashed   []string
	buckets  int
	replicas string
	garbled  bool // a value holds what Doris prints between values
}

// Partitions lists a table's partitions, or its temporary ones.
func (c *Client) Partitions(ctx context.Context, name TableName, temporary bool) ([]Partition, error) {
	rows, err := c.mysql.query(ctx, partitionsSQL(name, temporary))
	if err != nil {
		return nil, tableError(name, err)
	}
	partitions := make([]Partition, len(rows))
	for i, row := range rows {
		partitions[i] = parsePartition(row)
		partitions[i].Temporary = temporary
	}
	return partitions, nil
}

var (
	printedKey     = regexp.MustCompile(`(?s)types: \[([^\]]*)\]; keys: \[(.*?)\]; (?:\.\.|, |\)$|\]$)`)
	replicasSyntax = regexp.MustCompile(`^[\w.:, -]+$`)
)

func parsePartition(row map[string]string) Partition {
	p := Partition{Name: row["PartitionName"]}
	p.ID, _ = strconv.ParseInt(row["PartitionId"], 10, 64)
	p.Version, _ = strconv.ParseInt(row["VisibleVersion"], 10, 64)
	p.buckets, _ = strconv.Atoi(row["Buckets"])
	if hashed := row["DistributionKey"]; hashed != "RANDOM" {
		p.hashed = strings.Split(hashed, ", ")
	}
	p.replicas = replicasSyntax.FindString(row["ReplicaAllocation"])

	text := row["Range"]
	var keys []Key
	for _, match := range printedKey.FindAllStringSubmatch(text, -1) {
		key, columns := Key{match[2]}, strings.Count(match[1], ", ")+1
		if columns > 1 {
			key = strings.Split(match[2], ", ")
		}
		if match[2] != "default key" {
			keys, p.garbled = append(keys, key), p.garbled || len(key) != columns
		}
	}
	switch {
	case !strings.HasSuffix(text, ")"):
		p.Members = keys
	case len(keys) == 2:
		p.Lower, p.Upper = keys[0], keys[1]
	default:
		p.garbled = true
	}
	return p
}

func (p Partition) check() error {
	for _, value := range slices.Concat(p.Lower, p.Upper, slices.Concat(p.Members...)) {
		if strings.Contains(value, `\`) || strings.Contains(value, "'") && strings.Contains(value, `"`) {
			return fmt.Errorf("Doris has no sure way to write the value %q of partition %s", value, p.Name) //nolint:staticcheck // a name
		}
	}
	if p.garbled {
		return fmt.Errorf("the keys of partition %s cannot be told apart as Doris prints them", p.Name)
	}
	return nil
}

// AddPartition adds a partition, unless the table has one of that name.
func (c *Client) AddPartition(ctx context.Context, name TableName, p Partition) error {
	if err := p.check(); err != nil {
		return tableError(name, marked{err, errPermanent})
	}
	return c.alter(ctx, name, addPartitionSQL(name, p))
}

// DropPartition drops a partition, if the table has it.
func (c *Client) DropPartition(ctx context.Context, name TableName, partition string, temporary bool) error {
	return c.alter(ctx, name, dropPartitionSQL(name, partition, temporary))
}

// ReplacePartitions puts temporary partitions in the place of others, at one stroke.
// Each must have the keys of its counterpart, whose name it takes. It is tried once;
// after an error, the temporary partitions are gone if it happened all the same.
func (c *Client) ReplacePartitions(ctx context.Context, name TableName, old, temporary []string) error {
	return tableError(name, c.exec(ctx, replacePartitionsSQL(name, old, temporary)))
}
