package intcodec_test

import (
	"fmt"
	"log"

	"github.com/doris-etl/doris-etl/intcodec"
)

func ExampleRLEv2Decoder() {
	var d intcodec.RLEv2Decoder
	d.Reset([]byte{0xc6, 0x09, 0x02, 0x02, 0x22, 0x42, 0x42, 0x46}, false)
	half := make([]int64, 5)
	for range 2 {
		if err := d.Read(half); err != nil {
			log.Fatal(err)
		}
		fmt.Println(half)
	}
	// Output:
	// [2 3 5 7 11]
	// [13 17 19 23 29]
}

func ExampleEncoder() {
	times := make([]int64, 100_000)
	times[0] = 1_800_000_000
	for i := 1; i < len(times); i++ {
		times[i] = times[i-1] + 55 + int64(i*7919%11) // 55 to 65 seconds apart
	}

	var e intcodec.Encoder
	packed := e.Append(nil, times, intcodec.DuckDB)
	fmt.Printf("%.0f bits a value\n", float64(8*len(packed))/float64(len(times)))

	var d intcodec.Decoder
	back, _, err := d.Append(nil, packed, len(times))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(len(back), back[0])
	// Output:
	// 4 bits a value
	// 100000 1800000000
}

func ExampleUnpackFastLanes() {
	const width, base = 5, 2000
	years := make([]uint16, intcodec.FastLanesLen)
	for i := range years {
		years[i] = base + uint16(i%30)
	}
	packed := intcodec.AppendFastLanes(nil, years, width, base)

	back := make([]uint16, len(years))
	if err := intcodec.UnpackFastLanes(back, packed, width, base); err != nil {
		log.Fatal(err)
	}
	fmt.Println(len(packed), back[28:32])
	// Output: 640 [2028 2029 2000 2001]
}
