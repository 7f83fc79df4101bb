package doristest

import (
	"cmp"
	"maps"
	"slices"
	"strings"
)

// An alteration is the part of ALTER TABLE that follows the name.
type alteration func(c *Cluster, db *database, t *table) error

func (p *parser) alterTable() statement {
	name := p.tableName()
	var alter alteration
	switch verb := p.acceptOne("add rollup", "add", "drop", "replace with table", "replace", "rename", "set"); verb {
	case "add rollup":
		alter = p.addRollup()
	case "add":
		alter = p.addPartition()
	case "drop":
		alter = p.dropPartition()
	case "replace with table":
		alter = p.replaceTable()
	case "replace":
		alter = p.replacePartitions()
	case "rename":
		alter = p.rename()
	case "set":
		alter = p.setProperties()
	default:
		p.expected("ADD, DROP, REPLACE, RENAME or SET")
	}
	return command(func(s *session) error {
		db, t, err := s.table(name, "ALTER")
		if err != nil {
			return err
		}
		return alter(s.cluster, db, t)
	})
}

func (t *table) checkManual(temporary bool) error {
	if t.dynamic != nil && !temporary {
		return dorisErrorf("Cannot add/drop partition on a Dynamic Partition Table, "+
			"Use command `ALTER TABLE %s SET (\"dynamic_partition.enable\" = \"false\")` firstly.", t.name)
	}
	return nil
}

func (p *parser) addPartition() alteration {
	temporary, d := p.accept("temporary"), p.partitionDefinition()
	var hashedBy []string
	if p.accept("distributed by") {
		hashedBy, d.buckets = p.distribution()
	}
	if p.accept("properties") {
		d.properties = p.partitionProperties()
	}
	return func(c *Cluster, _ *database, t *table) error {
		if columns, err := t.findAll(hashedBy); d.buckets > 0 && (err != nil || !slices.Equal(columns, t.hashedBy)) {
			return dorisErrorf("Cannot assign a different distribution type or different distribution cols")
		}
		if err := t.checkManual(temporary); err != nil {
			return err
		}
		return c.define(t, d, temporary)
	}
}

func (p *parser) dropPartition() alteration {
	temporary := p.accept("temporary")
	p.expect("partition")
	tolerant, name, force := p.accept("if exists"), p.name(), p.accept("force")
	return func(c *Cluster, _ *database, t *table) error {
		if err := t.checkManual(temporary); err != nil {
			return err
		}
		doomed, err := t.resolve(partitionNames{[]string{name}, temporary}, "Error in list of partitions to {partition}")
		switch {
		case err != nil && tolerant:
			return nil
		case err != nil:
			return err
		case t.partitioning.columns == nil:
			return dorisErrorf("Alter table [%s] failed. Not a partitioned table", t.name)
		case !temporary && !force && slices.ContainsFunc(c.committed, writesTo(doomed.partitions)):
			return stillCommitted("partition", name)
		}
		t.drop(doomed.partitions...)
		return nil
	}
}

func writesTo(partitions []*partition) func(*txn) bool {
	return func(t *txn) bool {
		return slices.ContainsFunc(t.changes, func(ch change) bool { return slices.Contains(partitions, ch.partition) })
	}
}

func stillCommitted(kind, name string) error {
	return dorisErrorf("There are still some transactions in the COMMITTED state waiting to be completed. The %s [%s] cannot be dropped. "+
		"If you want to forcibly drop(cannot be recovered), please use \"DROP %[1]s FORCE\".", kind, name)
}

// flags reads PROPERTIES of true and false, and returns them with the defaults.
func (p *parser) flags(defaults map[string]bool) map[string]bool {
	if !p.accept("properties") {
		return defaults
	}
	for key, text := range p.properties() {
		if _, ok := defaults[key]; !ok {
			p.fail(dorisErrorf("Unknown properties: [%s]", key))
		}
		defaults[key] = strings.EqualFold(text, "true")
	}
	return defaults
}

