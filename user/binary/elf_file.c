#include "binary/elf_file.h"

#include <string.h>
#include <zlib.h>

#include "base/effort.h"
#include "binary/file_view.h"
#include "machine.h"

#define MARK_NOTE_OWNER "heapdelta"
#define MARK_NOTE_TYPE 1
#define MOST_SEGMENTS 256
#define MOST_NOTE_BYTES (16 << 20)
#define CHECKSUM_PIECE 65536

/*
 * libelf copies the headers and the notes. The tables are read in place, since a copy of a large library's would take
 * 100 MB, and libelf's own mapping would trust bounds that the file's owner can change.
 */
struct elf_file {
	Elf *elf;
	struct file_view view;
	GArray *segments; /* GElf_Phdr */
	GArray *sections; /* GElf_Shdr, by index. One that the file lacks has the size 0. */
	size_t section_names;
	bool is_executable, has_interpreter;
};

static const GElf_Shdr *section_at(const struct elf_file *file, size_t index)
{
	static const GElf_Shdr none;

	return index < file->sections->len ? &g_array_index(file->sections, GElf_Shdr, index) : &none;
}

static const char *string_at(const struct elf_file *file, size_t table, uint64_t offset)
{
	const GElf_Shdr *strings = section_at(file, table);

	return offset < strings->sh_size ? (const char *)file->view.bytes + strings->sh_offset + offset : NULL;
}

static inline bool read_entry(const struct elf_file *file, const GElf_Shdr *table, uint64_t index, void *entry,
			      size_t size)
{
	if (index >= table->sh_size / size || effort_is_spent())
		return false;
	memcpy(entry, file->view.bytes + table->sh_offset + index * size, size);
	return true;
}

static const GElf_Shdr *section_of_type(const struct elf_file *file, unsigned type)
{
	array_for_each(GElf_Shdr, section, file->sections)
		if (section->sh_type == type)
			return section;
	return section_at(file, SIZE_MAX);
}

static const GElf_Shdr *section_named(const struct elf_file *file, const char *name)
{
	array_for_each(GElf_Shdr, section, file->sections)
		if (!g_strcmp0(string_at(file, file->section_names, section->sh_name), name))
			return section;
	return NULL;
}

static uint64_t dynamic_value(const struct elf_file *file, int64_t tag)
{
	const GElf_Shdr *table = section_of_type(file, SHT_DYNAMIC);
	GElf_Dyn entry;

	for (uint64_t i = 0; read_entry(file, table, i, &entry, sizeof(entry)) && entry.d_tag != DT_NULL; i++)
		if (entry.d_tag == tag)
			return entry.d_un.d_val;
	return 0;
}

static void copy_headers(struct elf_file *file, const GElf_Ehdr *header)
{
	GElf_Phdr segment;
	GElf_Shdr section;

	for (int i = 0; i < MIN(header->e_phnum, MOST_SEGMENTS) && gelf_getphdr(file->elf, i, &segment); i++) {
		if (file_view_at(&file->view, segment.p_offset, segment.p_filesz))
			g_array_append_val(file->segments, segment);
		file->has_interpreter |= segment.p_type == PT_INTERP;
	}
	for (size_t i = 0; i < header->e_shnum && gelf_getshdr(elf_getscn(file->elf, i), &section); i++) {
		if (section.sh_type == SHT_NOBITS || !file_view_at(&file->view, section.sh_offset, section.sh_size))
			section.sh_size = 0;
		g_array_append_val(file->sections, section);
	}
	file->section_names = header->e_shstrndx;
}

/* No program has so many sections that their number needs the extended form, for which libelf would make room. */
static bool read_header(const struct elf_file *file, GElf_Ehdr *header)
{
	if (!file_view_at(&file->view, 0, sizeof(*header)))
		return false;
	memcpy(header, file->view.bytes, sizeof(*header));
	return header->e_machine == ELF_MACHINE && header->e_ident[EI_CLASS] == ELFCLASS64 &&
	       (header->e_shnum || !header->e_shoff) && header->e_phnum != PN_XNUM;
}

struct elf_file *elf_file_open(int fd)
{
	g_autoptr(elf_file) file = g_new0(struct elf_file, 1);
	GElf_Ehdr header;

	file->segments = array_new(sizeof(GElf_Phdr), NULL);
	file->sections = array_new(sizeof(GElf_Shdr), NULL);
	if (!file_view_open(&file->view, fd) || !read_header(file, &header))
		return NULL;
	elf_version(EV_CURRENT);
	file->elf = elf_begin(fd, ELF_C_READ, NULL);
	if (elf_kind(file->elf) != ELF_K_ELF)
		return NULL;
	copy_headers(file, &header);
	/* libc can be run, too. */
	file->is_executable = header.e_type == ET_EXEC || dynamic_value(file, DT_FLAGS_1) & DF_1_PIE ||
			      (file->has_interpreter && !dynamic_value(file, DT_SONAME));
	return g_steal_pointer(&file);
}

