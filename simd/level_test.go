package simd

import (
	"testing"
	"unsafe"
)

func TestSettingCapsTheLevel(t *testing.T) {
	newest, older, arm := []Level{Off, AVX2, AVX512}, []Level{Off, AVX2}, []Level{Off, NEON}
	for _, c := range []struct {
		levels  []Level
		setting string
		want    Level
		invalid bool
	}{
		{newest, "", AVX512, false},
		{newest, "AVX2", AVX2, false},
		{newest, "neon", Off, false},
		{newest, "off", Off, false},
		{newest, "sse", AVX512, true},
		{older, "avx512", AVX2, false},
		{arm, "avx2", NEON, false},
		{arm, "off", Off, false},
	} {
		if got, err := choose(c.levels, c.setting); got != c.want || (err != nil) != c.invalid {
			t.Errorf("%q among %v gives %v, %v; want %v", c.setting, c.levels, got, err, c.want)
		}
	}
}

func TestLayoutsFillWholeCacheLines(t *testing.T) {
	if size := unsafe.Sizeof(layout{}); size%64 != 0 {
		t.Errorf("a layout has %d bytes", size)
	}
}
