/*
 * What OpenIPMI's ipmi_sim lacks. With the option "WATTS STATE [MILLISECONDS]" it gives a DCMI
 * power reading. With "pieces" it serves the file "records" as a small BMC would, and loses the
 * reservation once.
 */
#include <OpenIPMI/mcserv.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    DCMI = 0xdc,
    GET_POWER_READING = 2,
    STORAGE = 0x0a,
    GET_SDR = 0x23,
    LARGEST_PIECE = 20
};
enum {
    INVALID_COMMAND = 0xc1,
    RESERVATION_CANCELLED = 0xc5,
    TOO_MANY_BYTES = 0xca
};

static unsigned char reading[19] = {0, DCMI};
static unsigned char records[8][64];
static size_t record_count;

static void give_power(lmc_data_t *controller, msg_t *request, unsigned char *reply,
                       unsigned *length, void *context)
{
    (void)controller, (void)context;
    *length = request->cmd == GET_POWER_READING ? sizeof reading : 1;
    memcpy(reply, reading, *length);
    if (request->cmd != GET_POWER_READING)
        reply[0] = INVALID_COMMAND;
}

static void give_piece(lmc_data_t *controller, msg_t *request, unsigned char *reply,
                       unsigned *length, void *context)
{
    static int requests;
    unsigned id = request->data[2], offset = request->data[4], count = request->data[5];

    (void)controller, (void)context;
    *length = 1;
    reply[0] = count > LARGEST_PIECE ? TOO_MANY_BYTES : ++requests == 3 ? RESERVATION_CANCELLED : 0;
    if (reply[0])
        return;
    reply[1] = id + 1 < record_count ? (unsigned char)(id + 1) : 0xff;
    reply[2] = id + 1 < record_count ? 0 : 0xff;
    memcpy(reply + 3, records[id] + offset, count);
    *length = 3 + count;
}

int ipmi_sim_module_init(sys_data_t *system, const char *option);

int ipmi_sim_module_init(sys_data_t *system, const char *option)
{
    FILE *file = strcmp(option, "pieces") == 0 ? fopen("records", "rb") : NULL;
    char *state;
    long watts = strtol(option, &state, 0);

    (void)system;
    if (file) {
        record_count = fread(records, sizeof records[0], sizeof records / sizeof records[0], file);
        fclose(file);
        return ipmi_emu_register_cmd_handler(STORAGE, GET_SDR, give_piece, NULL);
    }
    reading[2] = (unsigned char)watts;
    reading[3] = (unsigned char)(watts >> 8);
    reading[18] = (unsigned char)strtol(state, &state, 0);
    for (long period = strtol(state, NULL, 0), at = 14; at < 18; period >>= 8)
        reading[at++] = (unsigned char)period;
    ipmi_emu_register_group_extension_handler(DCMI, give_power, NULL);
    return 0;
}
