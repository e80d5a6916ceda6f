#include "base/transcript.h"

#include <stdlib.h>

FILE *transcript_begin(struct transcript *transcript)
{
	return transcript->out = open_memstream(&transcript->text, &transcript->size);
}

GStrv transcript_end(struct transcript *transcript)
{
	fclose(transcript->out);

	GStrv lines = g_strsplit(g_strchomp(transcript->text), "\n", -1);

	free(transcript->text);
	return lines;
}
