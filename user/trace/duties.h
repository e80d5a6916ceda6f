/* Turns what the packs say of a file's functions into the duties that the BPF programs read. */
#pragma once

#include "binary/code_flow.h"
#include "trace/nesting.h"
#include "trace/pack_search.h"

struct duties {
	struct packs *packs;
	struct pack_search *search;
	struct nesting *nesting;
	struct programs *programs;
	bool without_pools;
	guint used;
};

/* Gives the programs the packs' roles. Ops are followed only where the programs keep a timeline. */
struct duties *duties_create(struct packs *packs, struct programs *programs, bool without_pools);
void duties_destroy(struct duties *duties);

/* A function that needs probes. */
struct task {
	char *name;
	struct code_range code;
	uint16_t number;
	struct duty *duty;
	uint32_t spared_by; /* circles: a process with one of their files has no use for the probe */
};

struct file_duties {
	uint32_t circles;
	GArray *tasks;
	GArray *pools;	    /* the families, as quarks, for which it allocates */
	const char *getter; /* one that is missing or too complex, so that ops have no names; or NULL */
	char *problem;	    /* why a function has no task, or NULL */
};

struct file_duties *duties_of_file(struct duties *duties, struct naming *naming, struct module *module);
void file_duties_destroy(struct file_duties *file);
