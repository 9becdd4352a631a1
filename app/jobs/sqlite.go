package jobs

import (
	"context"
	"database/sql"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/pressly/goose/v3"
	"github.com/riverqueue/river/riverdriver"
	"github.com/riverqueue/river/riverdriver/riversqlite"
	_ "modernc.org/sqlite" // the "sqlite" driver
)

func openSQLite(ctx context.Context, dir string) (*database, error) {
	path, err := filepath.Abs(filepath.Join(dir, "poing.db"))
	if err != nil {
		return nil, err
	}
	// The history holds private code. SQLite gives its side files this one's mode.
	file, err := os.OpenFile(path, os.O_CREATE|os.O_RDWR, 0o600)
	if err != nil {
		return nil, fmt.Errorf("opening the database: %w", err)
	}
	file.Close()

	name := (&url.URL{Scheme: "file", Path: path}).String() + "?_pragma=busy_timeout(10000)"
	writer, err := sql.Open("sqlite", name+"&_txlock=immediate&_pragma=journal_mode(WAL)&_pragma=synchronous(FULL)"+
		"&_pragma=foreign_keys(ON)&_pragma=journal_size_limit(16777216)")
	if err != nil {
		return nil, err
	}
	writer.SetMaxOpenConns(1)
	reader, err := sql.Open("sqlite", name+"&_pragma=query_only(ON)")
	if err != nil {
		writer.Close()
		return nil, err
	}
	reader.SetMaxOpenConns(4)
	reader.SetConnMaxIdleTime(time.Minute)

	driver := localDriver{riversqlite.New(writer), make(chan string, 16)}
	db := &database{
		writer: writer, reader: reader, driver: driver, dialect: goose.DialectSQLite3,
		types:    strings.NewReplacer("{{serial}}", "INTEGER PRIMARY KEY AUTOINCREMENT", "{{bytes}}", "BLOB"),
		begin:    func(ctx context.Context) (*sql.Tx, error) { return writer.BeginTx(ctx, nil) },
		announce: driver.announce,
		close:    func() { reader.Close(); writer.Close() },
	}
	if err := db.migrate(ctx); err != nil {
		db.close()
		return nil, fmt.Errorf("opening the database %s: %w", path, err)
	}
	return db, nil
}

// localDriver is River's SQLite driver for a database with one process. River
// would find new jobs by reading a table every 50 ms; this tells it at once.
type localDriver struct {
	*riversqlite.Driver
	inserted chan string
}

func (d localDriver) announce(queue string) {
	select {
	case d.inserted <- queue:
	default: // nobody is listening yet; River looks for jobs when it starts
	}
}

func (localDriver) SupportsListenNotify() bool { return false }

func (d localDriver) GetListener(params *riverdriver.GetListenenerParams) riverdriver.Listener {
	return localListener{d.Driver.GetListener(params), d.inserted}
}

type localListener struct {
	riverdriver.Listener
	inserted <-chan string
}

func (l localListener) WaitForNotification(ctx context.Context) (*riverdriver.Notification, error) {
	select {
	case queue := <-l.inserted:
		return &riverdriver.Notification{Topic: "river_insert", Payload: fmt.Sprintf(`{"queue":%q}`, queue)}, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}
