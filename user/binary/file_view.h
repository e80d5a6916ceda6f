/* A file's bytes in memory. Its owner may change or shorten it at any moment, and no read can crash for that. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* What has been cut off reads as zeros, and so does the byte past the end, which therefore ends any string. */
struct file_view {
	const uint8_t *bytes;
	size_t size;
};

/* The calling program must leave SIGBUS unblocked. */
bool file_view_open(struct file_view *view, int fd);
void file_view_close(struct file_view *view);

/* NULL unless the file has all of that range. */
static inline const uint8_t *file_view_at(const struct file_view *view, uint64_t offset, uint64_t size)
{
	return offset <= view->size && size <= view->size - offset ? view->bytes + offset : NULL;
}
