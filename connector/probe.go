package connector

import (
	"context"
	"fmt"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// oldestRelease is the first that takes hll_from_base64 in a Stream Load.
const oldestRelease = "2.1.5"

// Probe finds out, without opening a transaction, whether the cluster can take the
// loader's rows: its release, the functions that decode sketches and, for Stream
// Load, the user's privilege and the way to a backend.
func (l *Loader) Probe(ctx context.Context) error {
	c := l.client
	return c.retrying(ctx, func() error {
		if c.mysql != nil {
			if err := c.mysql.probe(ctx, l.columns); err != nil {
				return err
			}
		}
		if l.inSQL {
			return nil
		}
		return c.http.atBackend(ctx, c.http.loadRequest(l, Batch{Label: "probe"}), func(backend node) error {
			_, err := c.http.ask(ctx, backend, request{method: http.MethodGet, path: "/api/health"})
			return err
		})
	})
}

func (m *mysqlProtocol) probe(ctx context.Context, columns []*Column) error {
	version, err := m.version(ctx)
	if err != nil {
		return err
	}
	if number := release.FindStringSubmatch(version); number != nil && isTooOld(number[1]) {
		return marked{fmt.Errorf("the cluster runs Doris %s, but loading needs %s or later", number[1], oldestRelease), errPermanent}
	}
	// Builds of one's own and vendors' releases have other numbers.
	for _, f := range []form{bitmapForm, hllForm} {
		if !slices.ContainsFunc(columns, func(c *Column) bool { return formOf(c.Type) == f }) {
			continue
		}
		_, err := m.query(ctx, probeSQL(f))
		if strings.Contains(serverMessage(err), f.decoder()) {
			return marked{fmt.Errorf("the cluster lacks %s, which Doris has from %s on: %w", f.decoder(), oldestRelease, err), errPermanent}
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// IsCloud reports whether the cluster keeps its data in shared storage. Its labels
// are then forgotten by age alone, and not strictly oldest first.
func (c *Client) IsCloud(ctx context.Context) (bool, error) {
	version, err := c.mysql.version(ctx)
	return strings.Contains(version, "(Cloud Mode)"), err
}

func (m *mysqlProtocol) version(ctx context.Context) (string, error) {
	rows, err := m.query(ctx, versionSQL)
	if len(rows) == 0 {
		return "", err
	}
	return strings.Join(slices.Collect(maps.Values(rows[0])), ""), nil
}

var release = regexp.MustCompile(`\bdoris-(\d+\.\d+\.\d+)`)

// isTooOld takes 0.0.0, the number of a build from the main branch, as new.
func isTooOld(number string) bool {
	return number != "0.0.0" && slices.CompareFunc(strings.Split(number, "."), strings.Split(oldestRelease, "."), func(a, b string) int {
		x, _ := strconv.Atoi(a)
		y, _ := strconv.Atoi(b)
		return x - y
	}) < 0
}
