#include "heaptally/model/heap_map.h"

void ht_heap_map_deinit(struct ht_heap_map *map)
{
	ht_vector_deinit(&map->spans);
	ht_vector_deinit(&map->regions);
}
