/* What a BMC's headers, links and resources mean. Any JSON value may be NULL or of any type. */
#ifndef JT_REDFISH_RESOURCE_H
#define JT_REDFISH_RESOURCE_H

#include <jansson.h>
#include <stdbool.h>
#include <stdint.h>

enum {
    JT_LINK_SIZE = 1024
};

/* Copies the value if the line is the header `name`, given in lower case with its colon. */
void jt_redfish_header(char value[JT_LINK_SIZE], const char *name, const char *line, size_t length);

/* The link from its first slash on, or NULL if it leads away from "SCHEME://HOST:PORT". */
const char *jt_redfish_path(const char *origin, const char *link);

bool jt_redfish_is_session(const char *path);

/* An object, or NULL. */
json_t *jt_redfish_parse(const char *text, size_t length);

/* A `place` is such as "PowerControl/0/Name". These give NULL, "" and NaN for what is not there. */
json_t *jt_json_at(json_t *value, const char *place);
const char *jt_json_text(json_t *value, const char *place);
double jt_redfish_reading(json_t *resource, const char *place);

/* The sum of a Power resource's supplies' inputs. Returns how many of them gave one. */
size_t jt_redfish_supplies(json_t *power, double *watts);

/* The entry of PowerControl for the whole chassis, or -1. */
int jt_redfish_whole_control(json_t *power);

/* Joules in a unit of a Sensor's reading; 0 for watts; NaN for anything else. */
double jt_redfish_sensor_unit(json_t *sensor);

/* The resolution that a reading's decimals show. */
double jt_redfish_resolution(double reading);

/* The most that a Power resource's machine can draw, or 0. */
double jt_redfish_capacity(json_t *power, double watts_now);

/* Whether this resource is one of HPE's iLO. */
bool jt_redfish_is_ilo(json_t *resource);

/* How often a Sensor's reading is renewed, and what it is the mean of; 0 if it does not say. */
int64_t jt_redfish_update_ns(json_t *sensor);
int64_t jt_redfish_window_ns(json_t *sensor);

/* Whether a chassis that is only a card says that this, its Power, is the computer's. */
bool jt_redfish_speaks_for_system(json_t *chassis, json_t *power);

/* How much a Chassis looks like one whole computer; 0 for a part. */
int jt_redfish_chassis_rank(json_t *chassis);

#endif
