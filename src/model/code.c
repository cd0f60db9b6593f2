#include "heaptally/model/code.h"

void ht_listing_deinit(struct ht_listing *listing)
{
	ht_vector_deinit(listing);
	ht_arena_deinit(&listing->arena);
}
