/* Probe sites and exits, in functions that this program carries for the purpose. */
#include <fcntl.h>
#include <string.h>

#include "binary/probe_site.h"
#include "unit.h"

__asm__(".text\n"
	".macro function name\n .type \\name, @function\n \\name:\n .cfi_startproc\n .endm\n"
	".macro end name\n .cfi_endproc\n .size \\name, . - \\name\n .endm\n"
	"function pushes\n endbr64\n push %r12\n pop %r12\n ret\n end pushes\n"
	"function tests_first\n test %rdi, %rdi\n je 1f\n 1: ret\n end tests_first\n"
	"function grows_first\n sub $24, %rsp\n call pushes\n add $24, %rsp\n ret\n end grows_first\n"
	"function clobbers\n mov %rsi, %rdi\n push %rbx\n pop %rbx\n ret\n end clobbers\n"
	"function loops\n xor %eax, %eax\n 1: cmp %rax, %rdi\n jne 1b\n ret\n end loops\n"
	"function switches\n cmp $3, %edi\n ja 1f\n jmp *%rax\n 1: ret\n end switches\n"
	"function vector_first\n vzeroupper\n ret\n end vector_first\n"
	"function unprobeable\n lock xadd %edi, (%rsi)\n ret\n end unprobeable\n"
	"function holds_data\n jmp 1f\n .byte 0x48, 0xb8\n 1: .fill 8, 1, 0x90\n ret\n end holds_data\n"
	"function jumps_on\n test %edi, %edi\n jne getpid@PLT\n js tests_first\n jmp *free@GOTPCREL(%rip)\n"
	"end jumps_on\n");

static struct elf_file *self;

struct search {
	const char *name;
	struct code_range range;
};

static void match(const char *name, const GElf_Sym *symbol, void *data)
{
	struct search *search = data;

	if (!strcmp(name, search->name))
		search->range = (struct code_range){ symbol->st_value, symbol->st_size };
}

static struct code_flow *flow_of(const char *name)
{
	struct search search = { name };

	if (!self)
		self = elf_file_open(open("/proc/self/exe", O_RDONLY));
	elf_file_visit_symbols(self, SHT_SYMTAB, match, &search);
	assert_true(search.range.size);
	return code_flow_create(self, search.range, name);
}

static void assert_site(const char *name, bool at_entry_depth, uint64_t offset, unsigned growth)
{
	g_autoptr(code_flow) flow = flow_of(name);
	struct probe_site site;

	assert_true(probe_site_choose(self, flow, at_entry_depth, &site));
	assert_int_equal(site.address - flow->entry, offset);
	assert_int_equal(site.stack_growth, growth);
}

static void first_emulated_instruction_is_chosen(void **state)
{
	assert_site("pushes", true, 4, 0);
	assert_site("tests_first", true, 3, 0);
	assert_site("grows_first", false, 4, 24);
}

static void entry_is_chosen_when_nothing_later_is_safe(void **state)
{
	assert_site("grows_first", true, 0, 0);
	assert_site("clobbers", false, 0, 0);
	assert_site("loops", false, 0, 0);
	assert_site("switches", false, 0, 0);
}

static void what_the_kernel_mishandles_is_never_probed(void **state)
{
	g_autoptr(code_flow) flow = flow_of("unprobeable");
	struct probe_site site;

	assert_site("vector_first", false, 3, 0);
	assert_false(probe_site_choose(self, flow, false, &site));
}

static void data_among_the_code_is_noticed(void **state)
{
	g_autoptr(code_flow) flow = flow_of("holds_data");

	assert_false(flow->whole);
}

static void exits_are_followed_through_jumps(void **state)
{
	g_autoptr(code_flow) flow = flow_of("jumps_on");
	g_autoptr(code_flow) callee = flow_of("tests_first");
	const struct function_exit *exits = (struct function_exit *)flow->exits->data;

	assert_true(flow->whole);
	assert_int_equal(flow->exits->len, 3);
	assert_string_equal(exits[0].import, "getpid");
	assert_false(exits[0].always_leaves);
	assert_string_equal(exits[1].import, "free");
	assert_true(exits[1].always_leaves);
	assert_true(exits[2].returns);
	assert_int_equal(exits[2].address, callee->entry + 5);
}

TESTS(TEST(first_emulated_instruction_is_chosen), TEST(entry_is_chosen_when_nothing_later_is_safe),
      TEST(what_the_kernel_mishandles_is_never_probed), TEST(data_among_the_code_is_noticed),
      TEST(exits_are_followed_through_jumps))
