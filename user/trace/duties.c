#include "trace/duties.h"

#include <string.h>

#include "binary/getter.h"
#include "binary/unwind_data.h"

struct duties *duties_create(struct packs *packs, struct programs *programs, bool without_pools)
{
	struct duties duties = { packs, pack_search_create(packs), nesting_create(), programs, without_pools };

	for (guint i = 0; i < packs->rows->len; i++)
		programs->roles[i] = packs_row(packs, i)->role;
	return g_memdup2(&duties, sizeof(duties));
}

void duties_destroy(struct duties *duties)
{
	pack_search_destroy(duties->search);
	nesting_destroy(duties->nesting);
	g_free(duties);
}

static bool have_same(const struct role *first, const struct role *second, enum field field)
{
	const struct operand *a = &first->fields[field], *b = &second->fields[field];

	return a->source == b->source && a->loads == b->loads && a->offset == b->offset;
}

/* A function may have several names, and a pack may be given twice. */
static bool has_twin(const struct duties *duties, const struct duty *duty, const struct role *role)
{
	for (int i = 0; i < duty->count; i++) {
		const struct role *other = &packs_row(duties->packs, duty->rows[i])->role;

		if (other->section == role->section && other->kind == role->kind &&
		    have_same(other, role, FIELD_GIVEN) && have_same(other, role, FIELD_MADE))
			return true;
	}
	return false;
}

static bool find_getter(struct file_duties *file, const struct module *module, const char *getter, struct duty *duty)
{
	uint64_t address = elf_file_export(module->elf, getter);

	if (address && getter_read(module->elf, address, &duty->getter))
		return true;
	file->getter = getter;
	return false;
}

/* Returns false if there is no room. */
static bool add_role(const struct duties *duties, struct file_duties *file, const struct module *module, guint number,
		     struct duty *duty)
{
	const struct row *row = packs_row(duties->packs, number);
	const struct role *role = &row->role;

	if (role->kind == ROLE_INSIDE || (duties->without_pools && row->section->is_pool) ||
	    has_twin(duties, duty, role))
		return true;
	if (role->kind == ROLE_OP && (!duties->programs->control->timeline_bytes ||
				      (row->getter && !find_getter(file, module, row->getter, duty))))
		return true;
	if (duty->count == MAX_ROLES)
		return false;
	if (role->kind == ROLE_ALLOCATE || role->kind == ROLE_RESIZE)
		g_array_append_vals(file->pools, &(GQuark){ g_quark_from_string(row->section->name) }, 1);
	duty->rows[duty->count++] = number;
	duty->is_awaited |= role->at_exit;
	duty->has_circles |= role->internal || role->unchecked;
	for (int field = 0; field < FIELDS; field++)
		duty->reads_stack |=
			role->fields[field].source > REGISTER_ARGUMENTS && role->fields[field].source != OPERAND_RESULT;
	return true;
}

static uint32_t spared_by(const struct duties *duties, const struct duty *duty)
{
	uint32_t circles = UINT32_MAX;

	for (int i = 0; i < duty->count; i++) {
		const struct role *role = &packs_row(duties->packs, duty->rows[i])->role;

		circles &= role->kind == ROLE_USE ? role->unchecked : 0;
	}
	return circles;
}

/* The matches are those of one function. */
static void add_task(struct duties *duties, struct file_duties *file, const struct module *module,
		     const struct pack_match *first, const struct pack_match *past)
{
	struct code_range code = first->code;
	struct duty duty = { 0 };
	bool fits = true;

	if (!code.size)
		unwind_data_range(module->elf, code.address, &code);

	g_autoptr(GArray) parts = code_flow_parts(module->elf, code);

	for (const struct pack_match *match = first; match < past; match++) {
		fits &= add_role(duties, file, module, match->row, &duty);
		array_for_each(struct code_range, part, parts)
			nesting_add(duties->nesting, module->id, *part, packs_row(duties->packs, match->row));
	}
	if (duty.count && (!fits || duties->used == MAX_DUTIES - 1)) {
		file->problem = file->problem ?:
					g_strdup_printf("%s in %s is past the limit of %d roles, or of %d functions",
							first->name, module->path, MAX_ROLES, MAX_DUTIES);
	} else if (duty.count) {
		struct task task = { g_strdup(first->name), first->code, ++duties->used,
				     .spared_by = spared_by(duties, &duty) };

		task.duty = memcpy(&duties->programs->duties[task.number], &duty, sizeof(duty));
		g_array_append_val(file->tasks, task);
	}
}

static void task_clear(void *task)
{
	g_free(((struct task *)task)->name);
}

struct file_duties *duties_of_file(struct duties *duties, struct naming *naming, struct module *module)
{
	struct file_duties *file = g_new0(struct file_duties, 1);
	g_autoptr(GArray) matches = pack_search_file(duties->search, naming, module, &file->problem);
	const struct pack_match *all = (struct pack_match *)matches->data;

	file->tasks = array_new(sizeof(struct task), task_clear);
	file->pools = array_new(sizeof(GQuark), NULL);
	file->circles = packs_circles(duties->packs, module->path);
	if (module->id - FIRST_MODULE < MAX_MODULES)
		duties->programs->control->circles[module->id - FIRST_MODULE] = file->circles;
	for (guint first = 0, past = 0; first < matches->len; first = past) {
		while (past < matches->len && all[past].code.address == all[first].code.address)
			past++;
		add_task(duties, file, module, &all[first], &all[past]);
	}
	return file;
}

void file_duties_destroy(struct file_duties *file)
{
	g_array_unref(file->tasks);
	g_array_unref(file->pools);
	g_free(file->problem);
	g_free(file);
}
