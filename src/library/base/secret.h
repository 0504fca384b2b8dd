/* Keeps the passwords of meters out of arguments, and away from the programs that are started. */
#ifndef JT_BASE_SECRET_H
#define JT_BASE_SECRET_H

#include <stdbool.h>
#include <stddef.h>

/* One for each protocol, so that a BMC's password cannot go out as a community, in the clear. */
#define JT_IPMI_PASSWORD "JOULETAP_IPMI_PASSWORD"
#define JT_REDFISH_PASSWORD "JOULETAP_REDFISH_PASSWORD"
#define JT_SNMP_COMMUNITY "JOULETAP_SNMP_COMMUNITY"
#define JT_SNMP_PASSWORD "JOULETAP_SNMP_PASSWORD"
#define JT_SNMP_PRIVACY_PASSWORD "JOULETAP_SNMP_PRIVACY_PASSWORD"

/* Whether this NAME=VALUE sets one of those. */
bool jt_is_secret_variable(const char *entry);

/* Drops them from a list that ends with NULL. Safe between fork() and exec(). */
void jt_drop_secret_variables(char **environment);

/* Fails, without quoting it, if a URL anywhere in `text` has a password or a community. */
int jt_refuse_secret_urls(const char *text);

/*
 * Reads a text file that others may not read, as a string. Messages call it "the `what`", and never
 * give its path: the secret itself may have been typed in that place.
 */
int jt_secret_read(char *text, size_t size, const char *path, const char *what);

#endif
