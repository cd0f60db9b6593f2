#include "support/named_stack.h"

#include <string.h>

#include "support/unit.h"

enum { MOST = 16 };

uint32_t add_named_stack(struct ht_stacks *stacks, const char *functions)
{
	ht_cleanup_free char *copy = strdup(functions);
	uint32_t locations[MOST];
	size_t depth = 0;
	uint32_t stack = 0;

	for (char *rest = copy; rest && *rest && depth < MOST; depth++) {
		struct ht_frame frames[MOST];
		struct ht_location like = { .frames = frames, .kind = HT_ADDRESS_NONE };

		for (char *chain = strsep(&rest, " "); chain && like.frame_count < MOST;) {
			const char *name = strsep(&chain, "+");
			frames[like.frame_count++] = (struct ht_frame){
				.function = strcmp(name, "?") == 0 ? NULL : name,
				.inlined = chain != NULL,
			};
		}
		assert_ok(ht_stacks_add_named(stacks, &like, &locations[depth]));
	}
	assert_ok(ht_stacks_add(stacks, locations, depth, &stack));
	return stack;
}
