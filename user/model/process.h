/* All that is recorded about one program image. Interval N lies between markers N and N + 1. */
#pragma once

#include <stdint.h>

#include "base/cleanup.h"
#include "model/family.h"

/* How a capture was made. */
struct method {
	bool whole_system, without_heap;
	int64_t sample_bytes; /* 0 is exact */
	bool python_objects;
	bool one_library;	/* no other file was probed */
	int64_t timeline_bytes; /* 0 without a timeline */
};

static inline bool method_counts(const struct method *method, const struct families *families)
{
	return !method->without_heap || families_have_only_pools(families);
}

enum peak_kind { PEAK_HEAP, PEAK_MMAP, PEAK_BOTH, PEAK_KINDS };

/* Of the markers that pytest places. Their label is the value that it sets, or NO_TEST as it unsets that. */
#define TESTS_SOURCE "tests"
#define NO_TEST "no test"

struct marker {
	uint32_t number;
	char *label;
	const char *source; /* start, end, env, header, timer, shell, tests, or a symbol; interned */
	int64_t time_ns;    /* since tracing began */
	int64_t rss_bytes;  /* -1 if unknown, like the threads */
	int64_t file_bytes; /* of those, the pages of files and shared memory */
	int64_t threads;
	int64_t peaks[PEAK_KINDS]; /* most bytes live in the interval that ends here */
	uint64_t peak_stack;	   /* whose allocation reached that of both, or 0 */
};

/* How the blocks that one site made in the interval `birth` changed during `interval`. */
struct change {
	uint32_t interval, birth;
	uint64_t stack;
	GQuark family;
	GQuark part; /* the family of a pool's instance, or 0 */
	int64_t bytes, blocks;
	bool sampled;	      /* the figures are estimates */
	const char *thread;   /* that made them: its name, interned, or NULL for the main one */
	uint64_t whole_stack; /* where `stack` hides frames */
	/* These are worked out, and not stored. */
	bool arenas;	     /* the blocks are CPython's arenas for small objects */
	bool is_instruments; /* heapdelta's Python package allocated them */
};

#define THREAD_TYPE "thread"

struct handle_counts {
	int64_t made, ended, misuses;
	int64_t closed; /* and not ended */
	int64_t held;	/* ended, but kept by another */
};

void handle_counts_add(struct handle_counts *sum, const struct handle_counts *more);

/* The same for the handles that one function made from one stack. The strings are interned. */
struct handle_change {
	uint32_t interval, birth;
	uint64_t stack;
	bool is_passing; /* it sums those that came and went inside the interval, and has no stack */
	const char *type, *maker, *ender;
	const char *closer, *holder; /* a function and a type, or NULL */
	struct handle_counts counts;
	const char *thread;
	uint64_t whole_stack;

	/* Of misuses. A stack is 0 if it is not known. */
	const char *misuser;
	bool is_second_end;
	uint64_t end_stack, misuse_stack;
};

/* One whose functions were probed. */
struct pool {
	GQuark family;
	int64_t lost; /* calls that went uncounted */
};

/* The most bytes live just after an allocation, in a pool or one of its instances. */
struct pool_peak {
	uint32_t interval;
	GQuark family;
	int64_t bytes;
	uint64_t stack;
};

/* A block on the timeline comes or goes. The stack and the op, which is interned or NULL, are those that made it. */
struct step {
	uint32_t interval;
	int64_t time_ns;
	uint64_t stack;
	GQuark family, part;
	int64_t bytes;
	int64_t live, part_live; /* afterwards */
	const char *op;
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
	GArray *markers, *changes, *handle_changes, *pools, *pool_peaks, *timeline, *warnings;
};

/* A process with the template's description, and no records. */
struct process *process_create(const struct process *template);
void process_destroy(struct process *process);
DESTROYED_BY(process, process_destroy)

/* Copies the pid, the parent, the command and the executable, with what is known of that. */
void process_describe(struct process *process, const struct process *description);

typedef void stack_visitor(uint64_t *stack, void *data);

/* Visits those that its records have, besides the ones that made the changes. */
void process_visit_other_stacks(struct process *process, stack_visitor *visit, void *data);

/* The plain name of its command's first word. */
char *process_program(const struct process *process);

/* Other than threads. */
bool process_has_handles(const struct process *process);

GArray *warnings_new(void);
void warnings_add(GArray *warnings, const char *code, bool incomplete, int64_t count, const char *message);

static inline const struct marker *process_marker(const struct process *process, guint number)
{
	return &g_array_index(process->markers, struct marker, number);
}
