package simd_test

import (
	"fmt"

	"github.com/doris-etl/doris-etl/simd"
)

func Example() {
	years := []int32{2024, 2019, 2026, 2021}
	lo, hi := simd.MinMax(years)

	const width = 3 // enough for hi - lo
	packed := make([]byte, simd.PackedLen(len(years), width))
	simd.Pack(packed, years, width, lo)

	back := make([]int32, len(years))
	simd.Unpack(back, packed, width, lo)
	fmt.Println(hi-lo, len(packed), back)
	// Output: 7 2 [2024 2019 2026 2021]
}
