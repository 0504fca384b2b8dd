/* Tables that are forged, damaged or caught in mid-publication. */
#include "node.h"

#include "support/channels.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#define TABLE "run/jouletap/live"

enum {
    VERSION_OFFSET = 8,
    SEQUENCE_OFFSET = 192,
    NOBODY = 65534
};

static struct node *served(void **state)
{
    struct node *node = *state;

    add_counter(node->machine, "cpu/0", 100, 0);
    sim_declare_part(node->machine, "gpu/0", 0, "no driver");
    start_service(node);
    assert_int_equal(chmod(node_path(node, TABLE), 0644), 0);
    assert_int_equal(source_named(open_reader(node), "live")->state, JTAP_SOURCE_ON);
    return node;
}

static void assert_refused(struct node *node, const char *words)
{
    struct jtap_meter *reader = open_reader(node);

    assert_null(jtap_meter_domain(reader, 0));
    assert_contains(source_named(reader, "live")->reason, words);
}

static void what_others_can_write_is_not_trusted(void **state)
{
    struct node *node = served(state);

    for (const char *const *path = (const char *[]){TABLE, "run/jouletap", NULL}; *path; path++) {
        for (const mode_t *mode = (mode_t[]){0775, 0757, 01777, 0}; *mode; mode++) {
            assert_int_equal(chmod(node_path(node, *path), *mode), 0);
            assert_refused(node, "not trusted");
        }
        assert_int_equal(chmod(node_path(node, *path), 0755), 0);
    }
}

static void nor_is_another_users(void **state)
{
    struct node *node = served(state);

    if (geteuid() != 0)
        skip();
    for (const char *const *path = (const char *[]){TABLE, "run/jouletap", NULL}; *path; path++) {
        assert_int_equal(chown(node_path(node, *path), NOBODY, 0), 0);
        assert_refused(node, "not trusted");
        assert_int_equal(chown(node_path(node, *path), 0, 0), 0);
    }
}

/* The owner's own table passes only under a sysroot, which is that user's choice. */
static void nor_ones_own_on_the_real_root(void **state)
{
    struct node *node = served(state);
    uid_t user = geteuid();
    struct jt_live table;

    if (user == 0 && (chown(node_path(node, TABLE), NOBODY, 0) || seteuid(NOBODY)))
        skip();

    int on_real_root = jt_live_open(&table, "", node->plan.folder, JT_LIVE_PUBLIC);
    int under_sysroot = jt_live_open(&table, node->plan.sysroot, node->plan.folder, JT_LIVE_PUBLIC);

    assert_int_equal(seteuid(user), 0);
    assert_int_equal(on_real_root, -EKEYREJECTED);
    assert_int_equal(under_sysroot, 0);
    jt_live_close(&table);
}

static void nor_a_link_or_a_pipe(void **state)
{
    struct node *node = served(state);

    assert_int_equal(rename(node_path(node, TABLE), node_path(node, TABLE "2")), 0);
    sim_symlink(node->machine, TABLE, "live2");
    assert_refused(node, "not trusted");
    assert_int_equal(unlink(node_path(node, TABLE)), 0);
    assert_int_equal(mkfifo(node_path(node, TABLE), 0644), 0);
    assert_refused(node, "not trusted");

    assert_int_equal(rename(node_path(node, TABLE "2"), node_path(node, TABLE)), 0);
    assert_int_equal(rename(node_path(node, "run/jouletap"), node_path(node, "run/other")), 0);
    sim_symlink(node->machine, "run/jouletap", "other");
    assert_refused(node, "not trusted");
}

static size_t load(struct node *node, unsigned char bytes[4096])
{
    int fd = open(node_path(node, TABLE), O_RDONLY | O_CLOEXEC);
    ssize_t size = read(fd, bytes, 4096);

    assert_in_range(size, 1000, 4095);
    close(fd);
    return (size_t)size;
}

static void replace(struct node *node, const void *bytes, size_t size)
{
    assert_int_equal(unlink(node_path(node, TABLE)), 0);
    sim_write_bytes(node->machine, TABLE, bytes, size, 0);
}

