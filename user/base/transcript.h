/* Collects what is written to a stream, as lines. */
#pragma once

#include <glib.h>
#include <stdio.h>

struct transcript {
	FILE *out;
	char *text;
	size_t size;
};

FILE *transcript_begin(struct transcript *transcript);
GStrv transcript_end(struct transcript *transcript);
