/* Shunts on a data-acquisition card. The card paces the scans, and each is multiplied by itself. */
#include "common/link.h"

#include <comedilib.h>
#include <limits.h>
#include <math.h>
#include <stdio.h>

enum {
    MOST_CHANNELS = 2 * JT_MOST_NUMBERED
};

struct daq_card {
    struct jt_numbered shunts;
    double ohms[JT_MOST_NUMBERED];
    double volts[JT_MOST_NUMBERED]; /* of each rail; where it is measured, its divider's ratio */
    bool measures_rails;
    double rate;
    /* Each shunt, and then its rail: a card converts one after the other. */
    unsigned channels[MOST_CHANNELS];
    size_t channel_count;

    comedi_t *device;
    unsigned subdevice;
    size_t sample_size;
    double scan_seconds;
    struct scale {
        double least_volts, volts_per_count;
        lsampl_t most;
    } scales[MOST_CHANNELS];
};

static int list_channels(struct jt_remote *remote, const double *ranges, unsigned reference)
{
    struct daq_card *card = remote->state;
    double rails[JT_MOST_NUMBERED];
    int count = jt_url_numbers(&remote->url, "rails", 0, 255, rails, JT_MOST_NUMBERED);

    if (count < 0)
        return count;
    card->measures_rails = count > 0;
    if (card->measures_rails && (size_t)count != card->shunts.count)
        return jt_fail(-EINVAL, "'rails' must have a channel for each outlet");
    for (size_t i = 0; i < card->shunts.count; i++) {
        card->channels[card->channel_count++] =
            CR_PACK(card->shunts.numbers[i], (unsigned)ranges[0], reference);
        if (card->measures_rails)
            card->channels[card->channel_count++] =
                CR_PACK((unsigned)rails[i], (unsigned)ranges[1], reference);
    }
    return jt_remote_each(remote, &card->shunts, "volts", card->measures_rails ? 1 : NAN,
                          card->volts);
}

static int configure(struct jt_remote *remote)
{
    struct daq_card *card = remote->state;
    const struct jt_url *url = &remote->url;
    struct jt_input_spec spec = {.kind = JT_INPUT_FRAMES, .point = JTAP_POINT_DC};
    const char *wiring = jt_url_option(url, "reference");
    bool grounded = wiring && jt_equal(wiring, "ground");
    unsigned reference = grounded ? AREF_GROUND : AREF_DIFF;
    double ranges[2] = {0};

    if (*url->host || *url->path != '/')
        return jt_fail(-EINVAL,
                       "the URL should look like comedi:///dev/comedi0?ohms=0.01&volts=12");
    if (wiring && !grounded && !jt_equal(wiring, "differential"))
        return jt_fail(-EINVAL, "reference must be 'differential' or 'ground'");
    card->rate = 1000;
    if (jt_remote_numbered(remote, &card->shunts, 0, 255, spec) ||
        jt_remote_each(remote, &card->shunts, "ohms", NAN, card->ohms) ||
        jt_url_number(url, "rate", 100, 1e5, &card->rate) ||
        jt_url_numbers(url, "range", 0, 255, ranges, 2) < 0)
        return -EINVAL;
    return list_channels(remote, ranges, reference);
}

static int fail_to(const char *what)
{
    return jt_fail(-EIO, "cannot %s: %s", what, comedi_strerror(comedi_errno()));
}

static int find_scales(struct daq_card *card)
{
    for (size_t i = 0; i < card->channel_count; i++) {
        unsigned channel = CR_CHAN(card->channels[i]), number = CR_RANGE(card->channels[i]);
        const comedi_range *range =
            comedi_get_range(card->device, card->subdevice, channel, number);
        lsampl_t most = comedi_get_maxdata(card->device, card->subdevice, channel);

        if (!range || !most || range->unit != UNIT_volt)
            return jt_fail(-ENXIO, "it has no channel %u with a range %u in volts", channel,
                           number);
        card->scales[i] = (struct scale){range->min, (range->max - range->min) / most, most};
    }
    return 0;
}

