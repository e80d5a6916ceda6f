/* Finds the ELF file behind an address. User space describes most files; the others are read from memory. */
#pragma once

#include <linux/elf.h>

#include "events.h"
#include "paths.h"

#define MAX_LOCK_TRIES 256
#define MAX_PROGRAM_HEADERS 64

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__uint(max_entries, MAX_MODULES);
	__type(key, struct file_identity);
	__type(value, struct module_layout);
} modules SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__uint(max_entries, 4 * MAX_IMAGES);
	__type(key, struct code_page_key);
	__type(value, struct code_page);
} code_pages SEC(".maps");

static long copy_vma(struct task_struct *task, struct vm_area_struct *vma, struct thread_ref *ref)
{
	struct vma *copy = &ref->thread->walk.vma;

	copy->start = vma->vm_start;
	copy->page_offset = vma->vm_pgoff;
	copy->flags = vma->vm_flags;
	bpf_core_read(&copy->file, sizeof(void *), &vma->vm_file);
	return 0;
}

struct vma_search {
	struct thread_ref ref;
	__u64 address;
	long error;
};

static long try_vma(__u32 index, struct vma_search *search)
{
	search->error = bpf_find_vma(bpf_get_current_task_btf(), search->address, copy_vma, search, 0);
	if (search->error != -EBUSY)
		return 1;
	/* The helper only tries mmap_lock. A fault on a page that is never mapped waits for a writer that has it. */
	user_word(PAGE_SIZE);
	return 0;
}

/* Fills in walk.vma. */
__noinline int find_vma(struct thread *t, __u64 address)
{
	struct vma_search search = { { t }, address, -EBUSY };

	if (!t)
		return 0;
	bpf_loop(MAX_LOCK_TRIES, try_vma, &search, 0);
	return !search.error;
}

static long read_program_header(__u32 index, struct thread_ref *ref)
{
	struct walk *w = &ref->thread->walk;
	Elf64_Phdr header;

	if (bpf_copy_from_user(&header, sizeof(header), (void *)w->program_headers + index * sizeof(header)))
		return 1;
	if (header.p_type == PT_GNU_EH_FRAME)
		w->layout.eh_frame_hdr = header.p_vaddr;
	else if (header.p_type == PT_LOAD && header.p_flags & PF_X && w->segments < MAX_CODE_SEGMENTS)
		w->layout.segments[w->segments++ % MAX_CODE_SEGMENTS] =
			(struct code_segment){ header.p_offset, header.p_filesz, header.p_vaddr };
	return 0;
}

/* Steps back to a mapping of the file's first page, and reads the layout there. Leaves it empty if it cannot. */
static __always_inline void read_layout(struct thread *t, struct file *file)
{
	struct walk *w = &t->walk;
	struct thread_ref ref = { t };

	__builtin_memset(&w->layout, 0, sizeof(w->layout));
	for (int i = 0; i < 4 && w->vma.page_offset; i++)
		if (!find_vma(t, w->vma.start - (w->vma.page_offset << PAGE_SHIFT)) || w->vma.file != file)
			return;
	if (w->vma.page_offset || (__u32)user_word(w->vma.start) != *(const __u32 *)ELFMAG)
		return;

	__u16 headers = user_word(w->vma.start + offsetof(Elf64_Ehdr, e_phnum));

	w->program_headers = w->vma.start + user_word(w->vma.start + offsetof(Elf64_Ehdr, e_phoff));
	w->segments = 0;
	bpf_loop(headers < MAX_PROGRAM_HEADERS ? headers : MAX_PROGRAM_HEADERS, read_program_header, &ref, 0);
}

/* Linux 6.1 takes no key or value through a function's argument, and a layout is too large for the stack. */
static __always_inline void add_module(void)
{
	struct thread *t = current_thread();

	if (t && (int)bpf_map_update_elem(&modules, &t->walk.identity, &t->walk.layout, BPF_NOEXIST) == -E2BIG)
		count(t->image, COUNT_MODULES_FULL);
}

static __always_inline const struct module_layout *known_module(const struct walk *w)
{
	struct file_identity key = w->identity;

	return bpf_map_lookup_elem(&modules, &key);
}

