package connector

import (
	"context"
	"crypto/tls"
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
	// ErrNoTable means that the database has no table of the name.
	ErrNoTable = errors.New("no such table")
	// ErrDenied means that the password is wrong, or that the user lacks a privilege.
	ErrDenied = errors.New("access denied")
	// ErrNoPartition means that a load had a row that belongs in no partition, or
	// in none of those that it named.
	ErrNoPartition = errors.New("no partition for a row")
	// ErrNoTwoPhase means that a table takes no load in two phases, as in cloud
	// mode if it merges on write.
	ErrNoTwoPhase = errors.New("two phases are not supported")
	// ErrNeedsSQL means that a client without a MySQL address was asked for what
	// only SQL can do.
	ErrNeedsSQL = errors.New("that needs a frontend's MySQL address, such as fe:9030")

	errUnreachable = errors.New("cannot reach")
	errPermanent   = errors.New("a retry would fail too")
)

// marked is an error that is also of a kind, which its text does not repeat.
type marked struct {
	error
	kind error
}

func (e marked) Unwrap() []error { return []error{e.error, e.kind} }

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

var wordings = map[error]*regexp.Regexp{
	ErrNoTable:     regexp.MustCompile(`(?i)unknown table|table not found|table \S+ does not exist`),
	ErrDenied:      regexp.MustCompile(`(?i)access denied|command denied|NOT_AUTHORIZED`),
	ErrNoPartition: regexp.MustCompile(`no partition for`),
	ErrNoTwoPhase:  regexp.MustCompile(`(?i)2pc is unsupported`),
}

func (e *serverError) Is(kind error) bool {
	for known, wording := range wordings {
		if kind == known {
			return wording.MatchString(e.said)
		}
	}
	return false
}

func (c *Config) serverError(place, said string, details ...string) error {
	text := place + " says: " + c.quote(said)
	for _, r := range remedies {
		if r.failure.MatchString(said) {
			text += " (" + r.remedy + ")"
		}
	}
	for _, line := range details {
		text, said = text+"\n  "+c.quote(line), said+"\n"+line
	}
	return &serverError{text, said}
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
	dial, undialled := errors.AsType[*dialError](err)
	distrust, distrusted := errors.AsType[*tls.CertificateVerificationError](err)
	switch {
	case errors.Is(context.Cause(ctx), errStalled):
		return fmt.Errorf("%s made no progress for %v (%w)", place, c.stallTimeout(), context.DeadlineExceeded)
	case errors.Is(ctx.Err(), context.Canceled):
		return ctx.Err()
	case undialled:
		err = dial.error
		if op, ok := errors.AsType[*net.OpError](err); ok {
			err = op.Err
		}
		return fmt.Errorf("%w %s: %w", errUnreachable, place, err)
	case distrusted:
		return marked{fmt.Errorf("the certificate of %s is not trusted: %s", place, c.quote(distrust.Err.Error())), errPermanent}
	case strings.Contains(err.Error(), "malformed HTTP"):
		return fmt.Errorf("%s does not speak HTTP; is that its MySQL port?", place)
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
	`access denied|command denied|NOT_AUTHORIZED|label format|2pc is unsupported|no partition for|no default value|must use hll_hash|too many segments`)

func isPermanent(err error) bool {
	return errors.Is(err, errPermanent) || errors.Is(err, ErrLabelsHidden) || permanent.MatchString(serverMessage(err))
}

// remedies tell what to do about failures that Doris words obscurely.
var remedies = []struct {
	failure *regexp.Regexp
	remedy  string
}{
	{regexp.MustCompile(`must use hll_hash`), "loading a finished HLL needs Doris " + oldestRelease + " or later"},
	{regexp.MustCompile(`(?i)too many segments|body (size .* )?exceed`), "the batch is too large: choose a smaller batch size"},
}
