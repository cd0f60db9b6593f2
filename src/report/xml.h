/**
 * @file
 * Text for HTML, SVG and other XML.
 */
#ifndef HT_REPORT_XML_H
#define HT_REPORT_XML_H

#include <stdio.h>

/** Writes @p text as ASCII that is inert in an element and in a quoted attribute. */
void ht_xml_text(FILE *out, const char *text);

#endif
