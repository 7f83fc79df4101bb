package calendar

import (
	"testing"
	"time"
)

// The model walks back through the Julian calendar from its last day,
// 1582-10-04, which the Gregorian 1582-10-15 followed.
func TestEveryJulianDayKeepsItsName(t *testing.T) {
	count := time.Date(1582, 10, 15, 0, 0, 0, 0, time.UTC).Unix()/86400 - 1
	for year, month, day := 1582, 10, 4; year > -900; count-- {
		want := time.Date(year, time.Month(month), day, 0, 0, 0, 0, time.UTC)
		days := []int64{count}
		micros := []int64{count * microsPerDay, (count+1)*microsPerDay - 1}
		RebaseDays(days)
		RebaseMicros(micros)
		if days[0] != want.Unix()/86400 || micros[0] != want.UnixMicro() || micros[1] != want.UnixMicro()+microsPerDay-1 {
			t.Fatalf("%d-%d-%d became day %d and microseconds %d", year, month, day, days[0], micros)
		}
		if day--; day == 0 {
			if month--; month == 0 {
				year, month = year-1, 12
			}
			day = []int{31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31}[month-1]
			if month == 2 && year%4 == 0 {
				day++
			}
		}
	}
}

func TestGregorianDatesStay(t *testing.T) {
	for _, year := range []int{1582, 1900, 1970, 9999} {
		date := time.Date(year, 10, 15, 0, 0, 0, 0, time.UTC)
		days, micros := []int64{date.Unix() / 86400}, []int64{date.UnixMicro()}
		RebaseDays(days)
		RebaseMicros(micros)
		if days[0] != date.Unix()/86400 || micros[0] != date.UnixMicro() {
			t.Errorf("%v became day %d and microsecond %d", date, days[0], micros[0])
		}
	}
}
