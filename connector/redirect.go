package connector

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
)

// maxBackendTries is how many backends a frontend is asked for, while those that
// it names cannot be reached.
const maxBackendTries = 3

// atBackend calls use with a backend for a request, and with others while use
// cannot reach them. Unless backends are configured, a frontend gets the request's
// headers, and no body, and names one.
func (h *httpProtocol) atBackend(ctx context.Context, r request, use func(node) error) (err error) {
	if len(h.backends.members) > 0 {
		for range h.backends.members {
			if err = use(h.backends.next()); !errors.Is(err, errUnreachable) {
				break
			}
		}
		return err
	}
	if r.header = r.header.Clone(); h.config.RedirectPolicy != "" {
		r.header["redirect-policy"] = []string{h.config.RedirectPolicy}
	}
	var tried []string
	for len(tried) < maxBackendTries {
		backend, unnamed := h.nameBackend(ctx, r)
		if unnamed != nil {
			return cmp.Or(err, unnamed)
		}
		if slices.Contains(tried, backend.origin.Host) {
			break
		}
		if err = use(backend); !errors.Is(err, errUnreachable) {
			return err
		}
		tried = append(tried, backend.origin.Host)
	}
	return fmt.Errorf("%w (a frontend named it; give the backends' addresses or an address map, or load by MySQL)", err)
}

func (h *httpProtocol) nameBackend(ctx context.Context, r request) (node, error) {
	answer, err := h.askFrontend(ctx, r)
	switch {
	case err != nil:
		return node{}, err
	case answer.status != http.StatusTemporaryRedirect:
		return node{}, h.refusal(answer)
	}
	return h.follow(ctx, answer, "backend")
}

var redirectSyntax = regexp.MustCompile(`^(https?://)([^/]*@)?([^/@]+)/api/`)

// follow returns the server that a frontend's 307 names, if that may have the
// password. The rest of the target is the path that was asked for.
func (h *httpProtocol) follow(ctx context.Context, r *reply, role string) (node, error) {
	refuse := func(format string, args ...any) (node, error) {
		return node{}, marked{fmt.Errorf("%s %s", r.from, fmt.Sprintf(format, args...)), errPermanent}
	}
	parts := redirectSyntax.FindStringSubmatch(r.location)
	if parts == nil {
		return refuse("sent a redirect that names no %s", role)
	}
	origin, err := h.config.parseOrigin(parts[1] + parts[3])
	if err != nil {
		return refuse("sent a redirect that names no %s", role)
	}
	switch mapped := h.translate(origin); {
	case origin.Scheme == "http" && r.from.origin.Scheme == "https":
		return refuse("redirects to %s, where the password would travel unencrypted", origin)
	case origin.Scheme != r.from.origin.Scheme:
		return refuse("takes only TLS: use the address %s", origin)
	case mapped != nil:
		return node{role, mapped}, nil
	case !strings.HasPrefix(parts[2], h.config.User+":") && !h.isMember(ctx, origin.Hostname(), role):
		// Doris writes the credentials into its redirects. A gateway, such as one
		// that sends strangers to a login page, does not.
		return refuse("redirects to %s, which is not known to belong to the cluster and gets no password; if it does belong, map its address to itself", origin)
	}
	return node{role, origin}, nil
}

func (h *httpProtocol) isMember(ctx context.Context, host, role string) bool {
	if slices.ContainsFunc(h.frontends.members, func(n node) bool { return strings.EqualFold(n.origin.Hostname(), host) }) {
		return true
	}
	if role != "backend" {
		return false
	}
	hosts, _ := h.backendHosts(ctx) // a list that cannot be had vouches for none
	return slices.Contains(hosts, host)
}

// backendHosts returns the registered host of each backend, alive or not.
func (h *httpProtocol) backendHosts(ctx context.Context) (hosts []string, err error) {
	var list struct{ Backends []struct{ IP string } }
	err = h.get(ctx, "/api/backends", &list)
	for _, backend := range list.Backends {
		hosts = append(hosts, backend.IP)
	}
	return hosts, err
}

// parseAddressMap returns the targets by host, or host and port. A target has a
// scheme only if it was given one.
func (c *Config) parseAddressMap() (map[string]*url.URL, error) {
	targets := map[string]*url.URL{}
	for _, entry := range c.AddressMap {
		left, right, _ := strings.Cut(entry, "=")
		from, badFrom := c.parseOrigin(left)
		to, badTo := c.parseOrigin(right)
		if err := cmp.Or(badFrom, badTo); err != nil {
			return nil, fmt.Errorf("an entry of the address map is FROM=TO, as in 10.0.0.7:8040=be1:18040: %w", err)
		}
		if !strings.Contains(right, "://") {
			to.Scheme = ""
		}
		targets[strings.ToLower(net.JoinHostPort(from.Hostname(), from.Port()))] = to
	}
	return targets, nil
}

// translate returns what the address map makes of an origin, or nil.
func (h *httpProtocol) translate(origin *url.URL) *url.URL {
	host := strings.ToLower(origin.Hostname())
	to := cmp.Or(h.mapped[net.JoinHostPort(host, origin.Port())], h.mapped[net.JoinHostPort(host, "")])
	if to == nil {
		return nil
	}
	return &url.URL{Scheme: cmp.Or(to.Scheme, origin.Scheme), Host: net.JoinHostPort(to.Hostname(), cmp.Or(to.Port(), origin.Port()))}
}
