#include "watch/keys.h"

struct ht_error *ht_watch_catch_signals(struct ht_signals *signals)
{
	const unsigned caught = HT_SIGNAL(SIGINT) | HT_SIGNAL(SIGTERM) | HT_SIGNAL(SIGQUIT) |
				HT_SIGNAL(SIGTSTP) | HT_SIGNAL(SIGWINCH);

	// Under nohup the watch goes on when the terminal is closed.
	return ht_signals_catch(signals, caught, HT_SIGNAL(SIGHUP));
}

bool ht_watch_take_signals(struct ht_signals *signals, struct ht_screen *screen)
{
	bool ends = false;

	for (int number; (number = ht_signals_next(signals));) {
		if (number == SIGTSTP) {
			ht_screen_deinit(screen);
			raise(SIGSTOP);
			ht_screen_enter(screen);
		}
		ends |= number != SIGTSTP && number != SIGWINCH;
	}
	return ends;
}
