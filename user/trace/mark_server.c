#include "trace/mark_server.h"

#include <sys/epoll.h>

#include "target/mark_channel.h"

#define MAX_CLIENTS 256

struct mark_server {
	struct tracees *tracees;
	uid_t owner;
	int listener, events;
	GArray *clients; /* descriptors, oldest first */
	question_handler *handle;
	void *data;
};

static void wait_for(const struct mark_server *server, int fd)
{
	epoll_ctl(server->events, EPOLL_CTL_ADD, fd, &(struct epoll_event){ EPOLLIN, { .fd = fd } });
}

struct mark_server *mark_server_create(struct tracees *tracees, uid_t owner, question_handler *handle, void *data,
				       GError **error)
{
	int listener = mark_channel_listen(error);

	if (listener < 0)
		return NULL;

	struct mark_server *server = g_new(struct mark_server, 1);

	*server = (struct mark_server){ tracees,
					owner,
					listener,
					epoll_create1(EPOLL_CLOEXEC),
					array_new(sizeof(int), (GDestroyNotify)close_fd),
					handle,
					data };
	wait_for(server, listener);
	return server;
}

void mark_server_destroy(struct mark_server *server)
{
	g_array_unref(server->clients);
	close_fd(&server->listener);
	close_fd(&server->events);
	g_free(server);
}

int mark_server_fd(const struct mark_server *server)
{
	return server->events;
}

static void mark(void *pid, void *tracee, void *label)
{
	tracee_mark(tracee, SOURCE_SHELL, label);
}

static enum mark_answer grant(struct mark_server *server, struct mark_request *request)
{
	struct tracees *tracees = server->tracees;

	tracees_catch_up(tracees);

	/* Under `system`, being traced says nothing about who one is. */
	bool is_inside = !tracees->tracer->everywhere && tracees_find(tracees, request->sender.pid);
	struct tracee *named = tracees_find(tracees, request->pid);

	if (request->names_process ? !named : !is_inside)
		return MARK_NOT_MINE;
	if (!is_inside && request->sender.uid && request->sender.uid != server->owner)
		return MARK_DENIED;
	if (named)
		return tracee_mark(named, SOURCE_SHELL, request->label) ? MARK_PLACED : MARK_NOT_MINE;
	g_hash_table_foreach(tracees->by_pid, mark, request->label);
	return MARK_PLACED;
}

/* A process may ask about itself alone. */
static void pass_on(struct mark_server *server, int client, const struct mark_request *request)
{
	struct tracees *tracees = server->tracees;

	tracees_catch_up(tracees);

	const struct tracee *tracee = tracees_find(tracees, request->sender.pid);

	if (!tracee || tracees->tracer->everywhere || !tracee->image->counting || !tracee->published)
		return;

	struct asker asker = { client, collector_process_id(tracees->tracer->collector, tracee->image),
			       !request->sender.uid || request->sender.uid == server->owner };

	server->handle(&asker, request->label, server->data);
}

static void accept_client(struct mark_server *server)
{
	int client = accept4(server->listener, NULL, NULL, SOCK_CLOEXEC);

	if (client < 0)
		return;
	if (server->clients->len == MAX_CLIENTS)
		g_array_remove_index(server->clients, 0);
	g_array_append_val(server->clients, client);
	wait_for(server, client);
}

static void serve_client(struct mark_server *server, int client)
{
	struct mark_request request;
	bool makes_sense = mark_channel_receive(client, &request);

	if (makes_sense && request.is_question)
		pass_on(server, client, &request);
	else if (makes_sense)
		mark_channel_answer(client, grant(server, &request));
	for (guint i = 0; i < server->clients->len; i++)
		if (g_array_index(server->clients, int, i) == client)
			g_array_remove_index(server->clients, i);
}

void mark_server_serve(struct mark_server *server)
{
	struct epoll_event event;

	if (epoll_wait(server->events, &event, 1, 0) != 1)
		return;
	if (event.data.fd == server->listener)
		accept_client(server);
	else
		serve_client(server, event.data.fd);
}
