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
