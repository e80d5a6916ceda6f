#include "target/namer_process.h"

#include <errno.h>
#include <fcntl.h>
#include <seccomp.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/time.h>

#include "base/channel.h"
#include "base/error.h"
#include "binary/names.h"
#include "binary/symbols.h"
#include "model/stack.h"

/* The CPU time for one request. */
#define LEAST_PATIENCE_S 10
#define BYTES_FOR_A_SECOND (10 << 20)

struct file {
	struct symbols *symbols;
	int64_t patience_s;
};

static void file_destroy(void *file)
{
	symbols_close(((struct file *)file)->symbols);
	g_free(file);
}

/* If memory runs out, this is the process to go, and not a target. */
static void volunteer_for_killing(void)
{
	auto_fd score = open("/proc/self/oom_score_adj", O_WRONLY | O_CLOEXEC);

	dprintf(score, "1000");
}

static bool confine(void)
{
	static const int allowed[] = {
		SCMP_SYS(read),	      SCMP_SYS(pread64),	 SCMP_SYS(recvmsg),    SCMP_SYS(sendmsg),
		SCMP_SYS(close),      SCMP_SYS(fstat),		 SCMP_SYS(newfstatat), SCMP_SYS(brk),
		SCMP_SYS(mmap),	      SCMP_SYS(mremap),		 SCMP_SYS(munmap),     SCMP_SYS(mprotect),
		SCMP_SYS(madvise),    SCMP_SYS(futex),		 SCMP_SYS(setitimer),  SCMP_SYS(sysinfo),
		SCMP_SYS(exit_group), SCMP_SYS(restart_syscall),
	};
	scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ERRNO(EPERM));
	int error = seccomp_rule_add(filter, SCMP_ACT_ALLOW, SCMP_SYS(fcntl), 1, SCMP_A1(SCMP_CMP_EQ, F_GETFD));

	for (size_t i = 0; i < G_N_ELEMENTS(allowed); i++)
		error = error ?: seccomp_rule_add(filter, SCMP_ACT_ALLOW, allowed[i], 0);
	error = error ?: seccomp_load(filter);
	seccomp_release(filter);
	return !error;
}

/* SIGPROF ends the process. */
static void allow_seconds(int64_t seconds)
{
	setitimer(ITIMER_PROF, &(struct itimerval){ .it_value.tv_sec = seconds }, NULL);
}

static struct file *load(const int files[SYMBOL_FILES])
{
	struct file *file = g_new(struct file, 1);
	struct stat each;

	file->patience_s = LEAST_PATIENCE_S;
	for (int i = 0; i < SYMBOL_FILES; i++)
		file->patience_s += fstat(files[i], &each) ? 0 : each.st_blocks * S_BLKSIZE / BYTES_FOR_A_SECOND;
	allow_seconds(file->patience_s);
	file->symbols = symbols_open(files);
	return file;
}

static GVariant *name_address(struct symbols *symbols, uint64_t address)
{
	g_autoptr(GArray) frames = symbols_frames_at(symbols, address);
	GVariantBuilder reply = G_VARIANT_BUILDER_INIT(G_VARIANT_TYPE(NAMER_FRAMES_REPLY));

	array_for_each(struct frame, frame, frames)
		g_variant_builder_add(&reply, "(^ay^ayib)", frame->function ?: "", frame->file ?: "", frame->line,
				      frame->inlined);
	return g_variant_builder_end(&reply);
}

struct search {
	const char **functions;
	GVariantBuilder reply;
};

static void match(const char *name, const GElf_Sym *symbol, void *data)
{
	struct search *search = data;

	for (guint i = 0; search->functions[i]; i++)
		if (symbol_enters(name, search->functions[i]))
			g_variant_builder_add(&search->reply, "(u^aytt)", i, name, symbol->st_value, symbol->st_size);
}

static GVariant *find(struct symbols *symbols, const char **functions)
{
	struct search search = { functions, G_VARIANT_BUILDER_INIT(G_VARIANT_TYPE(NAMER_FIND_REPLY)) };

	symbols_visit(symbols, match, &search);
	return g_variant_builder_end(&search.reply);
}

static bool serve(GHashTable *loaded)
{
	int files[CHANNEL_FILES];
	g_autoptr(GVariant) request = channel_receive(STDIN_FILENO, NAMER_REQUEST, files);
	g_autofree const char **functions = NULL;
	uint64_t key, address;
	guint task;

	if (!request)
		return false;
	g_variant_get(request, "(utt^a&ay)", &task, &key, &address, &functions);
	if (task == NAMER_LOAD)
		g_hash_table_insert(loaded, GSIZE_TO_POINTER(key), load(files));

	const struct file *file = g_hash_table_lookup(loaded, GSIZE_TO_POINTER(key));

	if (!file || task == NAMER_LOAD)
		return file;
	allow_seconds(file->patience_s * (1 + g_strv_length((char **)functions) / 100));
	return channel_send(STDIN_FILENO,
			    task == NAMER_FRAMES ? name_address(file->symbols, address) :
			    task == NAMER_FIND	 ? find(file->symbols, functions) :
						   g_variant_new_boolean(symbols_have_lines(file->symbols)),
			    NULL);
}

void namer_process_main(void)
{
	GHashTable *loaded = g_hash_table_new_full(NULL, NULL, NULL, file_destroy);

	prctl(PR_SET_NAME, "frame-namer");
	volunteer_for_killing();
	prctl(PR_SET_DUMPABLE, false); /* a crash is no cause for a core file */
	if (!confine())
		_exit(STATUS_FAILED);
	while (serve(loaded))
		;
	_exit(0);
}
