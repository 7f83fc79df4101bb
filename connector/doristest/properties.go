package doristest

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
)

func (p *parser) properties() map[string]string {
	properties := map[string]string{}
	tuple(p, func() string {
		key := p.text()
		p.expect("=")
		properties[key] = p.text()
		return key
	})
	return properties
}

// configure checks properties and gives them to a table.
func (c *Cluster) configure(t *table, properties map[string]string) error {
	for _, key := range slices.Sorted(maps.Keys(properties)) {
		switch key {
		case "enable_unique_key_merge_on_write":
			if t.model != uniqueKeys {
				return fmt.Errorf("%s property only support unique key table", key)
			}
		case sequenceColumn:
			if at := t.find(properties[key]); t.model != uniqueKeys || at < 0 || !t.columns[at].typ.isExact() && !t.columns[at].typ.isTime() {
				return fmt.Errorf("%s takes an integer or date column of a unique key table", key)
			}
		case "replication_num", "replication_allocation", keyless:
		case "bloom_filter_columns", "compression", "disable_auto_compaction", "light_schema_change",
			"storage_format", "storage_medium", "min_load_replica_num", "is_being_synced", "in_memory", "store_row_column",
			"inverted_index_storage_format", "enable_single_replica_compaction", "estimate_partition_size",
			"group_commit_interval_ms", "group_commit_data_bytes": // none changes what a table holds
		default:
			if name, ok := strings.CutPrefix(key, dynamicPrefix); !ok || !slices.Contains(strings.Fields(dynamicProperties), name) {
				return unsupported("the table property %q", key)
			}
		}
	}
	dynamic, err := parseDynamic(t.schema, properties)
	if err != nil {
		return err
	}
	replicas, err := c.parseReplicas(properties, 3)
	if err == nil && dynamic != nil {
		err = c.checkReplicas(replicas)
	}
	if err != nil {
		return err
	}
	t.properties, t.dynamic, t.replicas = maps.Clone(properties), dynamic, replicas
	if dynamic != nil {
		t.properties[dynamicPrefix+"enable"] = "true"
	}
	return nil
}

const (
	keyless        = "enable_duplicate_without_keys_by_default"
	sequenceColumn = "function_column.sequence_col"
	defaultTag     = "tag.location.default:"
)

func allocation(replicas int) string { return fmt.Sprint(defaultTag, " ", replicas) }

// parseReplicas checks an allocation against the backends at once. A plain
// number is checked only when a partition is made.
func (c *Cluster) parseReplicas(properties map[string]string, fallback int) (int, error) {
	number, tagged := properties["replication_num"], properties["replication_allocation"]
	count, hasTag := strings.CutPrefix(strings.ReplaceAll(tagged, " ", ""), defaultTag)
	n, err := strconv.Atoi(cmp.Or(number, count, strconv.Itoa(fallback)))
	switch {
	case err != nil || n < 1 || tagged != "" && !hasTag:
		return 0, fmt.Errorf("the replication %q is invalid, or has tags that doristest does not support", number+tagged)
	case number == "" && tagged != "":
		return n, c.checkReplicas(n)
	}
	return n, nil
}

func (c *Cluster) checkReplicas(n int) error {
	if running := len(alive(c.backends)); n > running && !c.opts.Cloud {
		return fmt.Errorf("replication num should be less than the number of available backends. "+
			"replication num is %d, available backend num is %d", n, running)
	}
	return nil
}
