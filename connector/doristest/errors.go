package doristest

import (
	"errors"
	"fmt"
	"slices"
	"sync"
)

// Violations describes what clients have done that a real server would have
// mishandled in silence. Repeats are left out, as is all after the first 100.
func (c *Cluster) Violations() []string {
	c.violations.mu.Lock()
	defer c.violations.mu.Unlock()
	return slices.Clone(c.violations.list)
}

const maxViolations = 100

type violations struct {
	mu   sync.Mutex
	list []string
}

func (v *violations) addf(format string, args ...any) {
	text := fmt.Sprintf(format, args...)
	v.mu.Lock()
	defer v.mu.Unlock()
	if len(v.list) < maxViolations && !slices.Contains(v.list, text) {
		v.list = append(v.list, text)
	}
}

// note records err if it is a hazard.
func (v *violations) note(err error) {
	if _, ok := errors.AsType[hazard](err); ok {
		v.addf("%v", err)
	}
}

// A hazard is an error that is also a violation: the cluster refuses what a
// real server might have taken and got wrong.
type hazard string

func (h hazard) Error() string { return string(h) }

func unsupported(format string, args ...any) error {
	return fmt.Errorf("doristest does not support "+format, args...)
}

// dorisErrorf returns an error in Doris's words. Clients match on them, so they
// keep their capitals and full stops.
func dorisErrorf(format string, args ...any) error { return fmt.Errorf(format, args...) }

// detailPrefix starts every message that comes from the frontend's Java code.
const detailPrefix = "errCode = 2, detailMessage = "

// An sqlError is one of the few errors whose MySQL code is not 1105.
type sqlError struct {
	code        uint16
	state, text string
}

func (e *sqlError) Error() string { return e.text }

// A backendError has one of the backend's own status codes. Any other error is
// reported as the frontend's.
type backendError struct {
	code string
	error
}

func (e backendError) Unwrap() error { return e.error }

func invalidArgument(err error) error { return backendError{"INVALID_ARGUMENT", err} }

// A deniedError names a privilege that the account lacks.
type deniedError string

func (e deniedError) Error() string {
	return "Access denied; you need (at least one of) the (" + string(e) + ") privilege(s) for this operation"
}

// anyPrivilege is what it takes to see a table's definition.
const anyPrivilege = "SHOW"

func (c *Cluster) allow(privilege string) error {
	held := c.opts.Privileges
	if slices.Contains(held, "ADMIN") || slices.Contains(held, privilege) || privilege == anyPrivilege && len(held) > 0 {
		return nil
	}
	return deniedError(privilege)
}

func accessDenied(user string, hasPassword bool) string {
	using := "NO"
	if hasPassword {
		using = "YES"
	}
	return fmt.Sprintf("Access denied for user '%s@127.0.0.1' (using password: %s)", user, using)
}
