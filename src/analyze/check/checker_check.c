/* What a leak checker on the target found fails the gate too. */
#include "heaptally/analyze/check/check.h"

struct ht_error *ht_checker_check(const struct ht_check *check, struct ht_outcomes *outcomes)
{
	const struct ht_dump *largest = NULL;

	ht_vector_for_each(dump, &outcomes->run->dumps) {
		if (dump->kind == HT_DUMP_LOST && dump->total.count &&
		    (!largest || dump->total.weight >= largest->total.weight))
			largest = dump;
	}
	if (!largest || (!check->leaks && !check->tests))
		return NULL;
	// Its blocks are not kept, so a suppression that may be meant for them cannot be matched.
	enum ht_status status = check->suppressions.count ? HT_STATUS_INCONCLUSIVE : HT_STATUS_FAIL;
	return ht_outcomes_add(outcomes, (struct ht_outcome){ HT_OUTCOME_CHECKER, status,
							      .checker_dump = largest });
}
