# The server with common toolchains. From the repository's root:
#   docker build -f deploy/Dockerfile -t poing .
# compose.yaml has the settings that its sandbox needs.

FROM golang:1.26-trixie AS go
FROM node:24-trixie-slim AS node
FROM mambaorg/micromamba:2 AS mamba
FROM rust:1-slim-trixie AS rust
RUN rustup component add clippy rustfmt

FROM go AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG VERSION=dev
RUN CGO_ENABLED=0 go build -trimpath -ldflags "-s -w -X main.version=$VERSION" -o /poing ./cmd/poing

FROM debian:trixie-slim
RUN apt-get update && DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends \
      bubblewrap ca-certificates curl git netbase tzdata \
      build-essential cmake libssl-dev pkg-config \
      python3-dev python3-pip python3-venv python-is-python3 \
      default-jdk-headless maven \
    && rm -rf /var/lib/apt/lists/*

# The sandbox shows commands whatever toolchains are on this PATH.
COPY --from=go /usr/local/go /opt/go
COPY --from=node /usr/local /opt/node
COPY --from=rust /usr/local/rustup /opt/rustup
COPY --from=rust /usr/local/cargo/bin /opt/cargo/bin
# It fetches the versions, libraries and databases that a repository needs beyond those.
COPY --from=mamba /bin/micromamba /usr/local/lib/poing/micromamba
ENV PATH=/opt/go/bin:/opt/node/bin:/opt/cargo/bin:$PATH RUSTUP_HOME=/opt/rustup

RUN useradd --uid 1000 --create-home --home-dir /var/lib/poing poing
COPY --from=build /poing /usr/local/bin/poing
USER 1000:1000
WORKDIR /var/lib/poing
ENV POING_DATA_DIR=/var/lib/poing/data POING_LISTEN=:8080

# Overlays cannot write to the container's own file system, which is one too.
VOLUME /var/lib/poing
EXPOSE 8080
HEALTHCHECK CMD ["curl", "-fsS", "--noproxy", "*", "http://127.0.0.1:8080/healthz"]
ENTRYPOINT ["poing"]
CMD ["serve"]
