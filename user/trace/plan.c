#include "trace/plan.h"

#include <string.h>

#include "base/effort.h"
#include "binary/names.h"
#include "binary/probe_site.h"
#include "trace/hook_search.h"

#define MAX_IMPORTS_FOLLOWED 64
#define COOKIE_ALLOCATOR 0
#define COOKIE_TAIL_CALL 1

/* A function in another file, to which a probed function ends by jumping. */
struct import {
	char *name;
	GPtrArray *jumps; /* their probes, which count as departures until the function's own exits are probed */
	guint number;
	bool followed;
};

struct planner {
	struct probe *probes;
	guint probes_used;
	struct control *control;
	struct planning planning;
	GHashTable *plans;   /* by module */
	GHashTable *imports; /* by name */
};

static void import_destroy(void *data)
{
	struct import *import = data;

	g_free(import->name);
	g_ptr_array_unref(import->jumps);
	g_free(import);
}

static void plan_destroy(void *data)
{
	struct plan *plan = data;

	g_array_unref(plan->sites);
	g_hash_table_unref(plan->probes);
	g_hash_table_unref(plan->entries);
	g_clear_pointer(&plan->duties, file_duties_destroy);
	g_free(plan->problem);
	g_free(plan);
}

struct planner *planner_create(struct probe *probes, struct control *control, struct planning planning)
{
	struct planner *planner = g_new0(struct planner, 1);

	planner->probes = probes;
	planner->control = control;
	planner->planning = planning;
	planner->plans = g_hash_table_new_full(NULL, NULL, NULL, plan_destroy);
	planner->imports = g_hash_table_new_full(symbol_hash, g_str_equal, NULL, import_destroy);
	return planner;
}

void planner_destroy(struct planner *planner)
{
	g_hash_table_unref(planner->plans);
	g_hash_table_unref(planner->imports);
	g_free(planner);
}

static void note_problem(struct plan *plan, const char *function, const char *why)
{
	if (!plan->problem)
		plan->problem = g_strdup_printf("%s in %s %s", function, plan->module->path, why);
}

static void add_site(struct plan *plan, uint64_t address, uint32_t cookie, bool at_return)
{
	struct site site = { elf_file_offset(plan->module->elf, address), cookie, at_return, plan->planning_heap,
			     plan->planning_spared_by };

	g_array_append_val(plan->sites, site);
}

/* A probe that has a second use is armed wherever either is wanted. */
static struct probe *share(struct plan *plan, struct probe *probe)
{
	array_for_each(struct site, site, plan->sites) {
		if (!site->at_return && site->cookie == probe - plan->planner->probes) {
			site->for_heap &= plan->planning_heap;
			site->spared_by &= plan->planning_spared_by;
		}
	}
	return probe;
}

/* Past the limit, the last probe takes the writes and is never armed. */
static struct probe *probe_at(struct plan *plan, uint64_t address)
{
	struct planner *planner = plan->planner;
	struct probe *probe = g_hash_table_lookup(plan->probes, GSIZE_TO_POINTER(address));

	if (probe)
		return share(plan, probe);
	probe = &planner->probes[planner->probes_used];
	if (planner->probes_used == MAX_PROBES - 1) {
		note_problem(plan, "a function", "is past the limit of " G_STRINGIFY(MAX_PROBES) " probes");
		return probe;
	}
	probe->module = plan->module->id;
	probe->flags = elf_file_is_executable(plan->module->elf) ? 0 : PROBE_IN_LIBRARY;
	add_site(plan, address, planner->probes_used++, false);
	g_hash_table_insert(plan->probes, GSIZE_TO_POINTER(address), probe);
	return probe;
}

static struct code_flow *flow_of(const struct plan *plan, const char *name, const GElf_Sym *symbol)
{
	return code_flow_create(plan->module->elf, (struct code_range){ symbol->st_value, symbol->st_size }, name);
}

static struct probe *probe_entry(struct plan *plan, const char *name, const struct code_flow *flow, bool with_return)
{
	struct probe *probe = g_hash_table_lookup(plan->entries, GSIZE_TO_POINTER(flow->entry));
	struct probe_site site;

