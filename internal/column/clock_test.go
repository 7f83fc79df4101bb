package column

import (
	"testing"
	"time"
	_ "time/tzdata"
)

// Most of these zones last changed their rules between two changes of the clock.
func TestClockAgreesWithTheZone(t *testing.T) {
	for _, name := range []string{"America/Ciudad_Juarez", "America/Nuuk", "America/Metlakatla", "Pacific/Norfolk", "Pacific/Apia", "Asia/Shanghai"} {
		zone, err := time.LoadLocation(name)
		if err != nil {
			t.Fatal(err)
		}
		clock := Clock{Zone: zone}
		check := func(instant time.Time) {
			_, offset := instant.In(zone).Zone()
			if got, want := clock.Wall(instant.UnixMicro()), instant.UnixMicro()+int64(offset)*MicrosPerSecond; got != want {
				t.Fatalf("%s at %v: got %d, want %d", name, instant.UTC(), got, want)
			}
		}
		for at := time.Date(2040, 1, 1, 0, 0, 0, 0, zone); at.Year() > 1890; at = at.Add(-125 * time.Hour) {
			check(at)
			if _, change := at.ZoneBounds(); !change.IsZero() {
				check(change)
				check(change.Add(-time.Microsecond))
			}
		}
	}
}
