package thumbnail

import (
	"errors"
	"os/exec"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestOnlyCrashesAndSIGKILLArePermanentErrors(t *testing.T) {
	for signal, isPermanent := range map[string]bool{"SEGV": true, "ABRT": true, "KILL": true, "TERM": false} {
		err := classifyChildError(t.Context(), exec.Command("sh", "-c", "ulimit -c 0; kill -"+signal+" $$").Run())
		require.Equal(t, isPermanent, !errors.Is(err, errChildProcess), signal)
	}
	require.ErrorIs(t, classifyChildError(t.Context(), exec.Command("./no-such-program").Run()), errChildProcess)
}