	if (probe)
		return share(plan, probe);
	if (!probe_site_choose(plan->module->elf, flow, with_return, &site)) {
		note_problem(plan, name, "begins with an instruction that the kernel cannot probe");
		return NULL;
	}
	probe = probe_at(plan, site.address);
	probe->stack_growth = site.stack_growth;
	if (with_return)
		add_site(plan, site.address, COOKIE_ALLOCATOR, true);
	g_hash_table_insert(plan->entries, GSIZE_TO_POINTER(flow->entry), probe);
	return probe;
}

static void follow_import(struct planner *planner, const char *name, struct probe *jump)
{
	struct import *import = g_hash_table_lookup(planner->imports, name);

	if (!import && g_hash_table_size(planner->imports) == MAX_IMPORTS_FOLLOWED)
		return;
	if (!import) {
		import = g_new(struct import, 1);
		*import = (struct import){ g_strdup(name), g_ptr_array_new(), g_hash_table_size(planner->imports) };
		g_hash_table_insert(planner->imports, import->name, import);
	}
	if (import->followed)
		jump->flags &= ~PROBE_DEPARTURE;
	else
		g_ptr_array_add(import->jumps, jump);
}

/* A return probe kills the target when an exception passes through it, so the exits are probed instead. */
static bool probe_exits(struct plan *plan, const struct code_flow *flow)
{
	if (!flow->whole)
		return false;
	array_for_each(struct function_exit, exit, flow->exits) {
		struct probe *probe = probe_at(plan, exit->address);
		bool copies = exit->always_leaves && hook_only_copies(exit->import);
		uint8_t role = exit->returns ? PROBE_EXIT : copies ? PROBE_EXIT | PROBE_COPYING : PROBE_DEPARTURE;

		if (probe->flags & role)
			continue;
		probe->flags |= role;
		if (role != PROBE_DEPARTURE)
			continue;
		/* Probing the exits of free would slow every call to it. */
		if (plan->planner->planning.with_return_probes && exit->always_leaves &&
		    hook_cannot_throw(exit->import))
			add_site(plan, exit->address, COOKIE_TAIL_CALL, true);
		else if (exit->import)
			follow_import(plan->planner, exit->import, probe);
	}
	return true;
}

static void probe_exits_or_complain(struct plan *plan, const char *name, const struct code_flow *flow)
{
	if (!probe_exits(plan, flow))
		note_problem(plan, name, "does not decode well enough to find where it returns");
}

/* glibc's loader exports its list of libraries, and musl's a pointer to it. */
static void lead_to_libraries(const struct plan *plan, struct probe *probe, const struct code_flow *hook)
{
	uint64_t list = elf_file_export(plan->module->elf, "_r_debug");
	uint64_t pointer = list ? 0 : elf_file_export(plan->module->elf, "_dl_debug_addr");
	struct probe_site site;

	if (pointer)
		probe->flags |= PROBE_LIST_POINTER;
	if ((list || pointer) && probe_site_choose(plan->module->elf, hook, false, &site))
		probe->r_debug = (int32_t)((list ?: pointer) - site.address);
}

static void plan_hook(struct plan *plan, const struct hook_match *match)
{
	const struct hook *function = match->function;
	enum action action = function->action;
	bool with_return = plan->planner->planning.with_return_probes && action == ACTION_ALLOCATE &&
			   !(function->signature.traits & CALL_THROWS);
	bool is_awaited = action == ACTION_ALLOCATE || action == ACTION_INTERNAL || action == ACTION_MMAP ||
			  action == ACTION_MUNMAP || action == ACTION_MREMAP || action == ACTION_SETENV;

	if (g_hash_table_contains(plan->entries, GSIZE_TO_POINTER(match->symbol.st_value)))
		return;

	g_autoptr(code_flow) flow = flow_of(plan, match->name, &match->symbol);
	struct probe *probe = probe_entry(plan, match->name, flow, with_return);

	if (!probe)
		return;
	probe->action = action;
	probe->signature = function->signature;
	if (action == ACTION_LOADER)
		lead_to_libraries(plan, probe, flow);
	plan->has_allocator |= action == ACTION_ALLOCATE;
	plan->has_loader |= action == ACTION_LOADER;
	plan->has_exit |= action == ACTION_END;
	if (is_awaited && !with_return)
		probe_exits_or_complain(plan, match->name, flow);
}

