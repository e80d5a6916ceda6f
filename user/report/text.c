#include "report/report.h"
void report_text(const struct report *report, FILE *out) { }