void elf_file_close(struct elf_file *file)
{
	file_view_close(&file->view);
	elf_end(file->elf);
	g_array_unref(file->segments);
	g_array_unref(file->sections);
	g_free(file);
}

bool elf_file_is_executable(const struct elf_file *file)
{
	return file->is_executable;
}

bool elf_file_is_static(const struct elf_file *file)
{
	return file->is_executable && !file->has_interpreter;
}

bool elf_file_has_section(const struct elf_file *file, const char *name)
{
	return section_named(file, name);
}

GBytes *elf_file_section(const struct elf_file *file, const char *name, size_t most)
{
	const GElf_Shdr *section = section_named(file, name);

	return section && section->sh_size && section->sh_size <= most ?
		       g_bytes_new(file->view.bytes + section->sh_offset, section->sh_size) :
		       NULL;
}

bool elf_file_has_checksum(const struct elf_file *file, uint32_t crc)
{
	uint32_t sum = 0;

	for (size_t done = 0; done < file->view.size && !effort_is_spent(); done += CHECKSUM_PIECE)
		sum = crc32_z(sum, file->view.bytes + done, MIN(file->view.size - done, CHECKSUM_PIECE));
	return sum == crc;
}

bool elf_file_has_code_of(const struct elf_file *file, const struct elf_file *other)
{
	array_for_each(GElf_Phdr, segment, other->segments) {
		const uint8_t *own = file_view_at(&file->view, segment->p_offset, segment->p_filesz);

		if (segment->p_type == PT_LOAD && segment->p_flags & PF_X &&
		    (!own || memcmp(own, other->view.bytes + segment->p_offset, segment->p_filesz) != 0))
			return false;
	}
	return true;
}

struct module_layout elf_file_layout(const struct elf_file *file)
{
	struct module_layout layout = { 0 };
	size_t code = 0;

	array_for_each(GElf_Phdr, segment, file->segments) {
		if (segment->p_type == PT_GNU_EH_FRAME)
			layout.eh_frame_hdr = segment->p_vaddr;
		else if (segment->p_type == PT_LOAD && segment->p_flags & PF_X && code < MAX_CODE_SEGMENTS)
			layout.segments[code++] =
				(struct code_segment){ segment->p_offset, segment->p_filesz, segment->p_vaddr };
	}

	const GElf_Shdr *section = layout.eh_frame_hdr ? NULL : section_named(file, ".eh_frame");

	if (section) {
		layout.eh_frame = section->sh_addr;
		layout.eh_frame_size = section->sh_size;
	}
	return layout;
}

static const uint8_t *bytes_at(const struct elf_file *file, uint64_t address, size_t *available)
{
	array_for_each(GElf_Phdr, segment, file->segments) {
		uint64_t inside = address - segment->p_vaddr;

		if (segment->p_type == PT_LOAD && inside < segment->p_filesz) {
			*available = segment->p_filesz - inside;
			return file->view.bytes + segment->p_offset + inside;
		}
	}
	*available = 0;
	return NULL;
}

const uint8_t *elf_file_bytes(const struct elf_file *file, uint64_t address, size_t *available)
{
	*available = 0;
	return effort_is_spent() ? NULL : bytes_at(file, address, available);
}

uint64_t elf_file_offset(const struct elf_file *file, uint64_t address)
{
	size_t available;

	return bytes_at(file, address, &available) - file->view.bytes;
}

void elf_file_visit_symbols(const struct elf_file *file, unsigned table, symbol_visitor *visit, void *data)
{
	const GElf_Shdr *symbols = section_of_type(file, table);
	GElf_Sym symbol;

	for (uint64_t i = 1; read_entry(file, symbols, i, &symbol, sizeof(symbol)); i++) {
		const char *name = string_at(file, symbols->sh_link, symbol.st_name);

		if (name)
			visit(name, &symbol, data);
	}
}

struct name_search {
	const char *const *names;
	bool defined, found;
	uint64_t address;
};

static void match_name(const char *name, const GElf_Sym *symbol, void *data)
{
	struct name_search *search = data;

	for (const char *const *each = search->names; *each && (symbol->st_shndx != SHN_UNDEF) == search->defined;
	     each++) {
		if (**each == *name && !strcmp(*each, name)) {
			search->found = true;
			search->address = symbol->st_value;
		}
	}
}

static bool has_any(const struct elf_file *file, const char *const *names, bool defined)
{
	struct name_search search = { names, defined, false };

	elf_file_visit_symbols(file, SHT_DYNSYM, match_name, &search);
	return search.found;
}

