#include "binary/elf_file.h"

#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "machine.h"

#define MARK_NOTE_OWNER "heapdelta"
#define MARK_NOTE_TYPE 1

struct elf_file {
	Elf *elf;
	const uint8_t *bytes;
	size_t size;
	GArray *segments; /* GElf_Phdr */
	bool is_executable, has_interpreter;
};

/* The next section of a type, after `section` or from the start. */
static Elf_Scn *next_section(const struct elf_file *file, Elf_Scn *section, unsigned type, GElf_Shdr *header)
{
	while ((section = elf_nextscn(file->elf, section)))
		if (gelf_getshdr(section, header) && header->sh_type == type)
			break;
	return section;
}

static bool find_section(const struct elf_file *file, const char *name, GElf_Shdr *header)
{
	size_t names;

	if (elf_getshdrstrndx(file->elf, &names))
		return false;
	for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));)
		if (gelf_getshdr(section, header) && !g_strcmp0(elf_strptr(file->elf, names, header->sh_name), name))
			return true;
	return false;
}

static uint64_t dynamic_value(const struct elf_file *file, int64_t tag)
{
	GElf_Shdr header;
	Elf_Data *data = elf_getdata(next_section(file, NULL, SHT_DYNAMIC, &header), NULL);
	GElf_Dyn entry;

	for (int i = 0; gelf_getdyn(data, i, &entry); i++)
		if (entry.d_tag == tag)
			return entry.d_un.d_val;
	return 0;
}

struct elf_file *elf_file_open(int fd)
{
	g_autoptr(elf_file) file = g_new0(struct elf_file, 1);
	GElf_Ehdr header;
	GElf_Phdr segment;
	struct stat status;

	elf_version(EV_CURRENT);
	file->segments = array_new(sizeof(segment), NULL);
	file->elf = elf_begin(fd, ELF_C_READ_MMAP, NULL);
	if (!gelf_getehdr(file->elf, &header) || header.e_machine != ELF_MACHINE ||
	    gelf_getclass(file->elf) != ELFCLASS64)
		return NULL;
	/* Shared, because the kernel writes the breakpoints of anyone's system-wide probes into a private mapping. */
	file->size = fstat(fd, &status) ? 0 : status.st_size;
	file->bytes = mmap(NULL, file->size, PROT_READ, MAP_SHARED, fd, 0);
	if (file->bytes == MAP_FAILED)
		return NULL;
	for (int i = 0; i < header.e_phnum && gelf_getphdr(file->elf, i, &segment); i++) {
		if (segment.p_offset <= file->size && segment.p_filesz <= file->size - segment.p_offset)
			g_array_append_val(file->segments, segment);
		file->has_interpreter |= segment.p_type == PT_INTERP;
	}
	/* libc can be run, too. */
	file->is_executable = header.e_type == ET_EXEC || dynamic_value(file, DT_FLAGS_1) & DF_1_PIE ||
			      (file->has_interpreter && !dynamic_value(file, DT_SONAME));
	return g_steal_pointer(&file);
}

void elf_file_close(struct elf_file *file)
{
	if (file->size)
		munmap((void *)file->bytes, file->size);
	elf_end(file->elf);
	g_array_unref(file->segments);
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
	GElf_Shdr header;

	return find_section(file, name, &header);
}

struct module_layout elf_file_layout(const struct elf_file *file)
{
	struct module_layout layout = { 0 };
	size_t code = 0;
	GElf_Shdr section;

	array_for_each(GElf_Phdr, segment, file->segments) {
		if (segment->p_type == PT_GNU_EH_FRAME)
			layout.eh_frame_hdr = segment->p_vaddr;
		else if (segment->p_type == PT_LOAD && segment->p_flags & PF_X && code < MAX_CODE_SEGMENTS)
			layout.segments[code++] =
				(struct code_segment){ segment->p_offset, segment->p_filesz, segment->p_vaddr };
	}
	if (!layout.eh_frame_hdr && find_section(file, ".eh_frame", &section)) {
		layout.eh_frame = section.sh_addr;
		layout.eh_frame_size = section.sh_size;
	}
	return layout;
}

const uint8_t *elf_file_bytes(const struct elf_file *file, uint64_t address, size_t *available)
{
	array_for_each(GElf_Phdr, segment, file->segments) {
		uint64_t inside = address - segment->p_vaddr;

		if (segment->p_type == PT_LOAD && inside < segment->p_filesz) {
			*available = segment->p_filesz - inside;
			return file->bytes + segment->p_offset + inside;
		}
	}
	*available = 0;
	return NULL;
}

uint64_t elf_file_offset(const struct elf_file *file, uint64_t address)
{
	size_t available;

	return elf_file_bytes(file, address, &available) - file->bytes;
}

void elf_file_visit_symbols(const struct elf_file *file, unsigned table, symbol_visitor *visit, void *data)
{
	GElf_Shdr header = { 0 };
	Elf_Data *symbols = elf_getdata(next_section(file, NULL, table, &header), NULL);
	GElf_Sym symbol;

	for (int i = 1; gelf_getsym(symbols, i, &symbol); i++) {
		const char *name = elf_strptr(file->elf, header.sh_link, symbol.st_name);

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

	if (is_code && symbol->st_value == search->address && (!search->name || strlen(name) < strlen(search->name)))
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

static const char *symbol_name(const struct elf_file *file, size_t table, int index)
{
	Elf_Scn *section = elf_getscn(file->elf, table);
	GElf_Shdr header;
	GElf_Sym symbol;

	if (!gelf_getshdr(section, &header) || !gelf_getsym(elf_getdata(section, NULL), index, &symbol))
		return NULL;
	return elf_strptr(file->elf, header.sh_link, symbol.st_name);
}

/* Also gives the index of its table of symbols. Those of imports come last, after what may be millions. */
static bool find_relocation(const struct elf_file *file, uint64_t address, GElf_Rela *entry, size_t *table)
{
	GElf_Shdr header;

	for (Elf_Scn *section = NULL; (section = next_section(file, section, SHT_RELA, &header));) {
		Elf_Data *data = elf_getdata(section, NULL);

		*table = header.sh_link;
		for (int i = (int)(header.sh_size / sizeof(*entry)) - 1; i >= 0 && gelf_getrela(data, i, entry); i--)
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
		return symbol_name(file, table, (int)GELF_R_SYM(entry.r_info));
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

GArray *elf_file_mark_sites(const struct elf_file *file)
{
	GArray *sites = array_new(sizeof(uint64_t), NULL);
	GElf_Shdr header;

	for (Elf_Scn *section = NULL; (section = next_section(file, section, SHT_NOTE, &header));) {
		Elf_Data *data = elf_getdata(section, NULL);
		size_t next = 0, owner, body;
		GElf_Nhdr note;

		while (data && (next = gelf_getnote(data, next, &note, &owner, &body))) {
			const char *notes = data->d_buf;

			if (note.n_type == MARK_NOTE_TYPE && note.n_descsz == sizeof(uint64_t) &&
			    note.n_namesz == sizeof(MARK_NOTE_OWNER) &&
			    !memcmp(notes + owner, MARK_NOTE_OWNER, sizeof(MARK_NOTE_OWNER)))
				g_array_append_vals(sites, notes + body, 1);
		}
	}
	return sites;
}
