#include "model/family.h"

#include <string.h>

G_DEFINE_QUARK(heap, heap)
G_DEFINE_QUARK(mmap, mmap)

const char *family_instance(GQuark family)
{
	const char *mark = strchr(family_name(family), INSTANCE_MARK);

	return mark ? mark + 1 : NULL;
}

GQuark family_whole(GQuark family)
{
	const char *name = family_name(family), *instance = family_instance(family);
	g_autofree char *whole = instance ? g_strndup(name, instance - 1 - name) : NULL;

	return whole ? g_quark_from_string(whole) : family;
}

bool families_parse(const char *text, struct families *families, GError **error)
{
	g_autofree char *lower = g_ascii_strdown(*text ? text : "heap,mmap", -1);
	g_auto(GStrv) names = g_strsplit(lower, ",", -1);

	*families = (struct families){ .is_default = !*text };
	if (g_strv_length(names) > MAX_CHOSEN_FAMILIES)
		return fail(error, "--family names more than %d families: choose fewer", MAX_CHOSEN_FAMILIES);
	for (char **name = names; *name; name++) {
		GQuark family = g_quark_from_string(g_strstrip(*name));

		if (!families_have(families, family))
			families->names[families->count++] = family;
	}
	return true;
}

bool families_have(const struct families *families, GQuark family)
{
	for (guint i = 0; i < families->count; i++)
		if (families->names[i] == family)
			return true;
	return false;
}

static guint count_pools(const struct families *families)
{
	return families->count - families_have(families, FAMILY_HEAP) - families_have(families, FAMILY_MMAP);
}

bool families_have_pool(const struct families *families)
{
	return count_pools(families);
}

bool families_have_only_pools(const struct families *families)
{
	return count_pools(families) == families->count;
}
