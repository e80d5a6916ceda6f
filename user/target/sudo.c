#include "target/sudo.h"

#include <errno.h>
#include <grp.h>
#include <pwd.h>
#include <unistd.h>

#include "target/proc.h"

static bool id_from_environment(const char *name, guint64 *id)
{
	const char *text = g_getenv(name);

	return text && g_ascii_string_to_unsigned(text, 10, 0, G_MAXUINT32 - 1, id, NULL);
}

struct caller caller_find(void)
{
	guint64 uid, gid;

	if (geteuid() == 0 && id_from_environment("SUDO_UID", &uid) && id_from_environment("SUDO_GID", &gid))
		return (struct caller){ true, uid, gid };
	return (struct caller){ false, -1, -1 };
}

bool caller_become(const struct caller *caller)
{
	if (!caller->through_sudo || caller->uid == 0)
		return true;

	const struct passwd *user = getpwuid(caller->uid);

	if (user) {
		g_setenv("HOME", user->pw_dir, true);
		g_setenv("USER", user->pw_name, true);
		g_setenv("LOGNAME", user->pw_name, true);
	}
	return !(user ? initgroups(user->pw_name, caller->gid) : setgroups(0, NULL)) && !setgid(caller->gid) &&
	       !setuid(caller->uid);
}

GStrv sudo_command(char **argv, const char *option)
{
	g_autoptr(GStrvBuilder) command = g_strv_builder_new();
	g_autofree char *self = proc_link_path("/proc/self/exe");

	g_strv_builder_add_many(command, "sudo", "--", self, argv[0], option, NULL);
	g_strv_builder_addv(command, (const char **)argv + 1);
	return g_strv_builder_end(command);
}

bool sudo_become(char **argv, GError **error)
{
	g_auto(GStrv) sudo = sudo_command(argv, NULL);

	execvp(sudo[0], sudo);
	return fail(error, SUDO_FAILURE, g_strerror(errno));
}
