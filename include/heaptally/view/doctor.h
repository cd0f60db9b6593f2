/**
 * @file
 * The report of `doctor`.
 */
#ifndef HT_VIEW_DOCTOR_H
#define HT_VIEW_DOCTOR_H

#include "heaptally/analyze/setup/doctor.h"
#include "heaptally/model/result.h"

/** Adds the missing lines as a configuration file has them, each with its line end. */
void ht_diagnosis_add_lines(struct ht_buffer *text, const struct ht_diagnosis *diagnosis);

struct ht_error *ht_doctor_report(const struct ht_diagnosis *diagnosis, struct ht_result **ret);

#endif
