#include "heaptally/base/signals.h"

#include <errno.h>
#include <sys/signalfd.h>
#include <unistd.h>

enum { SET_BITS = 32 };

static sigset_t block(struct ht_signals *signals, unsigned always, unsigned unless_ignored)
{
	struct sigaction action;
	sigset_t mask;

	sigemptyset(&mask);
	for (int number = 1; number < SET_BITS; number++) {
		if (always & HT_SIGNAL(number) ||
		    (unless_ignored & HT_SIGNAL(number) && sigaction(number, NULL, &action) == 0 &&
		     action.sa_handler != SIG_IGN))
			sigaddset(&mask, number);
	}
	signals->blocked = pthread_sigmask(SIG_BLOCK, &mask, &signals->old_mask) == 0;
	signals->descriptor = -1;
	return mask;
}

void ht_signals_postpone(struct ht_signals *signals)
{
	block(signals, HT_STOP_SIGNALS, 0);
}

struct ht_error *ht_signals_catch(struct ht_signals *signals, unsigned always,
				  unsigned unless_ignored)
{
	sigset_t mask = block(signals, always, unless_ignored);

	signals->descriptor = signalfd(-1, &mask, SFD_NONBLOCK | SFD_CLOEXEC);
	return signals->descriptor < 0 ? ht_error_from_errno(errno, "cannot wait for signals") :
					 NULL;
}

int ht_signals_next(struct ht_signals *signals)
{
	struct signalfd_siginfo info;

	if (!signals->blocked || read(signals->descriptor, &info, sizeof(info)) != sizeof(info))
		return 0;
	return (int)info.ssi_signo;
}

void ht_signals_discard(struct ht_signals *signals)
{
	while (ht_signals_next(signals))
		continue;
}

void ht_signals_deinit(struct ht_signals *signals)
{
	if (!signals->blocked)
		return;
	if (signals->descriptor >= 0)
		close(signals->descriptor);
	pthread_sigmask(SIG_SETMASK, &signals->old_mask, NULL);
	signals->blocked = false;
}
