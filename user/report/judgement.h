/* A verdict with the report that it is about, and the formats that show it. Each has a file of its own. */
#pragma once

#include "analysis/verdict.h"
#include "report/report.h"

struct judgement {
	const struct report *report;
	const struct verdict *verdict;
	bool follows_report; /* whose text has told of the suppressions already */
};

/* The caller checks the stream for errors. */
typedef void judgement_format(const struct judgement *judgement, FILE *out);

judgement_format judgement_text, judgement_json, judgement_junit, judgement_markdown;

/* Lines that would leave out what broke the rules. */
judgement_format judgement_suppressions;

/* Why the status is what it is. */
char *judgement_sentence(const struct verdict *verdict);

/* One sentence: what, where, how much, and under which line. */
char *violation_message(const struct claim *claim);

/* Its groups and the stack of the largest, as printable lines. */
GStrv violation_evidence(const struct claim *claim);

/* The same, with any advice. */
GStrv violation_details(const struct claim *claim);

/* How a rule fared. */
struct tally {
	guint broken;
	const char *doubt; /* the first that bears on the rule, or NULL */
};

struct tally judgement_tally(const struct verdict *verdict, enum rule rule);
