package testenv

import (
	"flag"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

// CheckProperty checks a property on the same cases every time, unless -rapid.seed asks for others.
// It sets the library's flags, so it must not run in a parallel test.
func CheckProperty(t *testing.T, cases int, property func(*rapid.T)) {
	t.Helper()
	if flag.Lookup("rapid.seed").Value.String() == "0" {
		require.NoError(t, flag.Set("rapid.seed", "20270102"))
		defer func() { _ = flag.Set("rapid.seed", "0") }()
		require.NoError(t, flag.Set("rapid.checks", strconv.Itoa(cases)))
	}
	rapid.Check(t, property)
}
