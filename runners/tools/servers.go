package tools

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"poing/runners/sandbox"
)

// server is a database. Its scripts find their programs on the PATH, the port
// in $PORT, the statements that set it up in $SETUP, and a folder in $DATA. That
// folder is in the home, so what an install step stores is there for the checks.
type server struct {
	packages []string
	clients  string // the programs that commands get
	seed     string // makes an empty database in $SET/seed, once
	start    string
	ready    string

	port  string
	ports string // the variable that chooses another
	host  string // the variable that tells clients to use TCP, if they need one
	setup func(getenv func(string) string) string
}

const mysqlOptions = `--no-defaults --skip-log-bin --performance-schema=OFF --innodb-use-native-aio=0 --innodb-flush-log-at-trx-commit=2 --loose-innodb-redo-log-capacity=8M --loose-mysqlx=0`

var servers = map[string]server{
	"postgresql": {
		packages: []string{"postgresql"},
		clients:  "psql createdb createuser dropdb dropuser pg_dump pg_restore pg_isready",
		seed:     `initdb --username postgres --auth trust --encoding UTF8 --locale C.UTF-8 --no-sync "$SET/seed"`,
		start: `chmod 700 "$DATA"
rm -f "$DATA/postmaster.pid"
[ -z "$FRESH" ] || printf '%s' "$SETUP" | postgres --single -F -D "$DATA" postgres
printf 'local all all trust\nhost all poing all trust\nhost all all all %s\n' "$([ -n "$POSTGRES_PASSWORD" ] && echo "${POSTGRES_HOST_AUTH_METHOD:-md5}" || echo trust)" >"$DATA/pg_hba.conf"
exec postgres -F -D "$DATA" -p "$PORT" -h localhost -k /tmp`,
		ready: `pg_isready --quiet --host 127.0.0.1 --port "$PORT"`,
		port:  "5432", ports: "PGPORT", host: "PGHOST", setup: postgresSetup,
	},
	"mysql": {
		packages: []string{"mysql-server", "mysql-client"},
		clients:  "mysql mysqladmin mysqldump",
		seed:     `mysqld ` + mysqlOptions + ` --initialize-insecure --datadir "$SET/seed"`,
		start: `printf '%s' "$SETUP" >"$DATA.sql"
exec mysqld ` + mysqlOptions + ` --datadir "$DATA" --port "$PORT" --socket /tmp/mysql.sock --pid-file /tmp/mysql.pid --init-file "$DATA.sql"`,
		ready: `mysqladmin --no-defaults --host 127.0.0.1 --port "$PORT" ping`, // a refused login counts
		port:  "3306", ports: "MYSQL_TCP_PORT", setup: mysqlSetup,
	},
	"redis": {
		packages: []string{"redis-server"},
		clients:  "redis-cli",
		seed:     `mkdir "$SET/seed"`,
		start:    `exec redis-server --dir "$DATA" --port "$PORT" --save '' --requirepass "$REDIS_PASSWORD"`,
		ready:    `redis-cli -p "$PORT" ping`,
		port:     "6379", ports: "REDIS_PORT", setup: func(func(string) string) string { return "" },
	},
}

// CheckService reports whether text names a service, with or without a version.
func CheckService(text string) error {
	name, _, _ := strings.Cut(text, "=")
	if _, known := servers[name]; !known || Check(text) != nil {
		return fmt.Errorf("%q is not a service: write one of %s, or with a version, as in postgresql=16", text, strings.Join(slices.Sorted(maps.Keys(servers)), ", "))
	}
	return nil
}

func (s server) specs(version string) []string {
	var specs []string
	for _, name := range s.packages {
		specs = append(specs, strings.TrimSuffix(name+"="+version, "="))
	}
	return specs
}

// prepare finishes the server's toolset. Only its clients go on the PATH: the
// rest, such as its own openssl, would stand in front of the host's.
func (s server) prepare() string {
	return `mkdir bin
for name in ` + s.clients + `; do ln -s "../env/bin/$name" bin; done
PATH="$SET/env/bin:$PATH"
` + s.seed
}

