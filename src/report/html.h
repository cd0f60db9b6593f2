/**
 * @file
 * The parts of the HTML format. The page is src/report/page/; these write the JSON that it draws.
 *
 * That JSON is private to the page that holds it, and may change with any version.
 */
#ifndef HT_REPORT_HTML_H
#define HT_REPORT_HTML_H

#include "heaptally/base/buffer.h"
#include "heaptally/model/heap_map.h"
#include "report/json.h"

/** Zeroed apart from @c out at first. */
struct ht_page_data {
	FILE *out;
	/** Whether two builds are compared, so that compilers' clone suffixes must not count. */
	bool compares;
	/** If there is one, it says how to compare names instead. */
	const struct ht_alignment *alignment;
	/** What has been referred to, from any stack table, under the page's own numbers. */
	struct ht_intern stacks;
	struct ht_intern locations;
	struct ht_intern strings;
	struct ht_buffer text;
};

void ht_page_data_deinit(struct ht_page_data *page);

/** The number under which ht_page_write_stacks() will write a stack. */
struct ht_error *ht_page_stack(struct ht_page_data *page, const struct ht_stacks *stacks,
			       uint32_t stack, uint32_t *ret);
/** Writes the members "stacks", "locations" and "strings", after all that refers to them. */
struct ht_error *ht_page_write_stacks(struct ht_page_data *page);

/** Each writes one JSON value. */
struct ht_error *ht_page_write_table(struct ht_page_data *page, const struct ht_result *table);
struct ht_error *ht_page_write_slices(struct ht_page_data *page, const struct ht_slices *slices);
struct ht_error *ht_page_write_map(struct ht_page_data *page, const struct ht_heap_map *map);

/** Adds the members "profile" and "oldProfile" to an object, each unless it is NULL. */
struct ht_error *ht_page_write_profiles(struct ht_page_data *page, const struct ht_profile *profile,
					const struct ht_profile *old_profile);

/**
 * Writes a task as `[pid, name]`, where each may be null. Unless @p bytes is negative it follows,
 * and then `true` if the name is a guess.
 */
void ht_page_write_task(FILE *out, struct ht_label task, int64_t bytes);

#endif
