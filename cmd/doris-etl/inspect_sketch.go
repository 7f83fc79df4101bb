package main

import (
	"bytes"
	"fmt"
	"io"
	"slices"

	"github.com/dustin/go-humanize"

	"github.com/doris-etl/doris-etl/dorisformat"
)

// shown is how many members, containers, hashes or registers are listed.
const shown = 10

// printSketch takes apart a value, given as bytes or in base64. Nothing in it
// says whether it is a bitmap or an HLL, but hardly any bytes are valid as both.
func printSketch(w io.Writer, value []byte) error {
	value, err := sketchBytes(value)
	if err != nil {
		return err
	}
	notBitmap, notHLL := printBitmap(w, value), printHLL(w, value)
	if notBitmap != nil && notHLL != nil {
		return fmt.Errorf("%w; %w", notBitmap, notHLL)
	}
	return nil
}

// sketchBytes decodes a value if it is in base64.
func sketchBytes(value []byte) ([]byte, error) {
	// Every value has a byte below the tab: its flag, or the top of a count.
	if slices.ContainsFunc(value, func(c byte) bool { return c < '\t' }) {
		return value, nil
	}
	return dorisformat.AppendFromBase64(nil, bytes.Trim(bytes.TrimSpace(value), `"'`)) // as copied from JSON or SQL
}

func printBitmap(w io.Writer, value []byte) error {
	d, err := dorisformat.DescribeBitmap(value)
	if err != nil {
		return err
	}
	members, err := dorisformat.BitmapMembers(value)
	if err != nil {
		return err
	}
	fmt.Fprintf(w, "BITMAP, flag %d (%s), %s\nmembers: %s\n", d.Flag, d.FlagName, size(int64(len(value))), humanize.Comma(int64(d.Count)))
	var first []uint64
	for member := range members {
		if first = append(first, member); len(first) == shown {
			break
		}
	}
	if len(first) > 0 {
		fmt.Fprintln(w, "first members:", first)
	}
	kinds := map[string]int{}
	for _, c := range d.Containers {
		kinds[c.Kind]++
	}
	title := fmt.Sprintf("containers: %d (%d array, %d bitset, %d run)", len(d.Containers), kinds["array"], kinds["bitset"], kinds["run"])
	printFirst(w, title, "from\tkind\tmembers\tbytes", d.Containers, func(c dorisformat.Container) string {
		return fmt.Sprintf("%d\t%s\t%d\t%d", c.Key<<16, c.Kind, c.Members, c.Bytes)
	})
	return nil
}

func printHLL(w io.Writer, value []byte) error {
	d, err := dorisformat.DescribeHLL(value)
	if err != nil {
		return err
	}
	fmt.Fprintf(w, "HLL, flag %d (%s), %s\nestimate: %s\n", d.Flag, d.FlagName, size(int64(len(value))), humanize.Comma(int64(d.Estimate)))
	printFirst(w, fmt.Sprintf("hashes: %d", len(d.Hashes)), "hash", d.Hashes, func(hash uint64) string { return fmt.Sprint(hash) })
	printFirst(w, fmt.Sprintf("registers in use: %d of 16384", len(d.Registers)), "index\trank", d.Registers, func(r dorisformat.Register) string {
		return fmt.Sprintf("%d\t%d", r.Index, r.Rank)
	})
	return nil
}

func printFirst[T any](w io.Writer, title, header string, items []T, cells func(T) string) {
	if len(items) == 0 {
		return
	}
	fmt.Fprintf(w, "%s\n  %s\n", title, header)
	for _, item := range items[:min(len(items), shown)] {
		fmt.Fprintln(w, " ", cells(item))
	}
	if len(items) > shown {
		fmt.Fprintln(w, "  ...")
	}
}