static void plan_at(struct plan *plan, const char *name, uint64_t address, enum action action)
{
	g_autoptr(code_flow) flow = flow_of(plan, name, &(GElf_Sym){ .st_value = address });
	struct probe *probe = probe_entry(plan, name, flow, false);

	if (probe)
		probe->action = action;
	plan->sees_code_freed |= probe && action == ACTION_CODE_FREED;
}

/* Two functions that have no exported name. */
static void plan_python(struct plan *plan)
{
	const struct module *module = plan->module;
	uint64_t finalize = elf_file_export(module->elf, "Py_FinalizeEx");

	/* From 3.13 on that is a wrapper, which the interpreter itself may pass by. */
	if (finalize)
		plan_at(plan, "_Py_Finalize", code_flow_skip_wrapper(module->elf, finalize), ACTION_END);
	if (module->python->is_known && plan->planner->planning.remembers_code)
		plan_at(plan, "code_dealloc", module->python->build.code_dealloc, ACTION_CODE_FREED);
}

/* A function whose exits cannot be found makes the capture incomplete only once it is called. */
static void plan_packs(struct plan *plan)
{
	plan->duties = duties_of_file(plan->planner->planning.duties, plan->planner->planning.naming, plan->module);
	plan->problem = plan->problem ?: g_strdup(plan->duties->problem);
	array_for_each(struct task, task, plan->duties->tasks) {
		plan->planning_spared_by = task->spared_by;

		struct duty *duty = task->duty;
		g_autoptr(code_flow) flow =
			code_flow_create(plan->module->elf, task->code, duty->is_awaited ? task->name : NULL);
		struct probe *probe = probe_entry(plan, task->name, flow, false);

		duty->passes_on = flow->passes_on;
		duty->is_blind = duty->is_awaited && !probe_exits(plan, flow);
		if (probe)
			probe->duty = task->number;
	}
	plan->planning_spared_by = 0;
}

static void plan_marked_function(struct plan *plan, const struct found_function *found, guint bit)
{
	struct mark *mark = &g_array_index(plan->planner->planning.marks, struct mark, bit);
	g_autoptr(code_flow) flow = code_flow_create(plan->module->elf, found->code, found->symbol);
	struct probe *probe = probe_entry(plan, found->symbol, flow, false);

	mark->found = plan->has_markers = true;
	if (probe)
		*(mark->after ? &probe->marks_after : &probe->marks_on) |= 1u << bit;
	if (mark->after)
		probe_exits_or_complain(plan, found->symbol, flow);
}

static void plan_marked_functions(struct plan *plan)
{
	const struct planning *planning = &plan->planner->planning;
	g_autoptr(GPtrArray) functions = g_ptr_array_new();
	guint bits[MAX_SYMBOL_MARKERS];

	for (guint bit = 0; bit < planning->marks->len; bit++) {
		const struct mark *mark = &g_array_index(planning->marks, struct mark, bit);

		if (!mark_applies_to(mark, plan->module))
			continue;
		bits[functions->len] = bit;
		g_ptr_array_add(functions, mark->symbol);
	}
	if (!functions->len)
		return;

	g_autoptr(GArray) all = naming_find(planning->naming, plan->module, functions);

	if (!all)
		note_problem(plan, "the table of symbols", "cannot be read");
	for (guint i = 0; all && i < all->len; i++) {
		const struct found_function *found = &g_array_index(all, struct found_function, i);

		plan_marked_function(plan, found, bits[found->index]);
	}
}

static void plan_marks(struct plan *plan)
{
	g_autoptr(GArray) notes = elf_file_mark_sites(plan->module->elf);

	array_for_each(uint64_t, address, notes) {
		if (probe_site_is_mark(plan->module->elf, *address)) {
			probe_at(plan, *address)->action = ACTION_MARK;
			plan->has_markers = true;
		}
	}
	plan_marked_functions(plan);
}

