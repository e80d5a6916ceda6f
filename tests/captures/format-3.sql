-- A capture of format 3, which every later release must open whole. Never edit it.
PRAGMA application_id = 1213219924;
PRAGMA user_version = 3;
CREATE TABLE capture (finished INTEGER NOT NULL, whole_system INTEGER, without_heap INTEGER, sample_bytes INTEGER,
  python_objects INTEGER, one_library INTEGER);
CREATE TABLE processes (id INTEGER PRIMARY KEY, pid INTEGER, parent_pid INTEGER, executable TEXT,
  is_interpreter INTEGER, is_static INTEGER, stacks_walked INTEGER, stacks_cut INTEGER, outlived_tracing INTEGER,
  is_sampled INTEGER, frames_walked INTEGER);
CREATE TABLE arguments (process INTEGER, position INTEGER, text TEXT, PRIMARY KEY (process, position)) WITHOUT ROWID;
CREATE TABLE markers (process INTEGER, number INTEGER, label TEXT, source TEXT, time_ns INTEGER, rss_bytes INTEGER,
  threads INTEGER, peak_heap INTEGER, peak_mmap INTEGER, peak_both INTEGER, peak_stack INTEGER,
  PRIMARY KEY (process, number)) WITHOUT ROWID;
CREATE TABLE changes (process INTEGER, interval INTEGER, birth INTEGER, stack INTEGER, family TEXT, bytes INTEGER,
  blocks INTEGER, sampled INTEGER, thread TEXT);
CREATE TABLE handle_changes (process INTEGER, interval INTEGER, birth INTEGER, stack INTEGER, type TEXT, maker TEXT,
  ender TEXT, made INTEGER, ended INTEGER, misuses INTEGER, thread TEXT);
CREATE TABLE stacks (id INTEGER PRIMARY KEY, caller INTEGER, location INTEGER);
CREATE TABLE frames (location INTEGER, position INTEGER, function TEXT, file TEXT, line INTEGER, module TEXT,
  offset INTEGER, inlined INTEGER, cut INTEGER, kind TEXT, PRIMARY KEY (location, position));
CREATE TABLE warnings (process INTEGER, code TEXT, message TEXT, count INTEGER, incomplete INTEGER,
  PRIMARY KEY (process, code)) WITHOUT ROWID;

INSERT INTO capture VALUES (1, 0, 0, 0, 1, 0);
INSERT INTO processes VALUES (1, 10, 1, '/bin/python3', 1, 0, 2, 0, 0, 0, 4);
INSERT INTO arguments VALUES (1, 0, 'pytest');
INSERT INTO markers VALUES (1, 0, 'start', 'start', 0, 4096, 1, 0, 0, 0, NULL),
  (1, 1, 't.py::test (setup)', 'tests', 1, 4096, 1, 0, 0, 0, NULL),
  (1, 2, 't.py::test (call)', 'tests', 2, 4096, 1, 0, 0, 0, NULL),
  (1, 3, 't.py::test (teardown)', 'tests', 3, 4096, 2, 700, 1048576, 1049276, 3),
  (1, 4, 'no test', 'tests', 4, 4096, 2, 700, 1048576, 1049276, NULL),
  (1, 5, 'end', 'end', 5, 4096, 2, 700, 1048576, 1049276, NULL);
INSERT INTO frames VALUES (1, 0, 'test', '/t.py', 3, NULL, NULL, 0, 0, 'python'),
  (2, 0, 'PyMem_Malloc', NULL, NULL, '/bin/python3', 4100, 0, 0, 'interpreter'),
  (3, 0, 'fill', 'fill.c', 7, '/fill.so', 4200, 0, 0, 'native');
INSERT INTO stacks VALUES (1, NULL, 1), (2, 1, 2), (3, 2, 3);
INSERT INTO changes VALUES (1, 2, 2, 3, 'heap', 700, 1, 0, 'filler'), (1, 2, 2, 2, 'mmap', 1048576, 1, 0, NULL);
INSERT INTO handle_changes VALUES (1, 2, 2, 2, 'thread', 'pthread_create', 'its end', 1, 0, 0, NULL);
