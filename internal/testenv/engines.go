package testenv

import (
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

// MeilisearchKey is the master key of the test Meilisearch.
const MeilisearchKey = "test-master-key-0123456789"

// StartMeilisearch runs the program that $AFTERSAVE_TEST_MEILISEARCH names until the test ends,
// and skips the test when that is not set.
func StartMeilisearch(t testing.TB) *Server {
	server, _, program := prepareEngine(t, "AFTERSAVE_TEST_MEILISEARCH", "/health")
	server.command = []string{
		program, "--no-analytics", "--http-addr", server.Addr, "--master-key", MeilisearchKey, "--log-level", "WARN",
	}
	require.NoError(t, server.Start())
	return server
}

// StartOpenSearch is like StartMeilisearch, for the conda environment that $AFTERSAVE_TEST_OPENSEARCH names.
func StartOpenSearch(t testing.TB) *Server {
	const readyPath = "/_cluster/health?wait_for_status=yellow"
	server, port, prefix := prepareEngine(t, "AFTERSAVE_TEST_OPENSEARCH", readyPath)
	home := filepath.Join(prefix, "libexec", "opensearch")
	configDirectory := filepath.Join(server.directory, "config")
	require.NoError(t, os.MkdirAll(filepath.Join(home, "plugins"), 0o755))
	require.NoError(t, os.CopyFS(configDirectory, os.DirFS(filepath.Join(home, "config"))))
	// OpenSearch refuses to run as root.
	if os.Getuid() == 0 {
		require.NoError(t, exec.Command("chown", "-R", "nobody", server.directory, filepath.Join(home, "logs")).Run())
		server.command = []string{"setpriv", "--reuid=nobody", "--regid=nogroup", "--clear-groups"}
	}
	transportAddress, err := FindFreeAddress()
	require.NoError(t, err)
	_, transportPort, _ := net.SplitHostPort(transportAddress)
	server.command = append(server.command,
		"env",
		"OPENSEARCH_PATH_CONF="+configDirectory,
		"OPENSEARCH_JAVA_HOME="+filepath.Join(prefix, "lib", "jvm"),
		// The optimizing compiler would double the CPU time of a start.
		"OPENSEARCH_JAVA_OPTS=-Xms512m -Xmx512m -XX:TieredStopAtLevel=1",
		filepath.Join(home, "bin", "opensearch"),
		"-Ediscovery.type=single-node",
		"-Enetwork.host=127.0.0.1",
		"-Ehttp.port="+port,
		"-Etransport.port="+transportPort,
		"-Epath.data="+filepath.Join(server.directory, "data"),
		"-Epath.logs="+filepath.Join(server.directory, "logs"),
		"-Ecluster.routing.allocation.disk.threshold_enabled=false",
	)
	require.NoError(t, server.Start())
	return server
}

// prepareEngine returns a server that is ready when readyPath responds with 200, and the value of variable.
func prepareEngine(t testing.TB, variable, readyPath string) (server *Server, port, value string) {
	value = os.Getenv(variable)
	if value == "" {
		Skip(t, "needs $"+variable+", which `make test-servers` sets")
	}
	server, port, err := newServer()
	require.NoError(t, err)
	t.Cleanup(server.Close)
	server.checkReady = func() error {
		response, err := http.Get("http://" + server.Addr + readyPath)
		if err != nil {
			return err
		}
		defer response.Body.Close()
		if response.StatusCode != http.StatusOK {
			return fmt.Errorf("%s responded with %s", readyPath, response.Status)
		}
		return nil
	}
	return server, port, value
}
