#include "cli/answerer.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/mman.h>

#include "report/answer.h"
#include "target/mark_channel.h"

#define MOST_WAITING 256

struct answerer {
	struct tracer *tracer;
	const char *capture;
	struct capture_files files;
	struct method method;
	bool is_lasting, may_be_stopped;
	GThreadPool *thread;
};

struct job {
	int client;
	int64_t process;
	json_t *request;
};

/* In a file, so that a client that does not read holds nothing up. */
static void reply(int client, json_t *answer)
{
	auto_fd file = memfd_create("answer", MFD_CLOEXEC);

	if (file >= 0 && !json_dumpfd(answer, file, JSON_COMPACT))
		mark_channel_send_file(client, file);
	json_decref(answer);
}

static json_t *look_up(const struct answerer *answerer, const struct job *job)
{
	struct question question = { 0 };
	g_autoptr(GError) error = NULL;

	if (json_unpack(job->request, "{ss ss si sI}", "topic", &question.topic, "label", &question.label, "markers",
			&question.markers, "limit", &question.limit) ||
	    question.limit < 0)
		return answer_refusal("the question makes no sense to this heapdelta: upgrade it");
	collector_flush(answerer->tracer->collector);
	if (!recorder_wait(answerer->tracer->recorder))
		return answer_refusal("the tracer cannot write its capture: free some disk");

	struct capture *capture = capture_read_files(answerer->files, answerer->capture, job->process, &error);

	return capture ? answer_question(capture, &question) : answer_refusal(error->message);
}

static void do_job(void *data, void *answerer)
{
	g_autofree struct job *job = data;

	reply(job->client, look_up(answerer, job));
	json_decref(job->request);
	close_fd(&job->client);
}

struct answerer *answerer_create(struct tracer *tracer, const char *capture, struct capture_files files,
				 struct method method, bool is_lasting)
{
	struct answerer *answerer = g_new(struct answerer, 1);

	*answerer = (struct answerer){ tracer,
				       capture,
				       files,
				       method,
				       is_lasting,
				       tracer->programs->control->following == FOLLOW_NONE,
				       g_thread_pool_new(do_job, answerer, 1, false, NULL) };
	return answerer;
}

void answerer_destroy(struct answerer *answerer)
{
	g_thread_pool_free(answerer->thread, false, true);
	g_free(answerer);
}

void answerer_take(struct answerer *answerer, const struct asker *asker, const char *text)
{
	json_t *request = json_loads(text, 0, NULL);
	const char *topic = json_string_value(json_object_get(request, "topic"));
	/* A process that has started a tracer for itself knows it by the capture's path. */
	bool is_yours = asker->is_owner && answerer->may_be_stopped &&
			!g_strcmp0(json_string_value(json_object_get(request, "capture")), answerer->capture);

	if (!g_strcmp0(topic, "hello")) {
		reply(asker->client, json_pack("{sb sb sb sI}", "yours", is_yours, "lasting", answerer->is_lasting,
					       "heap", !answerer->method.without_heap, "sample_bytes",
					       (json_int_t)answerer->method.sample_bytes));
	} else if (!g_strcmp0(topic, "stop")) {
		reply(asker->client, json_pack("{sb}", "yours", is_yours));
		if (is_yours)
			kill(getpid(), SIGTERM);
	} else if (g_thread_pool_unprocessed(answerer->thread) < MOST_WAITING) {
		struct job job = { fcntl(asker->client, F_DUPFD_CLOEXEC, 0), asker->process, json_incref(request) };

		g_thread_pool_push(answerer->thread, g_memdup2(&job, sizeof(job)), NULL);
	}
	json_decref(request);
}
