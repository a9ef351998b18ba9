-- +goose Up

-- A name that is deleted and used again gets a new id, so no process mistakes its cached copy for the new one.
CREATE TABLE conversations (
    id         text COLLATE "C" PRIMARY KEY,
    user_id    text COLLATE "C" NOT NULL REFERENCES users,
    namespace  text        NOT NULL,
    name       text        NOT NULL,
    summary    text        NOT NULL,
    length     integer     NOT NULL,
    -- A new id for each turn of the user's, so it also orders their conversations.
    turn       text COLLATE "C" NOT NULL,
    -- The request that the reply to that turn showed.
    offered    text        NOT NULL DEFAULT '',
    chinese    boolean     NOT NULL,
    untraced   boolean     NOT NULL,
    created_at timestamptz NOT NULL,
    updated_at timestamptz NOT NULL,
    UNIQUE (user_id, namespace, name)
);
CREATE INDEX conversations_by_turn ON conversations (user_id, namespace, turn);

-- Messages are only added, under their conversation's row lock. n counts from 1 with no gaps.
CREATE TABLE messages (
    conversation_id text COLLATE "C" NOT NULL REFERENCES conversations ON DELETE CASCADE,
    n               integer     NOT NULL,
    kind            text        NOT NULL,
    content         text        NOT NULL,
    awaits          text        NOT NULL,
    task_id         text COLLATE "C" NOT NULL,
    request_id      text COLLATE "C" NOT NULL,
    at              timestamptz NOT NULL,
    -- By this, a message is known when a client sends it again.
    digest          text COLLATE "C",
    -- What the client sent beside the message. It is dropped once the task can no longer need it.
    client          json,
    PRIMARY KEY (conversation_id, n)
);
CREATE INDEX messages_by_digest ON messages (digest, at) WHERE digest IS NOT NULL;

-- Digests of the exchanges that a client has been sent, by which its own transcript leads back here.
CREATE TABLE echoes (
    conversation_id text COLLATE "C" NOT NULL REFERENCES conversations ON DELETE CASCADE,
    digest          text COLLATE "C" NOT NULL,
    at              timestamptz NOT NULL,
    PRIMARY KEY (conversation_id, digest)
);
CREATE INDEX echoes_by_digest ON echoes (digest, at);
