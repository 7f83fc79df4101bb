package dorisformat_test

import (
	"fmt"
	"log"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/doris-etl/doris-etl/dorisformat"
)

// Build a bitmap and put it in a statement.
func Example() {
	var users dorisformat.BitmapBuilder
	users.Add([]uint64{3, 1, 2, 3})
	text := dorisformat.AppendBase64(nil, users.AppendTo(nil))
	fmt.Printf("INSERT INTO page_uv VALUES ('/home', bitmap_from_base64('%s'))\n", text)
	// Output:
	// INSERT INTO page_uv VALUES ('/home', bitmap_from_base64('AjswAAABAAACAAEAAQACAA=='))
}

// Roll days up into a week.
func ExampleBitmapBuilder_Union() {
	var day, week dorisformat.BitmapBuilder
	for _, ids := range [][]uint32{{1, 2}, {2, 70000}} {
		day.Reset()
		day.Add32(ids)
		if err := week.Union(day.AppendTo(nil)); err != nil {
			log.Fatal(err)
		}
	}
	fmt.Println(week.Count(), week.AppendMembers(nil))
	// Output: 3 [1 2 70000]
}

// Find the users who came back the next day.
func ExampleAppendBitmapAnd() {
	var monday, tuesday dorisformat.BitmapBuilder
	monday.Add([]uint64{1, 2, 1 << 40})
	tuesday.Add([]uint64{2, 3, 1 << 40})
	both, err := dorisformat.AppendBitmapAnd(nil, monday.AppendTo(nil), tuesday.AppendTo(nil))
	if err != nil {
		log.Fatal(err)
	}
	members, err := dorisformat.BitmapMembers(both)
	if err != nil {
		log.Fatal(err)
	}
	for id := range members {
		fmt.Println(id)
	}
	// Output:
	// 2
	// 1099511627776
}

func ExampleBitmapCount_damaged() {
	_, err := dorisformat.BitmapCount([]byte{1, 42, 0})
	fmt.Println(err)
	// Output: invalid bitmap: it is cut short in a list of members
}

// Read what SELECT bitmap_to_base64(users) returned.
func ExampleToRoaring64() {
	value, err := dorisformat.AppendFromBase64(nil, []byte("AjswAAABAAACAAEAAQACAA=="))
	if err != nil {
		log.Fatal(err)
	}
	users, err := dorisformat.ToRoaring64(value)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(users)
	// Output: {1,2,3}
}

func ExampleAppendRoaring() {
	value, err := dorisformat.AppendRoaring(nil, roaring.BitmapOf(1, 2, 3, 70000))
	if err != nil {
		log.Fatal(err)
	}
	d, err := dorisformat.DescribeBitmap(value)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%s %+v\n", d.FlagName, d.Containers)
	// Output: BITMAP32 [{Key:0 Kind:run Members:3 Bytes:6} {Key:1 Kind:array Members:1 Bytes:2}]
}

// A number is hashed as its text, so 42 and "42" count once.
func ExampleHLL() {
	var devices dorisformat.HLL
	hashes := make([]uint64, 2)
	dorisformat.HLLHashInts(hashes, []int64{42, -7})
	devices.AddHashes(hashes)
	devices.Add(dorisformat.HLLHash([]byte("42")))
	fmt.Println(devices.Estimate(), "devices in", len(devices.AppendTo(nil)), "bytes")
	// Output: 2 devices in 18 bytes
}
