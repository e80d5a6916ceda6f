#include "pack/packs.h"

#include "base/embed.h"
#include "pack/pack_file.h"

EMBED(tensorflow_pack, "packs/tensorflow.pack");
EMBED(cuda_pack, "packs/cuda.pack");

static const struct {
	const char *name, *text;
} built_in[] = { { "tensorflow.pack", tensorflow_pack }, { "cuda.pack", cuda_pack } };

struct packs *packs_create(void)
{
	struct packs packs = { g_ptr_array_new_with_free_func(g_free), array_new(sizeof(struct row), NULL),
			       g_ptr_array_new_with_free_func((GDestroyNotify)g_strfreev) };

	return g_memdup2(&packs, sizeof(packs));
}

struct packs *packs_load(char *const *paths, GError **error)
{
	g_autoptr(packs) packs = packs_create();

	for (size_t i = 0; i < G_N_ELEMENTS(built_in); i++) {
		g_autoptr(GArray) lines = lines_split(built_in[i].text, built_in[i].name);

		if (!pack_file_add(packs, built_in[i].name, lines, error))
			return NULL;
	}
	array_for_each(struct row, row, packs->rows)
		row->is_built_in = true;
	for (; paths && *paths; paths++) {
		g_autoptr(GArray) lines = lines_read(*paths, error);

		if (!lines || !pack_file_add(packs, *paths, lines, error))
			return NULL;
	}
	array_for_each(struct row, row, packs->rows) {
		row->role.section = row->section->id;
		row->role.internal = row->section->internal;
		row->role.unchecked = row->section->unchecked;
	}
	return g_steal_pointer(&packs);
}

void packs_destroy(struct packs *packs)
{
	g_ptr_array_unref(packs->sections);
	g_array_unref(packs->rows);
	g_ptr_array_unref(packs->circles);
	g_free(packs);
}

struct section *packs_section(const struct packs *packs, const char *name, bool is_pool)
{
	for (guint i = 0; i < packs->sections->len; i++) {
		struct section *section = g_ptr_array_index(packs->sections, i);

		if (section->is_pool == is_pool && !g_ascii_strcasecmp(section->name, name))
			return section;
	}
	return NULL;
}

uint32_t packs_circles(const struct packs *packs, const char *path)
{
	g_autofree char *name = g_path_get_basename(path);
	uint32_t circles = 0;

	for (guint i = 0; i < packs->circles->len; i++)
		for (char **glob = g_ptr_array_index(packs->circles, i); *glob; glob++)
			circles |= (uint32_t)(glob_matches(*glob, name) || glob_matches(*glob, path)) << i;
	return circles;
}
