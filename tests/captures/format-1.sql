-- A capture of format 1, which every later release must open whole. Never edit it.
PRAGMA application_id = 1213219924;
PRAGMA user_version = 1;
CREATE TABLE capture (finished INTEGER NOT NULL);
CREATE TABLE processes (id INTEGER PRIMARY KEY, pid INTEGER, parent_pid INTEGER, executable TEXT,
  is_interpreter INTEGER, is_static INTEGER, stacks_walked INTEGER, stacks_cut INTEGER, outlived_tracing INTEGER);
CREATE TABLE arguments (process INTEGER, position INTEGER, text TEXT, PRIMARY KEY (process, position)) WITHOUT ROWID;
CREATE TABLE markers (process INTEGER, number INTEGER, label TEXT, source TEXT, time_ns INTEGER, rss_bytes INTEGER,
  threads INTEGER, peak_heap INTEGER, peak_mmap INTEGER, peak_both INTEGER, PRIMARY KEY (process, number)) WITHOUT ROWID;
CREATE TABLE changes (process INTEGER, interval INTEGER, birth INTEGER, stack INTEGER, family TEXT, bytes INTEGER,
  blocks INTEGER);
CREATE TABLE handle_changes (process INTEGER, interval INTEGER, birth INTEGER, stack INTEGER, type TEXT, maker TEXT,
  ender TEXT, made INTEGER, ended INTEGER, misuses INTEGER);
CREATE TABLE stacks (id INTEGER PRIMARY KEY, caller INTEGER, location INTEGER);
CREATE TABLE frames (location INTEGER, position INTEGER, function TEXT, file TEXT, line INTEGER, module TEXT,
  offset INTEGER, inlined INTEGER, cut INTEGER, PRIMARY KEY (location, position));
CREATE TABLE warnings (process INTEGER, code TEXT, message TEXT, count INTEGER, incomplete INTEGER,
  PRIMARY KEY (process, code)) WITHOUT ROWID;

INSERT INTO capture VALUES (1);
INSERT INTO processes VALUES (1, 200, 100, '/srv/app', 0, 0, 9, 3, 0);
INSERT INTO arguments VALUES (1, 0, 'app'), (1, 1, '--serve');
INSERT INTO markers VALUES
  (1, 0, 'start', 'start', 10, 4096, 1, 0, 0, 0),
  (1, 1, 'first', 'env', 20, 8192, 2, 904, 4096, 5000),
  (1, 2, 'end', 'end', 30, NULL, 1, 300, 4096, 4396);
INSERT INTO frames VALUES
  (1, 0, NULL, NULL, NULL, NULL, NULL, 0, 1),
  (2, 0, 'grow', '/src/app.c', 7, '/srv/app', 4400, 1, 0),
  (2, 1, 'main', '/src/app.c', 20, '/srv/app', 4400, 0, 0),
  (3, 0, NULL, NULL, NULL, '/srv/plugin.so', 8200, 0, 0);
INSERT INTO stacks VALUES (1, NULL, 1), (2, 1, 2), (3, NULL, 3);
INSERT INTO changes VALUES (1, 0, 0, 2, 'heap', 300, 3), (1, 0, 0, 3, 'mmap', 4096, 1), (1, 1, 0, 2, 'heap', -100, -1);
INSERT INTO handle_changes VALUES
  (1, 0, 0, 3, 'TF_Graph', 'TF_NewGraph', 'TF_DeleteGraph', 2, 0, 0),
  (1, 1, 0, 3, 'TF_Graph', 'TF_NewGraph', 'TF_DeleteGraph', 0, 1, 0);
INSERT INTO warnings VALUES (1, 'stack-cut', '3 stack(s) were cut short', 3, 0);
