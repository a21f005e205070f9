import { DatabaseSync } from 'node:sqlite';
import Libsql from 'libsql';
import pg from 'pg';
import { postgresStore, sqliteStore } from 'sluice-ai/store';

// The drivers' own types fit, with no cast.
void sqliteStore(new DatabaseSync(':memory:'));
void sqliteStore(new Libsql(':memory:'));
void postgresStore(new pg.Pool());

// @ts-expect-error A single client is no pool.
void postgresStore(new pg.Client());
