/* Rates that have no constant. The kernel's header for them clashes with <termios.h>. */
#include "capture/baud.h"

#include <asm/termbits.h>
#include <sys/ioctl.h>

uint32_t ht_serial_set_any_rate(int descriptor, uint32_t baud)
{
	struct termios2 settings;

	if (ioctl(descriptor, TCGETS2, &settings) != 0)
		return 0;
	settings.c_cflag = (settings.c_cflag & ~(tcflag_t)(CBAUD | CIBAUD)) | BOTHER;
	settings.c_ispeed = settings.c_ospeed = baud;
	if (ioctl(descriptor, TCSETS2, &settings) != 0 ||
	    ioctl(descriptor, TCGETS2, &settings) != 0)
		return 0;
	return settings.c_ospeed;
}
