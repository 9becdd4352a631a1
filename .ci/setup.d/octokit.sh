# GitHub's published descriptions of its API, which the stand-in checks every
# exchange against, and its example webhook payloads.
dir=$TOOLS/octokit
mkdir -p "$dir"
cd "$dir"

# take PACKAGE MEMBER FILE keeps one file of a package.
take() {
  local archive
  archive=$(npm pack --silent "$1")
  tar -xzOf "$archive" "package/$2" >"$3"
  rm "$archive"
}
take @octokit/openapi@24.0.0 generated/api.github.com.json rest.json
take @octokit/openapi-webhooks@12.1.0 generated/api.github.com.json webhooks.json
take @octokit/graphql-schema@16.0.0 schema.graphql schema.graphql
take @octokit/webhooks-examples@7.6.1 api.github.com/index.json examples.json

# Prose and examples are most of the descriptions, and each test process parses them.
node - <<'SCRIPT'
const fs = require('fs')
const prose = new Set(['description', 'summary', 'title', 'example', 'examples', 'externalDocs', 'x-github'])
function strip(value, isNames) {
  if (Array.isArray(value)) return value.map((item) => strip(item, false))
  if (value === null || typeof value !== 'object') return value
  const kept = Object.entries(value).filter(([key]) => isNames || !prose.has(key))
  const names = (key) => !isNames && ['properties', 'schemas', 'parameters', 'responses'].includes(key)
  return Object.fromEntries(kept.map(([key, item]) => [key, strip(item, names(key))]))
}
for (const file of ['rest.json', 'webhooks.json']) {
  fs.writeFileSync(file, JSON.stringify(strip(JSON.parse(fs.readFileSync(file)), false)))
}
SCRIPT
