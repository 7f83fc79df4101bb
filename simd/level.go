package simd

import (
	"fmt"
	"os"
	"runtime"
	"slices"
	"strings"

	"golang.org/x/sys/cpu"
)

// A Level is an instruction set that kernels are written for. A higher level
// has wider vectors.
type Level uint8

// The levels.
const (
	Off    Level = iota // plain Go
	NEON                // every arm64 CPU
	AVX2                // with BMI1 and BMI2: Haswell, Zen and later
	AVX512              // with VBMI, VBMI2 and GFNI: Ice Lake, Zen 4 and later
)

const envName = "DORIS_ETL_SIMD"

var levelNames = []string{Off: "off", NEON: "neon", AVX2: "avx2", AVX512: "avx512"}

var active, errEnv = choose(Levels(), os.Getenv(envName))

// String returns the level's name as DORIS_ETL_SIMD spells it.
func (l Level) String() string {
	if int(l) >= len(levelNames) {
		return fmt.Sprintf("Level(%d)", uint8(l))
	}
	return levelNames[l]
}

// Active returns the level that the kernels use.
func Active() Level { return active }

// EnvError returns an error if DORIS_ETL_SIMD is set and names no level. The
// kernels then run as if it were not set.
func EnvError() error { return errEnv }

// Levels returns the levels that this build can run on this CPU, lowest first,
// whatever DORIS_ETL_SIMD says.
func Levels() []Level {
	x := &cpu.X86
	hasAVX2 := x.HasAVX2 && x.HasBMI1 && x.HasBMI2 && x.HasPOPCNT
	hasAVX512 := x.HasAVX512F && x.HasAVX512BW && x.HasAVX512CD && x.HasAVX512DQ && x.HasAVX512VL &&
		x.HasAVX512VBMI && x.HasAVX512VBMI2 && x.HasAVX512VPOPCNTDQ && x.HasAVX512GFNI
	switch {
	case !hasAssembly:
		return []Level{Off}
	case runtime.GOARCH == "arm64":
		return []Level{Off, NEON}
	case hasAVX2 && hasAVX512:
		return []Level{Off, AVX2, AVX512}
	case hasAVX2:
		return []Level{Off, AVX2}
	}
	return []Level{Off}
}

// Use switches to the best level not above limit and returns a function that
// switches back. It is for tests and benchmarks: no kernel may run meanwhile
// in another goroutine.
func Use(limit Level) (restore func()) {
	level, tables := active, layouts
	active = best(Levels(), limit)
	layouts = layoutsFor(active)
	return func() { active, layouts = level, tables }
}

func choose(levels []Level, setting string) (Level, error) {
	if limit := slices.Index(levelNames, strings.ToLower(setting)); limit >= 0 {
		return best(levels, Level(limit)), nil
	}
	if setting != "" {
		return slices.Max(levels), fmt.Errorf("%s is %q: it must be avx512, avx2, neon or off", envName, setting)
	}
	return slices.Max(levels), nil
}

func best(levels []Level, limit Level) Level {
	for _, l := range slices.Backward(levels) {
		if l <= limit {
			return l
		}
	}
	return Off
}
