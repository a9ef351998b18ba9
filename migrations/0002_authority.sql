-- +goose Up

-- Rises with each change to the tables below, so that a process knows when its copy is stale.
CREATE TABLE authority (
    only_row boolean PRIMARY KEY DEFAULT true CHECK (only_row),
    version  bigint NOT NULL
);
INSERT INTO authority (version) VALUES (1);

-- Sources whose first listing has been pinned.
CREATE TABLE seen_sources (
    name text PRIMARY KEY
);

CREATE TABLE pins (
    source   text NOT NULL,
    name     text NOT NULL,
    accepted json,
    offered  json,
    PRIMARY KEY (source, name),
    CHECK (accepted IS NOT NULL OR offered IS NOT NULL)
);

CREATE TABLE kill_switches (
    source    text        NOT NULL,
    namespace text        NOT NULL,
    set_by    text        NOT NULL,
    since     timestamptz NOT NULL,
    PRIMARY KEY (source, namespace)
);

CREATE TABLE skills (
    name         text COLLATE "C" NOT NULL,
    version      integer     NOT NULL CHECK (version > 0),
    description  text        NOT NULL,
    instructions text        NOT NULL,
    tools        text[]      NOT NULL,
    document     json        NOT NULL,
    status       text        NOT NULL,
    learned      boolean     NOT NULL,
    namespace    text        NOT NULL,
    published_by text        NOT NULL,
    published_at timestamptz NOT NULL,
    PRIMARY KEY (name, version)
);

CREATE TABLE installs (
    skill     text COLLATE "C" NOT NULL,
    version   integer NOT NULL,
    role      text    NOT NULL,
    namespace text    NOT NULL,
    PRIMARY KEY (skill, role, namespace),
    FOREIGN KEY (skill, version) REFERENCES skills
);

CREATE TABLE quotas (
    namespace    text PRIMARY KEY,
    daily_tokens bigint,
    daily_calls  bigint,
    running      bigint,
    rounds       bigint
);

-- Kept only for namespaces that have a quota.
CREATE TABLE quota_use (
    namespace text   NOT NULL REFERENCES quotas ON DELETE CASCADE,
    day       date   NOT NULL,
    tokens    bigint NOT NULL,
    calls     bigint NOT NULL,
    PRIMARY KEY (namespace, day)
);
