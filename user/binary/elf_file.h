/*
 * An ELF file, as far as probing it needs. Addresses are those in the file, before relocation. Any bytes will do, and
 * they may change meanwhile. Once the thread's effort is spent, it seems to have no more code or symbols.
 */
#pragma once

#include <gelf.h>
#include <stdint.h>

#include "base/cleanup.h"
#include "shared.h"

#define LONGEST_SYMBOL 65536 /* that is read whole */

struct elf_file;

struct code_range {
	uint64_t address, size;
};

/* NULL unless it is a program or library for this processor. The descriptor must outlive the result. */
struct elf_file *elf_file_open(int fd);
void elf_file_close(struct elf_file *file);
DESTROYED_BY(elf_file, elf_file_close)

bool elf_file_is_executable(const struct elf_file *file);
bool elf_file_is_static(const struct elf_file *file);
bool elf_file_has_section(const struct elf_file *file, const char *name);

/* A copy, or NULL if it is missing or has more bytes than that. */
GBytes *elf_file_section(const struct elf_file *file, const char *name, size_t most);

/* The bodies of such notes, one after another. */
GByteArray *elf_file_notes(const struct elf_file *file, const char *owner, unsigned type);

/* The CRC-32 by which a link names a debug file. */
bool elf_file_has_checksum(const struct elf_file *file, uint32_t crc);

/* Whether it has the other's code at the same offsets, so that the same probes are safe. */
bool elf_file_has_code_of(const struct elf_file *file, const struct elf_file *other);

/* All but the id. */
struct module_layout elf_file_layout(const struct elf_file *file);

/* The bytes from an address to the end of its segment, or NULL. */
const uint8_t *elf_file_bytes(const struct elf_file *file, uint64_t address, size_t *available);

/* The 64 bits at an address, or 0. */
uint64_t elf_file_word(const struct elf_file *file, uint64_t address);

/* The address in this file that a pointer there holds once it is loaded. */
uint64_t elf_file_pointer(const struct elf_file *file, uint64_t address);

/* For an address that has bytes. */
uint64_t elf_file_offset(const struct elf_file *file, uint64_t address);

typedef void symbol_visitor(const char *name, const GElf_Sym *symbol, void *data);

/* `table` is SHT_DYNSYM or SHT_SYMTAB. */
void elf_file_visit_symbols(const struct elf_file *file, unsigned table, symbol_visitor *visit, void *data);

/* Whether it defines, or imports, a dynamic symbol with one of the names. */
bool elf_file_exports_any(const struct elf_file *file, const char *const *names);
bool elf_file_imports_any(const struct elf_file *file, const char *const *names);

/* A dynamic symbol's address, or 0. */
uint64_t elf_file_export(const struct elf_file *file, const char *name);

/* The plainest name of the function, or of the one that a resolver picks, at this address; or NULL. */
const char *elf_file_function_at(const struct elf_file *file, uint64_t address);

/* The function whose address the loader stores in this slot of the GOT, or NULL. */
const char *elf_file_import_at(const struct elf_file *file, uint64_t slot);

/* The addresses, as uint64_t, of the calls to heapdelta_mark(). */
GArray *elf_file_mark_sites(const struct elf_file *file);

static inline bool symbol_is_function(const GElf_Sym *symbol)
{
	return GELF_ST_TYPE(symbol->st_info) == STT_FUNC && symbol->st_shndx != SHN_UNDEF;
}
