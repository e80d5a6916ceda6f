#include "target/mark_channel.h"

#include <errno.h>
#include <string.h>
#include <sys/un.h>

#include "target/proc.h"

#define NAME_PREFIX "heapdelta/mark/"
#define PATIENCE_S 120

union control_data {
	struct cmsghdr header;
	char room[CMSG_SPACE(sizeof(int))];
};

static socklen_t fill_address(struct sockaddr_un *address, const char *name)
{
	*address = (struct sockaddr_un){ AF_UNIX };
	g_strlcpy(address->sun_path + 1, name, sizeof(address->sun_path) - 1);
	return offsetof(struct sockaddr_un, sun_path) + 1 + strlen(address->sun_path + 1);
}

int mark_channel_listen(GError **error)
{
	g_autofree char *unique = g_uuid_string_random();
	g_autofree char *name = g_strconcat(NAME_PREFIX, unique, NULL);
	auto_fd listener = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
	struct sockaddr_un address;
	socklen_t size = fill_address(&address, name);

	if (!bind(listener, (struct sockaddr *)&address, size) && !listen(listener, SOMAXCONN))
		return g_steal_fd(&listener);
	set_error(error, "cannot listen for `heapdelta mark` (%s): allow heapdelta Unix sockets", g_strerror(errno));
	return -1;
}

static bool find_peer(int channel, struct ucred *peer)
{
	return !getsockopt(channel, SOL_SOCKET, SO_PEERCRED, peer, &(socklen_t){ sizeof(*peer) });
}

static bool read_request(int client, struct mark_request *request)
{
	union control_data control;
	struct msghdr message = {
		.msg_iov = &(struct iovec){ request->label, MAX_REQUEST },
		.msg_iovlen = 1,
		.msg_control = &control,
		.msg_controllen = CMSG_LEN(sizeof(int)), /* so that no second descriptor fits */
	};
	ssize_t size = recvmsg(client, &message, MSG_DONTWAIT | MSG_CMSG_CLOEXEC);
	auto_fd process = -1;

	if (size >= 0 && message.msg_controllen && control.header.cmsg_type == SCM_RIGHTS)
		memcpy(&process, CMSG_DATA(&control.header), sizeof(process));
	request->names_process = process >= 0;
	request->pid = process >= 0 ? proc_pid_of(process) : 0;
	if (size <= 0)
		return false;
	request->is_question = request->label[size - 1];
	request->label[size] = '\0';
	return (request->is_question || size <= MAX_LABEL + 1) && find_peer(client, &request->sender);
}

/* Descriptors in further messages would be closed with the client. With credentials, even an empty one shows. */
static void drop_the_rest(int client)
{
	struct msghdr message;

	shutdown(client, SHUT_RD);
	setsockopt(client, SOL_SOCKET, SO_PASSCRED, &(int){ true }, sizeof(int));
	do
		message = (struct msghdr){ 0 };
	while (recvmsg(client, &message, MSG_DONTWAIT) >= 0 && message.msg_flags & MSG_CTRUNC);
}

struct mark_request *mark_channel_receive(int client)
{
	g_autoptr(mark_request) request = g_new(struct mark_request, 1);
	bool makes_sense = read_request(client, request);

	request->client = client;
	drop_the_rest(client);
	return makes_sense ? g_steal_pointer(&request) : NULL;
}

void mark_request_destroy(struct mark_request *request)
{
	close_fd(&request->client);
	g_free(request);
}

void mark_channel_answer(int client, enum mark_answer answer)
{
	send(client, &(uint8_t){ answer }, 1, MSG_DONTWAIT | MSG_NOSIGNAL);
}

/* `file` may be -1. */
static bool send_text(int channel, const char *label, int file, int flags)
{
	union control_data control = { .header = { CMSG_LEN(sizeof(int)), SOL_SOCKET, SCM_RIGHTS } };
	struct msghdr message = {
		.msg_iov = &(struct iovec){ (void *)label, strlen(label) + 1 },
		.msg_iovlen = 1,
		.msg_control = &control,
		.msg_controllen = file >= 0 ? sizeof(control) : 0,
	};

	memcpy(CMSG_DATA(&control.header), &file, sizeof(file));
	return sendmsg(channel, &message, MSG_NOSIGNAL | flags) > 0;
}

void mark_channel_send_file(int client, int file)
{
	send_text(client, "", file, MSG_DONTWAIT);
}

static enum mark_answer ask_one(const char *name, const char *label, int process)
{
	auto_fd channel = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
	struct sockaddr_un address;
	socklen_t size = fill_address(&address, name);
	struct timeval patience = { PATIENCE_S };
	struct ucred tracer;
	uint8_t answer;

	setsockopt(channel, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof(patience));
	setsockopt(channel, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof(patience));
	/* Anyone may take such a name, so another user's socket is told nothing. A stopped tracer would not answer. */
	if (connect(channel, (struct sockaddr *)&address, size) || !find_peer(channel, &tracer) ||
	    (tracer.uid && tracer.uid != getuid()) || proc_status(tracer.pid).is_stopped ||
	    !send_text(channel, label, process, 0) || TEMP_FAILURE_RETRY(recv(channel, &answer, 1, 0)) != 1)
		return MARK_NOT_MINE;
	return answer;
}

enum mark_answer mark_channel_ask(const char *label, int process)
{
	g_autoptr(GHashTable) asked = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	g_autofree char *sockets = NULL;
	enum mark_answer best = MARK_NOT_MINE;

	g_file_get_contents("/proc/net/unix", &sockets, NULL, NULL);
	for (const char *at = sockets; at && (at = strstr(at, " @" NAME_PREFIX)); at++) {
		char *name = g_strndup(at + 2, strcspn(at + 2, "\n"));

		/* Each connection is listed under the name too. */
		enum mark_answer answer = g_hash_table_add(asked, name) ? ask_one(name, label, process) : MARK_NOT_MINE;

		best = MAX(best, answer);
	}
	return best;
}
