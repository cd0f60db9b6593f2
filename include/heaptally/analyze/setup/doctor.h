/**
 * @file
 * Holds a build's options against its RTOS's table: what it can tell, and the lines that it lacks.
 */
#ifndef HT_ANALYZE_SETUP_DOCTOR_H
#define HT_ANALYZE_SETUP_DOCTOR_H

#include "heaptally/base/source.h"
#include "heaptally/model/rtos.h"
#include "heaptally/model/setup.h"
#include "heaptally/model/warnings.h"

/** Reads a Kconfig file. As for Kconfig, an option's last line counts. */
struct ht_error *ht_config_read(struct ht_source *source, struct ht_config *config);
/** Gives each option that a file left out its default. */
struct ht_error *ht_config_add_defaults(struct ht_config *config, const struct ht_setup *setup);
/** Warns of each option whose value in the ELF, @p built, is not the file's. */
struct ht_error *ht_config_compare(const struct ht_config *config, const struct ht_config *built,
				   const struct ht_setup *setup, struct ht_warnings *warnings);

struct ht_ability_state {
	const struct ht_ability *ability;
	enum ht_truth available;
	/** False if no line would bring it. */
	bool possible;
};

struct ht_diagnosis {
	const struct ht_rtos *rtos;
	HT_VECTOR(struct ht_ability_state) abilities;
	/** The lines to add, and those of which an ELF does not show whether they are needed. */
	HT_VECTOR(const struct ht_setup_line *) advice;
	HT_VECTOR(const struct ht_setup_line *) unchecked;
	HT_VECTOR(const char *) notes;
};

struct ht_error *ht_diagnose(const struct ht_rtos *rtos, const struct ht_config *config,
			     struct ht_diagnosis *ret);
void ht_diagnosis_deinit(struct ht_diagnosis *diagnosis);

#endif
