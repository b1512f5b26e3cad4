package postgres_test

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/hookwell/hookwell/internal/postgres"
	"github.com/hookwell/hookwell/internal/postgres/pgtest"
)

// parentVariable turns the test binary into a parent that runs a server in the named folder until it is killed.
const parentVariable = "POSTGRES_TEST_PARENT"

func TestMain(m *testing.M) {
	if dir := os.Getenv(parentVariable); dir != "" {
		server, err := postgres.Start(context.Background(), dir)
		if err != nil {
			panic(err)
		}
		fmt.Println(server.URL())
		<-server.Done()
		return
	}
	pgtest.Main(m)
}

func TestCommittedRowsSurviveStopAndKill(t *testing.T) {
	t.Parallel()
	server := pgtest.NewServer(t)
	query(t, server.URL(), "CREATE TABLE notes AS SELECT 'before the stop' AS note")
	server.Stop()
	server.Start()
	query(t, server.URL(), "INSERT INTO notes VALUES ('before the kill')")
	server.Kill()
	server.Start()

	if got := query(t, server.URL(), "SELECT count(*) FROM notes"); got != "2" {
		t.Errorf("%s rows survived, want 2", got)
	}
}

func TestStartRecoversFromAKilledParent(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()

	parent, _ := startParent(t, dir)
	waitFor(t, "initdb to be under way", func() bool {
		_, err := os.Stat(filepath.Join(dir, "data.new", "global", "pg_control"))
		return err == nil
	})
	kill(t, parent)

	parent, awaitURL := startParent(t, dir)
	databaseURL := awaitURL()
	query(t, databaseURL, "CREATE TABLE notes AS SELECT 'kept' AS note")
	if _, err := postgres.Start(t.Context(), dir); !errors.Is(err, postgres.ErrInUse) {
		t.Fatalf("a second start gave %v, want ErrInUse", err)
	}
	kill(t, parent)
	if runtime.GOOS == "linux" {
		waitFor(t, "the server to end with its parent", func() bool {
			_, err := os.Stat(filepath.Join(dir, "data", "postmaster.pid"))
			return errors.Is(err, os.ErrNotExist)
		})
	}

	if !postgres.Owns(dir, databaseURL) || postgres.Owns(dir, pgtest.Database(t)) {
		t.Error("Owns does not tell the folder's URL from another server's")
	}
	start(t, dir)
	if got := query(t, databaseURL, "SELECT note FROM notes"); got != "kept" {
		t.Errorf("the row is %q, want kept", got)
	}
}

// As root this also shows that a borrowed account gets in under a folder that is closed to it.
func TestServerIsPrivateAndDurable(t *testing.T) {
	t.Parallel()
	private := t.TempDir()
	must(t, os.Chmod(private, 0o700))
	server := start(t, filepath.Join(private, "a folder's name"))

	for setting, want := range map[string]string{
		"listen_addresses": "127.0.0.1", "unix_socket_directories": "", "fsync": "on", "synchronous_commit": "on", "max_connections": "300",
	} {
		if got := query(t, server.URL(), "SHOW "+setting); got != want {
			t.Errorf("%s is %q, want %q", setting, got, want)
		}
	}

	config, err := pgconn.ParseConfig(server.URL())
	must(t, err)
	config.Password = "wrong"
	_, err = pgconn.ConnectConfig(t.Context(), config)
	if refusal, ok := errors.AsType[*pgconn.PgError](err); !ok || refusal.Code != "28P01" {
		t.Errorf("a wrong password gave %v, want invalid_password", err)
	}

	info, err := os.Stat(private)
	must(t, err)
	if info.Mode().Perm() != 0o700 {
		t.Errorf("the parent folder's mode became %v", info.Mode())
	}
}

func TestStartMovesOffATakenPort(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	first, err := postgres.Start(t.Context(), dir)
	must(t, err)
	must(t, syscall.Kill(first.PID(), syscall.SIGKILL))
	<-first.Done()
	if err := first.Err(); !strings.Contains(err.Error(), "killed") {
		t.Errorf("the death is reported as %q", err)
	}
	first.Stop()
	address, err := url.Parse(first.URL())
	must(t, err)
	var squatter net.Listener
	waitFor(t, "the port to be free", func() bool {
		squatter, err = new(net.ListenConfig).Listen(t.Context(), "tcp", address.Host)
		return err == nil
	})
	defer squatter.Close()

	second := start(t, dir)
	if got := query(t, second.URL(), "SHOW port"); got == address.Port() {
		t.Errorf("the server claims port %s, which is taken", got)
	}
}

func TestDataOfAMissingVersionIsLeftAlone(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	versionFile := filepath.Join(dir, "data", "PG_VERSION")
	must(t, os.Mkdir(filepath.Dir(versionFile), 0o700))
	must(t, os.WriteFile(versionFile, []byte("99\n"), 0o600))

	_, err := postgres.Start(t.Context(), dir)
	if err == nil || !strings.Contains(err.Error(), "needs PostgreSQL 99") {
		t.Errorf("got %v, want the version that the data needs", err)
	}
	_, err = os.Stat(versionFile)
	must(t, err)
}

func TestEachTestDatabaseStartsEmpty(t *testing.T) {
	t.Parallel()
	query(t, pgtest.Database(t), "CREATE TABLE notes ()")
	if got := query(t, pgtest.Database(t), "SELECT count(*) FROM pg_tables WHERE tablename = 'notes'"); got != "0" {
		t.Error("one database sees another's table")
	}
}

func start(t *testing.T, dir string) *postgres.Server {
	t.Helper()
	server, err := postgres.Start(t.Context(), dir)
	must(t, err)
	t.Cleanup(server.Stop)
	return server
}

func startParent(t *testing.T, dir string) (parent *exec.Cmd, awaitURL func() string) {
	t.Helper()
	parent = exec.CommandContext(t.Context(), os.Args[0])
	parent.Env = append(os.Environ(), parentVariable+"="+dir)
	parent.Stderr = os.Stderr
	stdout, err := parent.StdoutPipe()
	must(t, err)
	must(t, parent.Start())
	return parent, func() (databaseURL string) {
		_, err := fmt.Fscanln(stdout, &databaseURL)
		must(t, err)
		return databaseURL
	}
}

func kill(t *testing.T, cmd *exec.Cmd) {
	t.Helper()
	must(t, cmd.Process.Kill())
	_ = cmd.Wait()
}

// query runs one statement and returns the first value that it gives, if any, as text.
func query(t *testing.T, databaseURL, statement string) string {
	t.Helper()
	conn, err := pgconn.Connect(t.Context(), databaseURL)
	must(t, err)
	defer conn.Close(t.Context())
	results, err := conn.Exec(t.Context(), statement).ReadAll()
	must(t, err)
	if len(results[0].Rows) == 0 {
		return ""
	}
	return string(results[0].Rows[0][0])
}

func waitFor(t *testing.T, what string, condition func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !condition(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting for %s", what)
		}
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
