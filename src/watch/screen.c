#include "heaptally/watch/watch.h"

#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "heaptally/base/output.h"

enum { USUAL_HEIGHT = 24 };

// The alternate screen, no cursor, and long lines cut at the edge; then the reverse.
static const char enter_codes[] = "\033[?1049h\033[?25l\033[?7l";
static const char leave_codes[] = "\033[0m\033[?7h\033[?25h\033[?1049l";

static bool is_in_background(int descriptor)
{
	pid_t foreground = tcgetpgrp(descriptor);

	return foreground > 0 && foreground != getpgrp();
}

void ht_screen_enter(struct ht_screen *screen)
{
	if (!ht_is_capable_terminal(stderr) || is_in_background(STDERR_FILENO))
		return;
	screen->shown = true;
	screen->has_keyboard = !is_in_background(STDIN_FILENO) &&
			       tcgetattr(STDIN_FILENO, &screen->found_settings) == 0;
	if (screen->has_keyboard) {
		struct termios settings = screen->found_settings;
		settings.c_lflag &= ~(tcflag_t)(ECHO | ICANON);
		settings.c_cc[VMIN] = 1;
		settings.c_cc[VTIME] = 0;
		tcsetattr(STDIN_FILENO, TCSANOW, &settings);
	}
	fputs(enter_codes, stderr);
}

void ht_screen_deinit(struct ht_screen *screen)
{
	if (screen->has_keyboard)
		tcsetattr(STDIN_FILENO, TCSANOW, &screen->found_settings);
	if (screen->shown)
		fputs(leave_codes, stderr);
	*screen = (struct ht_screen){ 0 };
}

size_t ht_screen_height(void)
{
	struct winsize window;

	return ioctl(STDERR_FILENO, TIOCGWINSZ, &window) == 0 && window.ws_row ? window.ws_row :
										 USUAL_HEIGHT;
}

void ht_screen_draw(struct ht_span text)
{
	ht_scoped(ht_buffer) codes = { 0 };
	size_t height = ht_screen_height();

	// Each line is overwritten where it stands, in one write: clearing first would flicker.
	for (size_t row = 1; row <= height; row++) {
		const char *end = text.length ? memchr(text.text, '\n', text.length) : NULL;
		size_t length = end ? (size_t)(end - text.text) : text.length;

		ht_buffer_printf(&codes, "\033[%zuH\033[K%.*s", row, (int)length, text.text);
		text = ht_span_after(text, length + (end != NULL));
	}
	fputs(ht_buffer_text(&codes), stderr);
}

char ht_screen_read_key(struct ht_screen *screen)
{
	char key = 0;

	if (read(STDIN_FILENO, &key, 1) != 1)
		screen->has_keyboard = false;
	return key;
}
