# Runs a Go test binary once for each test that is listed beside this file.
while read -r name pattern; do
  POING_TEST=$name "$@" -test.run="$pattern" </dev/null
done <"$(dirname "$0")/tests"
