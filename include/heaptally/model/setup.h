/**
 * @file
 * A firmware's build options, and an RTOS's table of the options that heaptally needs.
 *
 * Options are named without their prefix. A condition is a list of terms that must all hold, with
 * blanks between them. A term is one test, or several with '|' between them:
 *
 *     NAME   !NAME   NAME=text   NAME>=number   NAME&bits
 */
#ifndef HT_MODEL_SETUP_H
#define HT_MODEL_SETUP_H

#include "heaptally/base/intern.h"
#include "heaptally/base/span.h"

/** What stands before each option's name in a file. */
#define HT_OPTION_PREFIX "CONFIG_"

/** A zeroed one is ready. Names and values are copied. */
struct ht_config {
	struct ht_intern names;
	HT_VECTOR(const char *) values;
	/** Whether an option that is not here is unknown, as from an ELF. If not, it is off. */
	bool partial;
};

void ht_config_deinit(struct ht_config *config);
/** Replaces an earlier value. A switch is "y" or "n". */
struct ht_error *ht_config_set(struct ht_config *config, struct ht_span name, struct ht_span value);
/** NULL if it was never set. */
const char *ht_config_get(const struct ht_config *config, struct ht_span name);

/** In this order, "and" is the lesser of two and "or" the greater. */
enum ht_truth { HT_FALSE, HT_UNKNOWN, HT_TRUE };

/** A NULL @p condition is true. */
enum ht_truth ht_config_test(const struct ht_config *config, const char *condition);

/** One line that a build needs. */
struct ht_setup_line {
	const char *option;
	const char *value;
	const char *why;
	/** The builds that need it; NULL for all. */
	const char *when;
	/** The builds that have enough; NULL for those with this very value. */
	const char *enough;
};

/** Something that heaptally can tell if the build allows it. */
struct ht_ability {
	const char *name;
	const char *meaning;
	/** Ends with an empty one. An option stands after those that it depends on. */
	const struct ht_setup_line *lines;
	/** The name of an earlier ability that it builds on, or NULL. */
	const char *needs;
	/** The builds for which no option helps, or NULL. A note says why. */
	const char *impossible;
};

struct ht_setup_note {
	const char *when;
	const char *text;
};

struct ht_setup_default {
	const char *option;
	/** A value, or the name of the option whose value it takes. */
	const char *value;
};

struct ht_program;

/** Each list ends with an empty item. */
struct ht_setup {
	/** Holds for this RTOS's configuration files alone. */
	const char *recognize;
	/** For the options that a file leaves out, where that does not mean "off". */
	const struct ht_setup_default *defaults;
	const struct ht_ability *abilities;
	const struct ht_setup_note *notes;
	/** Sentences: how to apply the lines, and what to do once none is missing. */
	const char *apply;
	const char *next;
	/** Sets the options that the ELF shows; none if it is of another RTOS. May be NULL. */
	struct ht_error *(*read_program)(struct ht_program *program, struct ht_config *config);
	/** The options that it reads so surely that another value means another build. */
	const char *const *sure_options;
};

#endif