/* What was learnt from a part of a file is no ground for a probe. */
static void end_effort(struct plan *plan, guint earlier_sites)
{
	if (effort_end())
		return;
	g_array_set_size(plan->sites, earlier_sites);
	g_clear_pointer(&plan->problem, g_free);
	note_problem(plan, "the code", "takes more than " G_STRINGIFY(EFFORT_LIMIT_S) " s to read");
	plan->imports_followed = G_MAXUINT;
}

static struct plan *plan_create(struct planner *planner, struct module *module)
{
	const struct planning *planning = &planner->planning;
	struct plan *plan = g_new0(struct plan, 1);

	plan->planner = planner;
	plan->module = module;
	plan->sites = array_new(sizeof(struct site), NULL);
	plan->probes = g_hash_table_new(NULL, NULL);
	plan->entries = g_hash_table_new(NULL, NULL);
	g_hash_table_insert(planner->plans, module, plan);
	effort_begin();
	if (module->is_too_slow)
		effort_give_up();

	g_autoptr(GArray) found = hook_search(module->elf);

	array_for_each(struct hook_match, match, found) {
		enum action action = match->function->action;
		bool maps = action == ACTION_MMAP || action == ACTION_MUNMAP || action == ACTION_MREMAP;

		plan->planning_heap = action == ACTION_ALLOCATE || action == ACTION_FREE || action == ACTION_FREE_ALL;
		if ((match->function->place == PLACE_FILTER) == (module == planning->filter) &&
		    !(planning->without_heap && (plan->planning_heap || maps || action == ACTION_INTERNAL)))
			plan_hook(plan, match);
		plan->has_own_names |= plan->planning_heap && match->function->place == PLACE_ANY;
	}
	plan->planning_heap = false;
	if (module->python)
		plan_python(plan);
	if (planning->filter && module != planning->filter) {
		plan->behind_filter = !elf_file_is_executable(module->elf) && plan->has_allocator &&
				      elf_file_export(module->elf, "malloc");
		plan->bypasses_filter = hook_bypasses_filter(module->elf);
	}
	plan->allocator = hook_allocator_name(module->elf, found);
	/* Behind the filter no call is pending, by which its mappings could be told. */
	if (plan->has_allocator && (plan->behind_filter || hook_is_allocator_library(module->path)) &&
	    module->id - FIRST_MODULE < MAX_MODULES)
		planner->control->is_allocator[module->id - FIRST_MODULE] = true;
	if (planning->duties)
		plan_packs(plan);
	plan_marks(plan);
	end_effort(plan, 0);
	return plan;
}

static void plan_import(const char *name, const GElf_Sym *symbol, void *data)
{
	struct plan *plan = data;
	struct import *import = symbol_is_function(symbol) ? g_hash_table_lookup(plan->planner->imports, name) : NULL;
	g_autoptr(code_flow) flow =
		import && import->number >= plan->imports_followed ? flow_of(plan, name, symbol) : NULL;

	if (!flow || !probe_exits(plan, flow))
		return;
	import->followed = true;
	while (import->jumps->len)
		((struct probe *)g_ptr_array_steal_index(import->jumps, 0))->flags &= ~PROBE_DEPARTURE;
}

static void follow_imports(struct plan *plan, guint known)
{
	guint earlier_sites = plan->sites->len;

	effort_begin();
	elf_file_visit_symbols(plan->module->elf, SHT_DYNSYM, plan_import, plan);
	plan->imports_followed = known;
	end_effort(plan, earlier_sites);
}

GPtrArray *planner_plan(struct planner *planner, const GPtrArray *modules)
{
	GPtrArray *plans = g_ptr_array_new();
	guint known;

	for (guint i = 0; i < modules->len; i++)
		g_ptr_array_add(plans, (void *)planner_plan_one(planner, g_ptr_array_index(modules, i)));
	do {
		known = g_hash_table_size(planner->imports);
		for (guint i = 0; i < plans->len; i++) {
			struct plan *plan = g_ptr_array_index(plans, i);

			if (plan->imports_followed < known)
				follow_imports(plan, known);
		}
	} while (known < g_hash_table_size(planner->imports));
	return plans;
}

const struct plan *planner_plan_one(struct planner *planner, struct module *module)
{
	return g_hash_table_lookup(planner->plans, module) ?: plan_create(planner, module);
}
