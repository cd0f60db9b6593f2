/* The header and rows of `ps`, and whether the listing has every task. */
#include <ctype.h>
#include <math.h>
#include <string.h>

#include "rtos/nuttx/reader.h"

enum { ID_WIDTH = 5 };

/** FILLED is cut to one decimal; some releases round it. */
static const double filled_precision = 0.101;

static size_t end_of(const struct ht_words *words, size_t index)
{
	return (size_t)(words->at[index].text - words->line) + words->at[index].length;
}

static size_t start_of(const struct ht_words *words, size_t index)
{
	return (size_t)(words->at[index].text - words->line);
}

/** Where there is a TID column it comes first, and holds what memdump calls the PID. */
static size_t find_id(const struct ht_words *words)
{
	return HT_MIN(ht_words_find(words, 0, "TID"), ht_words_find(words, 0, "PID"));
}

/** The last column before those that hold figures. A build may have no SIGMASK. */
static size_t find_mask(const struct ht_words *words)
{
	size_t policy = ht_words_find(words, find_id(words), "POLICY");
	size_t mask = ht_words_find(words, policy, "SIGMASK");

	return mask < words->count ? mask : ht_words_find(words, policy, "EVENT");
}

bool ht_ps_is_header(const struct ht_words *words)
{
	return ht_words_find(words, find_mask(words), "COMMAND") < words->count;
}

static void note_damage(const struct ht_nuttx *nuttx)
{
	ht_builder_limit_tasks(nuttx->host.builder, HT_LISTING_DAMAGED);
}

static struct ht_error *start_listing(struct ht_nuttx *nuttx)
{
	HT_TRY(ht_builder_start_tasks(nuttx->host.builder));
	if (nuttx->status.ps_is_partial)
		ht_builder_limit_tasks(nuttx->host.builder, HT_LISTING_PARTIAL);
	nuttx->status.ps_asked = false;
	nuttx->status.ps_rows = 0;
	return NULL;
}

/** `  PID GROUP PRI POLICY   TYPE    NPX STATE    EVENT     SIGMASK   STACK COMMAND` */
struct ht_error *ht_ps_read_header(struct ht_nuttx *nuttx, const struct ht_words *words)
{
	struct ht_nuttx_status *status = &nuttx->status;
	size_t id = find_id(words);
	size_t policy = ht_words_find(words, id, "POLICY");
	size_t mask = find_mask(words);
	size_t command = ht_words_find(words, mask, "COMMAND");

	status->id_end = end_of(words, id);
	status->margin = status->id_end - HT_MIN(status->id_end, ID_WIDTH);
	status->id_to_policy = start_of(words, policy) - status->id_end;
	status->policy_to_command = start_of(words, command) - start_of(words, policy);
	status->columns_before_policy = policy - id;
	status->figure_count = command - mask - 1;
	status->stack_column = ht_words_find(words, mask, "STACK") - mask - 1;
	status->used_column = ht_words_find(words, mask, "USED") - mask - 1;
	return start_listing(nuttx);
}

static size_t find_policy(const struct ht_words *words, size_t start)
{
	static const char *const policies[] = { "FIFO", "RR", "SPORADIC", "OTHER" };
	size_t policy = words->count;

	for (size_t i = 0; i < HT_COUNT_OF(policies); i++)
		policy = HT_MIN(policy, ht_words_find(words, start, policies[i]));
	return policy;
}

static bool is_signal_mask(struct ht_span word)
{
	uint64_t mask = 0;

	return (word.length == 8 || word.length == 16) && ht_span_take_hex(&word, &mask) &&
	       word.length == 0;
}

/** `0002048`, `19.7%`, `92.1%!`, or a signal mask. */
static bool is_figure(struct ht_span word)
{
	size_t length = 0;

	while (length < word.length && strchr("0123456789.%!", word.text[length]))
		length++;
	return length == word.length || is_signal_mask(word);
}

/** COMMAND follows the figures; the count of words if a row has too few or too many of those. */
static size_t find_command(const struct ht_nuttx_status *status, const struct ht_words *words,
			   size_t policy)
{
	size_t first = policy;

	while (first < words->count && !is_figure(words->at[first]) &&
	       (status->figure_count > 0 ||
		start_of(words, first) < start_of(words, policy) + status->policy_to_command))
		first++;
	size_t end = first;
	while (end < words->count && end <= first + status->figure_count &&
	       is_figure(words->at[end]))
		end++;
	// Where signals are disabled, the mask is blank.
	if (end - first < status->figure_count ||
	    (end < words->count && end == first &&
	     start_of(words, end) != start_of(words, policy) + status->policy_to_command))
		return words->count;
	return end;
}

