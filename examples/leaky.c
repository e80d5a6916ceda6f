/* A small service with two leaks, a cache that is no leak, and a large start-up table that is none either. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define REQUESTS 20
#define CACHE_SLOTS 4

struct reply {
	char *body;
	char *status;
};

static char *table;
static char *cache[CACHE_SLOTS];

static struct reply *render(int request)
{
	struct reply *reply = malloc(sizeof(*reply));

	reply->body = calloc(1, 4096);
	reply->status = strdup("200 OK");
	snprintf(reply->body, 4096, "reply %d", request);
	return reply;
}

static void serve(int request)
{
	struct reply *reply = render(request);

	free(cache[request % CACHE_SLOTS]);
	cache[request % CACHE_SLOTS] = strdup("the latest reply");
	free(reply); /* but neither its body nor its status */
}

int main(void)
{
	table = calloc(1000, 1000);
	for (int request = 0; request < REQUESTS; request++) {
		setenv("HEAPDELTA_MARK", "request", 1);
		serve(request);
	}
	return !table;
}
