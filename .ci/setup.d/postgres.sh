# Tests start a private server from these programs. As root they start it as
# another user, who can run Debian's but may not see into $TOOLS.
if [ "$(id -u)" = 0 ]; then
  compgen -G '/usr/lib/postgresql/*/bin/initdb' || debian postgresql
fi
initdb=$(compgen -G '/usr/lib/postgresql/*/bin/initdb' | sort -V | tail -n 1 || true)
if [ -z "$initdb" ]; then
  conda postgres-env 'postgresql=17'
  initdb=$TOOLS/postgres-env/bin/initdb
fi
ln -sfn "$(dirname "$initdb")" "$TOOLS/postgres"
