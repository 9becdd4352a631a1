-- Times are Unix milliseconds. {{serial}} and {{bytes}} stand for the two
-- types that SQLite and PostgreSQL spell differently.

CREATE TABLE runs (
    seq            {{serial}},
    id             TEXT NOT NULL UNIQUE,
    identity       TEXT NOT NULL UNIQUE,
    repository     TEXT NOT NULL,
    subject        TEXT NOT NULL,
    status         TEXT NOT NULL,
    -- The end of the lease while a worker has the run, else its earliest start.
    due            BIGINT NOT NULL DEFAULT 0,
    -- Grows whenever the run changes hands; a worker writes under the value it claimed.
    fence          BIGINT NOT NULL DEFAULT 0,
    -- Whether later runs of the subject wait for this one.
    keeps_place    BOOLEAN NOT NULL,
    worker         TEXT NOT NULL DEFAULT '',
    crashes        BIGINT NOT NULL DEFAULT 0,
    failures       BIGINT NOT NULL DEFAULT 0,
    stopped_by     TEXT NOT NULL DEFAULT '',
    tokens         BIGINT NOT NULL DEFAULT 0,
    timeline_bytes BIGINT NOT NULL DEFAULT 0,
    created_at     BIGINT NOT NULL,
    started_at     BIGINT NOT NULL DEFAULT 0,
    paused_at      BIGINT NOT NULL DEFAULT 0,
    finished_at    BIGINT NOT NULL DEFAULT 0,
    message        TEXT NOT NULL DEFAULT '',
    request        TEXT NOT NULL,
    report         TEXT NOT NULL DEFAULT '{}'
);
CREATE INDEX runs_by_status ON runs (status, seq);
CREATE INDEX runs_by_repository ON runs (repository, seq);
CREATE INDEX runs_by_repository_status ON runs (repository, status, seq);
CREATE INDEX runs_by_subject ON runs (subject, status);

CREATE TABLE repositories (
    name          TEXT PRIMARY KEY,
    last_admitted BIGINT NOT NULL DEFAULT 0,
    last_run      BIGINT NOT NULL DEFAULT 0,
    -- Tokens spent on one day, which counts UTC days from 1970.
    day           BIGINT NOT NULL DEFAULT 0,
    tokens        BIGINT NOT NULL DEFAULT 0
);

CREATE TABLE memos (
    run   BIGINT NOT NULL REFERENCES runs (seq) ON DELETE CASCADE,
    name  TEXT NOT NULL,
    value {{bytes}},
    PRIMARY KEY (run, name)
);

CREATE TABLE events (
    seq   {{serial}},
    run   BIGINT NOT NULL REFERENCES runs (seq) ON DELETE CASCADE,
    at    BIGINT NOT NULL,
    event TEXT NOT NULL
);
CREATE INDEX events_by_run ON events (run, seq);
