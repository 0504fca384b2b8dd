/* A Raspberry Pi 5's power management chip, which its firmware reads on request, as for vcgencmd.
 */
#include "library/base/clock.h"
#include "library/base/file.h"
#include "library/sources/common/built_in.h"
#include "library/sources/common/pmic.h"

#include <jouletap/source.h>
#include <math.h>

#include <sys/ioctl.h>

#define MAILBOX_PROPERTY _IOWR(100, 0, char *)
#define PERIOD_NS (100 * JT_MILLISECOND)

enum {
    GET_GENCMD_RESULT = 0x00030080,
    TEXT_SIZE = 4096,
};

/* The first allows nothing but commands. */
static const char *const devices[] = {"/dev/vcio_gencmd", "/dev/vcio"};

/* A message of the firmware's property mailbox, with one tag. */
struct message {
    uint32_t size, code;
    uint32_t tag, buffer_size, length;
    uint32_t error;
    char text[TEXT_SIZE]; /* the command, and then the answer */
    uint32_t end;
};

struct rpi {
    struct jtap_file *device;
    struct jt_pmic_rail rails[JT_PMIC_MOST_RAILS];
    int rail_count;
    uint64_t microwatts[JT_PMIC_MOST_RAILS + 1]; /* the last is their sum; handles point here */
};

/* Returns the number of rails. -ENODEV from a model without the chip. */
static int ask_firmware(const struct rpi *rpi, struct jt_pmic_rail rails[JT_PMIC_MOST_RAILS])
{
    struct message message = {
        .size = sizeof message,
        .tag = GET_GENCMD_RESULT,
        .buffer_size = TEXT_SIZE,
        .text = "pmic_read_adc",
    };

    if (ioctl(rpi->device->fd, MAILBOX_PROPERTY, &message) < 0)
        return -errno;
    message.text[TEXT_SIZE - 1] = '\0';
    return message.error || jt_after(message.text, "error=") ? -ENODEV
                                                             : jt_pmic_parse(message.text, rails);
}

/* An answer with other rails than the first would give a sum of something else. */
static int read_rails(struct rpi *rpi)
{
    struct jt_pmic_rail rails[JT_PMIC_MOST_RAILS] = {0};
    uint64_t *sum = &rpi->microwatts[JT_PMIC_MOST_RAILS];
    int count = ask_firmware(rpi, rails);

    if (count != rpi->rail_count)
        return count < 0 ? count : -EBADMSG;
    *sum = 0;
    for (int i = 0; i < count; i++) {
        if (!jt_equal(rails[i].name, rpi->rails[i].name))
            return -EBADMSG;
        *sum += rpi->microwatts[i] = (uint64_t)round(rails[i].watts * 1e6);
    }
    return *sum > 0 ? 0 : -ERANGE;
}

static void rpi_read(struct jtap_probe *probe, struct jtap_reading *readings, size_t count)
{
    int status = read_rails(probe->state);

    for (size_t i = 0; i < count; i++) {
        readings[i].value = *(const uint64_t *)readings[i].handle;
        readings[i].status = status;
    }
}

static int rpi_detect(struct jtap_probe *probe)
{
    for (size_t i = 0; i < JT_COUNT(devices); i++)
        if (jt_path_exists(probe->sysroot, "%s", devices[i]))
            return 0;
    return probe->explain(probe, -ENOENT, NULL, "no %s/dev/vcio", probe->sysroot);
}

static int open_device(struct jtap_probe *probe, struct rpi *rpi)
{
    const char *blamed = "/dev/vcio";
    int failure = -ENOENT;

    for (size_t i = 0; i < JT_COUNT(devices); i++) {
        if (!(rpi->device = probe->file(probe, "%s", devices[i])))
            return -ENOMEM;
        if ((rpi->device->fd = jt_open_for_reading(rpi->device->path)) >= 0)
            return 0;
        if (failure == -ENOENT) {
            failure = rpi->device->fd;
            blamed = rpi->device->path;
        }
    }
    return probe->explain(probe, failure,
                          failure == -EACCES ? "sudo usermod -aG video \"$USER\"" : NULL,
                          "cannot open %s: %s", blamed, jt_status_text(failure));
}

static void add_channel(struct jtap_probe *probe, const char *name, uint64_t *microwatts,
                        const char *domain)
{
    struct jtap_channel_spec spec = {
        .name = name,
        .domain = domain,
        .scale_den = 1000000,
        .period_ns = PERIOD_NS,
        .min_watts = domain ? 0.1 : 0,
        .max_watts = 100,
        .kind = JTAP_KIND_POWER,
        .point = JTAP_POINT_DC,
    };

    spec.handle = microwatts;
    jt_add_channel(probe, spec);
}

static int rpi_open(struct jtap_probe *probe)
{
    struct rpi *rpi = probe->state = probe->alloc(probe, sizeof *rpi);
    int status = rpi ? open_device(probe, rpi) : -ENOMEM;

    if (status < 0)
        return status;
    status = rpi->rail_count = ask_firmware(rpi, rpi->rails);
    if (status == 0 || status == -ENODEV)
        return probe->explain(probe, -ENODEV, NULL,
                              "the firmware reports no currents; only a Raspberry Pi 5's does");
    if (status < 0)
        return probe->explain(probe, status, NULL, "%s: pmic_read_adc: %s", rpi->device->path,
                              jt_status_text(status));

    add_channel(probe, "rails", &rpi->microwatts[JT_PMIC_MOST_RAILS], "node");
    for (int i = 0; i < rpi->rail_count; i++)
        add_channel(probe, rpi->rails[i].name, &rpi->microwatts[i], NULL);
    return 0;
}

JTAP_SOURCE(rpi, .summary = "Raspberry Pi 5, from its power management chip",
            .timeout_ns = JT_SECOND, .detect = rpi_detect, .open = rpi_open, .read = rpi_read);
