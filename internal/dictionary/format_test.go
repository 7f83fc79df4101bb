package dictionary

import (
	"encoding/binary"
	"errors"
	"flag"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
)

var writeSample = flag.Bool("write-sample", false, "store the sample of a new format version in testdata")

const sampleState = "testdata/format-1"

// sample returns the model of the stored sample: four merged steps, an import with
// gaps, and a last step. If d is not nil, it makes the same there.
func sample(t testing.TB, d *Dictionary) *model {
	m := newModel()
	step := func(keys ...string) {
		if m.assign(keys); d != nil {
			must(assign(t, d, keys))
		}
	}
	step("", "42", "用户", "\xff\x00\n", "a", "b")
	for day := range 3 {
		step(numbered("device-", 6*day, 6*day+6)...)
	}
	imported := []pair{{"imported", 100_001}, {"far", 1 << 40}}
	if m.add(imported); d != nil {
		must(must(importing(t, d, imported)).Commit(t.Context(), nil))
	}
	step("42", "43", "last")
	return m
}

func TestTheStoredSample(t *testing.T) {
	if *writeSample {
		d := at(t, sampleState, 1<<30, 1)
		sample(t, d)
		check(t, os.Remove(filepath.Join(d.path, lockName)))
	}
	d, m := at(t, copyState(t, sampleState), 1<<30, 2), sample(t, nil)
	m.mustMatch(t, d)
	assignBoth(t, d, m, []string{"42", "far", "用户", "new"})
}

// readEverything reads a dictionary in every way. Each must fail or agree with the
// model, unless that is nil. It returns the error of opening or checking.
func readEverything(t *testing.T, d *Dictionary, m *model, keys []string) error {
	s, err := d.Open()
	if err != nil {
		return err
	}
	defer s.Close()
	if ids, err := s.IDs(t.Context(), texts(keys...)); err == nil && m != nil {
		m.mustGive(t, keys, ids.Words)
	}
	var pairs []pair
	if err := s.Entries(t.Context(), 0, s.Head().Number, collect(&pairs)); err == nil && m != nil {
		mustEqual(t, "entries", pairs, m.between(0, m.head().Number))
	}
	return s.Check(t.Context())
}

func TestDamageIsNoticed(t *testing.T) {
	d, m := at(t, copyState(t, sampleState), 1<<30, 1), sample(t, nil)
	keys, entries := slices.Collect(maps.Keys(m.ids)), must(os.ReadDir(d.path))
	for i, entry := range entries {
		path := filepath.Join(d.path, entry.Name())
		sound := must(os.ReadFile(path))
		other := must(os.ReadFile(filepath.Join(d.path, entries[(i+1)%len(entries)].Name())))
		versions := [][]byte{nil, sound[:len(sound)-1], append(slices.Clone(sound), 0), make([]byte, len(sound)), other}
		stride := 5
		if testing.Short() {
			stride = 41
		}
		for at := 0; at < len(sound); at += stride {
			versions = append(versions, slices.Clone(sound))
			versions[len(versions)-1][at] ^= 1 << (at % 8)
			if at > len(sound)-directoryBytes && entry.Name() != manifestName {
				at += 200
			}
		}
		for v, version := range versions {
			check(t, os.WriteFile(path, version, 0o600))
			if err := readEverything(t, d, m, keys); !errors.Is(err, ErrDamaged) || !strings.Contains(err.Error(), d.path) {
				t.Fatalf("%s, version %d: got %v", entry.Name(), v, err)
			}
		}
		check(t, os.Remove(path))
		if _, err := assign(t, d, []string{"new"}); !errors.Is(err, ErrDamaged) {
			t.Fatalf("without %s: got %v", entry.Name(), err)
		}
		check(t, os.WriteFile(path, sound, 0o600))
	}
	m.mustMatch(t, d)
}