/** COMMAND is the name and then the arguments. Only a task's may be anything but addresses. */
static struct ht_span name_in_command(const struct ht_words *words, size_t first, bool is_task)
{
	size_t last = first;

	while (!is_task && last + 1 < words->count &&
	       !isdigit((unsigned char)words->at[last + 1].text[0]) &&
	       words->at[last + 1].text[0] != '(')
		last++;
	return (struct ht_span){ words->at[first].text,
				 end_of(words, last) - start_of(words, first) };
}

/** Reads STACK and USED, and believes them only if FILLED agrees. -1 is unknown. */
static void read_stack(const struct ht_nuttx_status *status, const struct ht_span *figures,
		       int64_t *size_bytes, int64_t *used_bytes)
{
	*size_bytes = *used_bytes = -1;
	if (status->stack_column < status->figure_count)
		(void)ht_word_parse_count(figures[status->stack_column], size_bytes);
	if (status->used_column + 1 >= status->figure_count || *size_bytes <= 0)
		return;

	struct ht_span filled = figures[status->used_column + 1];
	double percent = 0;
	if (!ht_word_parse_count(figures[status->used_column], used_bytes) ||
	    !ht_span_take_real(&filled, &percent) ||
	    fabs(100.0 * (double)*used_bytes / (double)*size_bytes - percent) > filled_precision)
		*size_bytes = *used_bytes = -1;
}

/** Whether the row is one byte to either side of its header, so that its id may lack a digit. */
static bool is_shifted(const struct ht_nuttx_status *status, const struct ht_words *words,
		       size_t policy)
{
	size_t id = policy - status->columns_before_policy;
	size_t end = end_of(words, id);

	return start_of(words, policy) - end == status->id_to_policy &&
	       words->at[id].length <= ID_WIDTH &&
	       (end + 1 == status->id_end ||
		(end == status->id_end + 1 && words->at[id].length > 1));
}

/** `    3     3 100 RR       Task      - Running            00000000 002000 nsh_main` */
struct ht_error *ht_ps_read_row(struct ht_nuttx *nuttx, const struct ht_words *words, bool *taken)
{
	struct ht_nuttx_status *status = &nuttx->status;
	size_t policy = find_policy(words, status->columns_before_policy);
	size_t command = policy < words->count ? find_command(status, words, policy) : policy;
	int64_t pid = 0;
	int64_t stack_bytes = 0;
	int64_t used_bytes = 0;

	if (command >= words->count || is_figure(words->at[command]) ||
	    !ht_word_parse_count(words->at[policy - status->columns_before_policy], &pid) ||
	    pid > INT32_MAX)
		return NULL;
	*taken = true;
	// The idle task comes first. A second policy is that of a row whose line end was lost.
	bool shifted = is_shifted(status, words, policy);
	if (shifted || find_policy(words, command + 1) < words->count ||
	    (status->ps_rows++ == 0 && pid != 0 && status->lists_idle_task))
		note_damage(nuttx);
	if (shifted)
		return NULL;
	status->lists_idle_task |= pid == 0;
	status->highest_pid = HT_MAX(status->highest_pid, (int32_t)pid);

	bool is_task = pid > 0 && ht_span_equals(words->at[policy + 1], "Task");
	read_stack(status, &words->at[command - status->figure_count], &stack_bytes, &used_bytes);
	HT_TRY(ht_builder_add_task(nuttx->host.builder, (int32_t)pid,
				   name_in_command(words, command, is_task), stack_bytes));
	if (used_bytes >= 0)
		ht_builder_see_stack_use(nuttx->host.builder, used_bytes);
	return NULL;
}

struct ht_error *ht_ps_see_unread(struct ht_nuttx *nuttx, struct ht_span line)
{
	static const char *const signs[] = { " Kthread ", " Task ", " pthread ",
					     " Waiting ", " FIFO ", " RR " };
	struct ht_nuttx_status *status = &nuttx->status;
	size_t count = 0;

	for (size_t i = 0; line.length > 0 && i < HT_COUNT_OF(signs); i++)
		count += ht_span_find(line, signs[i]) != NULL;
	if (count == 0 || (!status->columns_before_policy && !status->ps_asked))
		return NULL;
	// These are the rows of a listing whose header is lost.
	if (!status->columns_before_policy) {
		HT_TRY(ht_boot_use(nuttx->host.builder));
		HT_TRY(start_listing(nuttx));
	}
	note_damage(nuttx);
	return NULL;
}

void ht_ps_end(struct ht_nuttx *nuttx)
{
	bool cut = nuttx->cut && !nuttx->shell.at_prompt;

	if (nuttx->status.columns_before_policy && (cut || nuttx->status.ps_rows == 0))
		note_damage(nuttx);
}
