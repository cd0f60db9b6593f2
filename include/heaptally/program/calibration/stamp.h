/**
 * @file
 * Confirms or refutes the ELFs by what a log prints of its build. Threading: one thread at a time.
 */
#ifndef HT_PROGRAM_CALIBRATION_STAMP_H
#define HT_PROGRAM_CALIBRATION_STAMP_H

#include "heaptally/model/crash.h"
#include "heaptally/program/calibration/calibration.h"

/** Any of the images can confirm a stamp; only the first can be refuted by it. */
enum ht_build_match ht_stamp_match(const struct ht_images *images, struct ht_build_stamp stamp);
/** Warns `elf-mismatch` of a stamp that refutes them. */
struct ht_error *ht_stamp_warn(const struct ht_images *images, struct ht_build_stamp stamp,
			       struct ht_warnings *warnings);
/** Does both for the stack table's new stamps, and sets @p ret if one refutes the images. */
struct ht_error *ht_stamps_judge(struct ht_calibration *calibration, struct ht_warnings *warnings,
				 bool *ret);

#endif