bool elf_file_exports_any(const struct elf_file *file, const char *const *names)
{
	return has_any(file, names, true);
}

bool elf_file_imports_any(const struct elf_file *file, const char *const *names)
{
	return has_any(file, names, false);
}

uint64_t elf_file_export(const struct elf_file *file, const char *name)
{
	struct name_search search = { (const char *const[]){ name, NULL }, true };

	elf_file_visit_symbols(file, SHT_DYNSYM, match_name, &search);
	return search.address;
}

struct address_search {
	uint64_t address;
	const char *name;
};

static void match_address(const char *name, const GElf_Sym *symbol, void *data)
{
	struct address_search *search = data;
	bool is_code = symbol_is_function(symbol) || GELF_ST_TYPE(symbol->st_info) == STT_GNU_IFUNC;

	if (is_code && symbol->st_value == search->address &&
	    (!search->name || strnlen(name, LONGEST_SYMBOL) < strnlen(search->name, LONGEST_SYMBOL)))
		search->name = name;
}

const char *elf_file_function_at(const struct elf_file *file, uint64_t address)
{
	struct address_search search = { address };

	elf_file_visit_symbols(file, SHT_DYNSYM, match_address, &search);
	if (!search.name)
		elf_file_visit_symbols(file, SHT_SYMTAB, match_address, &search);
	return search.name;
}

static const char *symbol_name(const struct elf_file *file, size_t table, uint64_t index)
{
	const GElf_Shdr *symbols = section_at(file, table);
	GElf_Sym symbol;

	return read_entry(file, symbols, index, &symbol, sizeof(symbol)) ?
		       string_at(file, symbols->sh_link, symbol.st_name) :
		       NULL;
}

/* Also gives the index of its table of symbols. Those of imports come last, after what may be millions. */
static bool find_relocation(const struct elf_file *file, uint64_t address, GElf_Rela *entry, size_t *table)
{
	array_for_each(GElf_Shdr, section, file->sections) {
		uint64_t left = section->sh_type == SHT_RELA ? section->sh_size / sizeof(*entry) : 0;

		*table = section->sh_link;
		while (read_entry(file, section, --left, entry, sizeof(*entry)))
			if (entry->r_offset == address)
				return true;
	}
	return false;
}

const char *elf_file_import_at(const struct elf_file *file, uint64_t slot)
{
	GElf_Rela entry;
	size_t table;

	if (!find_relocation(file, slot, &entry, &table))
		return NULL;
	if (RELOCATION_IS_IMPORT(GELF_R_TYPE(entry.r_info)))
		return symbol_name(file, table, GELF_R_SYM(entry.r_info));
	return GELF_R_TYPE(entry.r_info) == RELOCATION_RESOLVED ? elf_file_function_at(file, entry.r_addend) : NULL;
}

uint64_t elf_file_word(const struct elf_file *file, uint64_t address)
{
	size_t available;
	const uint8_t *bytes = elf_file_bytes(file, address, &available);
	uint64_t word = 0;

	if (available >= sizeof(word))
		memcpy(&word, bytes, sizeof(word));
	return word;
}

uint64_t elf_file_pointer(const struct elf_file *file, uint64_t address)
{
	GElf_Rela entry;
	size_t table;

	if (!find_relocation(file, address, &entry, &table))
		return elf_file_word(file, address);
	return GELF_R_TYPE(entry.r_info) == RELOCATION_RELATIVE ? entry.r_addend : 0;
}

GByteArray *elf_file_notes(const struct elf_file *file, const char *owner, unsigned type)
{
	GByteArray *bodies = g_byte_array_new();
	uint64_t total = 0;

	for (guint i = 0; i < file->sections->len; i++) {
		const GElf_Shdr *section = section_at(file, i);
		bool is_read = section->sh_type == SHT_NOTE && section->sh_size &&
			       (total += section->sh_size) <= MOST_NOTE_BYTES;
		Elf_Data *data = is_read ? elf_getdata(elf_getscn(file->elf, i), NULL) : NULL;
		size_t next = 0, name, body;
		GElf_Nhdr note;

		while (data && (next = gelf_getnote(data, next, &note, &name, &body)))
			if (note.n_type == type && note.n_namesz == strlen(owner) + 1 &&
			    !memcmp((char *)data->d_buf + name, owner, note.n_namesz))
				g_byte_array_append(bodies, (uint8_t *)data->d_buf + body, note.n_descsz);
	}
	return bodies;
}

GArray *elf_file_mark_sites(const struct elf_file *file)
{
	g_autoptr(GByteArray) notes = elf_file_notes(file, MARK_NOTE_OWNER, MARK_NOTE_TYPE);

	return g_array_append_vals(array_new(sizeof(uint64_t), NULL), notes->data, notes->len / sizeof(uint64_t));
}
