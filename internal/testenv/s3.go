package testenv

import (
	"bytes"
	"context"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"
	"github.com/stretchr/testify/require"
)

// These are the only credentials that the test S3 server accepts.
const (
	S3Key    = "test-key"
	S3Secret = "test-secret"
)

// S3 is a SeaweedFS on loopback with one bucket, "shop".
type S3 struct{ *Server }

// URL is the --storage value for "BUCKET[/PREFIX]".
func (s S3) URL(path string) string {
	return fmt.Sprintf("s3://%s:%s@%s?endpoint=http://%s", S3Key, S3Secret, path, s.Addr)
}

// StartS3 runs SeaweedFS until the test ends, and skips the test when it is not installed.
func StartS3(t testing.TB) S3 {
	weed, err := FindProgram("weed")
	if err != nil {
		Skip(t, "needs SeaweedFS's weed on PATH")
	}
	server, port, err := newServer()
	require.NoError(t, err)
	t.Cleanup(server.Close)
	config := filepath.Join(server.directory, "s3.json")
	require.NoError(t, os.WriteFile(config, fmt.Appendf(
		nil,
		`{"identities": [{"name": "test", "credentials": [{"accessKey": %q, "secretKey": %q}],
"actions": ["Admin", "Read", "Write", "List"]}]}`,
		S3Key,
		S3Secret,
	), 0o600))
	server.command = []string{
		weed,
		"server",
		"-dir=" + server.directory,
		"-ip=127.0.0.1",
		"-ip.bind=127.0.0.1",
		"-master.telemetry=false",
		"-master.peers=none",
		"-master.volumeSizeLimitMB=256",
		"-volume.max=32",
		"-filer.localSocket=" + filepath.Join(
			server.directory,
			"filer.sock",
		),
		"-s3.localSocket=" + filepath.Join(server.directory, "s3.sock"),
		"-s3",
		"-s3.config=" + config,
		"-s3.port=" + port,
		"-s3.port.iceberg=0",
	}
	const portFlags = "master.port master.port.grpc volume.port volume.port.grpc " +
		"filer.port filer.port.grpc s3.port.grpc"
	for flag := range strings.FieldsSeq(portFlags) {
		addr, err := FindFreeAddress()
		require.NoError(t, err)
		_, free, _ := net.SplitHostPort(addr)
		server.command = append(server.command, "-"+flag+"="+free)
	}
	client, err := minio.New(
		server.Addr,
		&minio.Options{Creds: credentials.NewStaticV4(S3Key, S3Secret, ""), Region: "us-east-1", MaxRetries: 1},
	)
	require.NoError(t, err)
	server.checkReady = func() error {
		ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
		defer cancel()
		_ = client.MakeBucket(ctx, "shop", minio.MakeBucketOptions{}) // Only the result of PutObject counts.
		_, err := client.PutObject(
			ctx,
			"shop",
			"ready",
			bytes.NewReader(make([]byte, 1<<20)),
			1<<20,
			minio.PutObjectOptions{},
		)
		return err
	}
	require.NoError(t, server.Start())
	return S3{server}
}
