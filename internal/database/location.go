package database

import (
	"context"
	"crypto/sha256"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"

	"github.com/go-sql-driver/mysql"
)

// location identifies where a process finds its database, by fingerprints that a backup does not carry.
// The database stores the fingerprints of its locations, so a process that shares none with it has a copy.
type location struct {
	// server identifies the MySQL server or cluster, or the SQLite file, whichever address reaches it.
	server string
	// addresses identify how this process reaches the database, whichever server responds.
	addresses []string
}

func (l location) listFingerprints() []string {
	return append([]string{l.server}, l.addresses...)
}

func computeFingerprint(parts ...string) string {
	digest := sha256.Sum256([]byte(strings.Join(parts, "\x00")))
	return fmt.Sprintf("%x", digest[:16])
}

// identifyMachine returns a name of this machine or container.
func identifyMachine() string {
	hostname, _ := os.Hostname()
	return hostname + " " + readMachineID()
}

// readMachineID returns an empty string on macOS and in most containers.
func readMachineID() string {
	machineID, _ := os.ReadFile("/etc/machine-id")
	return string(machineID)
}

// identifyFile returns a value that survives a rename of path and a new container on the same volume,
// and that differs for a copy.
func identifyFile(path string) (string, error) {
	inode, birthTime, err := statInode(path)
	if err != nil {
		return "", fmt.Errorf("stat %s: %w", path, err)
	}
	return fmt.Sprint(inode, birthTime, readMachineID()), nil
}

func locateSQLite(path string) (location, error) {
	file, err := identifyFile(path)
	if err != nil {
		return location{}, err
	}
	// A symbolic link, such as "current", can be pointed at another installation.
	realPath, err := filepath.EvalSymlinks(path)
	if err != nil {
		return location{}, fmt.Errorf("resolve the database path: %w", err)
	}
	address := computeFingerprint("path", realPath, identifyMachine())
	return location{server: computeFingerprint("file", file), addresses: []string{address}}, nil
}

// listMySQLAddresses returns the address fingerprints of dsn. An address such as 127.0.0.1 or "mysql" names
// a different server on each machine, so it counts only together with the machine or with dataDirectory,
// which outlives a container.
func listMySQLAddresses(dsn *mysql.Config, dataDirectory string) []string {
	if !isMachineRelative(dsn) {
		return []string{computeFingerprint("address", dsn.Addr, dsn.DBName)}
	}
	addresses := []string{computeFingerprint("address", dsn.Addr, dsn.DBName, identifyMachine())}
	if directory, err := identifyFile(dataDirectory); err == nil {
		addresses = append(addresses, computeFingerprint("address", dsn.Addr, dsn.DBName, directory))
	}
	return addresses
}

func isMachineRelative(dsn *mysql.Config) bool {
	host, _, err := net.SplitHostPort(dsn.Addr)
	if err != nil {
		return true // The address is the path of a Unix socket.
	}
	if ip := net.ParseIP(host); ip != nil {
		return ip.IsLoopback() || ip.IsUnspecified()
	}
	return !strings.Contains(host, ".") || strings.HasSuffix(host, ".docker.internal")
}

// identifyMySQLServer returns the fingerprint of the schema on the server that responds now.
// All members of a Galera cluster or a replication group share one.
func (db *DB) identifyMySQLServer(ctx context.Context) (string, error) {
	values := map[string]string{}
	for _, query := range []string{
		"SHOW GLOBAL STATUS WHERE Variable_name = 'wsrep_cluster_state_uuid'",
		`SHOW GLOBAL VARIABLES WHERE Variable_name IN
			('group_replication_group_name', 'server_uuid', 'server_uid', 'hostname', 'port', 'datadir')`,
	} {
		var variables []struct {
			Name  string `db:"Variable_name"`
			Value string `db:"Value"`
		}
		if err := db.SelectContext(ctx, &variables, query); err != nil {
			return "", fmt.Errorf("identify the database server: %w", err)
		}
		for _, variable := range variables {
			values[variable.Name] = variable.Value
		}
	}
	cluster := values["wsrep_cluster_state_uuid"] + values["group_replication_group_name"]
	if strings.Trim(cluster, "0-") != "" {
		return computeFingerprint("cluster", cluster, db.schema), nil
	}
	// MySQL has server_uuid. MariaDB has server_uid, which it derives from a MAC address.
	serverID := values["server_uuid"] + values["server_uid"]
	address := values["hostname"] + ":" + values["port"]
	return computeFingerprint("server", serverID, address, values["datadir"], db.schema), nil
}
