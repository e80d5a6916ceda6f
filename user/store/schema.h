/* The capture's format. docs/capture.md explains the tables. */
#pragma once

#define CAPTURE_APPLICATION_ID 0x48504454 /* "HPDT" */

/* Raise it with any change that an older reader would misread, and keep every older format readable. */
#define CAPTURE_FORMAT 4

#define CAPTURE_SCHEMA                                                                                                       \
	"CREATE TABLE capture (finished INTEGER NOT NULL, whole_system INTEGER, without_heap INTEGER, sample_bytes INTEGER," \
	" python_objects INTEGER, one_library INTEGER, timeline_bytes INTEGER);"                                             \
	"CREATE TABLE processes (id INTEGER PRIMARY KEY, pid INTEGER, parent_pid INTEGER, executable TEXT,"                  \
	" is_interpreter INTEGER, is_static INTEGER, stacks_walked INTEGER, stacks_cut INTEGER, outlived_tracing INTEGER,"   \
	" is_sampled INTEGER, frames_walked INTEGER);"                                                                       \
	"CREATE TABLE arguments (process INTEGER, position INTEGER, text TEXT,"                                              \
	" PRIMARY KEY (process, position)) WITHOUT ROWID;"                                                                   \
	"CREATE TABLE markers (process INTEGER, number INTEGER, label TEXT, source TEXT, time_ns INTEGER,"                   \
	" rss_bytes INTEGER, threads INTEGER, peak_heap INTEGER, peak_mmap INTEGER, peak_both INTEGER, peak_stack INTEGER,"  \
	" file_bytes INTEGER,"                                                                                               \
	" PRIMARY KEY (process, number)) WITHOUT ROWID;"                                                                     \
	"CREATE TABLE changes (process INTEGER, interval INTEGER, birth INTEGER, stack INTEGER,"                             \
	" family TEXT, bytes INTEGER, blocks INTEGER, sampled INTEGER, thread TEXT, instance TEXT);"                         \
	"CREATE TABLE handle_changes (process INTEGER, interval INTEGER, birth INTEGER, stack INTEGER,"                      \
	" type TEXT, maker TEXT, ender TEXT, made INTEGER, ended INTEGER, misuses INTEGER, thread TEXT,"                     \
	" closer TEXT, closed INTEGER, holder TEXT, held INTEGER, misuser TEXT, second_end INTEGER, end_stack INTEGER,"      \
	" misuse_stack INTEGER);"                                                                                            \
	"CREATE TABLE pools (process INTEGER, family TEXT, lost INTEGER, PRIMARY KEY (process, family)) WITHOUT ROWID;"      \
	"CREATE TABLE pool_peaks (process INTEGER, interval INTEGER, family TEXT, instance TEXT, bytes INTEGER,"             \
	" stack INTEGER);"                                                                                                   \
	"CREATE TABLE timeline (process INTEGER, interval INTEGER, time_ns INTEGER, stack INTEGER, family TEXT,"             \
	" instance TEXT, bytes INTEGER, live INTEGER, instance_live INTEGER, op TEXT);"                                      \
	"CREATE TABLE stacks (id INTEGER PRIMARY KEY, caller INTEGER, location INTEGER);"                                    \
	"CREATE TABLE frames (location INTEGER, position INTEGER, function TEXT, file TEXT, line INTEGER,"                   \
	" module TEXT, offset INTEGER, inlined INTEGER, cut INTEGER, kind TEXT, PRIMARY KEY (location, position));"          \
	"CREATE TABLE warnings (process INTEGER, code TEXT, message TEXT, count INTEGER,"                                    \
	" incomplete INTEGER, PRIMARY KEY (process, code)) WITHOUT ROWID;"

/* For people who query a capture. heapdelta itself reads none of them. */
#define CAPTURE_VIEWS                                                                                              \
	"CREATE VIEW intervals AS SELECT m.process, m.number AS interval, m.label, family,"                        \
	" sum(bytes) AS delta_bytes, sum(blocks) AS delta_blocks FROM markers m"                                   \
	" JOIN changes c ON c.process = m.process AND c.interval = m.number GROUP BY m.process, m.number, family;" \
	"CREATE VIEW kept AS SELECT process, birth, stack, family, sum(bytes) AS bytes, sum(blocks) AS blocks"     \
	" FROM changes GROUP BY process, birth, stack, family HAVING sum(bytes) != 0;"                             \
	"CREATE VIEW calls AS SELECT id AS stack, caller, position, function, file, line, module, kind"            \
	" FROM stacks JOIN frames USING (location);"
