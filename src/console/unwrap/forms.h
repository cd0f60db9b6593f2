/**
 * @file
 * The forms in which a console's text is stored within one line of a file.
 */
#ifndef HT_CONSOLE_UNWRAP_FORMS_H
#define HT_CONSOLE_UNWRAP_FORMS_H

#include "heaptally/console/unwrap.h"

struct ht_stored_text {
	/** May hold CR and LF. */
	struct ht_span text;
	struct ht_span margin;
	/** It stood in quotes, as the result of one read does, and so may be part of a line. */
	bool quoted;
	/** It is the storing program's own message. */
	bool foreign;
};

/** Whether any form may apply to @p record. */
bool ht_forms_may_apply(struct ht_span record);
/** Undoes each form that applies to @p stored. The result may lie in @p unwrapper's buffers. */
struct ht_error *ht_forms_undo(struct ht_unwrapper *unwrapper, struct ht_stored_text *stored);

#endif
