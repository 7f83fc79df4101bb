package connector

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"regexp"
	"strings"
	"unicode"
)

var (
	// ErrInDoubt means that a load may or may not have been committed. Sending
	// it again under the same label is safe while Doris remembers labels.
	ErrInDoubt = errors.New("outcome in doubt")
	// ErrLabelsHidden means that the user may not ask for a label's state. Over
	// MySQL that takes LOAD on the whole database, and ADMIN on Doris 2.1 and 3.0.
	// Over HTTP it takes no privilege.
	ErrLabelsHidden = errors.New("this user may not look up labels over MySQL")

	errUnreachable = errors.New("cannot reach")
)

const maxQuotedBytes = 1000

// wrapping matches what Doris puts around a message: a status code and an
// error number before it, and a stack trace after.
var wrapping = regexp.MustCompile(`TStatus: |errCode = \d+, detailMessage = |(?s:\n\s*0#.*)`)

// quote makes text that came from a server fit to show: one short line, with no
// control characters and no password.
func (c *Config) quote(text string) string {
	if c.Password != "" {
		text = strings.ReplaceAll(text, c.Password, "***")
	}
	words := strings.FieldsFunc(wrapping.ReplaceAllString(text, ""), func(r rune) bool { return !unicode.IsPrint(r) || r == ' ' })
	if text = strings.Join(words, " "); len(text) > maxQuotedBytes {
		text = text[:maxQuotedBytes] + "..."
	}
	return strings.ToValidUTF8(text, "?")
}

// serverError is a failure that Doris reported.
type serverError struct {
	text string // to show
	said string // in Doris's own words, to match
}

func (e *serverError) Error() string { return e.text }

func (c *Config) serverError(place, said string) error {
	return &serverError{place + " says: " + c.quote(said), said}
}

func (c *Config) loginError(place, said string) error {
	text := fmt.Sprintf("%s refused user %q (check the password and privileges): %s", place, c.User, c.quote(said))
	return &serverError{text, "access denied"}
}

// serverMessage returns what Doris said, or nothing if err is not its report.
func serverMessage(err error) string {
	if report, ok := errors.AsType[*serverError](err); ok {
		return report.said
	}
	return ""
}

// networkError explains why an exchange with place, made under ctx, broke.
func (c *Config) networkError(ctx context.Context, place string, err error) error {
	var op *net.OpError
	switch {
	case errors.Is(ctx.Err(), context.Canceled):
		return ctx.Err()
	case errors.As(err, &op) && op.Op == "dial":
		return fmt.Errorf("%w %s: %w", errUnreachable, place, op.Err)
	case ctx.Err() != nil || os.IsTimeout(err):
		return fmt.Errorf("%s did not answer in time (%w)", place, context.DeadlineExceeded)
	case errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF):
		return fmt.Errorf("%s closed the connection", place)
	}
	// The text can hold part of a reply, and Doris's redirects hold the password.
	return fmt.Errorf("the connection to %s failed: %s", place, c.quote(userinfo.ReplaceAllString(err.Error(), "://")))
}

var userinfo = regexp.MustCompile(`://.*@`)

// permanent matches the failures that come before a commit and that a retry
// would only repeat. Doris's error codes do not tell them from the others.
var permanent = regexp.MustCompile(`(?i)filtered (rows|data)|DATA_QUALITY_ERROR|decode failed|INVALID_ARGUMENT|` +
	`unknown (data format|database|table|column)|body (size .* )?exceed|` +
	`access denied|command denied|NOT_AUTHORIZED|label format|no partition for|no default value|must use hll_hash`)

func isPermanent(err error) bool { return permanent.MatchString(serverMessage(err)) }
