#include "trace/instances.h"

#include "model/family.h"

#define LONGEST_NAME 64

struct instances {
	const struct section *pool;
	GHashTable *families; /* by instance */
	GHashTable *names;    /* a set of those families */
	GHashTable *selected; /* by thread, a list with the current one first */
	guint unnamed;
};

struct instances *instances_create(const struct section *pool)
{
	struct instances instances = { pool, g_hash_table_new(NULL, NULL), g_hash_table_new(NULL, NULL),
				       g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_queue_free) };

	return g_memdup2(&instances, sizeof(instances));
}

void instances_destroy(struct instances *instances)
{
	g_hash_table_unref(instances->families);
	g_hash_table_unref(instances->names);
	g_hash_table_unref(instances->selected);
	g_free(instances);
}

/* The name must be one that --family can take. */
static GQuark family_named(struct instances *instances, const char *name)
{
	g_autofree char *lower = g_ascii_strdown(name, -1);
	g_autofree char *full = g_strdup_printf("%s%c%.*s", instances->pool->name, INSTANCE_MARK, LONGEST_NAME,
						g_strcanon(lower, G_CSET_a_2_z G_CSET_DIGITS "-./", '_'));

	if (g_hash_table_size(instances->names) >= MAX_INSTANCE_NAMES &&
	    !g_hash_table_contains(instances->names, GUINT_TO_POINTER(g_quark_try_string(full)))) {
		g_free(full);
		full = g_strdup_printf("%s%cothers", instances->pool->name, INSTANCE_MARK);
	}
	g_hash_table_add(instances->names, GUINT_TO_POINTER(g_quark_from_string(full)));
	return g_quark_from_string(full);
}

static GQuark family_numbered(struct instances *instances, const char *label, const char *joint, guint number)
{
	g_autofree char *name = g_strdup_printf("%s%s%u", label ?: "", label ? joint : "", number);

	return family_named(instances, name);
}

static GQueue *selected_by(struct instances *instances, uint32_t thread)
{
	if (!g_hash_table_contains(instances->selected, GUINT_TO_POINTER(thread)))
		g_hash_table_insert(instances->selected, GUINT_TO_POINTER(thread), g_queue_new());
	return g_hash_table_lookup(instances->selected, GUINT_TO_POINTER(thread));
}

static void name(struct instances *instances, const struct row *row, const struct pack_details *call, const char *text)
{
	void *instance = GSIZE_TO_POINTER(call->instance);
	GQuark family = text ? family_named(instances, text) : 0;

	if (row->role.fields[FIELD_NUMBER].source)
		family = family_numbered(instances, row->label, "", call->number);
	g_hash_table_insert(instances->families, instance, GUINT_TO_POINTER(family));
}

void instances_apply(struct instances *instances, const struct row *row, const struct pack_details *call,
		     const char *text)
{
	enum role_kind kind = row->role.kind;

	if (kind == ROLE_NAME)
		name(instances, row, call, text);
	if (kind == ROLE_SELECT || kind == ROLE_POP)
		g_queue_pop_head(selected_by(instances, call->thread));
	if (kind == ROLE_PUSH || (kind == ROLE_SELECT && call->instance))
		g_queue_push_head(selected_by(instances, call->thread), GSIZE_TO_POINTER(call->instance));
}

uint64_t instances_meant(struct instances *instances, const struct row *row, const struct pack_details *call)
{
	return row->by_current ? GPOINTER_TO_SIZE(g_queue_peek_head(selected_by(instances, call->thread))) :
				 call->instance;
}

GQuark instances_family(struct instances *instances, const struct row *row, const struct pack_details *call)
{
	void *instance = GSIZE_TO_POINTER(instances_meant(instances, row, call));
	GQuark family = GPOINTER_TO_UINT(g_hash_table_lookup(instances->families, instance));

	if (row->role.fields[FIELD_NUMBER].source)
		return family_numbered(instances, row->label, "", call->number);
	if (!instance && !row->role.fields[FIELD_INSTANCE].source)
		return row->label ? family_named(instances, row->label) : 0;
	if (!family) {
		family = family_numbered(instances, row->label, "-", ++instances->unnamed);
		g_hash_table_insert(instances->families, instance, GUINT_TO_POINTER(family));
	}
	return family;
}
