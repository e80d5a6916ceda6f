#include "base/channel.h"

#include <errno.h>
#include <string.h>
#include <sys/socket.h>

#define LARGEST_MESSAGE (64 << 20)

struct header {
	uint32_t size;
	uint32_t files; /* a bit for each that comes along */
};

union control_data {
	struct cmsghdr header;
	char room[CMSG_SPACE(CHANNEL_FILES * sizeof(int))];
};

bool channel_send(int channel, GVariant *message, const int files[CHANNEL_FILES])
{
	g_autoptr(GVariant) owned = g_variant_ref_sink(message);
	struct header header = { g_variant_get_size(owned) };
	struct iovec parts[] = { { &header, sizeof(header) }, { (void *)g_variant_get_data(owned), header.size } };
	union control_data control = { .header = { CMSG_LEN(0), SOL_SOCKET, SCM_RIGHTS } };
	struct msghdr envelope = { .msg_iov = parts, .msg_iovlen = G_N_ELEMENTS(parts), .msg_control = &control };

	for (int i = 0; files && i < CHANNEL_FILES; i++) {
		if (files[i] < 0)
			continue;
		memcpy(control.room + control.header.cmsg_len, &files[i], sizeof(int));
		envelope.msg_controllen = control.header.cmsg_len += sizeof(int);
		header.files |= 1u << i;
	}
	return sendmsg(channel, &envelope, MSG_NOSIGNAL) == (ssize_t)(sizeof(header) + header.size);
}

GVariant *channel_receive(int channel, const char *type, int files[CHANNEL_FILES])
{
	struct header header;
	union control_data control = { 0 };
	struct msghdr envelope = { .msg_iov = &(struct iovec){ &header, sizeof(header) },
				   .msg_iovlen = 1,
				   .msg_control = &control,
				   .msg_controllen = files ? sizeof(control) : 0 };
	size_t next = CMSG_LEN(0);

	if (TEMP_FAILURE_RETRY(recvmsg(channel, &envelope, MSG_WAITALL | MSG_CMSG_CLOEXEC)) != sizeof(header) ||
	    header.size > LARGEST_MESSAGE)
		return NULL;
	for (int i = 0; files && i < CHANNEL_FILES; i++) {
		files[i] = -1;
		if (header.files >> i & 1 && next < control.header.cmsg_len) {
			memcpy(&files[i], control.room + next, sizeof(int));
			next += sizeof(int);
		}
	}

	g_autofree char *body = g_malloc(header.size);

	for (ssize_t done = 0, more; done < header.size; done += more)
		if ((more = TEMP_FAILURE_RETRY(read(channel, body + done, header.size - done))) <= 0)
			return NULL;

	g_autoptr(GBytes) bytes = g_bytes_new_take(g_steal_pointer(&body), header.size);

	return g_variant_ref_sink(g_variant_new_from_bytes(G_VARIANT_TYPE(type), bytes, false));
}