func (p *parser) replacePartitions() alteration {
	oldNames := p.partitionNames()
	p.expect("with")
	newNames := p.partitionNames()
	p.accept("force")
	flags := p.flags(map[string]bool{"strict_range": true, "use_temp_partition_name": false})
	if oldNames.names == nil || oldNames.temporary || !newNames.temporary {
		p.fail(dorisErrorf("Only support replace partitions with temp partitions"))
	}
	return func(c *Cluster, _ *database, t *table) error {
		old, oldErr := t.resolve(oldNames, "Partition[{partition}] does not exist")
		fresh, freshErr := t.resolve(newNames, "Temp partition[{partition}] does not exist")
		if err := cmp.Or(oldErr, freshErr); err != nil {
			return err
		}
		if flags["strict_range"] && !slices.EqualFunc(coverage(old.partitions), coverage(fresh.partitions), span.equal) {
			if t.partitioning.list {
				return dorisErrorf("2 partition key lists are not matched.")
			}
			return dorisErrorf("2 range lists are not stricly matched.") // so spelt in Doris
		}
		for _, kept := range t.ofKind(false) {
			if !slices.Contains(old.partitions, kept) && slices.ContainsFunc(fresh.partitions, kept.overlaps) {
				return dorisErrorf("Range: %s conflicts with existing range", t.shownRange(kept))
			}
		}
		c.bringIn(fresh.partitions)
		displace(old.partitions)
		t.drop(old.partitions...)
		for i, p := range fresh.partitions {
			c.touch(p)
			if p.temporary = false; !flags["use_temp_partition_name"] && len(fresh.partitions) == len(old.partitions) {
				p.name = old.partitions[i].name
			}
		}
		return nil
	}
}

func (s span) equal(other span) bool {
	return compareKeys(s.lower, other.lower) == 0 && compareKeys(s.upper, other.upper) == 0
}

// coverage returns the keys of some partitions in order, adjacent ranges joined.
func coverage(partitions []*partition) []span {
	var all, merged []span
	for _, p := range partitions {
		all = append(all, p.spans...)
	}
	slices.SortFunc(all, compareSpans)
	for _, s := range all {
		if last := len(merged) - 1; last >= 0 && !s.single && compareKeys(merged[last].upper, s.lower) == 0 {
			merged[last].upper = s.upper
		} else {
			merged = append(merged, s)
		}
	}
	return merged
}

// bringIn checks staged partitions that readers are about to see. A replace
// does not wait for their loads.
func (c *Cluster) bringIn(staged []*partition) {
	for _, t := range c.unfinished {
		if writesTo(staged)(t) {
			c.violations.addf("staged rows replaced others while their load %s was still %s", t.Label, t.State)
		}
	}
}

func displace(partitions []*partition) {
	for _, p := range partitions {
		p.displaced, p.rows, p.byKey = true, nil, nil
	}
}

func (p *parser) replaceTable() alteration {
	name, swap := p.name(), p.flags(map[string]bool{"swap": true})["swap"]
	p.accept("force")
	return func(c *Cluster, db *database, t *table) error {
		fresh := db.tables[name]
		if fresh == nil || fresh == t {
			return dorisErrorf("unknown table, tableName=%s", name)
		}
		c.bringIn(fresh.partitions)
		fresh.name, t.name = t.name, fresh.name
		db.tables[fresh.name], db.tables[t.name] = fresh, t
		if !swap {
			displace(t.partitions)
			delete(db.tables, t.name)
		}
		return nil
	}
}

func (p *parser) rename() alteration {
	name := p.name()
	return func(_ *Cluster, db *database, t *table) error {
		if db.tables[name] != nil {
			return dorisErrorf("Table name[%s] is already used", name)
		}
		if err := checkTableName(name); err != nil {
			return err
		}
		delete(db.tables, t.name)
		t.name, db.tables[name] = name, t
		return nil
	}
}

func (p *parser) setProperties() alteration {
	changes := p.properties()
	return func(c *Cluster, _ *database, t *table) error {
		for key := range changes {
			if !strings.HasPrefix(key, dynamicPrefix) {
				return unsupported("changing the table property %q", key)
			}
		}
		properties := maps.Clone(t.properties)
		maps.Copy(properties, changes)
		return c.configure(t, properties)
	}
}

func (p *parser) addRollup() alteration {
	name, names := p.name(), tuple(p, p.name)
	return func(_ *Cluster, _ *database, t *table) error {
		columns, err := t.findAll(names)
		if err == nil {
			t.rollups = append(t.rollups, index{name, columns})
		}
		return err
	}
}

// truncateTable puts new partitions, with new ids, in place of the old.
func (p *parser) truncateTable() statement {
	name, clause := p.tableName(), p.partitionNames()
	p.accept("force")
	if clause.temporary {
		p.fail(dorisErrorf("Not support truncate temp partitions"))
	}
	return command(func(s *session) error {
		_, t, err := s.table(name, "LOAD")
		if err != nil {
			return err
		}
		doomed, err := t.resolve(clause, "Partition {partition} does not exist")
		if err != nil {
			return err
		}
		displace(doomed.partitions)
		for i, old := range t.partitions {
			if old.displaced {
				t.partitions[i] = s.cluster.newPartition(t, old.name, old.spans...)
				t.partitions[i].buckets, t.partitions[i].replicas = old.buckets, old.replicas
			}
		}
		if !doomed.named {
			t.partitions = t.ofKind(false)
		}
		return nil
	})
}
