package column

// Range is what is known of a column's values in some rows without reading them.
// The zero Range says nothing.
type Range struct {
	// Bounds is nil, or a flat vector of two rows that are not NULL. No value is below
	// the first or above the second, or is NaN.
	Bounds             *Vector
	NoNulls, OnlyNulls bool
}
