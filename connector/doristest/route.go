package doristest

import (
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode/utf16"
)

const (
	maxAutoPartitions = 2000
	maxAutoName       = 50
)

// A router finds the partition for each row of a load.
type router struct {
	cluster  *Cluster
	table    *table
	named    bool
	places   []place    // in order of key
	fallback *partition // the default of a list, or the whole of a table without partitions
}

type place struct {
	span
	*partition
}

func (c *Cluster) newRouter(t *table, targets targets) *router {
	r := &router{cluster: c, table: t, named: targets.named}
	for _, p := range targets.partitions {
		for _, s := range p.spans {
			if s.lower == nil {
				r.fallback = p
			} else {
				r.places = append(r.places, place{s, p})
			}
		}
	}
	slices.SortFunc(r.places, func(a, b place) int { return compareSpans(a.span, b.span) })
	return r
}

// route returns nil for a row that has no place.
func (r *router) route(row []value) (*partition, error) {
	key := pick(row, r.table.partitioning.columns)
	at, found := slices.BinarySearchFunc(r.places, key, func(p place, key []value) int { return compareKeys(p.lower, key) })
	switch {
	case found:
		return r.places[at].partition, nil
	case at > 0 && r.places[at-1].holds(key):
		return r.places[at-1].partition, nil
	case r.fallback != nil || !r.table.partitioning.auto:
		return r.fallback, nil
	}
	name, s := r.table.automaticPartition(key)
	p := r.table.partition(name)
	if p == nil {
		if n := len(r.table.partitions); n >= maxAutoPartitions {
			return nil, fmt.Errorf("partition numbers %d exceeded limit of variable max_auto_partition_num %d", n+1, maxAutoPartitions)
		}
		p = r.cluster.newPartition(r.table, name, s)
		if err := r.cluster.add(r.table, p); err != nil {
			return nil, fmt.Errorf("create partition failed. error:%w", err)
		}
	}
	if p.temporary || !slices.ContainsFunc(p.spans, func(s span) bool { return s.holds(key) }) {
		return nil, fmt.Errorf("create partition failed. error:the name %s is taken", name)
	}
	if r.named { // Doris leaves automatic partitioning on for such a load
		r.cluster.violations.addf("a row outside the partitions that its load names went to the live partition %s", name)
	}
	r.places = slices.Insert(r.places, at, place{s, p})
	return p, nil
}

// automaticPartition returns the partition that Doris makes for a key.
func (s *schema) automaticPartition(key []value) (name string, keys span) {
	if unit := s.partitioning.unit; unit != "" {
		start := unit.truncate(key[0].(time.Time))
		return "p" + start.Format("20060102150405"), span{lower: []value{start}, upper: []value{unit.add(start, 1)}}
	}
	text := joined(upTo(len(key)), "", func(i int) string { // each value and its length, in Java's characters
		if key[i] == nil {
			return "X"
		}
		shown := s.columns[s.partitioning.columns[i]].typ.format(key[i])
		return fmt.Sprint(shown, len(utf16.Encode([]rune(shown))))
	})
	if name = "p"; text[0] == '-' {
		name = "p_"
	}
	name += joined([]rune(text), "", func(r rune) string {
		if strings.ContainsRune(letters+digits, r) {
			return string(r)
		}
		return fmt.Sprintf("%x", r)
	})
	if len(name) > maxAutoName {
		var hash uint32 // as Java's String.hashCode
		for _, b := range []byte(name) {
			hash = 31*hash + uint32(b)
		}
		name = fmt.Sprintf("%s_%x", name[:maxAutoName], hash)
	}
	return name, span{lower: key, single: true}
}
