package doristest

import "fmt"

// A version is a release, with three decimal digits for each of its numbers.
type version int

// The releases in which something that is modelled changed.
const (
	v2_0   version = 2_000_000
	v2_1   version = 2_001_000
	v2_1_5 version = 2_001_005
	v2_1_7 version = 2_001_007
	v3_0   version = 3_000_000
	v3_0_5 version = 3_000_005
	v4_0   version = 4_000_000
)

func parseVersion(text string) (version, error) {
	if text == "0.0.0" {
		return v4_0, nil
	}
	var major, minor, patch uint8
	_, err := fmt.Sscanf(text, "%d.%d.%d", &major, &minor, &patch)
	if err != nil || fmt.Sprintf("%d.%d.%d", major, minor, patch) != text {
		return 0, fmt.Errorf("doristest: version %q is not of the form 2.1.7", text)
	}
	v := (version(major)*1000+version(minor))*1000 + version(patch)
	if v < v2_0 {
		return 0, unsupported("Doris %s: the oldest release is 2.0.0", text)
	}
	return v, nil
}

// versionComment returns @@version_comment.
func (c *Cluster) versionComment() string {
	name, mode := "Doris", ""
	if c.version >= v4_0 {
		name = "doris"
	}
	if c.opts.Cloud {
		mode = " (Cloud Mode)"
	}
	return fmt.Sprintf("%s version doris-%s-rc01-doristest%s", name, c.opts.Version, mode)
}

// maxString returns the most bytes that a STRING column takes.
func (v version) maxString() int {
	if v >= v4_0 {
		return 10 << 20
	}
	return 1 << 20
}
