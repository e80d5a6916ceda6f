/* All that is recorded about one program image. Interval N lies between markers N and N + 1. */
#pragma once

#include <stdint.h>

#include "base/cleanup.h"

enum family { FAMILY_HEAP, FAMILY_MMAP, FAMILIES };

extern const char *const family_names[FAMILIES];

/* FAMILIES if there is none of that name. */
enum family family_by_name(const char *name);

/* A choice of families has one bit for each. */
#define ALL_FAMILIES ((1u << FAMILIES) - 1)

/* How a capture was made. */
struct method {
	bool whole_system, without_heap;
	int64_t sample_bytes; /* 0 is exact */
	bool python_objects;
	bool one_library; /* no other file was probed */
};

/* Of the markers that pytest places. Their label is the value that it sets, or NO_TEST as it unsets that. */
#define TESTS_SOURCE "tests"
#define NO_TEST "no test"

struct marker {
	uint32_t number;
	char *label;
	const char *source; /* start, end, env, header, timer, shell, tests, or a symbol; interned */
	int64_t time_ns;    /* since tracing began */
	int64_t rss_bytes;  /* -1 if unknown, like the threads */
	int64_t threads;
	int64_t peaks[ALL_FAMILIES + 1]; /* most bytes live in the interval that ends here, by choice of families */
	uint64_t peak_stack;		 /* whose allocation reached that of all families, or 0 */
};

/* How the blocks that one site made in the interval `birth` changed during `interval`. */
struct change {
	uint32_t interval, birth;
	uint64_t stack;
	enum family family;
	int64_t bytes, blocks;
	bool sampled;	      /* the figures are estimates */
	const char *thread;   /* that made them: its name, interned, or NULL for the main one */
	uint64_t whole_stack; /* where `stack` hides frames */
	bool arenas; /* the blocks are CPython's arenas for small objects; this is worked out, and not stored */
};

#define THREAD_TYPE "thread"

/* The same for the handles that one function made from one stack. The strings are interned. */
struct handle_change {
	uint32_t interval, birth;
	uint64_t stack;
	const char *type, *maker, *ender;
	int64_t made, ended, misuses;
	const char *thread;
	uint64_t whole_stack;
};

struct warning {
	const char *code; /* interned */
	char *message;
	int64_t count;
	bool incomplete; /* bytes or markers were lost */
};

struct process {
	int64_t id;
	int pid, parent_pid;
	GStrv command;
	char *executable;
	bool is_interpreter, is_static;
	bool joined_late; /* when read from a capture, which has it as a warning */
	bool outlived_tracing;
	bool is_sampled; /* some of its small blocks were */
	int64_t stacks_walked, stacks_cut, frames_walked;
	GArray *markers, *changes, *handle_changes, *warnings;
};

/* A process with the template's description, and no records. */
struct process *process_create(const struct process *template);
void process_destroy(struct process *process);
DESTROYED_BY(process, process_destroy)

/* Copies the pid, the parent, the command and the executable, with what is known of that. */
void process_describe(struct process *process, const struct process *description);

/* Other than threads. */
bool process_has_handles(const struct process *process);

GArray *warnings_new(void);
void warnings_add(GArray *warnings, const char *code, bool incomplete, int64_t count, const char *message);

static inline const struct marker *process_marker(const struct process *process, guint number)
{
	return &g_array_index(process->markers, struct marker, number);
}
