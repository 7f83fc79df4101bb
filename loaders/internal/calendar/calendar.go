// Package calendar converts dates that were counted in Java's old hybrid
// calendar, which is Julian before 1582-10-15, to the proleptic Gregorian one.
//
// What the writer meant is the year, month and day, so those are kept and the
// count of days changes. A leap day that only the Julian calendar has, such as
// 1500-02-29, becomes the first of March, as it does in Spark.
package calendar

// The days below are counted from 1970-01-01.
const (
	firstGregorianDay = -141427 // 1582-10-15
	julianMarchZero   = -719470 // 0000-03-01 in the Julian calendar

	daysPerJulianCentury = 36525
	microsPerDay         = 86_400_000_000
)

// RebaseDays converts days since 1970-01-01 in place.
func RebaseDays(days []int64) {
	for i, day := range days {
		if day < firstGregorianDay {
			days[i] += drift(day)
		}
	}
}

// RebaseMicros converts microseconds since 1970-01-01 00:00 in place. The time of day is kept.
func RebaseMicros(micros []int64) {
	for i, t := range micros {
		if t < firstGregorianDay*microsPerDay {
			micros[i] += drift(floorDiv(t, microsPerDay)) * microsPerDay
		}
	}
}

// drift returns the number of days from a Julian date to the Gregorian date of
// the same name. It is 2 in the year 0, and falls by one with each leap day that
// the Gregorian calendar leaves out: those of three centuries in four.
func drift(day int64) int64 {
	century := floorDiv(day-julianMarchZero, daysPerJulianCentury)
	return 2 - century + floorDiv(century, 4)
}

func floorDiv(x, divisor int64) int64 {
	if x%divisor < 0 {
		return x/divisor - 1
	}
	return x / divisor
}
