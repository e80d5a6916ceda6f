-- A capture of format 2, which every later release must open whole. Never edit it.
PRAGMA application_id = 1213219924;
PRAGMA user_version = 2;
CREATE TABLE capture (finished INTEGER NOT NULL, whole_system INTEGER, without_heap INTEGER, sample_bytes INTEGER);
CREATE TABLE processes (id INTEGER PRIMARY KEY, pid INTEGER, parent_pid INTEGER, executable TEXT,
  is_interpreter INTEGER, is_static INTEGER, stacks_walked INTEGER, stacks_cut INTEGER, outlived_tracing INTEGER,
  is_sampled INTEGER, frames_walked INTEGER);
CREATE TABLE arguments (process INTEGER, position INTEGER, text TEXT, PRIMARY KEY (process, position)) WITHOUT ROWID;
CREATE TABLE markers (process INTEGER, number INTEGER, label TEXT, source TEXT, time_ns INTEGER, rss_bytes INTEGER,
  threads INTEGER, peak_heap INTEGER, peak_mmap INTEGER, peak_both INTEGER, PRIMARY KEY (process, number)) WITHOUT ROWID;
CREATE TABLE changes (process INTEGER, interval INTEGER, birth INTEGER, stack INTEGER, family TEXT, bytes INTEGER,
  blocks INTEGER, sampled INTEGER);
CREATE TABLE handle_changes (process INTEGER, interval INTEGER, birth INTEGER, stack INTEGER, type TEXT, maker TEXT,
  ender TEXT, made INTEGER, ended INTEGER, misuses INTEGER);
CREATE TABLE stacks (id INTEGER PRIMARY KEY, caller INTEGER, location INTEGER);
CREATE TABLE frames (location INTEGER, position INTEGER, function TEXT, file TEXT, line INTEGER, module TEXT,
  offset INTEGER, inlined INTEGER, cut INTEGER, PRIMARY KEY (location, position));
CREATE TABLE warnings (process INTEGER, code TEXT, message TEXT, count INTEGER, incomplete INTEGER,
  PRIMARY KEY (process, code)) WITHOUT ROWID;

INSERT INTO capture VALUES (1, 1, 0, 100);
INSERT INTO processes VALUES (1, 10, 1, '/bin/small', 0, 0, 1, 0, 1, 0, 1), (3, 11, 10, '/bin/node', 0, 0, 1, 0, 0, 1, 1);
INSERT INTO arguments VALUES (1, 0, 'small'), (3, 0, 'node');
INSERT INTO markers VALUES (1, 0, 'start', 'start', 0, 4096, 1, 0, 0, 0), (1, 1, 'end', 'end', 9, 4096, 1, 100, 0, 100),
  (3, 0, 'start', 'start', 1, 4096, 1, 0, 0, 0), (3, 1, 'step', 'shell', 5, 4096, 1, 200, 0, 200),
  (3, 2, 'end', 'end', 8, NULL, NULL, 200, 0, 200);
INSERT INTO frames VALUES (1, 0, 'main', 'small.c', 3, '/bin/small', 4100, 0, 0),
  (2, 0, 'JS:~leak a.js:1:1', NULL, NULL, NULL, 1879048197, 0, 0);
INSERT INTO stacks VALUES (1, NULL, 1), (2, NULL, 2);
INSERT INTO changes VALUES (1, 0, 0, 1, 'heap', 100, 1, 0), (3, 0, 0, 2, 'heap', 200, 9, 1);
INSERT INTO warnings VALUES (0, 'process-lost', '1 new process went untraced', 1, 1);
