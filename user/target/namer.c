#include "target/namer.h"

#include <signal.h>
#include <spawn.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "base/channel.h"
#include "model/stack.h"
#include "target/namer_process.h"

#define MOST_FRAMES 100 /* at one address */

G_STATIC_ASSERT(SYMBOL_FILES == CHANNEL_FILES);

struct namer {
	int pid, channel;
	GHashTable *keys;
};

struct namer *namer_create(void)
{
	struct namer namer = { .channel = -1, g_hash_table_new(NULL, NULL) };

	return g_memdup2(&namer, sizeof(namer));
}

/* The signals that tell the tracer to finish must not end it before the report. */
static void start(struct namer *namer)
{
	char *arguments[] = { "heapdelta", NAMER_OPTION, NULL };
	posix_spawn_file_actions_t actions;
	posix_spawnattr_t attributes;
	sigset_t blocked, timer;
	int ends[2];

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends))
		return;
	sigfillset(&blocked);
	sigdelset(&blocked, SIGPROF);
	sigemptyset(&timer);
	sigaddset(&timer, SIGPROF);
	posix_spawnattr_init(&attributes);
	posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);
	posix_spawnattr_setsigmask(&attributes, &blocked);
	posix_spawnattr_setsigdefault(&attributes, &timer);
	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_adddup2(&actions, ends[1], STDIN_FILENO);
	posix_spawn_file_actions_addclosefrom_np(&actions, STDOUT_FILENO);
	if (!posix_spawn(&namer->pid, "/proc/self/exe", &actions, &attributes, arguments, environ))
		namer->channel = g_steal_fd(&ends[0]);
	posix_spawn_file_actions_destroy(&actions);
	posix_spawnattr_destroy(&attributes);
	close_fd(&ends[0]);
	close_fd(&ends[1]);
}

static void stop(struct namer *namer)
{
	if (namer->channel < 0)
		return;
	shutdown(namer->channel, SHUT_RDWR);
	close_fd(&namer->channel);
	waitpid(namer->pid, NULL, 0);
	g_hash_table_remove_all(namer->keys);
}

void namer_destroy(struct namer *namer)
{
	stop(namer);
	g_hash_table_unref(namer->keys);
	g_free(namer);
}

static bool request(const struct namer *namer, enum namer_task task, const void *key, uint64_t address,
		    const GPtrArray *functions, const int *files)
{
	GVariant *names = g_variant_new_bytestring_array(functions ? (const char **)functions->pdata : NULL,
							 functions ? functions->len : 0);

	return channel_send(namer->channel, g_variant_new("(utt@aay)", task, GPOINTER_TO_SIZE(key), address, names),
			    files);
}

static GVariant *ask(struct namer *namer, enum namer_task task, const void *key, uint64_t address,
		     const GPtrArray *functions, const char *type)
{
	GVariant *reply = request(namer, task, key, address, functions, NULL) ?
				  channel_receive(namer->channel, type, NULL) :
				  NULL;

	if (!reply)
		stop(namer);
	return reply;
}

bool namer_has(const struct namer *namer, const void *key)
{
	return g_hash_table_contains(namer->keys, key);
}

void namer_load(struct namer *namer, const void *key, const int files[SYMBOL_FILES])
{
	if (namer->channel < 0)
		start(namer);
	if (request(namer, NAMER_LOAD, key, 0, NULL, files))
		g_hash_table_add(namer->keys, (void *)key);
}

static char *copy_name(const char *name)
{
	return *name ? g_strndup(name, strnlen(name, LONGEST_SYMBOL)) : NULL;
}

GArray *namer_frames_at(struct namer *namer, const void *key, uint64_t address)
{
	g_autoptr(GVariant) reply = ask(namer, NAMER_FRAMES, key, address, NULL, NAMER_FRAMES_REPLY);
	gsize count = reply ? g_variant_n_children(reply) : 0;
	GArray *frames = count ? frames_new() : NULL;

	for (gsize i = 0; i < MIN(count, MOST_FRAMES); i++) {
		const char *function, *file;
		gboolean inlined;
		int line;

		/* The function that holds the inlined ones is never left out. */
		g_variant_get_child(reply, i == MOST_FRAMES - 1 ? count - 1 : i, "(^&ay^&ayib)", &function, &file,
				    &line, &inlined);
		g_array_append_val(frames, ((struct frame){ copy_name(function), copy_name(file), .line = line,
							    .inlined = inlined }));
	}
	return frames;
}

static void found_clear(void *found)
{
	g_free(((struct found_function *)found)->symbol);
}

GArray *namer_find(struct namer *namer, const void *key, const GPtrArray *functions)
{
	g_autoptr(GVariant) reply = ask(namer, NAMER_FIND, key, 0, functions, NAMER_FIND_REPLY);
	GArray *all = reply ? array_new(sizeof(struct found_function), found_clear) : NULL;

	for (gsize i = 0; reply && i < g_variant_n_children(reply); i++) {
		struct found_function found;

		g_variant_get_child(reply, i, "(u^aytt)", &found.index, &found.symbol, &found.code.address,
				    &found.code.size);
		if (found.index < functions->len)
			g_array_append_val(all, found);
		else
			found_clear(&found);
	}
	return all;
}

bool namer_sees_lines(struct namer *namer, const void *key)
{
	g_autoptr(GVariant) reply = ask(namer, NAMER_LINES, key, 0, NULL, NAMER_LINES_REPLY);

	return reply && g_variant_get_boolean(reply);
}
