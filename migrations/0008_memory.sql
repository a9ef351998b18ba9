-- +goose Up

-- With Memoria, this is the record of whose each memory is, and the queue of what Memoria has yet to be told.
CREATE TABLE memories (
    id         text COLLATE "C" PRIMARY KEY,
    namespace  text        NOT NULL,
    -- Empty for a memory that is shared with its namespace.
    owner      text COLLATE "C" NOT NULL,
    author     text COLLATE "C" NOT NULL,
    digest     text COLLATE "C" NOT NULL,
    -- Empty once it is forgotten. The row then stays only to hide what Memoria may still hold.
    text       text        NOT NULL,
    terms      text[]      NOT NULL,
    created_at timestamptz NOT NULL,
    remote_id  text        NOT NULL DEFAULT '',
    push_at    timestamptz,
    UNIQUE (namespace, owner, digest)
);
CREATE INDEX memories_by_owner ON memories (namespace, owner, id);
CREATE INDEX memories_to_push ON memories (push_at) WHERE push_at IS NOT NULL;

-- Users whom Memoria vouches for, and guests.
CREATE TABLE visitors (
    user_id text COLLATE "C" PRIMARY KEY REFERENCES users,
    -- A guest's key at Memoria.
    badge   text   NOT NULL,
    -- What Memoria last allowed, so that an admin's own choice stands until that changes.
    allowed text[] NOT NULL
);