// service returns the server in the toolset at path, and the variables that its clients need.
func (s server) service(name, path string, env []string) (sandbox.Service, []string, error) {
	settings := map[string]string{}
	for _, entry := range env {
		if key, value, _ := strings.Cut(entry, "="); slices.Contains(settingNames, key) {
			if strings.ContainsFunc(value, unicode.IsControl) {
				return sandbox.Service{}, nil, fmt.Errorf("%s holds a control character", key)
			}
			settings[key] = value
		}
	}
	port := cmp.Or(settings[s.ports], s.port)
	if number, err := strconv.Atoi(port); err != nil || number < 1024 || number > 65535 || number == sandbox.ProxyPort {
		return sandbox.Service{}, nil, fmt.Errorf("%s is %q: give %s a port from 1024 to 65535", s.ports, port, name)
	}
	vars := []string{s.ports + "=" + port}
	if s.host != "" {
		vars = append(vars, s.host+"=localhost")
	}
	const begin = `PATH="$SET/env/bin:/usr/bin:/bin" DATA="$HOME/.services/$NAME" FRESH=` + "\n"
	const fill = `[ -d "$DATA" ] || { mkdir -p "$HOME/.services"; cp -R "$SET/seed" "$DATA"; FRESH=1; }` + "\n"
	service := sandbox.Service{Name: name, Start: begin + fill + s.start, Ready: begin + s.ready, Env: []string{
		"NAME=" + name, "SET=" + path, "PORT=" + port, "SETUP=" + s.setup(func(key string) string { return settings[key] }),
	}}
	for _, key := range settingNames {
		if key != "PGPORT" && key != "MYSQL_TCP_PORT" {
			service.Env = append(service.Env, key+"="+settings[key])
		}
	}
	return service, vars, nil
}

var settingNames = strings.Fields(`POSTGRES_USER POSTGRES_PASSWORD POSTGRES_DB POSTGRES_HOST_AUTH_METHOD PGPORT
	MYSQL_USER MYSQL_PASSWORD MYSQL_DATABASE MYSQL_ROOT_PASSWORD MYSQL_TCP_PORT REDIS_PASSWORD REDIS_PORT`)

// quote writes text between marks, in the way of SQL.
func quote(mark, text string) string { return mark + strings.ReplaceAll(text, mark, mark+mark) + mark }

// postgresSetup also makes a role and a database for the sandbox's user, which clients fall back on.
func postgresSetup(getenv func(string) string) string {
	user := cmp.Or(getenv("POSTGRES_USER"), "postgres")
	var sql strings.Builder
	for _, role := range slices.Compact([]string{"poing", user}) {
		if role != "postgres" {
			fmt.Fprintf(&sql, "CREATE ROLE %s SUPERUSER CREATEDB CREATEROLE LOGIN;\n", quote(`"`, role))
		}
	}
	if password := getenv("POSTGRES_PASSWORD"); password != "" {
		fmt.Fprintf(&sql, "ALTER ROLE %s PASSWORD %s;\n", quote(`"`, user), quote("'", password))
	}
	for _, database := range slices.Compact([]string{"poing", cmp.Or(getenv("POSTGRES_DB"), user)}) {
		if database != "postgres" {
			fmt.Fprintf(&sql, "CREATE DATABASE %s OWNER %s;\n", quote(`"`, database), quote(`"`, user))
		}
	}
	return sql.String()
}

// mysqlSetup runs at every start.
func mysqlSetup(getenv func(string) string) string {
	text := func(name string) string { return quote("'", strings.ReplaceAll(getenv(name), `\`, `\\`)) }
	sql := "ALTER USER root@localhost IDENTIFIED BY " + text("MYSQL_ROOT_PASSWORD") + ";\n"
	database, hasUser := getenv("MYSQL_DATABASE"), getenv("MYSQL_USER") != "" && getenv("MYSQL_USER") != "root"
	if database != "" {
		sql += "CREATE DATABASE IF NOT EXISTS " + quote("`", database) + ";\n"
	}
	if hasUser {
		sql += "CREATE USER IF NOT EXISTS " + text("MYSQL_USER") + " IDENTIFIED BY " + text("MYSQL_PASSWORD") + ";\n"
	}
	if hasUser && database != "" {
		sql += "GRANT ALL ON " + quote("`", database) + ".* TO " + text("MYSQL_USER") + ";\n"
	}
	return sql
}