static void a_short_or_foreign_file_is_named_as_such(void **state)
{
    struct node *node = served(state);
    unsigned char bytes[4096] = {0};
    size_t size = load(node, bytes);

    for (const size_t *cut = (size_t[]){0, 7, 100, size - 1, size + 1, size}; *cut != size; cut++) {
        replace(node, bytes, *cut);
        assert_refused(node, "damaged");
    }
    bytes[VERSION_OFFSET] ^= 0x10;
    replace(node, bytes, size);
    assert_refused(node, "another version");
    memset(bytes, 'x', size);
    replace(node, bytes, size);
    assert_refused(node, "damaged");
}

static void garbage_anywhere_is_refused_or_gives_sane_figures(void **state)
{
    struct node *node = served(state);
    unsigned char bytes[4096], spoilt[4096];
    size_t size = load(node, bytes), believed = 0, refused = 0;
    struct jt_virtual_clock clock = {sim_now(node->machine), 0};
    const struct jt_meter_config config = {
        .options = {.sources = "live", .sysroot = node->plan.sysroot}, .clock = &clock};

    for (size_t at = 0; at + 8 <= size; at += 4) {
        memcpy(spoilt, bytes, size);
        for (size_t i = 0; i < 8; i++)
            spoilt[at + i] = (unsigned char)sim_random(node->machine, 0, 256);
        replace(node, spoilt, size);

        struct jtap_meter *meter = jt_meter_open(&config);
        struct jtap_span *span = jtap_span_begin(meter);

        assert_int_equal(jtap_span_update(span), 0);

        const struct jtap_energy *total = jtap_span_total(span);

        assert_true(isnan(total->joules) || (total->joules == 0 && total->plus_minus >= 0));
        ++*(isnan(total->joules) ? &refused : &believed);
        jtap_span_free(span);
        jtap_meter_close(meter);
    }
    assert_true(believed > 0 && refused > 30);
}

static void a_writer_that_died_in_mid_publication_is_a_gap(void **state)
{
    struct node *node = served(state);
    struct trial trial = begin_trial(node, open_reader(node), "cpu/0");
    const uint32_t odd = 12345;
    uint64_t epoch = node->plan.epoch;

    sim_run(node->machine, 2);
    kill_service(node);
    sim_write_bytes(node->machine, TABLE, &odd, sizeof odd, SEQUENCE_OFFSET);
    sim_run(node->machine, 1);
    assert_refused(node, "damaged");
    reopen_sensors(node);
    assert_true(node->served.public.table.description.epoch > epoch);
    sim_run(node->machine, 2);

    struct jtap_energy energy = end_trial(&trial, "cpu/0");

    assert_int_equal(energy.flags, JTAP_FLAG_GAP);
    assert_near(energy.joules, 500, 1);
}

static atomic_bool enough;

static void *publish_without_pause(void *context)
{
    struct jt_publisher *publisher = context;
    struct jt_live_snapshot *snapshot = publisher->snapshot;

    while (!enough) {
        snapshot->tallies[0].counts = (uint64_t)++snapshot->heartbeat_ns;
        snapshot->tallies[0].gaps = (uint32_t)snapshot->heartbeat_ns;
        jt_live_publish(&publisher->table, snapshot);
    }
    return NULL;
}

static void no_snapshot_is_torn(void **state)
{
    struct jt_publisher *publisher = &served(state)->served.public;
    struct jt_live_snapshot *snapshot = malloc(jt_live_snapshot_size(1));
    int64_t first_ns = publisher->snapshot->heartbeat_ns;
    unsigned whole = 0, torn = 0;
    pthread_t writer;

    assert_int_equal(pthread_create(&writer, NULL, publish_without_pause, publisher), 0);
    while (snapshot && whole < 50000) {
        if (!jt_live_fetch(&publisher->table, snapshot) || snapshot->heartbeat_ns == first_ns)
            continue;
        whole++;
        torn += snapshot->tallies[0].counts != (uint64_t)snapshot->heartbeat_ns ||
                snapshot->tallies[0].gaps != (uint32_t)snapshot->heartbeat_ns;
    }
    enough = true;
    pthread_join(writer, NULL);
    free(snapshot);
    assert_int_equal(torn, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        node_test(what_others_can_write_is_not_trusted),
        node_test(nor_is_another_users),
        node_test(nor_ones_own_on_the_real_root),
        node_test(nor_a_link_or_a_pipe),
        node_test(a_short_or_foreign_file_is_named_as_such),
        node_test(garbage_anywhere_is_refused_or_gives_sane_figures),
        node_test(a_writer_that_died_in_mid_publication_is_a_gap),
        node_test(no_snapshot_is_torn),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
