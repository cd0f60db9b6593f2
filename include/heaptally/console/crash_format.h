/**
 * @file
 * How one RTOS's crash report is read: a table of the lines that are its own. Register pairs,
 * stack rows and backtraces look alike everywhere, and the crash reader takes them itself.
 *
 * A pattern is looked for anywhere in a line, by its first three bytes. A blank in it stands for
 * any number of blanks, and `$` for the end of the line. Text runs to the first place where what
 * follows it in the pattern matches. The first value that a report gives counts.
 *
 *     text      %m message   %t task   %f file   %v version   %c commit   %e ELF digest   %* any
 *     decimal   %l line      %p pid    %d number
 *     hex       %a fault address       %x number
 */
#ifndef HT_CONSOLE_CRASH_FORMAT_H
#define HT_CONSOLE_CRASH_FORMAT_H

#include "heaptally/model/crash.h"

enum ht_crash_role {
	/** Means something only inside a report. */
	HT_ROLE_DETAIL,
	/** May start a report, but proves nothing without more. */
	HT_ROLE_HINT,
	/** Proves a crash, and may be followed by the headline of the same report. */
	HT_ROLE_LEAD,
	/** Proves a crash. A report has one. */
	HT_ROLE_HEADLINE,
	/** Part of a report, and proof of one whose start was lost. */
	HT_ROLE_BODY,
	/** The last line of interest. */
	HT_ROLE_END,
	/** No part of a report: it tells which build runs, by its `%e` or else all its words. */
	HT_ROLE_STAMP,
};

enum ht_crash_form_flag {
	/** The CPU took an exception. */
	HT_FORM_FAULT = 1 << 0,
	/** The matched words are the message. */
	HT_FORM_MESSAGE = 1 << 1,
	/** The target may run on, so that another kind of report is no follow-up. */
	HT_FORM_SURVIVABLE = 1 << 2,
	/** It is about another boot or process than any report before it. */
	HT_FORM_SEPARATE = 1 << 3,
	/** The registers just before it are the report's. */
	HT_FORM_AFTER_REGISTERS = 1 << 4,
	/** Registers, stacks and backtraces after it are another CPU's or task's. */
	HT_FORM_OTHERS_FOLLOW = 1 << 5,
	/** Common words, which count only after a prompt, a stamp, a pid or nothing. */
	HT_FORM_ALONE = 1 << 6,
	/** A detail that proves a crash, where a hint or a backtrace came before it. */
	HT_FORM_CONFIRMS = 1 << 7,
};

/** The report being read. */
struct ht_crash_report {
	struct ht_crash crash;
	struct ht_stacks *stacks;
	/** The locations of the crashed task's backtrace. */
	HT_VECTOR(uint32_t) frames;
	/** A follow-up is read only to get past it, and keeps no text. */
	bool discarded;
	bool others_follow;
	/** For the format's own use; zero at the start of each report. */
	uint64_t notes[4];
};

/** What a pattern matched. */
struct ht_crash_match {
	struct ht_span line;
	/** The matched words, and what follows them. */
	struct ht_span words;
	struct ht_span rest;
	/** By the letter after the `%`; the last of each. See ht_match_text(). */
	struct ht_span fields['z' - 'a' + 1];
	/** The last `%d` or `%x`. */
	uint64_t number;
};

#define ht_match_text(match, letter) ((match)->fields[(letter) - 'a'])

struct ht_crash_form {
	const char *pattern;
	enum ht_crash_role role;
	/** Of enum ht_crash_form_flag. */
	unsigned flags;
	enum ht_crash_cause cause;
	enum ht_access access;
	/** The register that the last `%d` or `%x` is the value of; or NULL. */
	const char *register_name;
	/** Takes what a pattern cannot; or NULL. */
	struct ht_error *(*then)(struct ht_crash_report *report,
				 const struct ht_crash_match *match);
};

/** Words of a message that give its cause away. */
struct ht_crash_reason {
	const char *words;
	enum ht_crash_cause cause;
	enum ht_access access;
};

/** Each list ends with a zeroed entry, and the first entry that matches counts. */
struct ht_crash_format {
	const struct ht_crash_form *forms;
	/** This and all below may be left out. */
	const struct ht_crash_reason *reasons;
	/** Whether a backtrace's thread is a pid. */
	bool backtraces_have_pids;
	/** Whether a row of stack words may have fewer than eight. */
	bool has_short_rows;
	/** Is offered each line of a report that no form matched. */
	struct ht_error *(*read_line)(struct ht_crash_report *report, struct ht_span line,
				      bool *taken);
	/** The report has ended. */
	struct ht_error *(*finish)(struct ht_crash_report *report);
};

/** Whether @p pattern matches at the very start of @p text. */
bool ht_crash_match_at(struct ht_span text, const char *pattern, struct ht_crash_match *ret);

/** Keeps @p text in @p field, unless that is set already or the text is blank. */
struct ht_error *ht_crash_keep(struct ht_crash_report *report, struct ht_span text,
			       const char **field);
/** Starts the bounds of another stack. */
struct ht_error *ht_crash_start_stack(struct ht_crash_report *report, struct ht_crash_stack stack);
/** The stack started last; NULL if there is none, or it is another task's. */
struct ht_crash_stack *ht_crash_current_stack(struct ht_crash_report *report);
/** Adds a word of the crashed task's memory, up to the limit for one report. */
struct ht_error *ht_crash_take_word(struct ht_crash_report *report, uint64_t address, uint64_t word,
				    size_t size);

#endif
