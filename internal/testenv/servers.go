package testenv

import (
	"cmp"
	"context"
	"database/sql"
	"fmt"
	"net"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"

	"github.com/go-sql-driver/mysql"
	"github.com/redis/go-redis/v9"
)

// StartMySQL starts an empty MariaDB, or the MySQL whose mysqld $AFTERSAVE_TEST_MYSQLD names.
// Its root user has no password. flags override the default ones.
func StartMySQL(flags ...string) (*Server, error) {
	account, err := user.Current()
	if err != nil {
		return nil, err
	}
	server, port, err := newServer()
	if err != nil {
		return nil, err
	}
	common := []string{
		"--no-defaults",
		"--datadir=" + filepath.Join(server.directory, "db"),
		"--user=" + account.Username,
		"--tmpdir=" + server.directory,
	}
	serverProgram := os.Getenv("AFTERSAVE_TEST_MYSQLD")
	install := exec.Command(serverProgram, append(common, "--initialize-insecure")...)
	if serverProgram == "" {
		if serverProgram, err = FindProgram("mariadbd"); err != nil {
			server.Close()
			return nil, err
		}
		install = exec.Command(
			"mariadb-install-db",
			append(common, "--auth-root-authentication-method=normal", "--skip-test-db")...)
	}
	if output, err := install.CombinedOutput(); err != nil {
		server.Close()
		return nil, fmt.Errorf("%s: %w\n%s", install.Path, err, output)
	}
	server.command = append(
		append([]string{serverProgram}, common...),
		"--bind-address=127.0.0.1",
		"--port="+port,
		"--socket="+filepath.Join(
			server.directory,
			"sock",
		),
		"--loose-mysqlx=OFF",
		"--skip-log-bin",
		"--performance-schema=OFF",
		"--max-connections=1000",
		"--innodb-buffer-pool-size=512M",
	)
	server.command = append(server.command, flags...)
	server.checkReady = func() error { return ExecAsRoot(server.Addr, "DO 1") }
	return server.startOrClose()
}

// ExecAsRoot runs statements as root on the MySQL at addr.
func ExecAsRoot(addr string, statements ...string) error {
	config := mysql.NewConfig()
	config.User = "root"
	config.Net = "tcp"
	config.Addr = addr
	config.Logger = &mysql.NopLogger{}
	connector, err := mysql.NewConnector(config)
	if err != nil {
		return err
	}
	root := sql.OpenDB(connector)
	defer root.Close()
	for _, statement := range statements {
		if _, err := root.Exec(statement); err != nil {
			return err
		}
	}
	return nil
}

// StartRedis starts an empty Redis, or the server that $AFTERSAVE_TEST_REDIS_SERVER names.
// config holds further lines of its configuration file; flags follow that file's name.
func StartRedis(config string, flags ...string) (*Server, error) {
	serverProgram, err := FindProgram(cmp.Or(os.Getenv("AFTERSAVE_TEST_REDIS_SERVER"), "redis-server"))
	if err != nil {
		return nil, err
	}
	server, port, err := newServer()
	if err != nil {
		return nil, err
	}
	file := filepath.Join(server.directory, "redis.conf")
	if err := os.WriteFile(
		file,
		fmt.Appendf(nil, "bind 127.0.0.1\nport %s\nsave \"\"\n%s\n", port, config),
		0o600,
	); err != nil {
		server.Close()
		return nil, err
	}
	server.command = append([]string{serverProgram, file}, flags...)
	server.checkReady = func() error {
		// A plain dial comes first, because the Redis client would print each connection error.
		conn, err := net.Dial("tcp", server.Addr)
		if err != nil {
			return err
		}
		defer conn.Close()
		client := redis.NewClient(&redis.Options{Addr: server.Addr, MaxRetries: -1, DialerRetries: 1})
		defer client.Close()
		return client.Ping(context.Background()).Err()
	}
	return server.startOrClose()
}
