package doristest

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// initial returns the default of a variable, which also shows what kind of
// value it takes, and whether this release has it.
func (c *Cluster) initial(name string) (text string, exists bool) {
	switch name {
	case "enable_insert_strict", "autocommit":
		return "true", true
	case "enable_insert_value_auto_cast":
		return "true", c.version >= v2_1
	case "return_object_data_as_binary", "enable_unique_key_partial_update", "enable_strong_consistency_read":
		return "false", true
	case "insert_max_filter_ratio":
		return "1.0", c.version >= v2_1
	case "group_commit":
		return "off_mode", c.version >= v2_1
	case "sql_select_limit":
		return "9223372036854775807", true
	case "default_order_by_limit":
		return "-1", true
	case "insert_timeout":
		return "14400", true
	case "max_allowed_packet":
		if c.version < v2_1 {
			return "1048576", true
		}
		return "16777216", true
	case "version":
		return mysqlVersion, true
	case "version_comment":
		return c.versionComment(), true
	case "names":
		return "utf8mb4", true
	case "sql_mode":
		return "", true
	case "wait_timeout":
		return "28800", true

	// These can be set, to no effect.
	case "time_zone":
		return "UTC", true
	case "exec_mem_limit":
		return "2147483648", true
	case "insert_visible_timeout_ms":
		return "60000", true
	case "net_read_timeout", "net_write_timeout":
		return "600", true
	case "query_timeout":
		return "900", true
	}
	return "", false
}

func (s *session) variable(name string) (string, error) {
	if _, exists := s.cluster.initial(name); !exists {
		return "", &sqlError{1193, "HY000", fmt.Sprintf("Unknown system variable '%s'", name)}
	}
	return s.setting(name), nil
}

func (s *session) setting(name string) string {
	text, ok := s.settings[name]
	if !ok {
		text, _ = s.cluster.initial(name)
	}
	return text
}

func (s *session) enabled(name string) bool { return s.setting(name) == "true" }

func (p *parser) set() statement {
	type assignment struct {
		name, text string
		global     bool
	}
	assignments := list(p, func() assignment {
		a := assignment{name: "names"}
		if !p.accept(a.name) {
			a.global = p.acceptOne("global", "@@", "session") == "global"
			a.name = p.variableName()
			p.expect("=")
		}
		if p.accept("-") {
			a.text = "-"
		}
		if p.tok.kind != tokenWord && p.tok.kind != tokenString && p.tok.kind != tokenNumber {
			p.expected("a value")
		}
		a.text += p.next()
		return a
	})
	return command(func(s *session) error {
		for _, a := range assignments {
			text, err := s.checkSetting(a.name, a.text)
			if err == nil && a.global {
				if err = s.allow("ADMIN"); err == nil {
					s.cluster.globals[a.name] = text
				}
			}
			if err != nil {
				return err
			}
			s.settings[a.name] = text
		}
		return nil
	})
}

// checkSetting returns the value in its usual spelling.
func (s *session) checkSetting(name, text string) (string, error) {
	if _, err := s.variable(name); err != nil {
		return "", err
	}
	initial, _ := s.cluster.initial(name)
	word, valid := strings.ToLower(text), true
	switch {
	case initial == "true" || initial == "false":
		on := slices.Contains([]string{"true", "on", "1"}, word)
		valid = on || slices.Contains([]string{"false", "off", "0"}, word)
		word = strconv.FormatBool(on)
	case consistsOf(initial, digits+"-"):
		_, err := strconv.ParseInt(text, 10, 64)
		valid = err == nil
	case name == "insert_max_filter_ratio":
		_, valid = parseNumber(text)
	case name == "time_zone":
		word, valid = text, isTimeZone(text)
	case name == "group_commit":
		valid = word == "off_mode" || word == "sync_mode" || word == "async_mode"
	}
	if !valid {
		return "", &sqlError{1231, "42000", fmt.Sprintf("Variable '%s' can't be set to the value of '%s'", name, text)}
	}
	modelled := true
	switch name {
	case "autocommit", "max_allowed_packet", "version", "version_comment":
		modelled = word == initial
	case "names":
		modelled = strings.HasPrefix(word, "utf8")
	case "sql_mode":
		modelled = word == "" || word == "only_full_group_by" || word == "strict_trans_tables"
	}
	if !modelled {
		return "", unsupported("setting %s to %q", name, text)
	}
	return word, nil
}

// isTimeZone reports whether text has the shape of an offset or a zone's name.
// Names are not looked up, since the machine may have no zone database.
func isTimeZone(text string) bool {
	var sign rune
	var hours, minutes uint
	if _, err := fmt.Sscanf(text, "%c%2d:%2d", &sign, &hours, &minutes); err == nil {
		return (sign == '+' || sign == '-') && hours <= 14 && minutes < 60 && len(text) <= len("+00:00")
	}
	return strings.Contains(text, "/") || slices.Contains([]string{"UTC", "GMT", "CST", "PRC"}, text)
}
