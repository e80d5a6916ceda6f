#include "target/mark_reception.h"

#include <poll.h>
#include <sys/eventfd.h>

#define MAX_CLIENTS 256 /* that have not spoken, and as many that wait for an answer */
#define REST_US 10000

struct mark_reception {
	GArray *sockets; /* struct pollfd: the listener, and then the clients, oldest first */
	int listener, waiting;
	GAsyncQueue *requests;
};

static void reception_destroy(struct mark_reception *reception)
{
	close_fd(&reception->waiting);
	g_async_queue_unref(reception->requests);
	g_array_unref(reception->sockets);
	g_free(reception);
}

static void accept_client(struct mark_reception *reception)
{
	struct pollfd client = { accept4(reception->listener, NULL, NULL, SOCK_CLOEXEC), POLLIN };

	if (client.fd < 0) { /* no descriptor is left */
		g_usleep(REST_US);
		return;
	}
	if (reception->sockets->len > MAX_CLIENTS)
		g_array_remove_index(reception->sockets, 1);
	g_array_append_val(reception->sockets, client);
}

static void hear_client(struct mark_reception *reception, guint index)
{
	struct mark_request *request =
		mark_channel_receive(g_steal_fd(&g_array_index(reception->sockets, struct pollfd, index).fd));

	g_array_remove_index(reception->sockets, index);
	if (request && g_async_queue_length(reception->requests) < MAX_CLIENTS) {
		g_async_queue_push(reception->requests, request);
		eventfd_write(reception->waiting, 1);
	} else if (request) {
		mark_request_destroy(request);
	}
}

static void *receive(void *data)
{
	struct mark_reception *reception = data;
	GArray *sockets = reception->sockets;

	for (short listening = 0; !(listening & POLLHUP);) {
		if (poll((struct pollfd *)sockets->data, sockets->len, -1) < 0) {
			g_usleep(REST_US);
			continue;
		}
		for (guint i = sockets->len; i-- > 1;)
			if (g_array_index(sockets, struct pollfd, i).revents)
				hear_client(reception, i);
		listening = g_array_index(sockets, struct pollfd, 0).revents;
		if (listening == POLLIN)
			accept_client(reception);
	}
	reception_destroy(reception);
	return NULL;
}

struct mark_reception *mark_reception_open(GError **error)
{
	int listener = mark_channel_listen(error);

	if (listener < 0)
		return NULL;

	struct mark_reception *reception = g_new(struct mark_reception, 1);

	*reception = (struct mark_reception){ array_new(sizeof(struct pollfd), (GDestroyNotify)close_fd), listener,
					      eventfd(0, EFD_SEMAPHORE | EFD_NONBLOCK | EFD_CLOEXEC),
					      g_async_queue_new_full((GDestroyNotify)mark_request_destroy) };
	g_array_append_val(reception->sockets, ((struct pollfd){ listener, POLLIN }));
	g_thread_unref(g_thread_new("reception", receive, reception));
	return reception;
}

void mark_reception_close(struct mark_reception *reception)
{
	shutdown(reception->listener, SHUT_RDWR);
}

int mark_reception_fd(const struct mark_reception *reception)
{
	return reception->waiting;
}

struct mark_request *mark_reception_take(struct mark_reception *reception)
{
	eventfd_t one;

	return eventfd_read(reception->waiting, &one) ? NULL : g_async_queue_try_pop(reception->requests);
}
