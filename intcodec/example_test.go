package intcodec_test

import (
	"fmt"
	"log"

	"github.com/doris-etl/doris-etl/intcodec"
)

// The bytes are those that the Parquet specification prints for the two orders.
func ExampleAppendPacked() {
	values := []uint32{0, 1, 2, 3, 4, 5, 6, 7}
	fmt.Printf("%08b\n", intcodec.AppendPacked(nil, values, 3))
	fmt.Printf("%08b\n", intcodec.AppendPackedMSB(nil, values, 3))
	// Output:
	// [10001000 11000110 11111010]
	// [00000101 00111001 01110111]
}

func ExampleAppendFOR() {
	block := intcodec.AppendFOR(nil, []int64{1_000_007, 1_000_000, 1_000_012, 1_000_003})

	ids := make([]int64, 1024)
	n, _, err := intcodec.DecodeFOR(ids, block)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(ids[:n], "from", len(block), "bytes")
	// Output: [1000007 1000000 1000012 1000003] from 7 bytes
}

func ExampleHybridDecoder() {
	page := intcodec.AppendHybrid(nil, []uint32{2, 0, 0, 1, 2, 2}, 2)
	dictionary := []int64{404, 500, 200}

	var d intcodec.HybridDecoder
	if err := d.Reset(page, 2); err != nil {
		log.Fatal(err)
	}
	codes, statuses := make([]uint32, 3), make([]int64, 3)
	for range 2 {
		if err := d.Read(codes); err != nil {
			log.Fatal(err)
		}
		if err := intcodec.Lookup(statuses, dictionary, codes); err != nil {
			log.Fatal(err)
		}
		fmt.Println(statuses)
	}
	// Output:
	// [200 404 404]
	// [500 200 200]
}

func ExampleDeltaDecoder() {
	page := intcodec.AppendDeltaBinaryPacked(nil, []int64{1700000000, 1700000060, 1700000118, 1700000181})

	var d intcodec.DeltaDecoder[int64]
	if err := d.Reset(page); err != nil {
		log.Fatal(err)
	}
	buffer := make([]int64, 3)
	for d.Len() > 0 {
		batch := buffer[:min(len(buffer), d.Len())]
		if err := d.Read(batch); err != nil {
			log.Fatal(err)
		}
		fmt.Println(batch)
	}
	// Output:
	// [1700000000 1700000060 1700000118]
	// [1700000181]
}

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

func ExampleDecodeFastLanesDelta() {
	var offsets, transposed, back [intcodec.FastLanesLen]uint32
	for i := range offsets {
		offsets[i] = uint32(100*i + i%3)
	}
	block := intcodec.AppendFastLanesDelta(nil, &offsets)

	if _, err := intcodec.DecodeFastLanesDelta(&transposed, block); err != nil {
		log.Fatal(err)
	}
	intcodec.Untranspose(&back, &transposed)
	fmt.Println(transposed[:3], back[:3])
	// Output: [0 6401 12802] [0 101 202]
}

func ExampleAppendByteStreamSplit() {
	page := intcodec.AppendByteStreamSplit(nil, []byte("ABCDabcd1234"), 4)

	lastTwo := make([]byte, 8)
	if err := intcodec.DecodeByteStreamSplit(lastTwo, page, 4, 1); err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%s %s\n", page, lastTwo)
	// Output: Aa1Bb2Cc3Dd4 abcd1234
}

// The primitives compose. Here is delta, then zigzag, then varints.
func ExampleDifferences() {
	values := []int64{100, 101, 99, 102}
	intcodec.Differences(values, values, 100)
	intcodec.ZigZag(values)
	encoded := intcodec.AppendVarints(nil, values)

	if _, err := intcodec.DecodeVarints(values, encoded); err != nil {
		log.Fatal(err)
	}
	intcodec.UnZigZag(values)
	intcodec.PrefixSum(values, 100)
	fmt.Printf("%d %d\n", encoded, values)
	// Output: [0 2 3 6] [100 101 99 102]
}

func ExampleRunLengths() {
	src := []int32{7, 7, 7, 2, 9, 9}
	values, lengths := make([]int32, len(src)), make([]int64, len(src))
	n := intcodec.RunLengths(values, lengths, src)
	fmt.Println(values[:n], lengths[:n])
	// Output: [7 2 9] [3 1 2]
}

func ExampleDictionaryEncoder() {
	var e intcodec.DictionaryEncoder[int64]
	codes := make([]uint32, 5)
	dictionary := e.Encode(codes, []int64{200, 404, 200, 500, 404})
	fmt.Println(dictionary, codes)
	// Output: [200 404 500] [0 1 0 2 1]
}
