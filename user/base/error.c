#include "base/error.h"

#include "base/text.h"

int error_report(const GError *error)
{
	say("%s", error->message);
	return error->domain == HEAPDELTA_ERROR ? error->code : STATUS_FAILED;
}
