#include "trace/mark_server.h"

#include "target/mark_reception.h"
#include "target/proc.h"

struct mark_server {
	struct tracees *tracees;
	uid_t owner;
	struct mark_reception *reception;
	question_handler *handle;
	void *data;
};

struct mark_server *mark_server_create(struct tracees *tracees, uid_t owner, question_handler *handle, void *data,
				       GError **error)
{
	struct mark_server server = { tracees, owner, mark_reception_open(error), handle, data };

	return server.reception ? g_memdup2(&server, sizeof(server)) : NULL;
}

void mark_server_destroy(struct mark_server *server)
{
	mark_reception_close(server->reception);
	g_free(server);
}

int mark_server_fd(const struct mark_server *server)
{
	return mark_reception_fd(server->reception);
}

static bool is_owner(const struct mark_server *server, const struct mark_request *request)
{
	return !request->sender.uid || request->sender.uid == server->owner;
}

/* One tracer may have the processes of several users. */
static bool may_reach(const struct mark_server *server, const struct mark_request *request, const struct tracee *tracee)
{
	if (is_owner(server, request))
		return true;

	struct proc_status status = proc_status(tracee->thread);

	return status.uid == request->sender.uid || status.effective_uid == request->sender.uid;
}

static enum mark_answer grant(struct mark_server *server, struct mark_request *request)
{
	struct tracees *tracees = server->tracees;
	GHashTableIter each;

	tracees_catch_up(tracees);

	/* Under `system`, being traced says nothing about who one is. */
	bool is_inside = !tracees->tracer->everywhere && tracees_find(tracees, request->sender.pid);
	struct tracee *tracee = tracees_find(tracees, request->pid);

	if (request->names_process ? !tracee : !is_inside)
		return MARK_NOT_MINE;
	if ((!is_inside && !is_owner(server, request)) || (tracee && !may_reach(server, request, tracee)))
		return MARK_DENIED;
	if (tracee)
		return tracee_mark(tracee, SOURCE_SHELL, request->label) ? MARK_PLACED : MARK_NOT_MINE;
	g_hash_table_iter_init(&each, tracees->by_pid);
	while (g_hash_table_iter_next(&each, NULL, (void **)&tracee))
		if (may_reach(server, request, tracee))
			tracee_mark(tracee, SOURCE_SHELL, request->label);
	return MARK_PLACED;
}

/* A process may ask about itself alone. */
static void pass_on(struct mark_server *server, const struct mark_request *request)
{
	struct tracees *tracees = server->tracees;

	tracees_catch_up(tracees);

	const struct tracee *tracee = tracees_find(tracees, request->sender.pid);

	if (!tracee || tracees->tracer->everywhere || !tracee->image->counting || !tracee->published ||
	    !may_reach(server, request, tracee))
		return;

	struct asker asker = { request->client, collector_process_id(tracees->tracer->collector, tracee->image),
			       is_owner(server, request) };

	server->handle(&asker, request->label, server->data);
}

void mark_server_serve(struct mark_server *server)
{
	g_autoptr(mark_request) request = mark_reception_take(server->reception);

	if (request && request->is_question)
		pass_on(server, request);
	else if (request)
		mark_channel_answer(request->client, grant(server, request));
}
