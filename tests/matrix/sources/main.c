#include "helpers.h"

int dropped_before(int value)
{
	value = filler(value);
	return padding(value) + 1;
}

INLINE int at_the_start(int value) // function: at_the_start
{
	return site_4(value) + 2;
}

/* Where no vector table comes first, this function lies at the lowest address. */
__attribute__((section(".first"))) APART int first(int value) // function: first
{
	value = at_the_start(value); // inlines: at_the_start
	return site_5(value) + 1;
}

/* Dropped, and of just the size of first(). */
APART int dropped_twin(int value)
{
	value = filler(value) + 2;
	return filler(value) + 1;
}

APART static int same_name(int value) // function: same_name
{
	return site_6(value) + 1;
}

/* The compiler makes a copy for the constant, under a symbol such as cloned.constprop.0. */
APART static int cloned(int value, int step) // function: cloned
{
	for (int i = 0; i < value; i += step)
		value -= site_7(i * step);
	return value;
}

APART static int branches(int value) // function: branches
{
	if (value > 10) {
		int local = site_8(value);
		value += middle(local); // inlines: middle
	} else {
		value *= site_9(value);
	}
	if (input == 7)
		value = site_90(value) * 5;
	return site_10(value) + 1;
}

/* The address that this call would return to is the start of another function. */
APART static void halt(int value) // function: halt
{
	site_91(value);
}

int start(void) // function: start
{
	int value = site_11(input);

	value += first(value);
	value += same_name(value);
	value += cloned(value, 3);
	value += branches(value);
	value += queue_push(value);
	value += queue_depth(value); // lto inlines: queue_depth
	value += other_language(value);
	assembled();
	if (value == 1)
		halt(value);
	return site_12(value) + 1;
}

int dropped_after(int value)
{
	return padding(value) + 2;
}