func TestALaterFormatIsRefused(t *testing.T) {
	d, manifest := at(t, copyState(t, sampleState), 1<<30, 1), []byte("DETLDICT\x02\x00\x00\x00anything")
	manifest = binary.LittleEndian.AppendUint32(manifest, checksum(manifest))
	check(t, os.WriteFile(filepath.Join(d.path, manifestName), manifest, 0o600))
	if _, err := assign(t, d, []string{"new"}); err == nil || !strings.Contains(err.Error(), "format 2") {
		t.Errorf("got %v", err)
	}
}

// forge stores a dictionary of one block, whose checksums hold whatever it says.
func forge(t testing.TB, d *Dictionary, block []byte, firstHash uint64, step Step) {
	check(t, errors.Join(os.RemoveAll(d.path), os.Mkdir(d.path, 0o700)))
	data := pointerTo(firstHash, block).appendTo(slices.Clone(block))
	var directory []byte
	for partition := range partitions {
		index := data[len(block):]
		if partition != int(partitionOf(firstHash)) {
			index = nil
		}
		directory = pointerTo(uint64(len(block)), index).appendTo(directory)
	}
	directory = pointerTo(uint64(len(data)), step.appendTo(nil)).appendTo(directory)
	data = append(step.appendTo(data), directory...)
	s := &segment{listing: listing{last: step, size: int64(len(data)), checksum: checksum(directory)}}
	check(t, os.WriteFile(filepath.Join(d.path, s.name()), data, 0o600))
	check(t, os.WriteFile(filepath.Join(d.path, manifestName), encodeManifest([]*segment{s}), 0o600))
}

func blockOf(pairs ...pair) []byte {
	e := entries{keys: texts()}
	for _, p := range pairs {
		e.keys.AppendBytes([]byte(p.key))
		e.hashes, e.ids = append(e.hashes, murmur(p.key)), append(e.ids, p.id)
	}
	e.selectAll()
	var c encoder
	c.encode(&e)
	return c.blocks
}

func TestCheckLooksBeyondChecksums(t *testing.T) {
	keys, m, d := collidingKeys(2), newModel(), roomy(t)
	a, b := keys[0], keys[1]
	m.add([]pair{{a, 0}, {b, 1}})
	for want, pairs := range map[string][]pair{
		"":                       {{a, 0}, {b, 1}},
		"do not give its digest": {{a, 1}, {b, 0}},
		"the id 0 comes twice":   {{a, 0}, {b, 0}},
		"the key":                {{a, 0}, {a, 1}},
		"hold 1 keys":            {{a, 0}},
		"are not of these steps": {{a, 0}, {b, 2}},
		"out of order":           {{"elsewhere", 0}, {b, 1}},
	} {
		forge(t, d, blockOf(pairs...), murmur(a), m.head())
		if err := readEverything(t, d, nil, keys); errors.Is(err, ErrDamaged) == (want == "") || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func FuzzReader(f *testing.F) {
	keys, m := collidingKeys(2), newModel()
	m.assign(keys)
	f.Add(blockOf(m.between(0, 1)...), murmur(keys[0]), m.head().appendTo(nil))
	d := at(f, f.TempDir(), 1<<30, 1)
	f.Fuzz(func(t *testing.T, block []byte, firstHash uint64, step []byte) {
		manifest := slices.Concat([]byte("DETLDICT\x01\x00\x00\x00"), step)
		_, _ = decodeManifest(binary.LittleEndian.AppendUint32(manifest, checksum(manifest)))
		forge(t, d, block, firstHash, readStep(slices.Concat(step, make([]byte, stepBytes))))
		if err := readEverything(t, d, nil, keys); err != nil && !errors.Is(err, ErrDamaged) {
			t.Fatal(err)
		}
	})
}

func TestFilesArePrivate(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("files have no such permissions")
	}
	state := filepath.Join(t.TempDir(), "state")
	sample(t, at(t, state, 1<<30, 1))
	check(t, filepath.WalkDir(state, func(path string, entry fs.DirEntry, err error) error {
		if mode := must(entry.Info()).Mode(); mode&0o077 != 0 {
			t.Errorf("%s has the mode %v", path, mode)
		}
		return err
	}))
}
