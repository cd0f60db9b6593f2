/**
 * @file
 * The text of a core that the target printed on its console, on its way from the log to its reader.
 */
#ifndef HT_MODEL_PRINTED_CORE_H
#define HT_MODEL_PRINTED_CORE_H

#include "heaptally/model/snapshot.h"

struct ht_printed_core {
	/** Of the line that announces it. */
	struct ht_place place;
	/** The last word of each line after that, if it has one, and a line feed. */
	struct ht_span words;
	/** Whether the line that ends it was seen. */
	bool finished;
	/** As for a dump. */
	double seconds;
};

#endif
