package estimate

// Prediction says what a target would give and take.
type Prediction struct {
	Sample Sample `json:"sample"`
	// Confidence is "exact" if the sample is the whole input and no ids had to be made up.
	// Otherwise it is "high", "medium" or "low", by how wide the ranges of the rows and their bytes are.
	Confidence string `json:"confidence"`
	// Rows are the groups, or the rows that pass through. Bytes is their size as
	// delimited text, with sketches in base64.
	Rows  Range `json:"rows"`
	Bytes Range `json:"bytes"`
	// RawRows pass the filter. RawBytes is the size, in the same form, of the columns
	// that Doris would need to group them itself.
	RawRows  int64 `json:"raw_rows"`
	RawBytes int64 `json:"raw_bytes"`
	// SavedRows and SavedBytes are the likely differences, and may be negative.
	SavedRows  int64    `json:"saved_rows"`
	SavedBytes int64    `json:"saved_bytes"`
	Sketches   []Sketch `json:"sketches,omitempty"`
	// Memory is the most bytes that the process would hold. Spills says that the groups
	// would likely not fit in the budget, and so go through temporary files.
	Memory Range    `json:"memory_bytes"`
	Spills bool     `json:"spills"`
	Advice []Advice `json:"advice,omitempty"`
}

// Sample says what was read: so many Rows, Of all, from the starts of so many row
// groups or stripes.
type Sample struct {
	Rows  int64 `json:"rows"`
	Of    int64 `json:"of_rows"`
	Parts int   `json:"row_groups"`
}

// Range is a predicted figure. Low and High are what it comes to if new keys and ids run
// out, or keep coming, as far as the sample allows.
type Range struct {
	Likely int64 `json:"likely"`
	Low    int64 `json:"low"`
	High   int64 `json:"high"`
}

// Sketch is the prediction for one bitmap or HLL aggregate.
type Sketch struct {
	Column string `json:"column"`
	Type   string `json:"type"`
	// Bytes is the size of all its values in Doris's form, and Largest that of one.
	Bytes   Range `json:"bytes"`
	Largest Range `json:"largest_bytes"`
	// Members is the sum of the values' counts. IDs is the count of their union, unless
	// they are merged from stored sketches.
	Members Range `json:"members"`
	IDs     Range `json:"distinct_ids,omitzero"`
	// DenseBytes is what Bytes would likely be with ids from a dictionary.
	DenseBytes int64 `json:"bytes_with_dictionary,omitempty"`
	// HashLoss is nil unless the aggregate is bitmap_hash.
	HashLoss *HashLoss `json:"hash_loss,omitempty"`
}

// HashLoss is what collisions of 32-bit hashes are expected to take from a count.
type HashLoss struct {
	// IDs are lost to the union of all values, and are a Share of those that it should have.
	IDs   float64 `json:"ids"`
	Share float64 `json:"share"`
	// LargestShare is lost to the largest value.
	LargestShare float64 `json:"largest_share"`
}

// Advice is a change that the job would gain from.
type Advice struct {
	// Kind is "dictionary", "id_range" or "plain_rows".
	Kind   string `json:"kind"`
	Column string `json:"column,omitempty"`
	// IDRange is the size to split by.
	IDRange uint64 `json:"id_range,omitempty"`
	Text    string `json:"text"`
}
