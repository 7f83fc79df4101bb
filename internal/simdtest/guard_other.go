//go:build !unix

package simdtest

import "testing"

func guardedBytes(_ testing.TB, n int) []byte { return make([]byte, n) }
