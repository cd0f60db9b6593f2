#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <inttypes.h>
#include <limits.h>
#include <signal.h>
#include <string.h>
#include <sys/file.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "capture/baud.h"
#include "heaptally/base/text.h"
#include "heaptally/capture/link.h"

// clang-format off
#define RATE(baud) { baud, B##baud }
// clang-format on

static const struct rate {
	uint64_t baud;
	speed_t speed;
} rates[] = {
	RATE(1200),    RATE(2400),    RATE(4800),    RATE(9600),    RATE(19200),   RATE(38400),
	RATE(57600),   RATE(115200),  RATE(230400),  RATE(460800),  RATE(500000),  RATE(576000),
	RATE(921600),  RATE(1000000), RATE(1152000), RATE(1500000), RATE(2000000), RATE(2500000),
	RATE(3000000), RATE(3500000), RATE(4000000),
};

static struct ht_error *set_rate(const struct ht_link *link, struct termios *settings)
{
	uint64_t baud = link->port.baud;
	bool standard = false;

	for (size_t i = 0; i < HT_COUNT_OF(rates); i++)
		standard |= rates[i].baud == baud && cfsetspeed(settings, rates[i].speed) == 0;
	if (tcsetattr(link->descriptor, TCSANOW, settings) != 0)
		return ht_error_from_errno(errno, "cannot set up %s", link->name);
	if (standard)
		return NULL;

	uint64_t set = ht_serial_set_any_rate(link->descriptor, (uint32_t)baud);
	if (set == 0)
		return ht_error_from_errno(errno, "cannot set %s to %" PRIu64 " baud", link->name,
					   baud);
	// A UART loses step at a few percent.
	if (set * 100 < baud * 97 || set * 100 > baud * 103)
		return ht_error_input("%s cannot do %" PRIu64 " baud; its driver chose %" PRIu64,
				      link->name, baud, set);
	return NULL;
}

/** Both change in one call: on an ESP board, RTS without DTR holds the chip in reset. */
static struct ht_error *set_control_lines(const struct ht_link *link)
{
	int lines = 0;

	// Opening the port has switched both on.
	if (!link->port.dtr_off && !link->port.rts_off)
		return NULL;
	if (ioctl(link->descriptor, TIOCMGET, &lines) == 0) {
		lines &= ~((link->port.dtr_off ? TIOCM_DTR : 0) |
			   (link->port.rts_off ? TIOCM_RTS : 0));
		if (ioctl(link->descriptor, TIOCMSET, &lines) == 0)
			return NULL;
	}
	return ht_error_from_errno(errno, "cannot switch DTR or RTS of %s", link->name);
}

static struct ht_error *busy(const char *device)
{
	return ht_error_input(
		"%s is busy: another program has it open. Close your terminal program "
		"(picocom, minicom, screen, an IDE's monitor); 'fuser -v %s' names it",
		device, device);
}

static struct ht_error *forbidden(const char *device)
{
	struct stat status;
	struct group entry;
	struct group *group = NULL;
	char room[4096];

	if (stat(device, &status) == 0 && status.st_gid != 0 && (status.st_mode & S_IWGRP))
		getgrgid_r(status.st_gid, &entry, room, sizeof(room), &group);
	if (!group)
		return ht_error_input(
			"permission denied for %s; give it to a group that you are in, "
			"such as dialout, with a udev rule",
			device);
	return ht_error_input("permission denied for %s; join its group with 'sudo usermod -aG %s "
			      "$USER', then log in again",
			      device, group->gr_name);
}

static struct ht_error *explain_failure(const char *device, int errnum)
{
	if (errnum == EBUSY)
		return busy(device);
	if (errnum == EACCES || errnum == EPERM)
		return forbidden(device);
	if (errnum == ENOENT)
		return ht_error_input("there is no %s; is the board plugged in? "
				      "'ls /dev/serial/by-id' lists the ports",
				      device);
	return ht_error_from_errno(errnum, "cannot open %s", device);
}

/** minicom and its kin claim a port with a file that holds their process id. */
static bool has_lock_file(const char *device)
{
	ht_cleanup_free char *real = realpath(device, NULL);
	char path[PATH_MAX];
	char text[32] = "";

	snprintf(path, sizeof(path), "/var/lock/LCK..%s", ht_path_tail(real ? real : device, 1));
	int lock = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	if (lock < 0)
		return false;
	long pid = read(lock, text, sizeof(text) - 1) > 0 ? strtol(text, NULL, 10) : 0;
	close(lock);
	return pid > 0 && pid <= INT_MAX && (kill((pid_t)pid, 0) == 0 || errno == EPERM);
}

static struct ht_error *claim_and_set_up(struct ht_link *link)
{
	// Two readers would each get some of the bytes.
	if ((flock(link->descriptor, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) ||
	    has_lock_file(link->name))
		return busy(link->name);
	if (tcgetattr(link->descriptor, &link->found_settings) != 0)
		return ht_error_from_errno(errno, "%s is not a serial device", link->name);

	struct termios settings = link->found_settings;
	cfmakeraw(&settings);
	settings.c_iflag &= ~(tcflag_t)(IXOFF | IXANY);
	settings.c_cflag &= ~(tcflag_t)(CSTOPB | CRTSCTS);
	settings.c_cflag |= CLOCAL | CREAD;
	// DTR and RTS stay as they are when the port is closed, since an edge resets some boards.
	settings.c_cflag &= ~(tcflag_t)HUPCL;
	link->found_settings.c_cflag &= ~(tcflag_t)HUPCL;

	struct ht_error *error = set_rate(link, &settings) ?: set_control_lines(link);
	// Unlike a lock, this keeps out the programs that do not look for one.
	if (!error && ioctl(link->descriptor, TIOCEXCL) != 0)
		error = ht_error_from_errno(errno, "cannot claim %s", link->name);
	if (error)
		tcsetattr(link->descriptor, TCSANOW, &link->found_settings);
	return error;
}

void ht_serial_release(const struct ht_link *link)
{
	ioctl(link->descriptor, TIOCNXCL);
	tcsetattr(link->descriptor, TCSANOW, &link->found_settings);
}

struct ht_error *ht_serial_open(struct ht_link *link)
{
	struct stat status;

	if (stat(link->name, &status) == 0 && !S_ISCHR(status.st_mode))
		return ht_error_input("%s is not a serial device. A saved log goes to 'heaptally "
				      "leaks', and a program to run comes after --",
				      link->name);
	link->descriptor = open(link->name, O_RDWR | O_NOCTTY | O_NONBLOCK | O_CLOEXEC);
	if (link->descriptor < 0)
		return explain_failure(link->name, errno);

	struct ht_error *error = claim_and_set_up(link);
	if (error)
		close(link->descriptor);
	return error;
}
