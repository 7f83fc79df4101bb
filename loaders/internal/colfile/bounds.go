package colfile

import (
	"math"

	"github.com/doris-etl/doris-etl/internal/column"
)

// gregorianDay is 1583-01-01, safely after the last date that is rebased.
const gregorianDay = -141_349

// Bounds returns v, which holds a least and a greatest value, if that will do for
// [column.Range.Bounds], or else nil. Julian says that the column's values are
// rebased, which does not keep their order.
func Bounds(v *column.Vector, julian bool) *column.Vector {
	switch {
	case v.Compare(0, 1) > 0,
		julian && v.Type.Kind == column.Date && v.Words[0] < gregorianDay,
		julian && v.Type.Kind != column.Date && v.Words[0] < gregorianDay*column.MicrosPerDay:
		return nil
	case v.Type.IsFloat():
		if math.IsNaN(v.Float(0)) { // Compare puts it first
			return nil
		}
		// Writers do not tell the two zeros apart.
		if v.Float(0) == 0 {
			v.Words[0] = math.MinInt64
		}
		if v.Float(1) == 0 {
			v.Words[1] = 0
		}
	}
	return v
}
