/**
 * @file
 * How both loops of `watch` take Ctrl-C, Ctrl-Z and the like.
 */
#ifndef HT_WATCH_KEYS_H
#define HT_WATCH_KEYS_H

#include "heaptally/base/signals.h"
#include "heaptally/watch/watch.h"

struct ht_error *ht_watch_catch_signals(struct ht_signals *signals);
/** Acts on the pending signals. True if one of them ends the watch. */
bool ht_watch_take_signals(struct ht_signals *signals, struct ht_screen *screen);

#endif
