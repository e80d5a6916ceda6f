-- A capture of format 4, which every later release must open whole. Never edit it.
PRAGMA application_id = 1213219924;
PRAGMA user_version = 4;
CREATE TABLE capture (finished INTEGER NOT NULL, whole_system INTEGER, without_heap INTEGER, sample_bytes INTEGER,
  python_objects INTEGER, one_library INTEGER, timeline_bytes INTEGER);
CREATE TABLE processes (id INTEGER PRIMARY KEY, pid INTEGER, parent_pid INTEGER, executable TEXT, is_interpreter
  INTEGER, is_static INTEGER, stacks_walked INTEGER, stacks_cut INTEGER, outlived_tracing INTEGER, is_sampled INTEGER,
  frames_walked INTEGER);
CREATE TABLE arguments (process INTEGER, position INTEGER, text TEXT, PRIMARY KEY (process, position)) WITHOUT ROWID;
CREATE TABLE markers (process INTEGER, number INTEGER, label TEXT, source TEXT, time_ns INTEGER, rss_bytes INTEGER,
  threads INTEGER, peak_heap INTEGER, peak_mmap INTEGER, peak_both INTEGER, peak_stack INTEGER, file_bytes INTEGER, PRIMARY KEY (process,
  number)) WITHOUT ROWID;
CREATE TABLE changes (process INTEGER, interval INTEGER, birth INTEGER, stack INTEGER, family TEXT, bytes INTEGER,
  blocks INTEGER, sampled INTEGER, thread TEXT, instance TEXT);
CREATE TABLE handle_changes (process INTEGER, interval INTEGER, birth INTEGER, stack INTEGER, type TEXT, maker TEXT,
  ender TEXT, made INTEGER, ended INTEGER, misuses INTEGER, thread TEXT, closer TEXT, closed INTEGER, holder TEXT, held
  INTEGER, misuser TEXT, second_end INTEGER, end_stack INTEGER, misuse_stack INTEGER);
CREATE TABLE pools (process INTEGER, family TEXT, lost INTEGER, PRIMARY KEY (process, family)) WITHOUT ROWID;
CREATE TABLE pool_peaks (process INTEGER, interval INTEGER, family TEXT, instance TEXT, bytes INTEGER, stack INTEGER);
CREATE TABLE timeline (process INTEGER, interval INTEGER, time_ns INTEGER, stack INTEGER, family TEXT, instance TEXT,
  bytes INTEGER, live INTEGER, instance_live INTEGER, op TEXT);
CREATE TABLE stacks (id INTEGER PRIMARY KEY, caller INTEGER, location INTEGER);
CREATE TABLE frames (location INTEGER, position INTEGER, function TEXT, file TEXT, line INTEGER, module TEXT, offset
  INTEGER, inlined INTEGER, cut INTEGER, kind TEXT, PRIMARY KEY (location, position));
CREATE TABLE warnings (process INTEGER, code TEXT, message TEXT, count INTEGER, incomplete INTEGER, PRIMARY KEY
  (process, code)) WITHOUT ROWID;
INSERT INTO capture VALUES (1, 0, 1, 0, 0, 0, 100);
INSERT INTO processes VALUES (1, 10, 9, '/bin/model', 0, 0, 3, 0, 0, 0, 3);
INSERT INTO arguments VALUES (1, 0, 'model');
INSERT INTO markers VALUES (1, 0, 'start', 'start', 0, 4096, 1, 0, 0, 0, NULL, 0),
  (1, 1, 'end', 'end', 900, 8192, 1, 0, 0, 0, NULL, 4096);
INSERT INTO frames VALUES (1, 0, 'load', 'model.c', 10, '/bin/model', 4100, 0, 0, 'native'),
  (2, 0, 'unload', 'model.c', 20, '/bin/model', 4200, 0, 0, 'native'),
  (3, 0, 'query', 'model.c', 30, '/bin/model', 4300, 0, 0, 'native');
INSERT INTO stacks VALUES (1, NULL, 1), (2, NULL, 2), (3, NULL, 3);
INSERT INTO pools VALUES (1, 'tensor', 0);
INSERT INTO changes VALUES (1, 0, 0, 1, 'tensor', 300, 1, 0, NULL, 'cpu');
INSERT INTO pool_peaks VALUES (1, 0, 'tensor', NULL, 800, 1), (1, 0, 'tensor', 'cpu', 800, 1);
INSERT INTO timeline VALUES (1, 0, 100, 1, 'tensor', 'cpu', 300, 300, 300, 'weights'),
  (1, 0, 200, 1, 'tensor', 'cpu', 500, 800, 800, NULL), (1, 0, 300, 1, 'tensor', 'cpu', -500, 300, 300, NULL);
INSERT INTO handle_changes VALUES
  (1, 0, 0, 1, 'TF_Session', 'TF_NewSession', 'TF_DeleteSession', 1, 0, 0, NULL, 'TF_CloseSession', 1, NULL, 0, NULL, 0,
    NULL, NULL),
  (1, 0, 0, NULL, 'TF_Graph', 'TF_NewGraph', 'TF_DeleteGraph', 2, 2, 0, NULL, NULL, 0, NULL, 0, NULL, 0, NULL, NULL),
  (1, 0, 0, 1, 'TF_Graph', 'TF_NewGraph', 'TF_DeleteGraph', 0, 0, 0, NULL, NULL, 0, 'TF_Session', 1, NULL, 0, NULL, NULL),
  (1, 0, 0, 1, 'TF_Graph', 'TF_NewGraph', 'TF_DeleteGraph', 0, 0, 1, NULL, NULL, 0, NULL, 0, 'TF_NewOperation', 0, 2, 3);
