package orc

import (
	"fmt"
	"sync"
	"time"
	_ "time/tzdata" // so that a host without zone files can read any writer's zone
)

// javaZones resolves the abbreviations that Java accepts as zone names.
//
//nolint:misspell // ECT is one of them
var javaZones = map[string]string{
	"ACT": "Australia/Darwin", "AET": "Australia/Sydney", "AGT": "America/Argentina/Buenos_Aires",
	"ART": "Africa/Cairo", "AST": "America/Anchorage", "BET": "America/Sao_Paulo", "BST": "Asia/Dhaka",
	"CAT": "Africa/Harare", "CNT": "America/St_Johns", "CST": "America/Chicago", "CTT": "Asia/Shanghai",
	"EAT": "Africa/Addis_Ababa", "ECT": "Europe/Paris", "IET": "America/Indiana/Indianapolis",
	"IST": "Asia/Kolkata", "JST": "Asia/Tokyo", "MIT": "Pacific/Apia", "NET": "Asia/Yerevan",
	"NST": "Pacific/Auckland", "PLT": "Asia/Karachi", "PNT": "America/Phoenix", "PRT": "America/Puerto_Rico",
	"PST": "America/Los_Angeles", "SST": "Pacific/Guadalcanal", "VST": "Asia/Ho_Chi_Minh",
	"EST": "GMT-05:00", "MST": "GMT-07:00", "HST": "GMT-10:00",
}

var loadedZones sync.Map // name to *time.Location

// loadZone finds the zone that a stripe names. No name means UTC.
func loadZone(name string) (*time.Location, error) {
	if full, ok := javaZones[name]; ok {
		name = full
	}
	if zone, ok := loadedZones.Load(name); ok {
		return zone.(*time.Location), nil
	}
	if fixed, err := time.Parse("GMT-07:00", name); err == nil {
		_, offset := fixed.Zone()
		return time.FixedZone(name, offset), nil
	}
	zone, err := time.LoadLocation(name)
	if err != nil || name == "Local" || name == "localtime" { // those two would be this host's zone
		return nil, fmt.Errorf("the writer's time zone %.100q is unknown", name)
	}
	loadedZones.Store(name, zone)
	return zone, nil
}

// javaHistoryStart is 1900-01-01. Before it java.util.TimeZone, which ORC's Java
// writer uses, applies a zone's present standard offset, not its local mean time.
const javaHistoryStart = -2_208_988_800

// standardOffset returns a zone's winter offset after all its recorded changes.
func standardOffset(zone *time.Location) int64 {
	const farYear = 2200
	_, january := time.Date(farYear, time.January, 1, 0, 0, 0, 0, zone).Zone()
	_, july := time.Date(farYear, time.July, 1, 0, 0, 0, 0, zone).Zone()
	return int64(min(january, july))
}
