package doristest

import (
	"errors"
	"math/big"
	"slices"
	"strings"
	"time"
)

// A partitioning is the rule by which a table's rows are divided.
type partitioning struct {
	columns    []int // none if the table is one partition
	auto, list bool
	unit       timeUnit // the width of an automatic range
}

// A span is the keys from lower up to upper; or, for a member of a list, the
// key lower alone. NULL stands for the least value, and a nil upper for MAXVALUE.
type span struct {
	lower, upper []value
	single       bool
}

func compareKeys(a, b []value) int { return slices.CompareFunc(a, b, compare) }

func compareSpans(a, b span) int { return compareKeys(a.lower, b.lower) }

func (s span) holds(key []value) bool {
	order := compareKeys(key, s.lower)
	if s.single {
		return order == 0
	}
	return order >= 0 && (s.upper == nil || compareKeys(key, s.upper) < 0)
}

func (s span) overlaps(other span) bool { return s.holds(other.lower) || other.holds(s.lower) }

type partition struct {
	id                int64
	name              string
	temporary         bool
	spans             []span // one range, or a list; a default list partition has the one key nil
	buckets, replicas int

	version    int64
	changed    time.Time
	lastChange int64       // an id, which orders it among all changes
	written    []time.Time // loads that compaction has not yet merged
	displaced  bool        // by TRUNCATE or REPLACE
	rows       [][]value
	byKey      map[string]int // positions in rows
}

func (p *partition) overlaps(other *partition) bool {
	return slices.ContainsFunc(p.spans, func(s span) bool { return slices.ContainsFunc(other.spans, s.overlaps) })
}

func (c *Cluster) newPartition(t *table, name string, spans ...span) *partition {
	return &partition{id: c.newID(), name: name, spans: spans, buckets: t.buckets, replicas: t.replicas, version: 1, changed: c.now}
}

// ofKind returns the temporary partitions, or the others.
func (t *table) ofKind(temporary bool) []*partition {
	return slices.DeleteFunc(slices.Clone(t.partitions), func(p *partition) bool { return p.temporary != temporary })
}

// partition finds a partition of either kind, since they share their names.
func (t *table) partition(name string) *partition {
	if at := slices.IndexFunc(t.partitions, func(p *partition) bool { return p.name == name }); at >= 0 {
		return t.partitions[at]
	}
	return nil
}

func (c *Cluster) add(t *table, p *partition) error {
	if err := c.checkReplicas(p.replicas); err != nil {
		return err
	}
	if t.partition(p.name) != nil {
		return dorisErrorf("Duplicate partition name %s", p.name)
	}
	for _, other := range t.partitions {
		if other.temporary != p.temporary || !p.overlaps(other) {
			continue
		}
		if t.partitioning.list {
			return dorisErrorf("Invalid list value format: a key of %s is conflict with current partition %s", p.name, other.name)
		}
		return dorisErrorf("Range %s is intersected with range: %s", t.shownRange(p), t.shownRange(other))
	}
	at, _ := slices.BinarySearchFunc(t.partitions, p, func(a, b *partition) int { return compareSpans(a.spans[0], b.spans[0]) })
	t.partitions = slices.Insert(t.partitions, at, p)
	return nil
}

func (t *table) drop(doomed ...*partition) {
	t.partitions = slices.DeleteFunc(t.partitions, func(p *partition) bool { return slices.Contains(doomed, p) })
}

// partitionNames is a PARTITION clause. Without names it means all that are not
// temporary.
type partitionNames struct {
	names     []string
	temporary bool
}

func (p *parser) partitionNames() partitionNames {
	phrase := p.acceptOne("partition", "partitions", "temporary partition", "temporary partitions")
	switch temporary := strings.HasPrefix(phrase, "temporary"); {
	case phrase == "":
		return partitionNames{}
	case p.at("("):
		return partitionNames{tuple(p, p.name), temporary}
	default:
		return partitionNames{[]string{p.name()}, temporary}
	}
}

// targets are the partitions that a statement or a load addresses.
type targets struct {
	partitions []*partition
	named      bool
}

// resolve finds the partitions, or reports a missing one in the given words,
// which take its name and the table's.
func (t *table) resolve(clause partitionNames, missing string) (targets, error) {
	if clause.names == nil {
		return targets{partitions: t.ofKind(false)}, nil
	}
	found := targets{named: true}
	for _, name := range clause.names {
		p := t.partition(name)
		if p == nil || p.temporary != clause.temporary {
			return found, errors.New(strings.NewReplacer("{partition}", name, "{table}", t.name).Replace(missing))
		}
		if !slices.Contains(found.partitions, p) {
			found.partitions = append(found.partitions, p)
		}
	}
	return found, nil
}

// minimum returns the least value of an integer or time type.
func (t dataType) minimum() value {
	if t.isTime() {
		return time.Date(0, 1, 1, 0, 0, 0, 0, time.UTC)
	}
	return exactValue(new(big.Rat).SetInt(new(big.Int).Lsh(big.NewInt(-1), uint(t.bits()-1))))
}

// formatKey lists the values of a partition key, each in the given quotes.
func (s *schema) formatKey(key []value, quote string) string {
	return joined(upTo(len(s.partitioning.columns)), ", ", func(i int) string {
		switch t := s.columns[s.partitioning.columns[i]].typ; {
		case key == nil:
			return "MAXVALUE"
		case key[i] == nil && s.partitioning.list:
			return "NULL"
		case key[i] == nil:
			return quote + t.format(t.minimum()) + quote
		default:
			return quote + t.format(key[i]) + quote
		}
	})
}
