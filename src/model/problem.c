#include "heaptally/model/problem.h"

const char *ht_problem_kind_name(enum ht_problem_kind kind)
{
	static const char *const names[] = {
		[HT_PROBLEM_OVERFLOW] = "overflow",
		[HT_PROBLEM_STACK_OVERFLOW] = "stack-overflow",
		[HT_PROBLEM_WRITE_AFTER_FREE] = "write-after-free",
		[HT_PROBLEM_DOUBLE_FREE] = "double-free",
		[HT_PROBLEM_DANGLING] = "dangling-pointer",
		[HT_PROBLEM_INCONSISTENT] = "inconsistent",
	};
	return names[kind];
}
