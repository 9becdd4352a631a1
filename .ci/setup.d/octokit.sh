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