static int start_scans(struct daq_card *card)
{
    comedi_cmd command = {0};
    unsigned count = (unsigned)card->channel_count;

    if (comedi_get_cmd_generic_timed(card->device, card->subdevice, &command, count,
                                     (unsigned)round(1e9 / card->rate)) < 0)
        return fail_to("set up timed scans");
    command.chanlist = card->channels;
    command.chanlist_len = command.scan_end_arg = count;
    command.stop_src = TRIG_NONE;
    command.stop_arg = 0;
    command.flags |= TRIG_WAKE_EOS; /* or a slow card's scans wait until its FIFO is half full */
    /* The first test rounds the times to what the card can do. */
    comedi_command_test(card->device, &command);
    if (comedi_command_test(card->device, &command) != 0)
        return jt_fail(-EINVAL, "it cannot scan these channels and ranges at this rate");
    card->scan_seconds = command.scan_begin_src == TRIG_TIMER
                             ? jt_seconds(command.scan_begin_arg)
                             : jt_seconds((int64_t)command.convert_arg * count);
    return comedi_command(card->device, &command) < 0 ? fail_to("start the scans") : 0;
}

static int start(struct jt_remote *remote)
{
    struct daq_card *card = remote->state;
    char path[PATH_MAX];

    snprintf(path, sizeof path, "%s%s", remote->sysroot, remote->url.path);
    card->device = comedi_open(path);
    if (!card->device)
        return jt_fail(-EIO, "cannot open %s: %s", path, comedi_strerror(comedi_errno()));

    int subdevice = comedi_get_read_subdevice(card->device);
    int fd = comedi_fileno(card->device);

    if (subdevice < 0 ||
        comedi_get_subdevice_type(card->device, (unsigned)subdevice) != COMEDI_SUBD_AI)
        return jt_fail(-ENOTSUP, "it has no analogue input that can stream");
    card->subdevice = (unsigned)subdevice;
    card->sample_size = comedi_get_subdevice_flags(card->device, card->subdevice) & SDF_LSAMPL
                            ? sizeof(lsampl_t)
                            : sizeof(sampl_t);

    int status = jt_link_borrow(remote->link, fd);

    if (status || (status = find_scales(card)))
        return status;
    return start_scans(card);
}

/* NaN at either end of the range, where the true value is unknown. */
static double volts_at(const struct daq_card *card, const unsigned char *scan, size_t index)
{
    const struct scale *scale = &card->scales[index];
    lsampl_t count;
    sampl_t short_count;

    if (card->sample_size == sizeof count) {
        memcpy(&count, scan + index * sizeof count, sizeof count);
    } else {
        memcpy(&short_count, scan + index * sizeof short_count, sizeof short_count);
        count = short_count;
    }
    if (count >= scale->most || (count == 0 && scale->least_volts < 0))
        return NAN;
    return scale->least_volts + count * scale->volts_per_count;
}

static int sample(struct jt_remote *remote)
{
    const struct daq_card *card = remote->state;
    size_t shunts = card->shunts.count, size = card->channel_count * card->sample_size;
    double sums[JT_MOST_NUMBERED] = {0};
    const unsigned char *scan;
    int count = jt_link_records(remote->link, size, &scan);

    if (count < 0)
        return count;
    for (; count > 0; count--, scan += size)
        for (size_t i = 0; i < shunts; i++)
            sums[i] += card->measures_rails
                           ? volts_at(card, scan, 2 * i) * volts_at(card, scan, 2 * i + 1)
                           : volts_at(card, scan, i);
    for (size_t i = 0; i < shunts; i++)
        jt_remote_report(card->shunts.inputs[i],
                         sums[i] * card->volts[i] / card->ohms[i] * card->scan_seconds);
    return 0;
}

/* Closing the device ends its scans. */
static void stop(struct jt_remote *remote)
{
    struct daq_card *card = remote->state;

    remote->link->fd = -1;
    if (card->device)
        comedi_close(card->device);
    card->device = NULL;
}

JT_METER(comedi, "Shunts on a data-acquisition card",
         .example = "comedi:///dev/comedi0?ohms=0.01&volts=12",
         .options = "ohms+volts+rails+rate+range+reference", .outlets = "0",
         .period_ns = 10 * JT_MILLISECOND, .state_size = sizeof(struct daq_card),
         .configure = configure, .connect = start, .sample = sample, .disconnect = stop);
