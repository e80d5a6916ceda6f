#include "trace/images.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <string.h>

struct image *image_at(struct programs *programs, uint32_t id)
{
	return &programs->images[id % MAX_IMAGES];
}

struct image *image_create(struct programs *programs, int pid, const struct image *template)
{
	uint32_t id;

	if (!bpf_map_lookup_elem(programs->maps.processes, &pid, &id)) {
		errno = EEXIST;
		return NULL;
	}

	uint64_t fresh = __sync_add_and_fetch(&programs->control->last_image, 1);

	id = fresh;
	if (fresh > MAX_IMAGES && bpf_map_lookup_and_delete_elem(programs->maps.free_images, NULL, &id)) {
		errno = ENOSPC;
		return NULL;
	}

	struct image *image = image_at(programs, id);

	*image = *template;
	image->id = id;
	image->loads = 1;
	image->owner = template->owner ? id : 0;

	int cause = -bpf_map_update_elem(programs->maps.processes, &pid, &id, BPF_NOEXIST);

	if (cause)
		image_free(programs, image);
	errno = cause == EEXIST ? EEXIST : ENOSPC;
	return cause ? NULL : image;
}

void image_forget_process(struct programs *programs, int pid)
{
	bpf_map_delete_elem(programs->maps.processes, &pid);
}

static void drop_pages(struct programs *programs, const struct image *image, uint32_t first)
{
	struct code_page_key key = { image->id, first };

	while (key.page * RANGES_PER_PAGE < image->ranges) {
		bpf_map_delete_elem(programs->maps.code_pages, &key);
		key.page++;
	}
}

void image_set_code(struct programs *programs, struct image *image, uint64_t loads, const GArray *mappings)
{
	/* The step retires the old ranges, and any rule that was guessed for a file not yet described. */
	if (__sync_fetch_and_add(&image->loads, 1) != loads || !mappings->len)
		return;

	uint32_t ranges = MIN(mappings->len, MAX_CODE_PAGES * RANGES_PER_PAGE);
	struct code_page_key key = { image->id };
	bool whole = true;

	for (uint32_t first = 0; first < ranges; first += RANGES_PER_PAGE, key.page++) {
		struct code_page page = { 0 };

		memcpy(page.ranges, &g_array_index(mappings, struct code_mapping, first),
		       MIN(ranges - first, RANGES_PER_PAGE) * sizeof(*page.ranges));
		whole &= !bpf_map_update_elem(programs->maps.code_pages, &key, &page, BPF_ANY);
	}
	drop_pages(programs, image, key.page);
	image->ranges = ranges;
	if (whole)
		__atomic_store_n(&image->ranges_loads, loads + 1, __ATOMIC_RELEASE);
}

void image_free(struct programs *programs, struct image *image)
{
	uint32_t next_id = image->id + MAX_IMAGES;

	drop_pages(programs, image, 0);
	*image = (struct image){ 0 };
	bpf_map_update_elem(programs->maps.free_images, NULL, &next_id, BPF_ANY);
}
