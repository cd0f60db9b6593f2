// Backtraces from frame pointers. Like NuttX on RISC-V, it records plain return addresses.
#include "board.h"

// Lies just below the address in a frame pointer, in any function that makes a call.
struct frame_record {
	const struct frame_record *caller;
	uintptr_t return_address;
};

static int follow(const struct frame_record *frame, uintptr_t *frames, int capacity, int skip)
{
	int count = 0;

	for (; frame[-1].caller && count < capacity; frame = frame[-1].caller) {
		if (skip-- <= 0)
			frames[count++] = frame[-1].return_address;
	}
	return count;
}

// Calling follow() is what gives this function a whole record of its own to start from.
int cpu_backtrace(uintptr_t *frames, int capacity, int skip)
{
	return follow(__builtin_frame_address(0), frames, capacity, skip);
}
