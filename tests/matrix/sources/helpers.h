#ifndef HELPERS_H
#define HELPERS_H

#include "sites.h"

INLINE int innermost(int value) // function: innermost
{
	return site_1(value) + 1;
}

INLINE int middle(int value) // function: middle
{
	value = site_2(value);
	value += innermost(value); // inlines: innermost
	return site_3(value) * 3;
}

/* Long enough to lie over all the live code, when it is dropped and so claims address 0. */
INLINE int padding(int value)
{
	EIGHT(EIGHT(value += filler(value);))
	EIGHT(EIGHT(value ^= filler(value);))
	EIGHT(EIGHT(value -= filler(value);))
	return value;
}

#endif
