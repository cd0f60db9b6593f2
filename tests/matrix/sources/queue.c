#include "helpers.h"

int queue_reset(int value)
{
	return padding(value) + 3;
}

APART static int same_name(int value) // function: same_name
{
	return site_13(value) + 2;
}

APART int queue_push(int value) // function: queue_push
{
	while (input) {
		value += middle(value); // inlines: middle
		value += same_name(value);
	}
	return site_14(value) + 1;
}

INLINE int measure(int value) // function: measure
{
	return site_15(value) - 1;
}

int queue_depth(int value) // function: queue_depth
{
	value = measure(value); // inlines: measure
	return site_16(value) + 1;
}