/* Identifies the file of walk.vma. A new one is added to the modules, and user space is told where to find it. */
__noinline int know_module(struct thread *t)
{
	if (!t)
		return 0;

	struct walk *w = &t->walk;
	struct file *file = w->vma.file;
	struct control *state = array_at(&control, 0);

	identify_file(file, &w->identity);
	if (!state || known_module(w))
		return 0;
	if (state->last_module >= FIRST_MODULE + MAX_MODULES) {
		count(t->image, COUNT_MODULES_FULL);
		return 0;
	}
	read_layout(t, file);
	w->layout.id = __sync_fetch_and_add(&state->last_module, 1) + 1;

	w->window_size = 0; /* the event takes its place */
	t->module.kind = EVENT_MODULE;
	t->module.id = w->layout.id;
	record_file(file, &t->module.file);

	__u64 size = offsetof(struct module_event, file.names) + t->module.file.names_size % MAX_PATH;

	if (!bpf_ringbuf_output(&ring, &t->module, size, BPF_RB_FORCE_WAKEUP))
		add_module();
	return 0;
}

struct range_search {
	struct thread *thread;
	__u64 address;
};

static long bisect_ranges(__u32 index, struct range_search *search)
{
	struct walk *w = &search->thread->walk;
	__u32 middle = (w->low + w->high) / 2;
	struct code_page_key key = { search->thread->image, middle / RANGES_PER_PAGE };
	const struct code_page *page = bpf_map_lookup_elem(&code_pages, &key);

	if (!page || w->low >= w->high) {
		w->high = 0;
		return 1;
	}

	const struct code_mapping *range = &page->ranges[middle % RANGES_PER_PAGE];

	if (search->address < range->start) {
		w->high = middle;
	} else if (search->address >= range->end) {
		w->low = middle + 1;
	} else {
		w->file_offset = search->address - range->start + range->file_offset;
		w->identity = range->identity;
		return 1;
	}
	return 0;
}

/*
 * Fills in walk.file_offset and walk.identity from user space's last look, if that still holds. Unlike
 * find_vma() it needs no lock: while a thread that waits for mmap_lock is not running, every try for it fails.
 */
static __always_inline bool find_range(struct thread *t, __u64 address)
{
	const volatile struct image *image = image_by_id(t->image);
	struct range_search search = { t, address };
	struct walk *w = &t->walk;
	__u64 loads = image ? image->ranges_loads : 0;

	if (!image || loads != image->loads)
		return false;
	w->low = 0;
	w->high = image->ranges;
	bpf_loop(32, bisect_ranges, &search, 0);
	return w->low < w->high && loads == image->loads;
}

enum place { PLACE_UNKNOWN, PLACE_NO_MODULE, PLACE_MODULE };

/* One address is different code in each process, so the frame says whose it is. */
static __always_inline enum place in_generated_code(struct thread *t, __u64 address)
{
	struct image *image = image_by_id(t->image);
	struct control *state = array_at(&control, 0);

	if (!image || !state || address >> JIT_ADDRESS_BITS)
		return PLACE_NO_MODULE;
	if (!image->jit)
		__sync_val_compare_and_swap(&image->jit, 0, __sync_fetch_and_add(&state->last_jit, 1) + 1);
	if (image->jit < MAX_JITS)
		t->walk.frame = FRAME_JIT | (__u64)image->jit << JIT_ADDRESS_BITS | address;
	return PLACE_NO_MODULE;
}

/*
 * Names the address in walk.frame. For an address in a module, also points walk.cfi at its unwind data. Inlined,
 * because the calls below it already reach the verifier's limit of eight frames.
 */
static __always_inline enum place locate(struct thread *t, __u64 address)
{
	struct walk *w = &t->walk;

	w->frame = address;
	if (!find_range(t, address)) {
		if (!find_vma(t, address) || !(w->vma.flags & VM_EXEC))
			return PLACE_UNKNOWN;
		if (!w->vma.file)
			return in_generated_code(t, address);
		w->file_offset = address - w->vma.start + (w->vma.page_offset << PAGE_SHIFT);
		know_module(t);
	}

	const struct module_layout *layout = known_module(w);

	if (!layout)
		return PLACE_UNKNOWN;
	for (int i = 0; i < MAX_CODE_SEGMENTS; i++) {
		const struct code_segment *segment = &layout->segments[i];

		if (w->file_offset - segment->file_offset >= segment->size)
			continue;

		__u64 elf_address = w->file_offset - segment->file_offset + segment->address;
		__u64 bias = address - elf_address;

		w->frame = layout->id << FRAME_ADDRESS_BITS | frame_address(elf_address); /* the file may claim any */
		w->cfi.eh_frame_hdr = layout->eh_frame_hdr ? bias + layout->eh_frame_hdr : 0;
		w->cfi.eh_frame = bias + layout->eh_frame;
		w->cfi.eh_frame_end = w->cfi.eh_frame + layout->eh_frame_size;
		return PLACE_MODULE;
	}
	return in_generated_code(t, address);
}
