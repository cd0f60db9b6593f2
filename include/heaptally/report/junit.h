/**
 * @file
 * JUnit XML, which CI services show as test results.
 */
#ifndef HT_REPORT_JUNIT_H
#define HT_REPORT_JUNIT_H

#include "heaptally/report/format.h"

/**
 * Writes a test case for each row of the result's table "checks", from its cells "rule", "title",
 * "status", "message" and "frames". What is inconclusive is an error, so that it never shows green.
 */
ht_write_fn ht_write_junit;

#endif
