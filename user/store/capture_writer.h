/* Writes a capture as tracing goes. After each commit the file is whole, and says that it is unfinished. */
#pragma once

#include <sys/types.h>

#include "base/error.h"
#include "model/process.h"
#include "store/database.h"

struct capture_writer;

/* Proves that the path can be written, and leaves what is there alone. An owner of -1 is the current user. */
struct capture_writer *capture_writer_create(const char *path, const struct method *method, uid_t owner, gid_t group,
					     GError **error);

/* Without a publish, nothing is left behind. */
void capture_writer_destroy(struct capture_writer *writer);
DESTROYED_BY(capture_writer, capture_writer_destroy)

/* Puts the empty capture in place. Everything below needs it. */
bool capture_writer_publish(struct capture_writer *writer, GError **error);

/* For reading it back, whatever has become of its name. They stay the writer's. */
struct capture_files capture_writer_files(const struct capture_writer *writer);

/* These keep the first failure for the next commit, and write nothing after it. Ids count up from 1. */
void capture_writer_add_location(struct capture_writer *writer, int64_t id, const GArray *frames);
void capture_writer_name_location(struct capture_writer *writer, int64_t id, const char *function);
void capture_writer_add_stack(struct capture_writer *writer, int64_t id, int64_t caller, int64_t location);

/*
 * Adds the process's records to those that it has. A warning replaces the one with its code. Those of
 * the id 0 are the whole capture's.
 */
void capture_writer_add_process(struct capture_writer *writer, const struct process *process);

bool capture_writer_commit(struct capture_writer *writer, GError **error);

/* Commits, and marks the capture as finished. */
bool capture_writer_finish(struct capture_writer *writer, GError **error);
